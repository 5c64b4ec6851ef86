"""`fleet --profile`."""

import json

import pytest

from harness import PROJECT, run, run_json

GPU, NIC = "0000:03:00.0", "0000:06:00.0"
BOARD = {
    "devices": [{"model": "switch", "devices": [{"model": "a100", "count": 3}, "connectx-7"]}, "nvswitch"]
}
SLOW_PORT = {"overrides": {NIC: {"rdma": {"rate": 100}}}}


@pytest.fixture
def rack(machine, tmp_path):
    class Rack:
        folder, profile = tmp_path / "rack", tmp_path / "profile.yaml"

        def capture(self, *options, more=""):
            assert machine(**BOARD).run("profile", "capture", "-o", self.profile, *options).code == 0
            self.profile.write_text(self.profile.read_text() + more)
            return self

        def add(self, name, *options, **faults):
            server = machine(**BOARD, **faults, hostname=name)
            (self.folder / name).write_text(server.check(*options).out)
            return server

        def odd(self):
            survey = run_json("fleet", self.folder, "--profile", self.profile).json["profile"]
            return {node["name"]: [it["id"] for it in node["findings"]] for node in survey["odd_nodes"]}

    Rack.folder.mkdir()
    return Rack()


def test_each_odd_node_has_one_line_with_its_device_and_value(rack):
    rack.capture("--active").add("fine", "--active")
    rack.add("untested")
    rack.add("cable", **SLOW_PORT)
    rack.add("nvlink", "--active", cuda={"peers": [{"from": GPU, "fault": "slow"}]})
    outcome = run("fleet", rack.folder, "--profile", rack.profile)
    lines = outcome.out.split("Odd nodes\n")[1].splitlines()
    assert outcome.code == 1 and "measured rates for 2 of 4 nodes" in " ".join(outcome.out.split())
    assert [line.split()[:2] for line in lines] == [
        ["fail", "cable"],
        ["fail", "nvlink"],
        ["unknown", "untested"],
    ]
    assert "mlx5_0 is 100 Gb/s" in lines[0] and f"gpu0 ({GPU}) sends over NVLink at 69." in lines[1]
    assert (
        "mlx5_0 is 100 Gb/s" in run("fleet", rack.folder, "--profile", rack.profile, "--format", "html").out
    )
    assert "Groups" in run("fleet", rack.folder, "--profile", rack.profile, "-v").out


def test_a_node_without_rates_does_not_pass_beside_nodes_with_them(rack):
    rack.capture("--active").add("untested")
    survey = run("fleet", rack.folder, "--profile", rack.profile)
    assert survey.code == 0
    assert "Not tested on any node: 13 floors and NCCL, which `check --active`" in " ".join(
        survey.out.split()
    )
    assert run("fleet", rack.folder, "--profile", rack.profile, "--strict").code == 3
    rack.add("tested", "--active")
    survey = run_json("fleet", rack.folder, "--profile", rack.profile)
    assert (survey.code, survey.json["profile"]["untested"]) == (3, [])
    assert rack.odd() == {"untested": ["profile-untested"]}


def test_a_profile_of_which_nothing_was_tested_passes_no_node(rack):
    rack.profile.write_text("version: 1\napplication: {model: x}\n")
    rack.add("plain")
    rack.add("held", "--profile", rack.profile)
    assert rack.odd() == {"held": ["profile-untested"], "plain": ["profile-untested"]}
    rack.capture()
    survey = run_json("fleet", rack.folder, "--profile", rack.profile)
    assert (survey.code, survey.json["profile"]["untested"][-1]["option"]) == (0, "--url")


def test_without_floors_a_node_is_held_against_the_others(rack):
    rack.capture().add("slow", "--active", cuda={"speeds": {"nvlink": 15}})
    rack.add("first", "--active")
    assert rack.odd() == {}
    rack.add("second", "--active")
    assert rack.odd() == {"slow": ["rate-below-fleet"]}
    codes = [run("fleet", rack.folder, "--profile", rack.profile, *more).code for more in ([], ["--strict"])]
    assert codes == [0, 1]
    assert (
        rack.capture(more="  - {finding: rate-below-fleet, reason: known, expires: 2999-01-01}\n").odd() == {}
    )


def test_a_report_a_bundle_and_a_redacted_one_agree(rack):
    server = rack.capture().add("cable", **SLOW_PORT)
    (rack.folder / "redacted.json").write_text(server.check("--redact").out)
    assert server.run("collect", "-o", rack.folder / "bundle.tar.gz").code == 0
    assert server.run("collect", "--redact", "-o", rack.folder / "redacted.tar.gz").code == 0
    assert list(rack.odd().values()) == [["profile-mismatch"]] * 4


def test_the_profile_replaces_the_one_that_a_report_was_made_with(rack, tmp_path):
    (tmp_path / "other").write_text("version: 1\nmin_versions: {bios: '99'}\n")
    rack.capture().add("node", "--profile", tmp_path / "other")
    assert (run("fleet", rack.folder).code, rack.odd()) == (1, {})


def test_a_waiver_covers_a_reports_finding_and_not_what_it_did_not_see(rack):
    waiver = "  - {{finding: {}, reason: known, expires: 2999-01-01}}\n"
    rack.capture(more=waiver.format("rdma-errors") + waiver.format("evidence-missing"))
    rack.add("waived", overrides={NIC: {"rdma": {"counters": {"symbol_error": 5000}}}})
    rack.add("unseen", unprivileged=True)
    assert list(rack.odd()) == ["unseen"]


def test_what_a_report_lacks_is_undecided(rack):
    report = rack.capture().add("node").check().json
    del report["observed"]
    (rack.folder / "node").write_text(json.dumps(report))
    outcome = run("fleet", rack.folder, "--profile", rack.profile)
    assert outcome.code == 3 and "report lacks the devices" in outcome.out
    old = run_json("fleet", PROJECT / "tests/samples/report-1.json", "--profile", rack.profile)
    assert (old.json["nodes"], old.json["unreadable"]) == (1, [])


@pytest.mark.parametrize(
    "key, value", [("bdf", "here"), ("role", "fan"), ("traits", [1]), ("p2p", {"x": "OK"})]
)
def test_a_damaged_report_is_listed(rack, key, value):
    report = rack.capture().add("node").check().json
    report["observed"]["devices"][0][key] = value
    (rack.folder / "damaged").write_text(json.dumps(report))
    survey = run_json("fleet", rack.folder, "--profile", rack.profile)
    assert (survey.code, survey.json["nodes"], len(survey.json["unreadable"])) == (3, 1, 1)


def test_a_report_shows_the_mig_mode_and_no_instances(rack):
    rack.capture().add("node", overrides={"a100": {"gpu": {"mig": True}}})
    assert "mig-drift" in rack.odd()["node"]
    rack.profile.write_text("version: 1\nmig: [{gpus: [gpu0], instances: [7g.40gb]}]\n")
    (node,) = run_json("fleet", rack.folder, "--profile", rack.profile).json["profile"]["odd_nodes"]
    assert ("mig-drift", "unknown") in [(it["id"], it["severity"]) for it in node["findings"]]
