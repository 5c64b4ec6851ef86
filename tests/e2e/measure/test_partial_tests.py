"""Tests of a part of the machine do not pass the whole, unless --only chooses that part."""

import pytest
from harness import run_json

THREE = [{"model": "switch", "devices": ["l40s"] * 3}]
LAST = "0000:05:00.0"
LOSES_WRITES = {"peers": [{"from": LAST, "fault": "lost-writes"}]}
UNDECIDED = (3, {"active-skipped": "unknown"})
P2P = ["p2p", "--verify-only", "--size", "1M"]
ACTIVE = ["--active", "--size", "1M"]
SPLIT = {"mig": True, "mig_instances": [{"profile": "3g.20gb", "start": start} for start in (0, 4)]}


def verdict(outcome):
    return outcome.code, outcome.alarms()


@pytest.mark.parametrize("command", [P2P, ["nccl", "--size", "1M"]])
def test_saved_results_of_two_gpus_do_not_pass_three(machine, tmp_path, command):
    server = machine(devices=THREE, cuda=LOSES_WRITES)
    assert server.run(*command, "--only", "0,1", "-o", tmp_path / "saved.json").code == 0
    outcome = server.check("--runtime", tmp_path / "saved.json", "--strict")
    assert verdict(outcome) == UNDECIDED
    assert LAST in outcome.one("active-skipped")["subjects"]


def test_several_files_pass_once_they_have_every_pair(machine, tmp_path):
    server = machine(devices=THREE)
    files = [tmp_path / gpus for gpus in ("0,1", "0,2", "1,2")]
    for file in files:
        server.run(*P2P, "-o", file, env={"CUDA_VISIBLE_DEVICES": file.name})
    outcome = server.check("--runtime", *files[:2])
    assert verdict(outcome) == UNDECIDED
    assert "2 of 6 directed pairs" in outcome.one("active-skipped")["summary"]
    assert verdict(server.check("--runtime", *files, "--strict")) == (0, {})


@pytest.mark.parametrize("only, expected", [(None, UNDECIDED), ("0,2", UNDECIDED), ("0,1", (0, {}))])
def test_an_inherited_variable_is_no_choice(machine, only, expected):
    server = machine(devices=THREE, cuda=LOSES_WRITES)
    choice = ["--only", only] if only else []
    assert verdict(server.json("check", *ACTIVE, *choice, env={"CUDA_VISIBLE_DEVICES": "0,1"})) == expected


def test_every_mig_device_needs_a_test(machine, tmp_path):
    server = machine(devices=[{"model": "a100", "gpu": SPLIT}])
    whole = server.check(*ACTIVE)
    one = {"CUDA_VISIBLE_DEVICES": whole.json["measurements"]["devices"][0]["uuid"]}
    assert verdict(server.json("check", *ACTIVE, env=one)) == UNDECIDED
    part = server.json("check", *ACTIVE, "--only", "0", env=one)
    assert verdict(part) == (0, {})
    for saved, expected in (whole, (0, {})), (part, UNDECIDED):
        assert verdict(server.json("check", "--runtime", "-", stdin=saved.out)) == expected


def test_a_bundle_keeps_its_verdict_and_says_what_was_left_out(machine, tmp_path):
    machine(devices=THREE).run("collect", *ACTIVE, "--only", "0,1", "-o", tmp_path / "b.tgz")
    outcome = run_json("check", "--from", tmp_path / "b.tgz")
    assert verdict(outcome) == (0, {})
    assert LAST in outcome.one("active-skipped")["subjects"]
