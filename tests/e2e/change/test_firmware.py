"""Firmware steps, from the plan through two boots, and back."""

import itertools

import pytest

from changes import desired, ended, said, steps, stops
from firmware import GPUS, NIC, NIC_ADDRESS, board, setting
from served import Address

ABOVE_4G = [setting("Above 4G Decoding")]
LARGE = {**GPUS, "bars": {1: "32G"}}
XID = "NVRM: Xid (PCI:0000:01:00): 119, pid=1, name=a, Timeout waiting for RPC from GSP!"


def standing(outcome):
    return ended(outcome)[:2]


def words(outcome):
    return " ".join(outcome.out.split())


def events(server):
    return [event["what"] for event in server.history()[0]["events"]]


def bundles(server):
    return [path.split("000001-")[1].removesuffix(".tar.gz") for path in server.history()[0]["evidence"]]


@pytest.fixture
def waiting(rack):
    assert standing(rack.boot(board()).apply(firmware=ABOVE_4G)) == (4, "pending")
    return rack


def test_a_step_is_confirmed_after_two_boots_and_undone_after_one(rack):
    server = rack.boot(board())
    applied = server.run("apply", "--fix", "bar-unassigned", "--yes")
    assert applied.code == 4 and server.writes() == []
    for phrase in "the BMC's console", "an export", "Now set Above 4G Decoding to Enabled":
        assert phrase in words(applied)
    assert standing(server.json("confirm")) == (4, "pending") and bundles(server) == ["before"]

    server = rack.boot(board(64))
    for _ in range(2):
        first = server.run("confirm")
        assert first.code == 4 and "one boot of two" in words(first) and "by its effect" in words(first)
    assert server.check().code == 0
    assert standing(rack.confirm_after_boot()) == (0, "confirmed")
    server = rack.server
    assert [what.split(" ", 2)[2] for what in events(server) if what.startswith("boot ")] == [
        "passed (1 of 2)",
        "passed (2 of 2)",
    ]
    assert standing(server.apply(firmware=ABOVE_4G)) == (0, "unchanged")
    assert server.json("state").json["state"]["firmware"] == ABOVE_4G

    back = server.run("rollback", "--yes")
    assert back.code == 4 and "set Above 4G Decoding back to Disabled" in words(back)
    assert standing(server.json("confirm")) == (4, "rollback-pending")
    forgotten = rack.confirm_after_boot()
    assert standing(forgotten) == (1, "refused") and "is not back" in said(forgotten)
    assert standing(rack.confirm_after_boot(board())) == (0, "rolled-back")
    assert bundles(rack.server)[:2] == ["before", "after"] and bundles(rack.server)[-1] == "reverted"
    reverted = rack.server.history()[0]["evidence"][-1]
    assert rack.server.check("--from", reverted).all("bar-unassigned")


@pytest.mark.parametrize(
    "description, finding, wanted",
    [
        (board(), "bar-unassigned", ABOVE_4G),
        (board(gpus={**GPUS, "count": 1}), "bar1-small", ABOVE_4G),
        (board(64), "bar1-small", [setting("Resizable BAR")]),
        (board(1024, kernel="5.15.0"), "bar1-small", [setting("Resizable BAR")]),
        (board(64, gpus=LARGE), "bar-unassigned", [setting("High MMIO Size", "256G")]),
        (board(1024), "bar1-small", []),
    ],
)
def test_a_fix_is_the_next_setting_unless_the_kernel_can_do_it(rack, description, finding, wanted):
    planned = rack.boot(description).json("plan", "--fix", finding).json["steps"]
    assert planned
    assert [setting(s["target"], s["after"]["value"]) for s in planned if s["kind"] == "firmware"] == wanted


def test_a_nic_that_vanishes_stops_it(waiting):
    outcome = waiting.confirm_after_boot(board(64, overrides={NIC_ADDRESS: {"remove": True}}))
    assert (standing(outcome), stops(outcome)) == ((1, "refused"), {"device-missing"})
    assert f"nic 15b3:1021 at {NIC_ADDRESS}" in said(outcome) and "`gpuvet rollback 1`" in said(outcome)
    assert "has gone" in waiting.server.history()[0]["problems"][0] and "after" in bundles(waiting.server)
    assert standing(waiting.server.rollback()) == (4, "rollback-pending")
    assert standing(waiting.confirm_after_boot(board())) == (0, "rolled-back")


@pytest.mark.parametrize(
    "changes, reason",
    [
        ({"log": [XID]}, "new in the kernel log"),
        ({"overrides": {NIC_ADDRESS: {"aer": {"nonfatal": {"CmpltTO": 1}}}}}, "new uncorrectable bus error"),
        ({"overrides": {NIC_ADDRESS: {"link": {"width": 4}}}}, "is x4, and was x16"),
        ({"overrides": {NIC_ADDRESS: {"driver": None}}}, "has no driver"),
    ],
)
def test_new_harm_stops_it(waiting, changes, reason):
    outcome = waiting.confirm_after_boot(board(64, **changes))
    assert standing(outcome) == (1, "refused")
    assert reason in said(outcome) and "`gpuvet rollback 1`" in said(outcome)


def test_what_the_first_boot_gained_must_last_through_two_in_a_row(waiting):
    assert waiting.confirm_after_boot(board(64)).code == 4
    unstable = waiting.confirm_after_boot(board(64, overrides={"0000:03:00.0": {"unassigned": [1]}}))
    assert unstable.code == 1 and "no longer gets an address" in said(unstable)
    assert [waiting.confirm_after_boot(board(64)).code for _ in range(2)] == [4, 0]


@pytest.mark.parametrize(
    "command, words, passed",
    [
        ("vlml serve model", "cannot find the command of --serve", 1),
        ("echo no such model; exit 1", "never became ready", 1),
        ("echo CUDA error: an illegal memory access was encountered; exit 1", "does not pass", 0),
    ],
)
def test_a_server_that_does_not_start_counts_against_a_boot_only_with_a_fault(
    waiting, command, words, passed
):
    assert waiting.confirm_after_boot(board(64)).code == 4
    with Address() as address:
        outcome = waiting.confirm_after_boot(None, "--url", address.url, "--serve", command)
    assert standing(outcome) == (1, "refused") and words in said(outcome)
    assert len(waiting.server.history()[0]["steps"][0]["detail"].get("boots", [])) == passed
    # Only what never ran may be left out.
    assert waiting.server.json("confirm").code == (0 if "vlml" in command else 1)


def test_passthrough_begins_with_the_firmware_where_that_offers_no_iommu(rack):
    fix = ["apply", "--fix", "vfio-not-ready", "--passthrough", "gpu0", "--yes"]
    off = {"devices": ["l40s", "bmc-vga"], "iommu": "none", "boot": "proxmox"}
    first = rack.boot({**off, "files": {"/sys/firmware/acpi/tables/APIC": ""}}).json(*fix)
    assert (first.code, steps(first)) == (4, [("firmware", "IOMMU")]), first
    assert "has had no effect" in said(rack.confirm_after_boot())
    offered = {**off, "files": {"/sys/firmware/acpi/tables/DMAR": ""}}
    assert [rack.confirm_after_boot(offered).code for _ in range(2)] == [4, 0]
    second = rack.server.json(*fix)
    assert second.code == 4 and ("boot-parameter", "intel_iommu=on") in steps(second)


def test_a_reboot_without_the_change_does_not_count(waiting):
    outcome = waiting.confirm_after_boot()
    assert standing(outcome) == (1, "refused") and "has had no effect" in said(outcome)
    assert bundles(waiting.server) == ["before"]


def test_a_new_address_is_a_judgement_and_an_old_fault_moves_with_its_device(rack):
    worn = {**NIC, "aer": {"nonfatal": {"CmpltTO": 1}}}
    assert rack.boot(board(others=[worn])).apply(firmware=ABOVE_4G).code == 4
    moved = rack.confirm_after_boot(board(64, others=[{**worn, "address": "0000:14:00.0"}]))
    assert (standing(moved), stops(moved)) == ((1, "refused"), {"device-moved"})
    assert "is now at 0000:14:00.0" in said(moved) and "`gpuvet rollback 1`" in said(moved)
    assert rack.server.json("confirm", "--accept", "device-moved").code == 4
    assert rack.confirm_after_boot().code == 0


def test_two_settings_are_a_judgement_and_above_4g_comes_first(rack):
    both = [setting("Re-Size BAR Support", True), *ABOVE_4G]
    server = rack.boot(board(gpus={**GPUS, "count": 1}))
    refused = server.apply(firmware=both)
    assert (standing(refused), stops(refused)) == ((1, "refused"), {"several-settings"})
    assert steps(refused) == [("firmware", "Above 4G Decoding"), ("firmware", "Resizable BAR")]
    assert server.apply(firmware=both, accept="several-settings").code == 4
    half = rack.confirm_after_boot(board(1024, gpus={**GPUS, "count": 1}))
    assert half.code == 1 and "Resizable BAR to Enabled has had no effect" in said(half)
    assert rack.confirm_after_boot(board(1024, gpus={**LARGE, "count": 1})).code == 4


def test_other_sections_wait_until_the_firmware_is_confirmed(rack):
    state = {"firmware": ABOVE_4G, "bars": [{"device": "gpu1", "size": "32G"}]}
    first = rack.boot(board()).apply(**state)
    assert steps(first) == [("firmware", "Above 4G Decoding")] and "bars section waits" in said(first)
    for description in None, board(1024):
        assert standing(rack.boot(description).apply(**state)) == (4, "pending")
    assert len(rack.server.history()) == 1
    assert [rack.server.json("confirm").code, rack.confirm_after_boot().code] == [4, 0]
    last = rack.server.apply(**state)
    assert last.code == 0 and ("bar-size", "0000:02:00.0") in steps(last)


def test_a_waiting_step_holds_up_other_settings_and_persist(waiting):
    server = waiting.server
    assert stops(server.apply(firmware=[setting("CSM", "Disabled")])) == {"not-confirmed"}
    assert stops(server.json("persist", "--yes")) == {"not-confirmed"}
    assert standing(server.rollback("--abandon")) == (0, "abandoned")
    timed = server.run("apply", "--fix", "bar-unassigned", "--yes", "--confirm-within", "1m")
    assert timed.code == 2 and "only a person can undo" in timed.err


def test_a_setting_that_nothing_shows_needs_somebodys_word(rack):
    state = [setting("Global C-state Control", "Disabled")]
    assert rack.boot(board(64)).apply(firmware=state).code == 4
    assert stops(rack.confirm_after_boot()) == {"firmware-unverified"}
    assert rack.server.json("confirm", "--accept", "firmware-unverified").code == 4
    assert rack.confirm_after_boot().code == 0
    assert rack.server.history()[0]["accepted"] == ["firmware-unverified"]
    assert standing(rack.server.apply(firmware=state)) == (0, "unchanged")

    assert rack.server.apply(firmware=[setting("IOMMU", "Disabled")]).code == 4
    assert stops(rack.server.rollback("1")) == {"superseded"}
    assert "no IOMMU" in said(rack.confirm_after_boot(board(64, iommu="none")))


def test_a_bios_update_is_verified_with_the_settings_that_it_may_reset(rack):
    new = {"dmi": {"bios_version": "2.10"}}
    assert rack.boot(board(1024, LARGE)).apply(firmware=[setting("BIOS", "2.10")]).code == 4
    assert "The BIOS is 2.1 01/15/2025, and should be 2.10" in said(rack.confirm_after_boot())
    reset = rack.confirm_after_boot(board(1024, **new))
    assert stops(reset) == {"settings-reset"} and "Resizable BAR now looks Disabled" in said(reset)
    assert [rack.confirm_after_boot(board(1024, LARGE, **new)).code for _ in range(2)] == [4, 0]
    assert "flash the BIOS back to 2.1 01/15/2025" in said(rack.server.rollback())
    assert standing(rack.confirm_after_boot(board(1024, LARGE))) == (0, "rolled-back")


def test_a_kill_at_every_journal_point_can_be_rolled_back(rack):
    rack.boot(board(gpus={**GPUS, "count": 1}, others=[]))
    ends = set()
    for number in itertools.count(1, 2):
        if not rack.server.apply(fault=f"fsync:{number}:kill-after", firmware=ABOVE_4G).killed:
            break
        ends.add(end := standing(rack.server.rollback()))
        assert end[0] == 0 or standing(rack.confirm_after_boot()) == (0, "rolled-back")
    assert {(0, "rolled-back"), (4, "rollback-pending")} <= ends


def test_a_bad_entry_is_named(rack):
    server = rack.boot(board())
    for entries, message in [
        ([{"setting": "IOMMU"}], "value"),
        ([setting("x" * 200)], "one line"),
        ([setting("a\nb")], "one line"),
        ([setting("High MMIO Size")], "expected a size"),
        ([setting("BIOS")], "expected the version"),
        ([setting("SetupPassword", "hunter2")], "looks like a secret"),
        ([setting("VT-d"), setting("IOMMU", "off")], "an earlier entry"),
    ]:
        outcome = server.run("plan", "-f", "-", stdin=desired(firmware=entries))
        assert outcome.code == 2 and message in outcome.err and "hunter" not in outcome.err, outcome


def test_other_kinds_keep_the_boot_that_confirms_or_undoes_them(rack):
    translated = board(64, iommu="translated")
    assert (
        rack.boot(translated).apply("--at-boot", iommu=[{"device": "gpu0", "domain": "identity"}]).code == 4
    )
    assert standing(rack.confirm_after_boot(board(64))) == (0, "confirmed")
    boot = rack.server.read("/proc/sys/kernel/random/boot_id")
    assert f"boot {boot} passed" in events(rack.server)
    after = rack.server.json("topo", "--from", rack.server.history()[0]["evidence"][-1])
    assert after.device("01:00.0")["iommu"] == "identity"
    assert rack.server.rollback().code == 4 and "reverted" not in bundles(rack.server)
    assert standing(rack.confirm_after_boot(translated)) == (0, "rolled-back")
    assert bundles(rack.server)[-1] == "reverted"
