"""`profile capture` and `check --profile`."""

import re

import pytest
import yaml

from harness import PROJECT, run, run_json

SAMPLE = PROJECT / "tests/samples/profile-1.yaml"
GPU = "0000:03:00.0"


@pytest.fixture
def capture(tmp_path):
    def write(server, *arguments, edit=lambda text: text):
        path = tmp_path / "profile.yaml"
        outcome = server.json("profile", "capture", "-o", path, *arguments)
        assert outcome.code == 0 and outcome.json["profile"] == path.read_text(), outcome
        path.write_text(edit(path.read_text()))
        return path

    return write


@pytest.mark.parametrize("scenario", ["hgx-a100", "pcie-8gpu"])
def test_one_profile_serves_a_model_and_a_pinned_one_a_node(machine, capture, scenario):
    good, sibling = machine(scenario), machine(scenario, hostname="sibling")
    profile = capture(good, "--owner", "ops", "--owner", "driver=gpu-team", "--revision", "B")
    parsed = yaml.safe_load(profile.read_text())
    assert (parsed["cuda_devices"], parsed["p2p"]) == (8, [[f"gpu{n}" for n in range(8)]])
    assert len(profile.read_text().splitlines()) < 135
    outcome = sibling.check("--profile", profile)
    assert (outcome.code, outcome.alarms()) == (0, {})
    assert (outcome.json["profile"]["owners"]["driver"], outcome.json["profile"]["revision"]) == (
        "gpu-team",
        "B",
    )
    assert all(entry["met"] for entry in outcome.json["profile"]["expectations"])

    pinned = capture(good, "--pin")
    assert (good.check("--profile", pinned).code, sibling.check("--profile", pinned).code) == (0, 1)
    assert "gpu-team" in (pinned.parent / "profile.yaml.previous").read_text()


@pytest.mark.parametrize("address", ["0000:07:00.0", "0000:08:00.0"], ids=["nic", "nvme"])
def test_a_removed_device_is_missing(machine, capture, address):
    profile = capture(machine("pcie-8gpu"))
    outcome = machine("pcie-8gpu", overrides={address: {"remove": True}}).check("--profile", profile)
    assert (outcome.code, outcome.alarms()) == (1, {"device-missing": "fail"})
    assert outcome.one("device-missing")["subjects"] == [address]


@pytest.mark.parametrize("pin, severity", [([], "warn"), (["--pin"], "fail")])
def test_a_changed_address_is_a_move(machine, capture, pin, severity):
    nic = {"model": "ethernet", "net": {"address": "02:00:00:00:00:01"}}
    profile = capture(machine(devices=["l40s", nic]), *pin)
    outcome = machine(devices=["l40s", {**nic, "address": "0000:09:00.0"}]).check("--profile", profile)
    assert outcome.alarms() == {"device-moved": severity}
    assert outcome.one("device-moved")["subjects"] == ["0000:09:00.0"]


def test_of_identical_drives_the_right_one_is_missing(machine, capture):
    def drives(*ports):
        return ["l40s"] + [{"model": "nvme", "port": {"address": f"0000:00:0{port}.0"}} for port in ports]

    outcome = machine(devices=drives(3, 4)).check("--profile", capture(machine(devices=drives(2, 3, 4))))
    assert "position 0000:00/02.0/00.0" in outcome.one("device-missing")["expected"]
    assert len(outcome.all("device-moved")) == 2


@pytest.mark.parametrize(
    "change, expected, observed",
    [
        ({"overrides": {GPU: {"bars": {1: "256M"}}}}, "64 GiB", "256 MiB"),
        ({"overrides": {GPU: {"link": {"width": 8}}}}, "16", "8"),
        ({"overrides": {"0000:02:00.0": {"acs": 0x1D}}}, "[0x001d, 0x0000]", "[0x001d, 0x001d]"),
        ({"overrides": {GPU: {"gpu": {"p2p": {"write": "GNS"}}}}}, "OK", "GNS"),
        ({"overrides": {GPU: {"gpu": {"vbios": "1.2"}}}}, "95.02.66.00.02", "1.2"),
        ({"overrides": {"0000:02:00.0": {"link": {"target_speed": 1}}}}, "4", "1"),
        ({"iommu": "translated"}, "identity", "translated"),
    ],
)
def test_a_difference_shows_expected_beside_observed(machine, capture, change, expected, observed):
    finding = (
        machine("pcie-8gpu", **change)
        .check("--profile", capture(machine("pcie-8gpu")))
        .one("profile-mismatch")
    )
    assert (finding["severity"], finding["expected"], finding["observed"]) == ("fail", expected, observed)


def test_what_cannot_be_seen_does_not_meet_the_profile(machine, capture):
    outcome = machine("pcie-8gpu", unprivileged=True).check("--profile", capture(machine("pcie-8gpu")))
    assert outcome.code == 3
    assert any(
        "what the profile asks about: acs" in finding["summary"]
        for finding in outcome.all("evidence-missing")
    )


def test_a_failing_node_is_not_blessed(machine, tmp_path):
    outcome = machine(devices=[{"model": "l40s", "lost": True}]).run(
        "profile", "capture", "-o", tmp_path / "p.yaml"
    )
    assert outcome.code == 1 and "fallen off the bus" in outcome.err and not (tmp_path / "p.yaml").exists()


@pytest.mark.parametrize(
    "arguments, change, reason",
    [
        (["--review-by", "2020-01-01"], {}, "due on 2020-01-01"),
        ([], {"kernel": "6.99.0"}, "made on kernel"),
        ([], {"dmi": {"bios_version": "9.9"}}, "made on bios"),
        ([], {"nvidia": {"version": "999.1"}}, "made on driver"),
    ],
)
def test_a_stale_profile(machine, capture, arguments, change, reason):
    outcome = machine(devices=["l40s"], **change).check(
        "--profile", capture(machine(devices=["l40s"]), *arguments)
    )
    assert outcome.alarms() == {"profile-stale": "warn"} and reason in outcome.one("profile-stale")["summary"]


@pytest.mark.parametrize(
    "fields, alarms",
    [
        ("expires: 2999-01-01", {}),
        ("expires: 2999-01-01, devices: [0000:01:00.0]", {}),
        ("expires: 2999-01-01, devices: [0000:09:00.0]", {"link-width": "warn"}),
        ("expires: 2020-01-01", {"link-width": "warn", "waiver-expired": "warn"}),
    ],
)
def test_waivers(machine, capture, fields, alarms):
    server = machine(devices=[{"model": "l40s", "link": {"width": 8}}])
    profile = capture(
        server, edit=lambda text: text + f"  - {{finding: link-width, reason: riser on order, {fields}}}\n"
    )
    outcome = server.check("--profile", profile)
    assert outcome.alarms() == alarms
    assert bool(outcome.one("link-width")["waiver"]) == (not alarms)


def test_the_first_format_still_opens():
    outcome = run_json("check", "--from", SAMPLE.with_name("bundle-1.tar.gz"), "--profile", SAMPLE)
    assert outcome.alarms() == {"acs-redirect": "warn", "evidence-missing": "unknown"}
    assert [entry["met"] for entry in outcome.json["profile"]["expectations"]].count(True) > 30


def test_yaml_as_people_type_it(tmp_path):
    text = SAMPLE.read_text().replace('"', "").replace("64GiB", "64g").replace("pinned: true", "pinned: Yes")
    (tmp_path / "p.yaml").write_bytes(("\ufeff" + text.replace("\n", "\r\n")).encode())
    reports = [
        run_json("check", "--from", SAMPLE.with_name("bundle-1.tar.gz"), "--profile", path)
        for path in (SAMPLE, tmp_path / "p.yaml")
    ]
    assert reports[0].json == reports[1].json


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}, *a{n - 1}]\n" for n in range(1, 25))


@pytest.mark.parametrize(
    "text, message",
    [
        ("", ": empty"),
        ("name: x\n", ":1: the key 'version' is missing"),
        ("version: 2\n", ":1: version: this is version 2"),
        ("version: 1\nname: a\nname: b\n", ":3: name: this key is given twice"),
        ("version: 1\ndevises: []\n", ":2: devises: unknown key; did you mean devices?"),
        ("version: 1\ndevices: 8\n", ":2: devices: expected a list, found '8'"),
        (
            "version: 1\ndevices:\n  - {role: gpu, width: wide}\n",
            ":3: devices[0].width: expected a whole number",
        ),
        ("version: 1\nreview_by: 2027-02-30\n", ":2: review_by: expected a date"),
        ("version: 1\np2p: [[gpu0, gpu1]]\n", ":2: p2p[0][0]: 'gpu0' is not one of the 0 GPUs"),
        (
            "version: 1\nwaivers: [{finding: xid, reason: x}]\n",
            ":2: waivers[0]: the key 'expires' is missing",
        ),
        (
            "version: 1\nwaivers: [{finding: xdi, reason: x, expires: 2999-01-01}]\n",
            ":2: waivers[0].finding: no finding",
        ),
        ("version: 1\nhost: [\n", ":3: not valid YAML"),
        pytest.param(BOMB, r":\d+: with its aliases expanded", id="aliases"),
    ],
)
def test_bad_yaml_names_the_place_and_the_cause(tmp_path, text, message):
    (tmp_path / "p.yaml").write_text(text)
    outcome = run("check", "--profile", tmp_path / "p.yaml", "--from", "-", stdin="00:00.0 0600: 8086:09a2\n")
    assert outcome.code == 2 and re.search(
        "p.yaml" + (message if "\\d" in message else re.escape(message)), outcome.err
    )
