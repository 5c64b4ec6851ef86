"""Opens the HTML reports in Chromium."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from harness import CORPUS, needs_corpus, run
from hostile import MARKUP, hostile_machine
from mig_support import BALANCED, partitioned
from records import ONE_PAIR, TWO_SWITCHES

QUIET = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in [*QUIET.split(), "--disable-component-update", "--disable-sync", "--window-size=1300,900"]:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium refuses to start as root without it.
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield driver


@pytest.fixture
def show(browser, tmp_path):
    """Opens a command's HTML. A script error or a blocked request fails the test."""

    def open_page(outcome):
        (tmp_path / "page.html").write_text(outcome.out)
        browser.get((tmp_path / "page.html").as_uri())
        return browser

    yield open_page
    assert browser.get_log("browser") == []
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {})


def find(page, selector):
    return page.find_elements(By.CSS_SELECTOR, selector)


def texts(page, selector):
    return page.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector
    )


def parts(page, selector):
    return {shape.get_attribute("data-part") for shape in find(page, selector)}


def test_choosing_a_pair_lights_its_route_and_its_redirecting_ports(machine, show):
    server = machine("acs-redirect")
    page = show(server.run("check", "--format", "html"))
    assert texts(page, "#gates .word") == ["warn", "pass", "skipped", "skipped"]
    assert {"expected", "observed", "evidence", "fix"} <= set(texts(page, "#findings dt"))

    near = server.json("route", "gpu1", "gpu2").json
    find(page, f"#pairs [data-from='{near['from']}'][data-to='{near['to']}']")[0].click()
    assert parts(page, ".box.lit") == {near["from"], near["to"], *near["hops"]}
    assert parts(page, ".box.redirecting") == set(near["redirects"]) != set()
    assert parts(page, ".box.detour") == {"0000:00:01.0", "0000:00", "cpu"}
    assert "redirected through the CPU" in texts(page, "#route")[0]
    lit, unlit = (
        find(page, f".wire{state}")[0].value_of_css_property("stroke")
        for state in (".lit", ":not(.lit, .detour)")
    )
    assert lit != unlit

    far = server.json("route", "gpu1", "gpu7").json
    Select(find(page, "#to")[0]).select_by_value(far["to"])
    assert parts(page, ".box.lit") == {far["from"], far["to"], *far["hops"], "0000:00", "0000:80", "cpu"}
    assert "between two NUMA nodes" in texts(page, "#route")[0]
    Select(find(page, "#to")[0]).select_by_value(far["from"])
    assert parts(page, ".lit, .detour, .redirecting") == set()


def test_a_device_named_with_markup_shows_as_text(machine, show, tmp_path):
    server = hostile_machine(machine)
    plain = machine(devices=["l40s"])
    (tmp_path / "fleet").mkdir()
    for name, source in (("a", plain), ("b", server)):
        source.run("collect", "-o", tmp_path / f"fleet/{name}.tar.gz")
    for outcome, place in (
        (server.run("check", "--format", "html"), "svg .gpu"),
        (run("diff", *sorted((tmp_path / "fleet").iterdir()), "--format", "html"), "table"),
        (run("fleet", tmp_path / "fleet", "--format", "html"), "#groups"),
    ):
        page = show(outcome)
        assert MARKUP in texts(page, place)[0]
        assert find(page, "img, b") == [] and page.title.startswith("gpuvet: ")
        assert "SIMULATED" in texts(page, ".simulated")[0]


def test_it_follows_dark_mode_and_prints_on_white(show):
    page = show(run("demo", "--format", "html"))

    def paper(media, scheme):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        page.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": media, "features": features})
        return find(page, "body")[0].value_of_css_property("background-color")

    assert (
        paper("screen", "light")
        == paper("print", "dark")
        == "rgba(255, 255, 255, 1)"
        != paper("screen", "dark")
    )
    assert find(page, "details") and not find(page, "details[open]")
    page.print_page()
    assert not find(page, "details:not([open])")


def test_the_heat_map_sets_rates_against_ceilings_and_marks_wrong_data(machine, show):
    server = machine(devices=[{"model": "switch", "devices": ["l40s", "l40s"]}])
    assert "Nothing was measured" in texts(show(server.run("check", "--format", "html")), "#bandwidth p")[0]
    measured = server.json("check", "--active")
    pair = measured.json["measurements"]["pairs"][0]
    page = show(server.run("check", "--active", "--format", "html"))
    ceiling = pair["route"]["ceiling_bytes_per_second"]
    share = pair["transfers"]["copy"]["bytes_per_second"]["median"] / ceiling
    assert f"{share:.0%} of {ceiling / 1e9:.1f}" in texts(page, "#bandwidth small")
    page = show(machine("p2p-lost-writes").run("check", "--active", "--format", "html"))
    assert set(texts(page, "#bandwidth td.bad")) == {"WRONG"}


def test_the_maps_place_mig_slices_and_bars(machine, show):
    page = show(machine(devices=[partitioned(BALANCED)]).run("check", "--format", "html"))
    (strip,) = (element.rect for element in find(page, "#mig .strip"))
    eighths = [
        (
            block.text,
            round((block.rect["x"] - strip["x"]) / strip["width"] * 8),
            round(block.rect["width"] / strip["width"] * 8),
        )
        for block in find(page, "#mig .strip div")
    ]
    assert eighths == [("2g.10gb", 0, 2), ("1g.5gb", 2, 1), ("1g.5gb", 3, 1), ("3g.20gb", 4, 4)]
    assert "gpu0 64 GiB" in texts(page, "#addresses .strip .gpu")


@needs_corpus
def test_a_large_server_fits_the_page(show):
    page = show(run("check", "--format", "html", "--from", CORPUS / "lspci/gpud-8xh100.txt"))
    assert len(find(page, "svg .gpu")) == 8 and find(page, ".box.lit")
    assert page.execute_script("return document.documentElement.scrollWidth <= innerWidth")


def test_a_record_opens_with_its_conclusion_and_links_its_bundles(machine, show):
    server = machine(**TWO_SWITCHES)
    assert server.run(*ONE_PAIR, "--active", "--reason", MARKUP, "--owner", f"driver={MARKUP}").code == 0
    page = show(server.run("history", 1, "--format", "html"))
    assert texts(page, "#conclusion h3") == ["The change caused the difference: 2 pairs got better."]
    assert MARKUP in texts(page, "#facts dd") and MARKUP in texts(page, "#gates td") and not find(page, "img")
    assert {"affected", "control"} < set(texts(page, "#pairs td"))
    bundles = {path.as_uri() for path in (server.root / "var/lib/gpuvet").glob("*.tar.gz")}
    assert {link.get_attribute("href") for link in find(page, "#bundles a")} == bundles != set()
