"""`check --runtime`: results from earlier in this boot stand in while a server keeps the GPUs busy."""

import json

import pytest
from chat_server import ChatServer

TWO = [{"model": "switch", "devices": ["l40s", "l40s"]}]


@pytest.fixture
def saved(tmp_path):
    return tmp_path / "saved.json"


def test_saved_results_complete_the_four_gates_beside_a_running_server(machine, saved):
    node = machine(devices=TWO)
    node.run("check", "--active", "--format", "json", "-o", saved)
    document = json.loads(saved.read_text())
    (node.root / "sim/processes").write_text(f"4242 {document['gpus'][0]['uuid']} 1048576\n")
    assert "--runtime" in node.check("--active").one("gpu-busy")["advice"]
    saved.write_text(saved.read_text().replace("\n", "\r\n"), encoding="utf-16")
    with ChatServer() as server:
        outcome = node.check("--runtime", saved, "--url", server.url, "--concurrency", 1)
    assert set(outcome.json["gates"].values()) == {"pass"}, outcome
    assert document["measurements"]["started"] in outcome.one("runtime-saved")["summary"]
    assert "No GPU test ran now" in node.run("check", "--runtime", saved).out


def test_a_saved_failure_still_fails(machine, saved, tmp_path):
    fault = {"from": "0000:04:00.0", "to": "0000:03:00.0", "fault": "lost-writes"}
    node = machine(devices=[{"model": "switch", "devices": ["l40s"] * 3}], cuda={"peers": [fault]})
    node.run("p2p", "--verify-only", "--only", "0,1", "-o", saved)
    node.run("p2p", "--verify-only", "--only", "0,2", "-o", tmp_path / "more.json")
    outcome = node.check("--runtime", saved, tmp_path / "more.json")
    assert (outcome.alarms("runtime")["p2p-data"], len(outcome.json["measurements"]["pairs"])) == ("fail", 4)


def test_results_that_may_no_longer_hold_are_refused(machine):
    def refusal(text, *more):
        outcome = node.run("check", "--runtime", "-", *more, stdin=text)
        assert outcome.code == 2, outcome
        return outcome.err

    node = machine(devices=TWO)
    results = node.json("p2p", "--verify-only").json
    assert "nothing shows" in refusal(json.dumps({**results, "boot_id": None}))
    assert "another boot" in refusal(json.dumps({**results, "boot_id": "earlier"}))
    assert "driver" in refusal(json.dumps({**results, "driver": "1.0"}))
    assert "cannot go with --active" in refusal(json.dumps(results), "--active")
    assert "without --active" in refusal(node.check().out)
    assert "stdin" in refusal("[]")
    results["pairs"][0]["route"]["redirects"] = ["0000:02:00.0"]
    assert "route of gpu0->gpu1 has changed" in refusal(json.dumps(results))
