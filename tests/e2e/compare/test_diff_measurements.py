"""`diff` of probe runs and GPU tests, and across boots and hosts."""

import json

import pytest

from harness import PROJECT, run, run_json
from records import TWO_SWITCHES

PROBE = (PROJECT / "tests/samples/probe-1.json").read_text()


@pytest.fixture
def saved(tmp_path):
    """The sample run, with one request of 10 tokens in each round that takes the given milliseconds."""

    def save(name, times=(100,) * 5, encoding="utf-8", **changes):
        document = {**json.loads(PROBE), **changes}
        for each, time in zip(document["rounds"], times):
            each["seconds"] = time / 1000
            each["replies"][0].update(first_token_ms=10, total_ms=time, tokens=10)
        (tmp_path / name).write_text(json.dumps(document), encoding=encoding)
        return tmp_path / name

    return save


def changes(outcome):
    return {it["property"]: (it["before"], it["after"]) for it in outcome.json["differences"]}


def test_a_loss_of_throughput_between_bundles_comes_first(machine, saved, tmp_path):
    server = machine(devices=["l40s"])
    for name, time in ("a", 100), ("b", 189):
        assert (
            server.run("collect", "-o", tmp_path / name, "--attach", saved(f"{name}.json", [time] * 5)).code
            == 0
        )
    outcome = run("diff", tmp_path / "a", tmp_path / "b")
    first = next(line for line in outcome.out.splitlines() if line.startswith("changed"))
    assert outcome.code == 1 and first.endswith("throughput: 100 tokens/s -> 52.9 tokens/s (-47%)")
    live = server.json("diff", tmp_path / "a")
    assert (live.code, live.json["not_compared"]) == (3, ["the probe run a.json"])


@pytest.mark.parametrize("times, code", [([105] * 5, 0), ([90, 150, 150, 150, 150], 0), ([150] * 5, 1)])
def test_saved_runs_differ_only_beyond_their_noise(saved, times, code):
    assert run("diff", saved("a"), saved("b", times, encoding="utf-16")).code == code


def test_runs_of_other_work_are_not_compared_in_speed(saved):
    outcome = run_json("diff", saved("a"), "-", stdin=saved("b", [200] * 5, model="large").read_text())
    assert changes(outcome) == {"model": ("tiny", "large")} and outcome.json["not_compared"]


def test_a_server_that_stopped_answering_is_a_difference(saved):
    obstacle = {"kind": "unreachable", "detail": "refused", "status": None}
    outcome = run_json("diff", saved("a"), saved("b", rounds=[], answers=[], obstacle=obstacle))
    assert changes(outcome)["findings"][0] == "none"


def test_a_damaged_run_is_not_taken_for_an_equal_one(machine, tmp_path):
    (tmp_path / "cut.json").write_text(PROBE[:900])
    assert run("diff", tmp_path / "cut.json", tmp_path / "cut.json").code == 2
    machine(devices=["l40s"]).run("collect", "-o", tmp_path / "a", "--attach", tmp_path / "cut.json")
    assert run("check", "--from", tmp_path / "a").code == 0
    assert run("diff", tmp_path / "a", tmp_path / "a").code == 3


def test_this_machine_is_tested_and_its_pairs_are_summed_up_by_route(machine, tmp_path):
    assert machine(**TWO_SWITCHES).run("collect", "--active", "-o", tmp_path / "a").code == 0
    server = machine(**TWO_SWITCHES, overrides={"switch-port": {"acs": 0x11}})
    outcome = server.json("diff", tmp_path / "a", "--active")
    routes = {it["route"]: (len(it["pairs"]), it["better"]) for it in outcome.json["routes"]}
    assert routes == {"PHB": (8, 0), "PIX redirected -> PIX": (4, 4)}
    assert changes(outcome)["copy-engine copy"] == ("14.3 GB/s", "28.6 GB/s")
    text = server.run("diff", tmp_path / "a", "--active").out
    assert "+100%, better" in text and "gpu0->gpu1" not in text
    assert "gpu0->gpu1" in server.run("diff", tmp_path / "a", "--active", "-v").out
    assert server.run("diff", tmp_path / "a", tmp_path / "a", "--active").code == 2


@pytest.mark.parametrize(
    "later, rebooted, words, properties",
    [
        ({}, False, "No reboot", {"serial"}),
        ({"boot_id": "5117ed00-0000-4000-8000-000000000002"}, True, "A reboot", {"serial"}),
        ({"hostname": "other"}, None, "different hosts", set()),
        ({"dmi": {"product_serial": "OTHER"}}, None, "different hosts", set()),
    ],
)
def test_boots_and_hosts_are_told_apart(machine, tmp_path, later, rebooted, words, properties):
    machine(devices=[{"model": "l40s", "gpu": {"serial": "1"}}]).run("collect", "-o", tmp_path / "a")
    server = machine(devices=[{"model": "l40s", "gpu": {"serial": "2"}}], **later)
    outcome = server.json("diff", tmp_path / "a")
    assert (outcome.json["rebooted"], changes(outcome).keys()) == (rebooted, properties)
    assert words in server.run("diff", tmp_path / "a").out
