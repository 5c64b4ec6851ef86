"""A firmware change under a real kernel. QEMU's address bits stand in for the setting."""

import pytest

from changes import ended, said
from lab import run_in_lab

FOUR_BOOTS = """
run() { local name=$1 && shift && step "$name" gpuvet "$@" --format json; }
boot_with() { # ADDRESS_BITS
  tar -cf /lab/out/disk.tar -C / var/lib/gpuvet
  printf '%s\\n' -cpu "qemu64,phys-bits=$1" >/lab/qemu
  : >/lab/reboot
}
gpus=(--gpu 1b36:0005)
((LAB_BOOT == 1)) || tar -xf /lab/out/disk.tar -C /
case $LAB_BOOT in
  1)
    run plan plan --fix bar-unassigned "${gpus[@]}" -o /tmp/plan.json
    run apply apply -f /tmp/plan.json "${gpus[@]}" --yes
    run early confirm
    boot_with 40 ;;
  2)
    run first confirm
    boot_with 40 ;;
  3)
    run second confirm
    run cured check "${gpus[@]}"
    run rollback rollback --yes
    run early-back confirm
    boot_with 36 ;;
  4)
    run back confirm
    run starved check "${gpus[@]}"
    run history history ;;
esac
"""

pytestmark = pytest.mark.xdist_group("firmware")


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    return run_in_lab(tmp_path_factory.mktemp("lab"), FOUR_BOOTS, "-s", "mmio-starved")


def test_a_starved_guest_is_told_how_much_room_to_get(lab):
    (step,) = lab["plan"].json["steps"]
    assert (step["kind"], step["target"], step["after"]) == ("firmware", "High MMIO Size", {"value": "128G"})
    assert "X-PciMmio64Mb,string=131072 and a CPU of at least 38 address bits" in said(lab["plan"])


def test_the_change_is_confirmed_after_two_boots(lab):
    assert [ended(lab[name])[:2] for name in ("apply", "early", "first", "second")] == [
        *[(4, "pending")] * 3,
        (0, "confirmed"),
    ], lab["first"]
    assert "verified by its effect" in said(lab["first"])
    assert not lab["second"].json["simulated"] and not lab["cured"].all("bar-unassigned")


def test_the_rollback_is_verified_after_one(lab):
    assert ended(lab["rollback"])[:2] == ended(lab["early-back"])[:2] == (4, "rollback-pending")
    assert ended(lab["back"])[:2] == (0, "rolled-back"), lab["back"]
    assert lab["starved"].all("bar-unassigned")
    (change,) = lab["history"].json["changes"]
    assert sum(" passed " in event["what"] for event in change["events"]) == 3
    assert change["evidence"][-1].endswith("-reverted.tar.gz")
