"""Boot settings and units on a Debian disk, with its own loaders, initramfs and systemd. See guest.sh."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from changes import ended
from harness import BINARY
from lab import run_in_lab

THEIRS = "pci=realloc=off,disable_acs_redir=0000:00:06.0"
LOADERS = ["grub", "systemd_boot"]
TWIN = ["pcie-root-port,id=rp5,bus=pcie.0,addr=7,chassis=7", "nvme,bus=rp5,serial=twin"]


def boot(factory, function, *options):
    folder = factory.mktemp("boot")
    shutil.copy(BINARY, folder)
    (folder / "lib").mkdir()
    linked = subprocess.run(["ldd", BINARY], capture_output=True, text=True).stdout
    for library in re.findall(r"=> (/\S+)", linked):
        shutil.copy(library, folder / "lib")
    script = (Path(__file__).parent / "guest.sh").read_text()
    return run_in_lab(folder, f"{script}\n{function}\ntrue", "-t", "1800", *options)


@pytest.fixture(scope="module")
def grub(tmp_path_factory):
    return boot(tmp_path_factory, "grub", "-d", "grub")


@pytest.fixture(scope="module")
def systemd_boot(tmp_path_factory):
    return boot(tmp_path_factory, "systemd_boot", "-d", "systemd-boot")


@pytest.fixture(params=[pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in LOADERS])
def steps(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def persisted(tmp_path_factory):
    return boot(tmp_path_factory, "persisted", "-d", "grub")


@pytest.fixture(scope="module")
def reserved(tmp_path_factory):
    devices = [word for device in TWIN for word in ("-q", "-device", "-q", device)]
    return boot(tmp_path_factory, "reserved", "-d", "grub", *devices)


def lines(outcome):
    return {line.removeprefix("0000:") for line in outcome.out.splitlines()}


def direct_ports(outcome):
    return {line.split()[0] for line in lines(outcome) if line.endswith("ReqRedir- CmpltRedir-")}


def domains(outcome):
    return {line.split()[2] for line in lines(outcome) if " domain " in line}


def on_vfio(outcome):
    return {line.split()[0] for line in lines(outcome) if line.endswith("driver vfio-pci")}


def test_parameters_take_effect_beside_the_hosts_own(steps):
    assert f"{THEIRS} iommu.passthrough=0" in steps["first-state"].out
    assert (domains(steps["first-state"]), direct_ports(steps["first-state"])) == ({"DMA-FQ"}, {"00:06.0"})
    assert ended(steps["apply"]) == (4, "pending", True), steps["apply"]
    assert ended(steps["confirm"]) == (0, "confirmed", False), steps["confirm"]
    assert domains(steps["state"]) == {"identity"}
    assert direct_ports(steps["state"]) == {"00:04.0", "00:06.0", "80:00.0"}
    assert THEIRS in steps["state"].out
    assert ended(steps["repeat"]) == (0, "unchanged", False), steps["repeat"]


def test_a_rollback_and_a_reboot_give_the_first_state_and_files(steps):
    assert ended(steps["rollback"]) == (4, "rollback-pending", True), steps["rollback"]
    assert ended(steps["undone"]) == (0, "rolled-back", False), steps["undone"]
    assert "grub.cfg" in steps["first-files"].out
    assert lines(steps["last-files"]) == lines(steps["first-files"])
    # kernel-install adds the machine's id, which the disk's first entry lacks.
    assert re.sub(r" systemd.machine_id=\w+", "", steps["last-state"].out) == steps["first-state"].out


@pytest.mark.xdist_group("systemd_boot")
def test_the_iommu_is_turned_on(systemd_boot):
    steps = systemd_boot
    assert domains(steps["off-state"]) == set()
    assert ended(steps["on-apply"]) == (4, "pending", True), steps["on-apply"]
    assert ended(steps["on-confirm"]) == (0, "confirmed", False), steps["on-confirm"]
    assert domains(steps["on-state"]) == {"identity"}


def is_as_at_first(steps):
    return all(lines(steps[f"last-{part}"]) == lines(steps[f"first-{part}"]) for part in ("state", "files"))


@pytest.mark.xdist_group("persisted")
class TestPersisted:
    def test_systemd_restores_vfs_from_a_program_on_another_mount(self, persisted):
        assert persisted["apply"].code == 0, persisted["apply"]
        assert persisted["persist"].code == 0, persisted["persist"]
        assert persisted["units"].out.split() == ["active", "active"], persisted["journal"]
        assert on_vfio(persisted["state"]) == {"05:00.1", "05:00.2", "06:00.0"}

    def test_a_changed_topology_writes_nothing(self, persisted):
        assert persisted["moved-units"].out.split() == ["failed", "failed"]
        assert persisted["moved-journal"].out.count("STOP  identity-changed") == 2
        assert on_vfio(persisted["moved-state"]) == set() and "05:00.1" not in persisted["moved-state"].out

    def test_a_rollback_and_a_reboot_give_the_first_state_and_files(self, persisted):
        assert ended(persisted["rollback"]) == (0, "rolled-back", True), persisted["rollback"]
        assert is_as_at_first(persisted)


@pytest.mark.xdist_group("reserved")
class TestReserved:
    def test_vfio_comes_before_a_driver_of_the_initramfs_and_spares_a_twin(self, reserved):
        assert ended(reserved["apply"]) == (4, "pending", True), reserved["apply"]
        assert ended(reserved["confirm"]) == (0, "confirmed", False), reserved["confirm"]
        # The drive is in its slot, under another bus number.
        assert on_vfio(reserved["state"]) == {"06:00.0"}
        assert re.findall(r"nvme\d+: pci function 0000:(\S+)", reserved["log"].out) == ["05:00.0"]

    def test_a_rollback_and_a_reboot_give_the_first_state_and_files(self, reserved):
        assert ended(reserved["rollback"]) == (4, "rollback-pending", True), reserved["rollback"]
        assert ended(reserved["undone"]) == (0, "rolled-back", False), reserved["undone"]
        assert is_as_at_first(reserved)
