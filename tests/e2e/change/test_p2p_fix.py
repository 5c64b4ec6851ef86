"""`apply --fix p2p-unavailable`: the recipe, its test, and what is left after a failure or a crash."""

import pytest
from changes import Server, ended, said, steps, stops
from field import REDIRECT, root_with, says, switch
from harness import wait_for

FIX = ["--fix", "p2p-unavailable"]
DROP_IN = "/etc/modprobe.d/zz-gpuvet-nvidia.conf"
TWO_CMPS = {"devices": ["cmp90hx"] * 2, "iommu": "translated", "kernel": "6.12.0"}
FIRST = "0000:01:00.0"


def fix(server, *more, accept="unsupported-p2p", **options):
    return server.json("apply", *FIX, "--yes", "--accept", accept, *more, **options)


def keys(server):
    (line,) = [line for line in server.read("/proc/driver/nvidia/params").splitlines() if "Dwords:" in line]
    return set(filter(None, line.split('"')[1].split(";")))


def has_keys_on_disk(server):
    return any(
        b"ForceP2P" in content for content in server.snapshot(["etc"]).values() if type(content) is bytes
    )


def advice(outcome):
    return {setting["program"]: setting["setting"] for setting in outcome.json["p2p"]["settings"]}


def test_five_stock_mining_cards_on_two_sockets(machine):
    server = Server(machine("cmp90hx-stock"))
    start = server.settings()
    assert "apply --fix p2p-unavailable" in server.check().all("p2p-unavailable")[0]["advice"]

    outcome = fix(server)
    assert ended(outcome) == (0, "confirmed", True), outcome
    gain = outcome.json["p2p"]
    assert (gain["recipe"], len(gain["pairs"]), gain["nccl_ran"]) == ("mailbox", 20, True)
    assert all(pair["gain"] < 1 if pair["crosses_sockets"] else pair["gain"] > 2 for pair in gain["pairs"])
    assert [{end[:6] for end in group["members"]} for group in gain["groups"]] == [{"0000:8"}, {"0000:0"}]
    assert advice(outcome)["NCCL"] == "NCCL_P2P_LEVEL=PHB"
    assert "--split-mode layer" in advice(outcome)["llama.cpp"]
    assert "leave GGML_CUDA_P2P unset" in advice(outcome)["across sockets"]
    assert keys(server) == {"ForceP2P=0x11"} and "ForceP2P=0x11" in server.read(DROP_IN)
    assert server.check().one("p2p-forced")["severity"] == "info"
    assert ended(fix(server)) == (0, "unchanged", False)

    assert ended(server.rollback()) == (0, "rolled-back", True)
    assert server.settings() == start


def test_a_verified_result_returns_at_boot(machine):
    server = Server(machine(**TWO_CMPS))
    assert fix(server).code == 0
    booted = server.reboot_into(machine(**TWO_CMPS, nvidia={"registry": "ForceP2P=0x11"}))
    assert "p2p-forced" in booted.check().alarms()
    assert booted.run_unit("gpuvet-early.service").code == 0
    assert booted.attribute(FIRST, "iommu_group/type") == "identity"
    assert booted.check().alarms() == {}


def test_it_asks_first_and_its_plan_cannot_be_applied_untested(machine, tmp_path):
    server = Server(machine(**TWO_CMPS))
    saved = tmp_path / "plan.json"
    says(server.run("plan", *FIX, "-o", saved), "NVIDIA does not support", "no recipe on real cards", code=0)
    assert server.run("apply", "-f", saved, "--yes", "--accept", "unsupported-p2p").code == 2
    outcome = server.json("apply", *FIX, "--yes")
    assert (ended(outcome), stops(outcome)) == ((1, "refused", False), {"unsupported-p2p"})
    unlocked = fix(server, "--recipe", "mailbox-unlocked")
    assert ended(unlocked) == (1, "refused", False) and "unsafe-driver-key" in stops(unlocked)
    assert server.writes() == []


@pytest.mark.parametrize(
    "version, chooser",
    [("570.133.20", "RMForceP2PType=2"), ("575.64.05", "RMPcieP2PType=1"), ("595.45.04", "RMPcieP2PType=1")],
)
def test_rtx_5090s_get_bar1(machine, version, chooser):
    server = Server(machine(devices=["rtx5090"] * 2, nvidia={"version": version}))
    outcome = fix(server)
    assert (outcome.code, outcome.json["p2p"]["recipe"]) == (0, "bar1"), outcome
    assert keys(server) == {"ForceP2P=0x11", chooser, "RMForceStaticBar1=1"}
    assert "--split-mode tensor" in advice(outcome)["llama.cpp"]


def test_every_setting_comes_in_its_order(machine):
    card = {"model": "rtx5090", "bars": {1: "256M"}}
    devices = [*switch("rtx5090", "rtx5090", port=REDIRECT), card, "bmc-vga"]
    server = Server(machine(roots=root_with(devices, high=1 << 40), iommu="translated", kernel="6.12.0"))
    start = server.settings()
    outcome = fix(server, accept="unsupported-p2p,isolation-loss")
    assert ended(outcome) == (0, "confirmed", True), outcome
    kinds = [kind for kind, _ in steps(outcome)]
    assert kinds.index("iommu-domain") < kinds.index("bar-size") < kinds.index("acs") < kinds.index("file")
    assert kinds.count("acs") == 2
    assert server.rollback().code == 0
    assert server.settings()["params"] == start["params"] and not has_keys_on_disk(server)


@pytest.mark.parametrize(
    "description, stop, words",
    [
        ({"devices": ["rtx4090"] * 2}, "patched-module-needed", "tinygrad"),
        (
            {"roots": root_with([{"model": "rtx5090", "bars": {1: "256M"}}] * 2, high=4 << 30)},
            "bar1-small",
            "Resizable BAR",
        ),
        ({"devices": ["rtx5090", "rtx4090"]}, "no-recipe", "different chips"),
        ({"devices": [{"model": "rtx4090", "id": "10de:2786"}] * 2}, "no-recipe", "No recipe is known"),
        ({"devices": ["rtx4090"] * 2, "nvidia": {"version": "535.230.02"}}, "no-recipe", "550 or later"),
        ({"devices": [{"model": "rtx5090", "gpu": {"memory": "48G"}}] * 2}, "no-recipe", "offers no BAR1"),
        ({**TWO_CMPS, "nvidia": {"installed": {"open": False}}}, "no-recipe", "reboot first"),
        (
            {**TWO_CMPS, "nvidia": {"registry": "A=1"}, "files": {"/etc/modprobe.d/nvidia.conf": None}},
            "driver-options",
            "on disk",
        ),
    ],
)
def test_what_it_cannot_do_changes_nothing(machine, description, stop, words):
    server = Server(machine(**description))
    outcome = fix(server)
    assert (ended(outcome), stops(outcome)) == ((1, "refused", False), {stop}), outcome
    assert words in said(outcome) and server.writes() == []


def test_cards_that_have_p2p_need_no_recipe(machine):
    assert ended(fix(Server(machine(devices=["l40s"] * 2)))) == (0, "unchanged", False)


def test_a_patched_module_is_verified_and_missed_after_an_update(machine):
    cards = {"devices": ["rtx4090"] * 2}
    server = Server(machine(**cards, nvidia={"patched": True}))
    outcome = fix(server)
    assert (outcome.code, outcome.json["p2p"]["recipe"], keys(server)) == (0, "patched-bar1", set()), outcome
    assert server.reboot_into(machine(**cards)).check().alarms() == {"module-replaced": "warn"}


def test_a_new_driver_must_be_verified_again(machine):
    server = Server(machine(devices=["cmp90hx"] * 2))
    assert fix(server).code == 0
    newer = {"version": "580.65.06", "registry": "ForceP2P=0x11"}
    booted = server.reboot_into(machine(devices=["cmp90hx"] * 2, nvidia=newer))
    assert booted.check().alarms()["p2p-driver-changed"] == "warn"
    assert ended(fix(booted)) == (0, "confirmed", True)
    assert booted.check().alarms() == {}


@pytest.mark.parametrize(
    "cuda, words",
    [
        ({"peers": [{"fault": "lost-writes"}]}, "p2p-data"),
        ({"peers": [{"from": FIRST, "fault": "mirror"}]}, "p2p-data"),
        ({"peers": [{"fault": "hang"}]}, "p2p-hang"),
        ({"peers": [{"from": FIRST, "fault": "slow"}]}, "slower than copying"),
    ],
)
def test_a_failed_test_rolls_everything_back(machine, cuda, words):
    server = Server(machine(**TWO_CMPS, cuda=cuda))
    start = server.settings()
    outcome = fix(server, *(["--deadline", "3s"] if words == "p2p-hang" else []))
    assert ended(outcome) == (1, "rolled-back", False), outcome
    assert words in said(outcome) and "--recipe mailbox-unlocked" in said(outcome)
    assert server.settings() == start
    assert "Change 1 tried this recipe" in said(server.json("plan", *FIX))


def test_no_gain_rolls_back(machine):
    sockets = [
        {"bus": bus, "numa": node, "devices": ["cmp90hx"]} for node, bus in enumerate(["0000:00", "0000:80"])
    ]
    server = Server(machine(roots=sockets, cuda={"speeds": {"socket": 1.0}}))
    outcome = fix(server)
    assert ended(outcome) == (1, "rolled-back", False) and "no gain" in said(outcome)
    assert keys(server) == set() and not has_keys_on_disk(server)


def test_a_baseline_that_cannot_be_measured_stops_it(machine):
    server = Server(machine(**TWO_CMPS, cuda={"library": False}))
    outcome = fix(server)
    assert ended(outcome) == (1, "refused", False) and "baseline" in said(outcome)
    assert server.writes() == []


def test_a_kill_and_a_reboot_leave_the_machine_as_it_began(machine):
    whole = Server(machine(**TWO_CMPS))
    start = whole.settings()
    assert fix(whole).code == 0
    last = len(whole.writes())
    for write in 2, last:
        server = Server(machine(**TWO_CMPS))
        assert fix(server, fault=f"write:{write}:kill-after").killed
        assert write != last or keys(server) == {"ForceP2P=0x11"}
        assert not has_keys_on_disk(server)
        booted = server.reboot_into(machine(**TWO_CMPS))
        outcome = fix(booted)
        assert (outcome.code, outcome.json["status"]) == (1, "rolled-back"), outcome
        assert "trying the P2P recipe mailbox" in said(outcome) and "rebooted" in said(outcome)
        assert booted.settings() == start and booted.writes() == []
    assert fix(booted).code == 0


def last_syncs(machine):
    """The numbers of the syncs of a whole run, newest first. The simulator counts once it has a fault."""
    server = Server(machine(**TWO_CMPS))
    assert fix(server, fault="fsync:9999:EIO").code == 0
    (counter,) = (server.root / "sim/kernel/runs").glob("*.fsync")
    return range(counter.stat().st_size, 0, -1)


def test_a_verified_result_does_not_stay_on_disk_without_its_record(machine):
    # Each file takes two syncs, its own and its folder's, and the record is saved twice at the end.
    closing = last_syncs(machine)[3]
    killed, failed = Server(machine(**TWO_CMPS)), Server(machine(**TWO_CMPS))
    start = killed.settings()
    assert fix(killed, fault=f"fsync:{closing}:kill-before").killed
    wait_for(lambda: killed.history()[0]["status"] == "rolled-back")
    assert killed.settings() == start
    assert DROP_IN in [step["target"] for step in killed.history()[0]["undo"]]

    outcome = fix(failed, fault=f"fsync:{closing}:EIO")
    assert ended(outcome) == (1, "rolled-back", False) and "journal cannot be written" in said(outcome)
    assert failed.settings() == start


def test_a_disk_that_fails_at_the_end_leaves_nothing(machine):
    server = Server(machine(**TWO_CMPS))
    start = server.settings()
    assert ended(fix(server, full="/etc/modprobe.d")) == (1, "rolled-back", False)
    assert server.settings() == start


def test_a_damaged_note_of_the_verification_is_replaced(machine):
    server = Server(machine(devices=["cmp90hx"] * 2, files={"/etc/gpuvet/p2p-verified": "format"}))
    assert fix(server).code == 0
    assert server.check().alarms() == {}


def test_the_record_of_a_verified_recipe_shows_no_alarm_and_both_sides(machine):
    server = Server(machine("cmp90hx-stock"))
    assert fix(server).code == 0
    record = server.run("history", "1", "--format", "markdown").out
    assert "8 got better" in record and "12 got worse" in record
    assert "driver gate went" not in record and "driver-options" not in record


def test_the_units_do_not_go_while_the_keys_stay(machine):
    server = Server(machine(**TWO_CMPS))
    assert fix(server).code == 0
    removed = server.json("persist", "--remove", "--yes")
    assert stops(removed) == {"superseded"} and "`gpuvet rollback 1`" in said(removed)
    order = [target for _, target in steps(server.rollback())]
    assert order.index(DROP_IN) < order.index("/etc/gpuvet/persisted.json")


def test_the_plan_names_this_hosts_initramfs_command(machine):
    planned = said(Server(machine(**TWO_CMPS, boot="proxmox")).json("plan", *FIX))
    assert "`update-initramfs -u -k all`" in planned and "dracut" not in planned
