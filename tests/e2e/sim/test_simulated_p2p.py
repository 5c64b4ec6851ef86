"""The simulated module decides P2P from the chip, the keys, the branch and BAR1."""

import pytest

FORCED = "ForceP2P=0x11"
BAR1 = f"{FORCED};RMPcieP2PType=1"
STATIC = f"{BAR1};RMForceStaticBar1=1"


@pytest.mark.parametrize(
    "card, branch, registry, finding",
    [
        ("cmp90hx", 535, FORCED, None),
        ("cmp90hx", 595, STATIC, None),  # The chip has no BAR1 path, and falls back to the mailbox.
        ("cmp90hx", 570, f"{FORCED};RMForceP2PType=2", "p2p-error"),  # This branch does not fall back.
        ("rtx4090", 595, STATIC, "p2p-data"),
        ("rtx5090", 595, FORCED, "p2p-data"),
        ("rtx5090", 595, BAR1, "p2p-data"),  # The automatic mapping finds no spare room.
        ("rtx5090", 595, STATIC, None),
        ("rtx5090", 570, STATIC, "p2p-data"),  # That key came in 575.
        ("rtx5090", 580, f"{STATIC};RMForceP2PType=2", "p2p-data"),  # From 575 this means NVLink.
    ],
)
def test_what_becomes_of_forced_traffic(machine, card, branch, registry, finding):
    server = machine(devices=[card] * 2, nvidia={"version": f"{branch}.1.2", "registry": registry})
    outcome = server.json("p2p", "--yes", "--verify-only")
    assert set(outcome.alarms()) == ({finding} if finding else set()), outcome


def test_a_static_bar1_that_is_too_small_keeps_the_gpu_from_starting(machine):
    small = {"devices": [{"model": "rtx5090", "bars": {1: "256M"}}] * 2}
    assert machine(**small, nvidia={"version": "595.1.2", "registry": BAR1}).check().code == 0
    assert machine(**small, nvidia={"version": "595.1.2", "registry": STATIC}).check().code == 1


def test_older_xeons_allow_no_p2p_between_their_hubs(machine):
    found = machine("cmp90hx-stock").check().all("p2p-unavailable")
    assert {finding["observed"] for finding in found} == {"GNS", "TNS"}
