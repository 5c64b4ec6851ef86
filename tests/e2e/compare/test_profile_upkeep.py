"""What a profile leaves untested, how bad a fault a waiver accepts, and capturing again."""

import datetime
import json

import pytest
import yaml

TWO = [{"model": "switch", "devices": [{"model": "l40s", "count": 2}]}]
WAIVER = "{finding: link-width, reason: riser on order, expires: 2999-01-01}"
EDITS = f"""version: 1
name: rack 7
revision: C
review_by: 2999-01-01
owners: {{platform: ops, driver: gpu-team}}
min_versions: {{kernel: "5.15", driver: "535.1"}}
nccl: true
waivers:
# ticket 4711
- {WAIVER}
severities: {{bar1-small: info}}

# agreed with the customer
application:
  questions:
    - prompt: |
        Say "yes".
        Nothing else.
      expect: "yes"
"""


@pytest.fixture
def profile(tmp_path):
    return tmp_path / "profile.yaml"


def capture(server, profile, *options):
    outcome = server.run("profile", "capture", "-o", profile, *options)
    assert outcome.code == 0, outcome
    return outcome


def test_a_passive_check_names_what_it_did_not_test(machine, profile):
    server = machine(devices=TWO)
    capture(server, profile, "--active")
    profile.write_text(profile.read_text() + "application: {model: x}\n")
    for form in "text", "markdown", "html":
        outcome = server.run("check", "--strict", "--profile", profile, "--format", form)
        assert outcome.code == 0 and "Not tested: 7 floors and NCCL, which" in " ".join(outcome.out.split())
    for options, needed in ([], ["--active", "--url"]), (["--active"], ["--url"]):
        outcome = server.check("--profile", profile, *options)
        assert (outcome.code, [part["option"] for part in outcome.json["profile"]["untested"]]) == (0, needed)


@pytest.mark.parametrize(
    "text, code",
    [
        ("application: {model: x}", 3),
        ("nccl: true", 3),
        ("floors: {all_reduce: {rate: 1}}", 3),
        ("application: {model: x}\ncuda_devices: 2", 0),
        (f"application: {{model: x}}\nwaivers: [{WAIVER}]", 0),
        ("name: asks nothing", 0),
    ],
)
def test_a_profile_of_which_nothing_was_tested_does_not_pass(machine, profile, text, code):
    profile.write_text(f"version: 1\n{text}\n")
    outcome = machine(devices=TWO).check("--profile", profile)
    assert (outcome.code, outcome.alarms()) == (code, {"profile-untested": "unknown"} if code else {})


def waive(profile, finding, keys="", more=""):
    profile.write_text(
        f"version: 1\nwaivers: [{{finding: {finding}, {keys}reason: x, expires: 2999-01-01}}]\n{more}"
    )
    return profile


@pytest.mark.parametrize(
    "keys, hides", [("", False), ("severity: warn, ", False), ("severity: fail, ", True)]
)
def test_a_waiver_for_a_warning_does_not_hide_the_failure(machine, profile, keys, hides):
    def check(degrees):
        server = machine(devices=[{"model": "a100", "gpu": {"health": {"temperature": degrees}}}])
        return server.check("--strict", "--profile", waive(profile, "gpu-hot", keys))

    warm, hot = check(86), check(110)
    assert warm.code == 0 and warm.one("gpu-hot")["waiver"]
    assert (hot.code, "`severity: fail`" in hot.one("gpu-hot")["advice"]) == (0 if hides else 1, not hides)


def test_earlier_waivers_keep_their_meaning(machine, profile):
    server = machine(devices=[{"model": "l40s", "link": {"width": 8}}])
    for keys, alarms in ("", {}), ("severity: warn, ", {"device-missing": "fail"}):
        waive(profile, "device-missing", keys, "devices: [{role: nvme}]\nseverities: {link-width: info}")
        assert server.check("--profile", profile).alarms() == alarms
    waive(profile, "link-width", more="severities: {link-width: fail}")
    assert server.check("--profile", profile).alarms() == {}
    assert "{finding: link-width, severity: warn," in server.run("profile", "capture").out


@pytest.mark.parametrize("form", ["yaml", "utf-16", "json"])
def test_capturing_again_keeps_what_a_person_wrote(machine, profile, form):
    def read(text):
        return yaml.load(text, yaml.BaseLoader)

    server, written = machine(devices=TWO, cuda={"nccl": None}), read(EDITS)
    if form == "utf-16":
        profile.write_text(EDITS, encoding=form, newline="\r\n")
    else:
        profile.write_text(json.dumps(written) if form == "json" else EDITS)
    capture(server, profile)
    first = profile.read_text()
    now = read(first)
    for key in "name", "revision", "review_by", "nccl", "waivers", "severities", "application":
        assert now[key] == written[key]
    for key in "owners", "min_versions":
        assert now[key].items() >= written[key].items()
    assert form == "json" or ("# ticket 4711\n" in first and "# agreed with the customer\n" in first)
    assert server.check("--profile", profile).code == 0
    capture(server, profile)
    assert profile.read_text() == first


def test_options_and_a_due_review_replace_the_earlier_values(machine, profile):
    profile.write_text(EDITS.replace("review_by: 2999", "review_by: 2020"))
    outcome = capture(machine(devices=TWO), profile, "--name", "new", "--owner", "driver=ann")
    now = yaml.safe_load(profile.read_text())
    assert (now["name"], now["owners"]["driver"], now["owners"]["platform"]) == ("new", "ann", "ops")
    assert now["review_by"] > datetime.date.today() and "name, review_by, owners" in outcome.err


def test_floors_stay_until_they_are_measured_again(machine, profile):
    def floors(server, *options):
        capture(server, profile, *options)
        return yaml.safe_load(profile.read_text()).get("floors")

    server = machine(devices=TWO)
    measured = floors(server, "--active", "--margin", "80")
    assert measured and floors(server) == measured
    assert floors(server, "--active")["gpu0"]["to_host"] > measured["gpu0"]["to_host"]
    for other in ["l40s"], ["l40s", "l40s"]:
        assert floors(server, "--active") and floors(machine(devices=other)) is None


def test_no_earlier_version_is_destroyed(machine, profile):
    server, versions = machine(devices=["l40s"]), ["version: 1\nname: one\n", "waivers: [broken", EDITS]
    for text in versions:
        profile.write_text(text)
        capture(server, profile)
    kept = [profile.with_name(f"profile.yaml.previous{end}").read_text() for end in (".1", ".2", "")]
    assert kept == versions
