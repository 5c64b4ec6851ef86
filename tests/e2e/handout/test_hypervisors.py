"""What Proxmox's and libvirt's guests are assigned, and what handout prints for them."""

import re
import subprocess

import pytest
from bundles import collect, members
from changes import Server
from field import says
from hypervisors import SECRETS, UUID, VMS, hostdev, libvirt, proxmox, source

from harness import run_json

GPU, AUDIO = "0000:01:00.0", "0000:01:00.1"
VFS = [f"0000:01:00.{number}" for number in range(2, 6)]
UNBOUND = {"model": "l40s", "driver": None, "iommu_group": 90}
NIC = {"model": "connectx-7", "sriov": {"enabled": 4, "vf_driver": "vfio-pci"}}
IGPU = {"model": "intel-igpu", "address": "0000:00:02.0", "sriov": {"total": 7, "bars": {2: "512M pref64"}}}
MAP = f"id=10de:26b9,iommugroup=90,node=pve,path={GPU}"
MAPPED = {100: "hostpci0: mapping=trading-desk,pcie=1"}


def hostpci(text):
    return re.findall(r"^hostpci.*", text, re.MULTILINE)


def notes(outcome):
    return " ".join(outcome.json["notes"])


@pytest.mark.parametrize(
    "files",
    [
        proxmox({100: "hostpci0: 0000:01:00,pcie=1"}),
        proxmox({100: f"hostpci3: pcie=1,host={GPU}"}),
        proxmox({100: "[PENDING]\nhostpci0: 01:00.0"}),
        proxmox(MAPPED, {"trading-desk": [MAP, "id=10de:2684,iommugroup=7,node=other,path=0000:7f:00.0"]}),
        libvirt(hostdev(GPU)),
        libvirt(hostdev(GPU), folder="/run/libvirt/qemu"),
    ],
)
def test_a_guests_gpu_needs_no_driver(machine, files):
    outcome = machine(devices=[UNBOUND], files=files).check("--strict")
    assert (outcome.code, outcome.alarms(), outcome.outcomes()["vfio"]) == (0, {}, "pass"), outcome


@pytest.mark.parametrize(
    "files",
    [
        proxmox({100: f"[before-upgrade]\nhostpci0: {GPU}"}),
        proxmox({100: f"hostpci0: {GPU}\ntemplate: 1"}),
        proxmox({100: f"hostpci0: {GPU},mdev=nvidia-558"}),
        proxmox() | {"/etc/pve/nodes/other/qemu-server/100.conf": f"hostpci0: {GPU}\n"},
        libvirt(),
    ],
)
def test_what_is_no_assignment_excuses_no_missing_driver(machine, files):
    assert machine(devices=[UNBOUND], files=files).check().alarms() == {"driver-unbound": "fail"}


def test_guests_that_cannot_be_read_matter_only_to_a_gpu_without_a_driver(machine):
    stuck = {"files": proxmox({100: ""}), "hang": [f"{VMS}/100.conf"]}
    assert machine(devices=["l40s"], **stuck).check("--strict").code == 0
    unmounted = machine(devices=[UNBOUND], files={"/etc/pve/.keep": ""})
    assert unmounted.check().alarms() == {"driver-unbound": "unknown"}


@pytest.mark.parametrize(
    "files, finding, phrase",
    [
        (
            proxmox(MAPPED, {"trading-desk": [MAP.replace("90", "14")]}),
            "guest-cannot-start",
            "IOMMU group 14",
        ),
        (proxmox(MAPPED, {"trading-desk": [MAP.replace("26b9", "2684")]}), "guest-cannot-start", "10de:2684"),
        (proxmox({100: f"hostpci0: {GPU};{VFS[0]}"}), "guest-cannot-start", f"VM 100 is assigned {VFS[0]}"),
        (proxmox({100: f"hostpci0: {GPU},driver=keep"}), "vfio-not-ready", "expects it on vfio-pci"),
        (
            proxmox({100: "args: -device vfio-pci,host=01:00.0 -S"}),
            "vfio-not-ready",
            "expects it on vfio-pci",
        ),
        (libvirt(hostdev(GPU, managed="no")), "vfio-not-ready", f"libvirt guest {UUID}"),
    ],
)
def test_a_guest_that_would_not_start(machine, files, finding, phrase):
    outcome = machine(devices=[UNBOUND], files=files).check()
    assert outcome.alarms() == {finding: "warn"} and phrase in outcome.one(finding)["summary"], outcome


def test_proxmox_binds_the_rest_of_a_card_and_libvirt_does_not(machine):
    assert machine(devices=["rtx4090"], files=proxmox({100: f"hostpci0: {GPU}"})).check().alarms() == {}
    assert (
        AUDIO
        in machine(devices=["rtx4090"], files=libvirt(hostdev(GPU))).check().one("vfio-not-ready")["summary"]
    )


@pytest.mark.parametrize("redact", [[], ["--redact"]])
def test_no_secret_of_a_guest_leaves_the_machine(machine, tmp_path, redact):
    files = proxmox(MAPPED, {"trading-desk": [MAP]}) | libvirt(hostdev("0000:02:00.0"))
    server = machine(devices=[UNBOUND, {"model": "l40s", "driver": None}], files=files)
    collect(server, tmp_path / "b.tar.gz", *redact)
    stored = repr(members(tmp_path / "b.tar.gz"))
    assert [secret for secret in SECRETS if secret in stored] == [] and (UUID in stored) != bool(redact)
    assert run_json("check", "--from", tmp_path / "b.tar.gz").alarms() == {}


def test_a_change_says_what_it_takes_from_a_guest(machine):
    files = proxmox(MAPPED, {"trading-desk": [MAP]})
    server = Server(machine(devices=[UNBOUND, "l40s", "bmc-vga"], files=files))
    taken = server.plan(drivers=[{"device": GPU, "driver": "nvidia"}])
    assert f"Proxmox VM 100 is assigned gpu0 ({GPU}), which this change takes away" in notes(taken)
    assert "Proxmox" not in notes(server.plan(drivers=[{"device": GPU, "driver": "vfio-pci"}]))
    direct = {"acs": [{"between": ["gpu0", "gpu1"], "redirect": False}]}
    assert "resource mappings record the IOMMU group" in notes(server.plan("--at-boot", **direct))
    says(
        server.run("plan", "-f", "-", stdin=f"version: 1\nacs: {direct['acs']}"),
        "is assigned to a guest",
        code=1,
    )


def test_a_change_of_the_vf_count_names_their_guests(machine):
    files = proxmox({100: f"hostpci0: {VFS[0]}", 101: f"hostpci0: {VFS[3]}"})
    said = notes(Server(machine(devices=[NIC], files=files)).plan(sriov=[{"device": GPU, "vfs": 2}]))
    assert "VM 100, and this change makes it anew" in said and "VM 101, and this change takes it away" in said


def test_what_is_printed_for_proxmox_is_read_back_as_sound(machine):
    server = Server(machine(devices=["rtx4090"], files=proxmox()))
    text = server.run("handout", "gpu0", "--for", "proxmox", "--vm", "100").out
    aperture = "-fw_cfg name=opt/ovmf/X-PciMmio64Mb,string=65536"
    assert hostpci(text) == ["hostpci0: 0000:01:00,pcie=1"]
    assert f"\nqm set 100 --hostpci0 0000:01:00,pcie=1 --args '{aperture}'\n" in text
    name, entry = re.search(r"pvesh create /cluster/mapping/pci --id (\S+) --map (\S+)", text).groups()
    ids = [server.attribute(GPU, f"subsystem_{part}")[2:] for part in ("vendor", "device")]
    group = server.json("topo").device(GPU)["iommu_group"]
    assert entry == f"node=pve,path=0000:01:00,id=10de:2684,subsystem-id={':'.join(ids)},iommugroup={group}"
    for path, content in proxmox({100: f"hostpci0: mapping={name},pcie=1"}, {name: [entry]}).items():
        server.write(path, content)
    assert server.check("--passthrough", "gpu0", "--strict").one("vfio-ready")


def test_proxmox_lines_leave_the_vms_other_devices_alone(machine):
    files = proxmox({100: "hostpci0: 0000:03:00.0\nhostpci2: 0000:02:00.0"})
    server = machine(devices=["l40s", "l40s", "nvme"], files=files)
    outcome = server.run("handout", "--for", "proxmox", "--vm", "100")
    assert hostpci(outcome.out) == [f"hostpci1: {GPU},pcie=1"] and "gpu1 as hostpci2 already" in outcome.err


def test_proxmox_is_told_to_keep_a_variant_driver(machine):
    server = machine(devices=[{"model": "h100", "id": "10de:2342", "driver": "nvgrace_gpu_vfio_pci"}])
    assert hostpci(server.run("handout", "--for", "proxmox").out) == [f"hostpci0: {GPU},pcie=1,driver=keep"]
    assert "managed='no'" in server.run("handout", "--for", "libvirt").out


@pytest.mark.parametrize(
    "description, arguments, guests, hostdevs",
    [
        ({"devices": ["rtx4090", "h100"]}, [], 1, 3),
        ({"devices": ["h100"], "cpu": "grace"}, [], 1, 1),
        ({"devices": [NIC]}, [GPU, "--vfs", "2"], 2, 2),
    ],
)
def test_virsh_defines_the_xml(machine, tmp_path, description, arguments, guests, hostdevs):
    commands = []
    for guest in machine(**description).json("handout", *arguments).json["guests"]:
        xml = guest["snippets"]["libvirt"]
        name = re.search("<name>(.*)</name>", xml)[1]
        (tmp_path / name).write_text(xml)
        commands += [f"define --validate {tmp_path / name}", f"dumpxml {name}"]
    virsh = subprocess.run(
        ["virsh", "-c", "test:///default", ";".join(commands)], capture_output=True, text=True
    )
    assert (virsh.returncode, virsh.stderr) == (0, "")
    assert (virsh.stdout.count("' defined from"), virsh.stdout.count("<hostdev ")) == (guests, hostdevs)


def test_each_guest_gets_one_free_vf(machine):
    interface = f"<interface type='hostdev' managed='yes'>\n{source(VFS[1])}\n</interface>"
    server = machine(devices=[NIC], files=proxmox({100: f"hostpci0: {VFS[0]}"}) | libvirt(interface))
    for selection in [GPU, "--vfs", "all"], [GPU, "--vfs", "2"], VFS:
        text = server.run("handout", *selection, "--for", "proxmox", "--vm", "101", "--vm", "102").out
        assert hostpci(text) == [f"hostpci0: {vf},pcie=1" for vf in VFS[2:]]
        assert f"qm set 102 --hostpci0 {VFS[3]}" in text
    assert len(server.json("handout", GPU, "--vfs", "2", "--one-guest").json["guests"][0]["devices"]) == 2
    assert "is assigned to Proxmox VM 100" in server.run("handout", VFS[0], "--for", "qemu").err

    server.hold(812, "kvm", f"/dev/vfio/{server.json('topo').device(VFS[2])['iommu_group']}")
    outcome = server.run("handout", GPU, "--vfs", "2")
    assert (outcome.code, outcome.out) == (1, "") and "1 of 4 VFs is free" in outcome.err, outcome
    assert "process 812" in outcome.err


def test_the_stub_for_physical_functions_can_have_vfs(machine):
    server = Server(machine(devices=[{"model": "connectx-7", "driver": "pci-pf-stub"}]))
    assert server.apply(sriov=[{"device": GPU, "vfs": 2, "vf_driver": "vfio-pci"}]).code == 0
    assert len(server.json("handout", GPU, "--vfs", "all").json["guests"]) == 2


def test_no_vf_is_called_free_while_the_guests_cannot_be_read(machine):
    outcome = machine(devices=[NIC], files={"/etc/pve/.keep": ""}).run("handout", GPU, "--vfs", "1")
    assert (outcome.code, outcome.out) == (3, "") and "not known which VFs are free" in outcome.err


def test_an_integrated_gpu_with_sriov_is_a_gpu(machine):
    fresh = machine(devices=[IGPU], files=proxmox()).check("--strict")
    assert fresh.code == 0 and "i915.max_vfs=7" in fresh.one("no-gpu")["advice"], fresh
    assert machine(devices=[IGPU]).check().alarms() == {"no-gpu": "warn"}
    assert machine(devices=[IGPU | {"sriov": None}]).check().alarms() == {"no-gpu": "fail"}
    shared = machine(devices=[IGPU | {"sriov": IGPU["sriov"] | {"enabled": 2}}])
    assert shared.check("--strict").code == 0
    assert len(shared.json("handout", "--vfs", "all").json["guests"]) == 2


@pytest.mark.parametrize(
    "card, phrase",
    [
        (IGPU, "xe.max_vfs=7"),
        ({"model": "mi300x", "sriov": {"total": 8}}, "vf_num="),
        ("a100", "sriov-manage"),
    ],
)
def test_what_a_driver_needs_before_vfs_exist(machine, card, phrase):
    card = {"model": card, "sriov": {"total": 4}} if isinstance(card, str) else card
    outcome = machine(devices=[card]).run("handout", "--vfs", "1")
    assert outcome.code == 2 and phrase in outcome.err, outcome


@pytest.mark.parametrize(
    "files",
    [
        {
            "nvidia/current_vgpu_type": "0\n",
            "nvidia/creatable_vgpu_types": "ID  : vGPU Name\n558 : NVIDIA A100-4C\n",
        },
        {
            "mdev_supported_types/nvidia-558/name": "NVIDIA A100-4C\n",
            "mdev_supported_types/nvidia-558/available_instances": "1\n",
        },
    ],
)
def test_the_types_of_vgpu_are_named(machine, files):
    server = Server(
        machine(devices=[{"model": "a100", "sriov": {"total": 4, "enabled": 1, "vf_driver": "nvidia"}}])
    )
    for name, text in files.items():
        server.write(f"/sys/bus/pci/devices/{VFS[0]}/{name}", text)
    server.hold(700, "nvidia-vgpu-mgr", "/dev/nvidia0")
    outcome = server.run("handout", "gpu0", "--vfs", "1", "--for", "proxmox")
    assert hostpci(outcome.out) == [f"hostpci0: {VFS[0]},pcie=1,mdev=TYPE"], outcome
    assert "nvidia-558 (NVIDIA A100-4C)" in outcome.err
