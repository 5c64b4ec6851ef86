"""What `persist` takes, and what a boot then restores."""

import shutil

import pytest

from changes import GPU0, GPU1, NIC, PORT0, SMALL, Server, desired, ended, said, stops
from harness import BINARY, load_document

SLOW = {"links": [{"device": GPU0, "generation": 2}]}
TO_GUEST = {"drivers": [{"device": GPU1, "driver": "vfio-pci"}]}
GUEST_VFS = {"sriov": [{"device": NIC, "vfs": 4, "vf_driver": "vfio-pci"}]}
HOST_VF = {"drivers": [{"device": NIC, "vf": 0, "driver": "mlx5_core"}]}
DIRECT = {"iommu": [{"device": GPU0, "domain": "identity"}], "acs": [{"port": PORT0, "redirect": False}]}


@pytest.fixture
def server(machine):
    return Server(machine(**SMALL))


def persist(server, *arguments, **sections):
    state = ["-f", "-"] if sections else []
    return server.json("persist", "--yes", *state, *arguments, stdin=desired(**sections))


def boot(server, machine):
    booted = server.reboot_into(machine(**SMALL))
    outcome = booted.run_unit("gpuvet-restore.service")
    assert outcome.code == 0, outcome
    return booted


def speed(server):
    return server.register(PORT0, "CAP_EXP+30.w")[-1]


@pytest.mark.parametrize(
    "states, drivers",
    [
        ([{**GUEST_VFS, **HOST_VF}], ["mlx5_core"] + ["vfio-pci"] * 3),
        ([GUEST_VFS, {"sriov": [{"device": NIC, "vfs": 2}]}], ["mlx5_core"] * 2),
        ([GUEST_VFS, {"sriov": [{"device": NIC, "vfs": 4}], **HOST_VF}], ["mlx5_core"] + ["vfio-pci"] * 3),
    ],
)
def test_vfs_return_as_the_changes_left_them(server, machine, states, drivers):
    for state in states:
        assert server.apply(**state).code == 0
    assert persist(server).code == 0
    booted = boot(server, machine)
    assert [booted.driver(vf) for vf in booted.vfs(NIC)] == drivers


def test_a_later_change_through_another_function_of_the_group_overrides(server):
    for function, domain in ("03:00.0", "identity"), ("03:00.1", "DMA"):
        assert server.apply(iommu=[{"device": function, "domain": domain}]).code == 0
    assert persist(server).code == 0


def test_the_advice_on_an_outdated_entry_leads_somewhere(server, machine):
    assert server.apply(sriov=[{"device": NIC, "vfs": 2}]).code == 0
    server.shell(f"cd sys/bus/pci/devices/{NIC}; echo 0 >sriov_numvfs; echo 6 >sriov_numvfs")
    outcome = persist(server)
    assert (
        stops(outcome) == {"not-confirmed"}
        and "of change 1" in said(outcome)
        and "persist -f" in said(outcome)
    )
    assert persist(server, sriov=[{"device": NIC, "vfs": 6}]).code == 0
    assert len(boot(server, machine).vfs(NIC)) == 6


def test_a_state_that_is_in_place_can_be_persisted(server, machine):
    assert stops(persist(server, **DIRECT)) == {"not-confirmed"}
    assert server.apply("--state-dir", server.root / "gone", **DIRECT).code == 0
    assert ended(server.apply(**DIRECT)) == (0, "unchanged", False) and "persist -f" in said(persist(server))
    outcome = persist(server, **DIRECT)
    assert (outcome.code, stops(outcome)) == (1, {"isolation-loss"})
    assert ended(persist(server, "--accept", "isolation-loss", **DIRECT)) == (0, "confirmed", True)
    assert ended(persist(server, **DIRECT)) == (0, "unchanged", False)
    load_document(server.read("/etc/gpuvet/persisted.json"))
    assert boot(server, machine).register(PORT0, "ECAP_ACS+6.w") == "0011"


@pytest.mark.parametrize("is_lost", [False, True])
def test_changes_of_two_journals_are_told_apart(server, machine, is_lost):
    assert server.apply(**SLOW).code == persist(server).code == 0
    journal = [] if is_lost else ["--state-dir", server.root / "other"]
    if is_lost:
        shutil.rmtree(server.root / "var/lib/gpuvet")
    assert server.apply(*journal, **TO_GUEST).json["id"] == 1
    assert ended(persist(server, *journal)) == (0, "confirmed", True)
    booted = boot(server, machine)
    assert (speed(booted), booted.driver(GPU1)) == ("2", "vfio-pci")
    assert server.rollback("1", *journal).code == 0
    booted = boot(server, machine)
    assert (speed(booted), booted.driver(GPU1)) == ("2", "nvidia")


def test_a_change_that_is_rolled_back_does_not_return_through_a_later_one(server, machine):
    assert server.apply(**SLOW).code == server.apply(**SLOW, **TO_GUEST).code == persist(server).code == 0
    assert server.rollback("1").code == 0
    booted = boot(server, machine)
    assert (speed(booted), booted.driver(GPU1)) == ("5", "vfio-pci")


def test_a_stop_at_boot_skips_only_what_depends_on_it(server, machine):
    unbound = {"drivers": [{"device": GPU1, "driver": "none"}]}
    assert server.apply(accept="isolation-loss", **DIRECT, **unbound, **SLOW, **GUEST_VFS).code == 0
    assert persist(server).code == 0
    booted = server.reboot_into(machine(**SMALL))
    booted.hold(700, "nvidia-persiste", "/dev/nvidia0", "/dev/nvidia1")
    for changed in True, False:
        outcome = booted.run_unit("gpuvet-restore.service")
        assert (outcome.code, outcome.json["changed"]) == (1, changed)
        assert stops(outcome) == {"device-held", "iommu-translated"} and "3 entries were skipped" in said(
            outcome
        )
    assert (speed(booted), len(booted.vfs(NIC))) == ("2", 4)
    assert (booted.driver(GPU1), booted.register(PORT0, "ECAP_ACS+6.w")) == ("nvidia", "001d")
    booted.release(700)
    assert booted.run_unit("gpuvet-restore.service").code == 0 and booted.driver(GPU1) is None


def test_a_gpu_that_has_gone_to_a_guest_needs_no_mig_layout(machine):
    server = Server(machine(devices=["a100", "l40s"], iommu="translated"))
    assert server.apply(mig=[{"gpus": [0], "instances": {"7g.40gb": 1}}]).code == 0
    assert server.apply(drivers=[{"device": GPU0, "driver": "vfio-pci"}]).code == persist(server).code == 0
    assert ended(server.run_unit("gpuvet-restore.service")) == (0, "unchanged", False)


def test_the_whole_printed_state_is_persisted_and_does_not_outlive_a_rollback(server, machine):
    assert server.apply(sriov=[{"device": NIC, "vfs": 2}]).code == server.apply(**SLOW).code == 0
    outcome = server.json("persist", "--yes", "-f", "-", stdin=server.run("state").out)
    assert ended(outcome) == (0, "confirmed", True) and "apply --at-boot" in said(outcome)
    assert server.rollback("1").code == 0
    booted = boot(server, machine)
    assert (booted.vfs(NIC), speed(booted)) == ([], "2")


def test_a_rollback_that_cannot_rewrite_the_persisted_state_is_no_success(server, machine):
    assert server.apply(**TO_GUEST).code == server.apply(**SLOW).code == persist(server).code == 0
    outcome = server.rollback("2", full="/etc")
    assert ended(outcome) == (5, "partly-changed", True) and "persisted.json" in said(outcome)
    assert server.rollback().code == 0 and speed(boot(server, machine)) == "5"


def test_the_boot_runs_a_copy_of_a_program_that_others_can_replace(server, tmp_path):
    assert server.apply(**SLOW).code == 0
    weak, copy = tmp_path / "gpuvet", server.root / "usr/libexec/gpuvet-early"
    outcome = server.shell(f"install -m 777 {BINARY} {weak} && {weak} persist --yes --format json")
    assert outcome.code == 0 and f"other than root can write to {weak}," in said(outcome)
    unit = server.read("/etc/systemd/system/gpuvet-restore.service")
    assert "ExecStart=/usr/libexec/gpuvet-early " in unit and str(weak) not in unit
    assert copy.stat().st_mode & 0o777 == 0o755 and copy.stat().st_size == BINARY.stat().st_size

    assert persist(server, "--remove").code == 0 and not copy.exists()
    assert server.rollback("3").code == 0 and copy.exists()
    assert server.rollback("1").code == 0 and not copy.exists()
