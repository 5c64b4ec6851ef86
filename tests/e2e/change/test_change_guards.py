"""What must not be changed under running work, and what `check` says in the middle of a change."""

import shutil

import pytest

from changes import GPU0, GPU1, NIC, PORT0, PORT1, SMALL, Server, desired, ended, said, stops
from harness import BINARY, wait_for

DIRECT = {"acs": [{"between": ["gpu0", "gpu1"], "redirect": False}]}
SLOW = {"links": [{"device": "gpu0", "generation": 2}]}
GRUB = "/etc/default/grub.d/zz-gpuvet.cfg"
INTERFACE = "enp4s0f0"


@pytest.fixture
def server(machine):
    return Server(machine(**SMALL))


@pytest.mark.parametrize("sections", [DIRECT, SLOW])
def test_a_port_is_not_touched_under_a_job(server, sections):
    server.hold(700, "nvidia-persiste", "/dev/nvidia0")
    server.hold(812, "python", "/dev/nvidiactl", "/dev/nvidia0")
    server.hold(813, "elsewhere", "/dev/nvidia2")
    outcome = server.apply(**sections)
    assert (outcome.code, server.writes()) == (1, []) and "device-busy" in stops(outcome)
    assert (
        "process 812 (python)" in said(outcome) and "700" not in said(outcome) and "813" not in said(outcome)
    )
    server.release(812)
    assert server.apply(**sections).code == 0
    server.hold(812, "python", "/dev/nvidia0")
    assert stops(server.rollback()) == {"device-busy"}
    assert server.rollback("--accept", "device-busy").code == 0


def test_a_link_is_not_retrained_under_a_mount(server):
    outcome = server.apply(links=[{"device": "0000:05:00.0", "generation": 2}])
    assert stops(outcome) == {"device-busy"} and "holds the file system at /" in said(outcome)


def test_a_refusal_names_its_stop_and_the_next_command(server):
    server.hold(812, "python", "/dev/nvidia0")
    (why,) = server.apply(drivers=[{"device": GPU0, "driver": "none"}]).json["problems"]
    assert "`gpuvet explain device-held`" in why


def test_a_mapping_holds_a_device_whose_file_is_closed(server):
    server.hold(812, "python")
    server.write("/proc/812/maps", "7f00-7f20 rw-s 00000000 00:05 431      /dev/nvidia0\n")
    outcome = server.apply(drivers=[{"device": GPU0, "driver": "none"}])
    assert stops(outcome) == {"device-held"} and "process 812 (python)" in said(outcome)
    assert server.apply(drivers=[{"device": GPU1, "driver": "none"}]).code == 0


def routes(*rows):
    """Each row is an interface, and a destination and mask as the kernel prints them."""
    lines = [f"{name} {destination} 00000000 0001 0 0 0 {mask}\n" for name, destination, mask in rows]
    return {"/proc/net/route": "Iface Destination Gateway Flags RefCnt Use Metric Mask\n" + "".join(lines)}


def mount(kind, source, options="rw"):
    return {
        "/proc/self/mountinfo": f"91 24 0:77 / /scratch rw,relatime shared:40 - {kind} {source} {options}\n"
    }


def fabrics(transport, address):
    return {
        "/sys/class/nvme/nvme7/transport": f"{transport}\n",
        "/sys/class/nvme/nvme7/address": f"{address}\n",
    }


DEFAULT_ELSEWHERE = ("eno9", "00000000", "00000000")
STORAGE = routes(DEFAULT_ELSEWHERE, (INTERFACE, "0000140A", "0000FFFF"))  # 10.20.0.0/16
STACK = {
    "/sys/class/net/vmbr0/lower_bond0.7": "",
    "/sys/class/net/bond0.7/lower_bond0": "",
    f"/sys/class/net/bond0/lower_{INTERFACE}": "",
}
VERSION_6 = f"fd000020{0:024} 40 {0:032} 00 {0:032} 00000100 00000001 00000000 00000001 {INTERFACE}\n"


@pytest.mark.parametrize(
    "files, words",
    [
        (
            {**STORAGE, **mount("lustre", "10.9.0.1@tcp,10.20.0.1@tcp:10.20.0.2@tcp:/fs")},
            "Lustre file system at /scratch",
        ),
        (
            {**routes(DEFAULT_ELSEWHERE), **mount("lustre", "10.99.0.1@o2ib1:/fs")},
            "may carry the Lustre file system",
        ),
        (
            {**STORAGE, **mount("nfs4", "filer:/home", "rw,clientaddr=10.9.0.5,addr=10.20.3.4")},
            "NFS file system at /scratch",
        ),
        (
            {"/proc/net/ipv6_route": VERSION_6, **mount("nfs", "[fd00:20::4]:/home", "rw,addr=fd00:20::4")},
            "carries the NFS",
        ),
        ({**STORAGE, **mount("ceph", "10.20.0.1:6789,10.20.0.2:6789:/")}, "carries the Ceph"),
        (
            {**STORAGE, **fabrics("rdma", "traddr=10.20.0.9,trsvcid=4420")},
            "NVMe over fabrics controller nvme7",
        ),
        (
            fabrics("tcp", f"traddr=10.7.0.9,trsvcid=4420,host_iface={INTERFACE}"),
            "NVMe over fabrics controller nvme7",
        ),
        ({**STORAGE, "/sys/class/iscsi_connection/connection1:0/persistent_address": "10.20.0.3\n"}, "iSCSI"),
        ({**routes(("vmbr0", "00000000", "00000000")), **STACK}, "carries the default route"),
        (
            {**routes(("vmbr0", "0000140A", "0000FFFF")), **STACK, **mount("nfs", "f:/", "addr=10.20.0.1")},
            "carries the NFS",
        ),
        (
            {
                **routes(("br-ex", "00000000", "00000000")),
                "/sys/class/net/br-ex/uevent": "DEVTYPE=openvswitch\n",
                f"/sys/class/net/ovs-system/lower_{INTERFACE}": "",
            },
            "carries the default route",
        ),
    ],
)
def test_a_nic_is_not_unbound_under_what_it_carries(machine, files, words):
    server = Server(machine(**SMALL, files=files))
    outcome = server.apply(iommu=[{"device": NIC, "domain": "identity"}])
    assert (outcome.code, stops(outcome), server.writes()) == (1, {"system-device"}, [])
    assert words in said(outcome)


@pytest.mark.parametrize(
    "files",
    [
        mount("nfs4", "filer:/home", "rw,addr=10.21.0.1"),
        mount("lustre", "10.9.0.1@tcp:/fs"),
        fabrics("pcie", "0000:05:00.0"),
    ],
)
def test_a_mount_that_goes_another_way_does_not_hold_the_nic(machine, files):
    server = Server(machine(**SMALL, files={**STORAGE, **files}))
    assert server.apply(iommu=[{"device": NIC, "domain": "identity"}]).code == 0


def test_a_repeated_apply_does_not_pass_for_a_confirmation(server):
    assert server.apply("--confirm-within", "10m", **SLOW).code == 0
    outcome = server.apply(**SLOW)
    assert ended(outcome) == (1, "refused", False) and "change 1 is not confirmed" in said(outcome)
    assert ended(server.rollback()) == (0, "rolled-back", True)


def booted_with_drop_in(server, machine, *direct):
    line = server.shell(
        f'[ ! -e .{GRUB} ] || . .{GRUB}; printf %s "$GRUB_CMDLINE_LINUX_DEFAULT"'
    ).out.replace("\\", "")
    booted = server.reboot_into(
        machine(**SMALL, cmdline=line, overrides={port: {"acs": 0} for port in direct})
    )
    assert ended(booted.json("confirm")) == (0, "confirmed", False)
    return booted, line.strip()


def test_at_boot_takes_acs_entries_back(server, machine):
    assert server.apply("--at-boot", **DIRECT).code == 4
    server, _ = booted_with_drop_in(server, machine, PORT0, PORT1)
    assert server.apply("--at-boot", acs=[{"port": PORT0, "redirect": True}]).code == 4
    server, line = booted_with_drop_in(server, machine, PORT1)
    assert line == f"pci=disable_acs_redir={PORT1}"
    assert server.apply("--at-boot", acs=[{"port": PORT1, "redirect": True}]).code == 4
    # The running kernel still names that port, and must not hand it on.
    assert server.apply("--at-boot", acs=[{"port": PORT0, "redirect": False}]).code == 4
    assert PORT1 not in server.read(GRUB) and server.writes() == []


def test_check_names_a_change_that_is_running_and_fails_nothing(server, tmp_path):
    server.write("/wanted.yaml", desired(iommu=[{"device": GPU0, "domain": "identity"}]))
    with server.start(BINARY, "apply", "-f", "wanted.yaml", "--yes", fault="write:2:block") as running:
        wait_for(lambda: len(server.writes()) == 2)
        assert server.run("collect", "-o", tmp_path / "during.tgz").code == 0
        outcomes = server.check(), server.check("--from", tmp_path / "during.tgz")
        monitored = server.run("check", "--format", "npd")
        running.kill()
    for outcome in outcomes:
        assert (outcome.code, outcome.alarms()["driver-unbound"]) == (3, "unknown")
        assert "change 1" in outcome.json["findings"][0]["summary"]
    assert monitored.code == 2


@pytest.mark.parametrize("way_out", [[], ["--abandon"]])
def test_check_fails_a_machine_that_is_partly_changed(server, machine, way_out):
    assert server.apply(fault="write:1:kill-after", **SLOW).killed
    for partly in server, server.reboot_into(machine(**SMALL)):
        outcome = partly.check()
        assert outcome.code == 1 and "gpuvet rollback 1" in outcome.one("change-unfinished")["advice"]
        assert partly.rollback(*way_out).code == partly.check().code == 0


def test_check_knows_of_another_journal_for_as_long_as_that_is_there(server):
    assert server.apply("--state-dir", server.root / "own", fault="write:1:kill-after", **SLOW).killed
    assert server.check().all("change-unfinished")
    shutil.rmtree(server.root / "own")
    assert server.check().code == 0


def test_a_change_that_has_ended_is_no_finding(server):
    assert server.apply("--confirm-within", "10m", drivers=[{"device": GPU1, "driver": "vfio-pci"}]).code == 0
    assert server.check().code == 0
    assert not server.check("--from", server.history()[0]["evidence"][1]).all("change-in-progress")


def test_a_direct_port_at_boot_is_judged_against_the_domain_of_that_boot(server):
    identity = [{"device": "10de:26b9", "domain": "identity"}]
    assert server.apply(iommu=identity).code == 0
    assert "iommu-translated" in stops(server.plan("--at-boot", **DIRECT))
    assert server.apply("--at-boot", accept="isolation-loss", iommu=identity, **DIRECT).code == 4
    assert "iommu-translated" in stops(server.plan("--at-boot", iommu=[{"device": GPU0, "domain": "DMA"}]))


def test_at_boot_stores_an_option_that_is_only_loaded(server):
    server.shell("sbin/modprobe -r nvidia_uvm nvidia; sbin/modprobe nvidia NVreg_NvLinkDisable=1")
    assert server.apply("--at-boot", nvidia={"options": {"NvLinkDisable": 1}}).code == 0
    assert "NVreg_NvLinkDisable=1" in server.read("/etc/modprobe.d/zz-gpuvet-nvidia.conf")
