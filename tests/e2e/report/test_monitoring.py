"""The formats of `check` that other programs read."""

import datetime
import re
import stat
import subprocess
import time
from xml.etree import ElementTree

import pytest

from harness import run
from hostile import MARKUP, hostile_machine

SERVERS = {
    "pass": {"devices": ["l40s", "l40s"]},
    "warn": {"devices": ["l40s", "l40s"], "iommu": "translated"},
    "fail": {"devices": ["l40s", {"model": "l40s", "lost": True}]},
    "unknown": {"devices": ["l40s", "l40s"], "unprivileged": True},
}


def samples(text):
    return dict(line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#"))


@pytest.mark.parametrize(
    "status, nagios, npd, junit, strictly",
    [
        ("pass", 0, 0, 0, (0, 0, 0)),
        ("warn", 1, 0, 0, (2, 1, 1)),
        ("fail", 2, 1, 1, (2, 1, 1)),
        ("unknown", 3, 2, 3, (3, 2, 3)),
    ],
)
def test_each_format_exits_as_its_engine_expects(machine, status, nagios, npd, junit, strictly):
    server = machine(**SERVERS[status])
    assert server.check().json["status"] == status

    def codes(*options):
        formats = ("nagios", "npd", "junit", "prom", "nfd")
        return tuple(server.run("check", "--format", name, *options).code for name in formats)

    assert codes() == (nagios, npd, junit, 0, 0)
    assert codes("--strict") == (*strictly, 0, 0)


@pytest.mark.parametrize("mistake", [["--from", "/nonexistent"], ["--no-such-flag"], ["--timeout", "soon"]])
def test_a_plugin_that_could_not_check_says_unknown(mistake):
    nagios = run("check", *mistake, "--format", "nagios")
    assert (nagios.code, nagios.out[:17]) == (3, "GPUVET UNKNOWN - ")
    npd = run("check", "--format=npd", *mistake)
    assert npd.code == 2 and 1 < len(npd.out) <= 80


def test_nagios_has_one_headline_with_its_data_and_stays_short(machine):
    out = hostile_machine(machine).run("check", "--format", "nagios").out
    first, *rest = out.splitlines()
    assert re.fullmatch(r"GPUVET WARNING - SIMULATED [a-z-]+: [^|]+ \| (\w+=\d+;;;0 ?){3}", first)
    assert rest and "|" not in "".join(rest)
    crowded = machine(devices=[{"model": "l40s", "count": 24, "lost": True}]).run(
        "check", "--format", "nagios"
    )
    assert len(crowded.out.encode()) <= 4096 and len(crowded.out.splitlines()[0]) < 1024


def test_npd_gets_one_line_of_80_bytes_that_names_the_finding(machine):
    out = machine(**SERVERS["warn"]).run("check", "--format", "npd").out
    assert out == "SIMULATED gpu0,gpu1 IOMMU translates P2P (iommu-translated)\n"
    out = machine(devices=["l40s"], nvidia={"library": False}).run("check", "--format", "npd").out
    assert re.fullmatch(r"SIMULATED evidence-missing: Could not see .*\n", out) and len(out) <= 80
    assert machine(**SERVERS["pass"]).run("check", "--format", "npd").out == "SIMULATED no fault found\n"


def test_a_long_drain_reason_keeps_its_id(machine):
    out = machine("acs-redirect").run("check", "--format", "npd").out
    assert out == "SIMULATED 0000:02:00.0,+9 ACS redirects peer traffic (acs-redirect)\n"


def test_metrics_hold_the_verdict_and_leave_out_what_was_not_seen(machine):
    found = samples(machine("acs-redirect").run("check", "--format", "prom").out)
    assert found['gpuvet_status{status="warn"}'] == "1" and found['gpuvet_status{status="pass"}'] == "0"
    assert found['gpuvet_gate_status{gate="runtime",status="skipped"}'] == "1"
    assert int(found['gpuvet_findings{id="acs-redirect",gate="platform",severity="warn"}']) >= 1
    assert found["gpuvet_gpus"] == "8"
    assert found['gpuvet_gpu_bar1_bytes{pci="0000:03:00.0"}'] == str(64 << 30)
    assert found['gpuvet_gpu_link_lanes{pci="0000:03:00.0"}'] == "16"
    # On each of two switches: 4 x 3 GPU pairs, and 4 pairs each way with the NIC.
    assert found["gpuvet_redirected_routes"] == "40"
    assert abs(int(found["gpuvet_check_timestamp_seconds"]) - time.time()) < 3600
    assert "gpuvet_redirected_routes" not in samples(
        machine(**SERVERS["unknown"]).run("check", "--format", "prom").out
    )
    assert samples(machine(**SERVERS["fail"]).run("check", "--format", "prom").out)["gpuvet_gpus"] == "1"


def test_a_file_is_replaced_whole_or_left_as_it_was(machine, tmp_path):
    server, folder = machine(**SERVERS["fail"]), tmp_path / "textfiles"
    folder.mkdir()
    file = folder / "gpuvet.prom"
    file.write_text("earlier\n")
    with file.open() as reader:
        written = server.run("check", "--format", "prom", "-o", file)
        assert (written.code, written.out, reader.read()) == (0, "", "earlier\n")
    before = file.read_text()
    assert "gpu-lost" in before and stat.S_IMODE(file.stat().st_mode) == 0o644
    assert server.run("check", "--format", "prom", "-o", file, "--profile", "/nonexistent").code == 2
    assert (list(folder.iterdir()), file.read_text()) == ([file], before)
    assert "No such file" in server.run("check", "--format", "prom", "-o", folder / "missing/x").err


def test_labels_are_valid_in_kubernetes_and_can_expire(machine):
    server = hostile_machine(machine)
    expiry, *lines = server.run("check", "--format", "nfd", "--expiry", "2h").out.splitlines()
    expires = datetime.datetime.strptime(expiry, "# +expiry-time=%Y-%m-%dT%H:%M:%S%z")
    assert 3600 < expires.timestamp() - time.time() <= 7200
    word = r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?"
    assert all(re.fullmatch(rf"gpuvet\.feature\.node\.kubernetes\.io/{word}={word}", line) for line in lines)
    labels = dict(line.split("/")[1].split("=") for line in lines)
    assert len(labels) == len(lines)
    expected = {
        "status": "warn",
        "driver": "pass",
        "gpus": "2",
        "simulated": "true",
        "finding.acs-redirect": "warn",
    }
    assert expected.items() <= labels.items()
    assert "--expiry is for --format nfd" in server.run("check", "--expiry", "2h").err


def test_labels_expire_unless_they_are_asked_to_stay(machine):
    server = machine(**SERVERS["pass"])
    started = int(time.time())
    outcome = server.run("check", "--format", "nfd")
    expiry, *labels = outcome.out.splitlines()
    expires = datetime.datetime.strptime(expiry, "# +expiry-time=%Y-%m-%dT%H:%M:%S%z")
    assert started <= expires.timestamp() - 7200 <= time.time() and "expire in 2 hours" in outcome.err
    lasting = server.run("check", "--format", "nfd", "--expiry", "never")
    assert (lasting.out.splitlines(), lasting.err) == (labels, "")


@pytest.mark.parametrize("status, element", [("pass", None), ("fail", "failure"), ("unknown", "error")])
def test_junit_has_a_suite_for_each_gate(machine, status, element):
    suites = ElementTree.fromstring(machine(**SERVERS[status]).run("check", "--format", "junit").out)
    assert [suite.get("name") for suite in suites] == ["platform", "driver", "runtime", "application"]
    for suite in suites:
        counted = [len(suite.findall(path)) for path in ("testcase", "*/failure", "*/error", "*/skipped")]
        assert [int(suite.get(name)) for name in ("tests", "failures", "errors", "skipped")] == counted
    problems = suites[0].findall("*/failure") + suites[0].findall("*/error")
    assert (problems[0].tag if problems else None) == element
    assert all("\nfix: " in problem.text for problem in problems)


def test_junit_keeps_markup_as_text_and_fails_warnings_only_when_strict(machine):
    server = hostile_machine(machine)
    lenient = ElementTree.fromstring(server.run("check", "--format", "junit").out)
    assert lenient[0].get("hostname").startswith(MARKUP) and lenient.find(".//failure") is None
    strict = ElementTree.fromstring(server.run("check", "--format", "junit", "--strict").out)
    assert strict.find(".//testcase[@name='acs-redirect']/failure") is not None


def test_markdown_renders_a_machines_words_as_text(machine):
    out = hostile_machine(machine).run("check", "--format", "markdown").out
    render = ["cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink", "-e", "strikethrough"]
    html = subprocess.run(render, input=out, capture_output=True, text=True, check=True).stdout
    page = ElementTree.fromstring(f"<page>{html}</page>")
    assert not {element.tag for element in page.iter()} & {"a", "img", "b", "em", "title"}
    assert MARKUP in "".join(page.find("ul").itertext())
    assert [cell.text for cell in page.find("table/tbody/tr")][:2] == ["platform", "warn"]
    assert "acs-redirect" in [code.text for code in page.findall("h3/code")]


def test_the_terminal_gets_no_control_characters(machine):
    server = hostile_machine(machine)
    for command in ("check", "topo", "bars"):
        out = server.run(command).out
        assert "<img" in out and not re.search("[\x00-\x09\x0b-\x1f\u202e]", out)
