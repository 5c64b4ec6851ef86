"""mig list, mig profiles and mig fit."""

import pytest
from mig_support import BALANCED, apply, devices, partitioned, run_on

SHARED = [{"profile": "3g.20gb", "start": 4, "compute": [2, 1], "busy": True}, {"profile": "1g.10gb"}]


def test_list_shows_places_devices_and_processes(machine):
    server = machine(devices=[partitioned(SHARED), "a100", "l40s"])
    first, second, third = server.json("mig", "list").json["gpus"]
    small, large = first["instances"]
    assert (small["profile"], small["start"], small["size"], small["sms"]) == ("1g.10gb", 0, 2, 14)
    assert small["uuid"].startswith("MIG-") and small["memory"] == 9856 << 20
    inside = [(item["profile"], item["sms"], len(item["processes"])) for item in large["devices"]]
    assert inside == [("2c.3g.20gb", 28, 1), ("1c.3g.20gb", 14, 0)]
    assert (second["supported"], second["enabled"], third["supported"]) == (True, False, False)

    text = server.run("mig", "list").out
    assert "SIMULATED" in text and "python3 (pid 40000)" in text and small["uuid"] in text
    assert f"[{'1g.10gb':8}].    .    [{'3g.20gb':18}]" in text


def test_list_works_for_an_ordinary_user(machine):
    outcome = machine(devices=[partitioned(SHARED)], unprivileged=True).json("mig", "list")
    listed = [(item["profile"], item["start"]) for item in outcome.json["gpus"][0]["instances"]]
    assert (outcome.code, listed) == (0, [("3g.20gb", None), ("1g.10gb", None)])


def test_profiles_need_no_leave_to_see_the_memory(machine):
    outcome = machine(devices=[partitioned(SHARED)], unprivileged=True).run("mig", "profiles")
    assert outcome.code == 0 and "4g.20gb" in outcome.out, outcome


def test_no_profiles_with_mig_on_is_not_an_empty_gpu(machine):
    server = machine(
        devices=[partitioned(BALANCED)], nvidia={"faults": {"nvmlDeviceGetGpuInstanceProfileInfo": 3}}
    )
    outcome = apply(server, {"gpus": "all", "instances": {}})
    assert outcome.code == 2 and "lists no profiles, although MIG is on" in outcome.err, outcome


def test_every_process_is_read_from_a_driver_with_wider_entries(machine):
    server = machine(devices=[partitioned(BALANCED[:1])], nvidia={"version": "535.54.03"})
    (uuid,) = devices(server)
    for pid in 4711, 4712, 4713:
        run_on(server, uuid, pid)
    listed = server.run("mig", "list").out
    assert all(str(pid) in listed for pid in (4711, 4712, 4713)), listed


@pytest.mark.parametrize(
    "call", ["nvmlDeviceGetMigMode", "nvmlDeviceGetGpuInstances", "nvmlDeviceGetAttributes"]
)
def test_what_cannot_be_read_is_not_an_empty_gpu(machine, call):
    outcome = machine(devices=[partitioned(BALANCED)], nvidia={"faults": {call: 999}}).json("mig", "list")
    assert outcome.code == 3 and call in outcome.json["gpus"][0]["error"]


def test_list_ends_when_the_driver_hangs(machine):
    outcome = machine("driver-hang").run("mig", "list", "--timeout", "1s")
    assert outcome.code == 3 and "no answer" in outcome.err


def test_profiles_count_what_still_fits(machine):
    server = machine(devices=[partitioned(SHARED), "a100", "a100"])
    boards = server.json("mig", "profiles").json["boards"]
    room = [{item["name"]: item["remaining"] for item in board["profiles"]} for board in boards]
    assert [len(board["gpus"]) for board in boards] == [1, 2]
    assert (room[0]["1g.5gb"], room[0]["1g.5gb+me"], room[0]["2g.10gb"], room[0]["4g.20gb"]) == (2, 1, 1, 0)
    assert (room[1]["1g.5gb"], room[1]["7g.40gb"]) == (7, 1)


@pytest.mark.parametrize(
    "driver, capabilities",
    [
        ({}, (False, True)),
        ({"cuda": 12000}, (False, None)),
        ({"hidden_symbols": ["nvmlDeviceGetGpuInstanceProfileInfoV"]}, (False, None)),
    ],
)
def test_each_version_of_the_profile_struct_is_read(machine, driver, capabilities):
    server = machine(devices=[partitioned([], "rtx-pro-6000")], nvidia=driver)
    board = server.json("mig", "profiles").json["boards"][0]
    profile = next(item for item in board["profiles"] if item["name"] == "2g.48gb+gfx")
    assert (board["units"], profile["id"], profile["starts"], profile["sms"]) == (12, 35, [0, 6], 94)
    assert (profile["p2p"], profile["graphics"]) == capabilities


def test_fit_needs_no_gpu(machine):
    server = machine(devices=["nvme"])
    full = server.json("mig", "fit", "--model", "A100-40GB", "3g.20gb", "2g.10gb", "1g.5gb", "1g.5gb").json
    assert full["board"]["source"] == "built-in" and full["instances"][-1]["start"] == 4
    assert full["unused"] == {"slices": 0, "units": 0, "memory": 0}
    part = server.json("mig", "fit", "--model", "a100-40gb", "3g.20gb").json
    assert part["unused"] == {"slices": 4, "units": 4, "memory": (40192 - 19968) << 20}
    assert part["room"]["4g.20gb"] == 1
    assert server.json("mig", "fit", "--model", "H200", "7x1g.18gb").json["board"]["placements_assumed"]

    too_many = server.json("mig", "fit", "--model", "A100-40GB", "8x1g.5gb")
    assert too_many.code == 1 and "at most 7" in too_many.json["reason"]


def test_the_live_driver_overrides_the_table(machine):
    server = machine(devices=[{"model": "a100", "gpu": {"mig": True, "mig_table": "A30", "memory": "24G"}}])
    outcome = server.json("mig", "fit", "--model", "A100-40GB", "4x1g.6gb")
    assert outcome.json["fits"] and outcome.json["board"]["source"] == "driver"


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["fit", "--model", "A100-40GB", "1g.6gb"], "did you mean 1g.5gb?"),
        (["fit", "--model", "A100-40GB", "1g.5gb@"], "is not a profile"),
        (["fit", "--model", "A100", "1g.5gb"], "A100-40GB or A100-80GB"),
        (["fit", "--model", "H2", "1g.12gb"], "no table for 'H2'"),
        (["fit", "1g.6gb"], "choose one with --on"),
        (["list", "7"], "no device matches '7'"),
        (["profiles", "3"], "has no MIG"),
    ],
)
def test_bad_input(machine, arguments, message):
    outcome = machine(devices=["a30", "h100", "a100", "l40s"]).run("mig", *arguments)
    assert outcome.code == 2 and message in outcome.err, outcome
