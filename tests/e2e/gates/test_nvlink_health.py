"""NVLinks that are down or have errors, and a fabric that is still starting."""

import pytest

from bundles import collect
from field import says
from harness import CORPUS, check_text, needs_corpus, run_json
from smi_report import link_list

UP, DOWN = "25 GB/s", "<inactive>"
ILL = "0000:02:00.0"


def severities(outcome, finding):
    return [found["severity"] for found in outcome.all(finding)]


def on_switch(model, **gpu):
    return [model, {"model": model, "gpu": gpu}, "nvswitch"]


@pytest.mark.parametrize("down", [[3], list(range(12))])
def test_a_module_with_links_down_fails_with_or_without_a_twin(machine, tmp_path, down):
    devices = on_switch("a100", nvlinks_down=down)
    states = [DOWN if link in down else UP for link in range(12)]
    server = machine(devices=devices)
    for outcome in (
        server.check(),
        run_json("check", "--from", collect(server, tmp_path / "node.tar.gz")),
        machine(devices=devices[1:]).check(),
        check_text(link_list([UP] * 12, states)),
        check_text(link_list(states, first=5)),
    ):
        assert (outcome.code, severities(outcome, "nvlink-down")) == (1, ["fail"])
        assert "seat" not in outcome.one("nvlink-down")["advice"]


@pytest.mark.parametrize(
    "description, expected",
    [
        ({"devices": ["a100"], "guest": True}, ["info"]),
        ({"devices": ["a100"] * 4}, ["fail"]),
        ({"devices": ["a100"] * 4, "nvidia": {"params": {"NvLinkDisable": 1}}}, []),
        ({"devices": ["a30"] * 4}, []),
        ({"devices": ["a100", "l40s", "nvswitch"]}, []),
    ],
)
def test_no_link_at_all_is_a_fault_only_on_a_whole_board(machine, description, expected):
    assert severities(machine(**description).check(), "nvlink-down") == expected


@pytest.mark.parametrize(
    "name, gpus, expected",
    [
        ("NVIDIA A100 80GB PCIe", [[DOWN] * 12] * 4, []),
        ("NVIDIA H100 NVL", [[UP] * 12 + [DOWN] * 6] * 2, []),
        ("NVIDIA GH200 480GB", [[DOWN] * 18], []),
        ("NVIDIA H800", [[UP] * 8 + [DOWN] * 10] * 8, []),
        ("NVIDIA H200", [[UP] * 17 + [DOWN]] * 8, ["fail"]),
        ("NVIDIA RTX A6000", [[UP] * 4, [UP] * 3 + [DOWN]], ["warn"]),
        ("NVIDIA A100-SXM4-80GB", [[DOWN] * 12], ["warn"]),  # It may be alone in a guest.
        ("NVIDIA A100-SXM4-80GB", [[UP] * 5], ["warn"]),  # It may be cut.
    ],
)
def test_each_product_is_held_to_its_own_links(name, gpus, expected):
    assert severities(check_text(link_list(*gpus, name=name)), "nvlink-down") == expected


def test_links_past_the_eighteenth(machine):
    wide = {"model": "h100", "gpu": {"nvlinks": 36}}
    assert machine(devices=[wide, "nvswitch"]).check().alarms() == {}
    wide["gpu"]["nvlinks_down"] = [35]
    assert "35 of 36" in machine(devices=[wide, "nvswitch"]).check().one("nvlink-down")["observed"]


@pytest.mark.parametrize(
    "counter, label, count, severity",
    [
        ("crc", "CRC Errors", 3, "info"),
        ("crc", "CRC Errors", 100, "warn"),
        ("replay", "Replay Errors", 2353, "warn"),
        ("recovery", "Recovery Errors", 1, "warn"),
        ("symbol", "Symbol Errors", 100, "warn"),
        ("integrity", "Local link integrity Errors", 1, "warn"),
        ("successful_recovery", "Link recovery successful events", 1, "warn"),
        ("failed_recovery", "Link recovery failed events", 1, "fail"),
    ],
)
def test_error_counters(machine, tmp_path, counter, label, count, severity):
    server = machine(devices=on_switch("h100", nvlink_errors={2: {counter: count}}))
    text = link_list([f"{label}: 0"] * 3, [f"{label}: {number}" for number in (0, 0, count)])
    bundle = collect(server, tmp_path / "node.tar.gz")
    for outcome in server.check(), run_json("check", "--from", bundle), check_text(text):
        finding = outcome.one("nvlink-errors")
        assert finding["severity"] == severity and finding["observed"].endswith("on link 2")
        assert outcome.all("nvlink-down") == []


def test_counters_are_asked_in_one_call_and_only_where_there_are_links(machine):
    server = machine(devices=["h100", "l40s", "nvswitch"], nvidia={"log_calls": True})
    server.check()
    assert server.read("/sim/calls").split().count("nvmlDeviceGetFieldValues") == 4


def test_a_fabric_that_our_own_start_set_going_is_waited_for(machine):
    devices = on_switch("h100", fabric={"polls": 3}, health={"persistence": 0})
    assert machine(devices=devices).check("--strict").code == 0


@pytest.mark.parametrize(
    "persistence, timeout, severity", [(0, "4s", "unknown"), (0, "60s", "fail"), (1, "4s", "fail")]
)
def test_a_fabric_that_stays_in_progress(machine, persistence, timeout, severity):
    devices = on_switch("h100", fabric={"state": "in-progress"}, health={"persistence": persistence})
    outcome = machine(devices=devices).check("--timeout", timeout)
    assert severities(outcome, "fabric-not-ready") == [severity]
    assert outcome.one("fabric-not-ready")["subjects"] == [ILL] and outcome.all("driver-hang") == []


def test_only_a_card_has_a_bridge_to_reseat(machine):
    short = {"model": "rtx3090", "gpu": {"nvlink_peer": "0000:01:00.0", "nvlinks_down": [1]}}
    says(machine(devices=["rtx3090", short]).run("check"), "nvlink-down", "reseat the NVLink bridges")


@needs_corpus
@pytest.mark.parametrize(
    "name, observed",
    [
        ("nvidia-smi/azure-a100-links-down.nvlink.txt", "no link is active"),
        ("threads/nvlink-inactive.txt", "4 of 6 links are active; down: 3, 5"),
    ],
)
def test_real_links_that_were_down(name, observed):
    finding = run_json("check", "--from", CORPUS / name).one("nvlink-down")
    assert (finding["severity"], finding["observed"]) == ("fail", observed)
