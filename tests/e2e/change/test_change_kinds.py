"""Each kind of change, on simulated servers."""

import pytest

from changes import (
    AUDIO,
    DISK,
    GEFORCE,
    GPU0,
    GPU1,
    NIC,
    PORT0,
    PORT1,
    SMALL,
    Server,
    ended,
    said,
    steps,
    stops,
)
from harness import PROJECT

DROP_IN = "/etc/modprobe.d/zz-gpuvet-nvidia.conf"
IDENTITY = [{"device": "10de:26b9", "domain": "identity"}]
DIRECT = [{"between": ["gpu0", "gpu1"], "redirect": False}]


@pytest.fixture
def small(machine):
    return lambda **changes: Server(machine(**{**SMALL, **changes}))


def round_trip(server, look, **sections):
    """Applies, applies again with no change, and rolls back. Gives what `look` saw in between."""
    before = server.settings()
    applied = server.apply(**sections)
    assert ended(applied) == (0, "confirmed", True), applied
    seen, written = look(), server.writes()
    assert ended(server.apply(**sections)) == (0, "unchanged", False)
    assert server.writes() == written
    undone = server.rollback()
    assert ended(undone) == (0, "rolled-back", True), undone
    assert server.settings() == before
    return seen


def refused(server, outcome, stop):
    assert ended(outcome) == (1, "refused", False), outcome
    assert stop in stops(outcome), outcome
    assert server.writes() == []
    return said(outcome)


def test_acs_clears_the_redirect_bits_of_the_route_alone(small):
    server = small()
    ports = [f"0000:00:0{slot}.0" for slot in range(1, 6)]
    controls = round_trip(
        server, lambda: [server.register(port, "ECAP_ACS+6.w") for port in ports], acs=DIRECT, iommu=IDENTITY
    )
    assert controls == ["0011", "0011", "001d", "001d", "001d"]


def test_acs_names_its_judgements_and_the_boot_form(small):
    planned = small(guest=True).plan(acs=DIRECT)
    assert ended(planned) == (0, "planned", True)
    assert steps(planned) == [("acs", PORT0), ("acs", PORT1)]
    assert stops(planned) == {"virtual-machine", "iommu-translated", "isolation-loss"}
    assert f"groups will not show it: gpu0 ({GPU0}), gpu1 ({GPU1})" in said(planned)
    assert f"pci=disable_acs_redir={PORT0};{PORT1}" in said(planned)


def test_no_bmc_stops_acs_bars_and_links(small):
    server = small(overrides={"bmc-vga": {"remove": True}})
    for sections in (
        {"acs": DIRECT},
        {"bars": [{"device": "gpu0", "size": "32G"}]},
        {"links": [{"device": "gpu0", "generation": 3}]},
    ):
        refused(
            server, server.apply(accept="isolation-loss,iommu-translated", **sections), "no-recovery-console"
        )


@pytest.mark.parametrize(
    "changes, sections, stop",
    [
        ({"lockdown": "integrity"}, {}, "lockdown"),
        ({"cpu": "grace"}, {}, "acs-required"),
        ({"overrides": {GPU1: {"driver": "vfio-pci"}}}, {}, "passthrough-below"),
        ({}, {"drivers": [{"device": "gpu1", "driver": "vfio-pci"}]}, "passthrough-below"),
        (
            {"overrides": {NIC: {"sriov": {"enabled": 2}}}},
            {"acs": [{"between": ["gpu0", NIC], "redirect": False}]},
            "passthrough-below",
        ),
        ({"unprivileged": True}, {}, "evidence-missing"),
    ],
)
def test_acs_refusals(small, changes, sections, stop):
    server = small(**changes)
    refused(server, server.apply(**{"acs": DIRECT, **sections}), stop)


def test_boot_parameters_work_under_lockdown_and_are_confirmed_after_the_reboot(small, machine):
    server = small(lockdown="integrity")
    applied = server.apply("--at-boot", acs=DIRECT, iommu=IDENTITY)
    assert ended(applied) == (4, "pending", True)
    assert "update-grub" in said(applied) and server.writes() == []
    shell = server.shell('. etc/default/grub.d/*.cfg; printf %s "quiet$GRUB_CMDLINE_LINUX_DEFAULT"')
    assert shell.out == f"quiet iommu=pt pci=disable_acs_redir={PORT0}\\;{PORT1}"
    assert ended(server.apply("--at-boot", acs=DIRECT, iommu=IDENTITY)) == (4, "pending", False)
    assert ended(server.json("confirm")) == (4, "pending", False)

    forgotten = server.reboot_into(machine(**SMALL)).json("confirm")
    assert forgotten.code == 1 and "were its drop-ins activated?" in said(forgotten)

    line = shell.out.replace("\\", "")
    cleared = {port: {"acs": 0} for port in (PORT0, PORT1)}
    booted = server.reboot_into(
        machine(**{**SMALL, "iommu": "passthrough", "cmdline": line, "overrides": cleared})
    )
    assert ended(booted.json("confirm")) == (0, "confirmed", False)
    assert ended(booted.rollback()) == (4, "rollback-pending", True)
    assert not list((booted.root / "etc/default/grub.d").iterdir())
    assert ended(booted.reboot_into(machine(**SMALL)).json("confirm")) == (0, "rolled-back", False)


def test_a_domain_changes_with_every_member_of_its_group_unbound(small):
    server = small()
    sections = {"iommu": [{"device": GEFORCE, "domain": "identity"}]}
    assert steps(server.plan(**sections)) == [
        ("driver", GEFORCE),
        ("driver", AUDIO),
        ("iommu-domain", GEFORCE),
        ("driver", GEFORCE),
        ("driver", AUDIO),
    ]
    seen = round_trip(
        server, lambda: (server.attribute(AUDIO, "iommu_group/type"), server.driver(GEFORCE)), **sections
    )
    assert seen == ("identity", "nvidia")


def test_an_old_kernel_is_found_out_before_any_unbind(small):
    server = small(kernel="6.1.0")
    before = server.settings()
    outcome = server.apply(iommu=[{"device": GEFORCE, "domain": "identity"}])
    assert ended(outcome) == (1, "refused", False) and "iommu=pt" in said(outcome)
    assert [value for _, value in server.writes()] == ["DMA-FQ"]
    assert server.settings() == before


def test_the_fix_for_translation_cures_cmp90hx(machine):
    server = Server(machine("cmp90hx"))
    assert server.check("--active", "--yes").all("p2p-slower-than-staged")
    saved = server.root / "plan.json"
    planned = server.json("plan", "--fix", "iommu-translated", "-o", saved)
    assert [kind for kind, _ in steps(planned)] == ["driver"] * 5 + ["iommu-domain"] * 5 + ["driver"] * 5
    assert ended(server.json("apply", "-f", saved, "--yes", "--active")) == (0, "confirmed", True)
    after = server.check("--active", "--yes")
    assert "iommu-translated" not in after.alarms() and after.json["gates"]["runtime"] == "pass"
    assert ended(server.json("plan", "--fix", "iommu-translated")) == (0, "unchanged", False)


@pytest.mark.parametrize(
    "scenario, changes, finding, kinds",
    [
        ("acs-redirect", {}, "acs-redirect", {"acs"}),
        (None, SMALL, "acs-redirect", {"driver", "iommu-domain"}),
        (None, {**SMALL, "overrides": {GPU0: {"bars": {1: "256M"}}}}, "bar1-small", {"driver", "bar-size"}),
        (None, {**SMALL, "overrides": {PORT0: {"link": {"target_speed": 2}}}}, "link-speed", {"link-speed"}),
        (None, {**SMALL, "overrides": {GEFORCE: {"driver": "vfio-pci"}}}, "vfio-not-ready", {"driver"}),
    ],
)
def test_fixes(machine, scenario, changes, finding, kinds):
    server = Server(machine(scenario, **changes))
    assert server.check().all(finding)
    outcome = server.json("apply", "--fix", finding, "--yes", "--accept", "isolation-loss")
    assert outcome.code == 0, outcome
    assert {kind for kind, _ in steps(outcome)} == kinds
    assert finding not in server.check().alarms()
    assert ended(server.json("plan", "--fix", finding)) == (0, "unchanged", False)


def test_a_finding_with_no_fix_gives_its_advice(small):
    outcome = small(overrides={GPU0: {"link": {"width": 4}}}).run("plan", "--fix", "link-width")
    assert outcome.code == 2 and "no change that gpuvet can make cures link-width" in outcome.err


def test_vfs_go_through_zero_and_come_back_as_they_were(small):
    server = small()
    assert server.apply(sriov=[{"device": NIC, "vfs": 2}]).code == 0
    assert server.apply(drivers=[{"device": server.vfs(NIC)[1], "driver": "vfio-pci"}]).code == 0
    drivers = round_trip(
        server,
        lambda: [server.driver(vf) for vf in server.vfs(NIC)],
        sriov=[{"device": NIC, "vfs": 4, "autoprobe": False, "vf_driver": "vfio-pci"}],
    )
    assert drivers == ["vfio-pci"] * 4
    assert [value for path, value in server.writes() if path.endswith("numvfs")] == ["2", "0", "4", "0", "2"]
    assert [server.driver(vf) for vf in server.vfs(NIC)] == ["mlx5_core", "vfio-pci"]


def test_msix_shares_are_set_before_the_vfs_get_their_driver(small):
    server = small()
    seen = round_trip(
        server,
        lambda: [(server.register(vf, "CAP_MSIX+2.w")[1:], server.driver(vf)) for vf in server.vfs(NIC)],
        sriov=[{"device": NIC, "vfs": 2, "vf_msix": [4, 16]}],
    )
    assert seen == [("003", "mlx5_core"), ("00f", "mlx5_core")]


def test_a_default_driver_that_is_not_loaded_is_no_success(small):
    server = small()
    assert server.apply(drivers=[{"device": NIC, "driver": "vfio-pci"}]).code == 0
    assert server.shell("sbin/modprobe -r mlx5_core").code == 0
    outcome = server.apply(drivers=[{"device": NIC, "driver": "default"}])
    assert ended(outcome) == (1, "rolled-back", False) and "no loaded driver took the device" in said(outcome)
    assert server.driver(NIC) == "vfio-pci"


def test_nvidia_vfs_go_through_sriov_manage(small):
    server = small(overrides={GPU0: {"ari": True, "sriov": {"total": 4, "bars": {0: "1M pref64"}}}})
    wanted = [{"device": GPU0, "vfs": 4}]
    assert "vGPU host driver" in server.plan(sriov=wanted).err
    server.write("/usr/lib/nvidia/sriov-manage", '#!/bin/sh\necho "no licence for $*"; exit 1\n')
    (server.root / "usr/lib/nvidia/sriov-manage").chmod(0o755)
    assert "all 4 or none" in server.plan(sriov=[{"device": GPU0, "vfs": 2}]).err
    outcome = server.apply(sriov=wanted)
    assert ended(outcome) == (1, "rolled-back", False) and f"no licence for -e {GPU0}" in said(outcome)
    assert server.writes() == []


@pytest.mark.parametrize(
    "overrides, reason",
    [
        ({NIC: {"sriov": {"total": 4}}}, "offers at most 4 VFs"),
        ({NIC: {"sriov": {"unassigned": [0]}}}, "VF BAR 0 has no address"),
        ({"0000:00:04.0": {"ari": False}}, "need ARI forwarding on port 0000:00:04.0"),
        ({NIC: {"driver": None}}, "bound to no driver"),
        ({NIC: {"driver": "vfio-pci"}}, "needs its own driver"),
    ],
)
def test_vfs_are_checked_before_any_write(small, overrides, reason):
    server = small(overrides=overrides)
    outcome = server.apply(sriov=[{"device": NIC, "vfs": 8}])
    assert outcome.code == 2 and reason in outcome.err and "stdin:" in outcome.err
    assert server.writes() == []


def test_a_group_goes_to_vfio_whole_and_comes_back_whole(small):
    server = small()

    def drivers():
        return [server.driver(address) for address in (GEFORCE, AUDIO, GPU0)]

    on_host = drivers()
    there = [{"device": GEFORCE, "driver": "vfio-pci"}]
    assert round_trip(server, drivers, drivers=there) == ["vfio-pci", "vfio-pci", "nvidia"]
    assert server.apply(drivers=there).code == 0
    assert round_trip(server, drivers, drivers=[{"device": GEFORCE, "driver": "nvidia"}]) == on_host


@pytest.mark.incident("unbind-hangs")
def test_holders_are_named_and_only_their_device_is_refused(small):
    server = small()
    server.hold(812, "python", "/dev/nvidiactl", "/dev/nvidia1")
    message = refused(server, server.apply(drivers=[{"device": GPU1, "driver": "vfio-pci"}]), "device-held")
    assert "process 812 (python) has /dev/nvidia1 open" in message
    refused(server, server.apply(nvidia={"registry": {"ForceP2P": 0x11}}), "device-held")
    assert server.apply(drivers=[{"device": GPU0, "driver": "vfio-pci"}]).code == 0

    written = server.writes()
    group = (server.root / "sys/bus/pci/devices" / GPU0 / "iommu_group").readlink().name
    server.hold(900, "qemu", f"/dev/vfio/{group}", "anon_inode:[vfio-device]")
    outcome = server.rollback()
    assert (outcome.code, stops(outcome), server.writes()) == (1, {"device-held"}, written)


ROUTES = (
    "Iface Destination Gateway Flags RefCnt Use Metric Mask\nbond0 00000000 0100000A 0003 0 0 0 00000000\n"
)


@pytest.mark.parametrize(
    "changes, device, stop, words",
    [
        ({}, DISK, "system-device", "holds the file system at /"),
        (
            {"files": {"/proc/net/route": ROUTES, "/sys/class/net/bond0/lower_enp4s0f0": ""}},
            NIC,
            "system-device",
            "carries the default route",
        ),
        ({}, "1a03:2000", "system-device", "drives the console"),
        ({"overrides": {GPU0: {"gpu": {"display": True}}}}, GPU0, "system-device", "drives the console"),
        ({"overrides": {NIC: {"sriov": {"enabled": 2}}}}, NIC, "live-vfs", "physical function of 2 VFs"),
        ({"modules": ["nvidia_drm"]}, GPU0, "device-held", "the module nvidia_drm"),
        ({"container": True}, GPU0, "evidence-missing", "PID namespace"),
    ],
)
def test_devices_that_must_keep_their_driver(small, changes, device, stop, words):
    server = small(**changes)
    assert words in refused(server, server.apply(drivers=[{"device": device, "driver": "vfio-pci"}]), stop)


def test_a_mistyped_driver_fails_before_the_unbind(small):
    server = small()
    outcome = server.apply(drivers=[{"device": GPU0, "driver": "vfio-pic"}])
    assert outcome.code == 1 and "did you mean vfio-pci" in said(outcome)
    assert server.writes() == []


def test_bar_size(small):
    server = small()

    def aperture():
        start, end, _ = server.attribute(GPU0, "resource").splitlines()[1].split()
        return int(end, 16) - int(start, 16) + 1, server.driver(GPU0)

    assert round_trip(server, aperture, bars=[{"device": "gpu0", "size": "1G"}]) == (2**30, "nvidia")


def test_a_bar_with_no_room_is_refused_with_the_shortfall(machine):
    windows = [[0x8000_0000, 0xBFFF_FFFF], [0x200_0000_0000, 0x203_FFFF_FFFF]]
    server = Server(
        machine(roots=[{"windows": windows, "devices": [{"model": "l40s", "bars": {1: "256M"}}]}])
    )
    outcome = server.apply(bars=[{"device": "gpu0", "size": "max"}])
    assert outcome.code == 2 and "root bus 0000:00 would need 64" in outcome.err
    assert server.writes() == []


def test_link_speed(small):
    server = small()
    speed = round_trip(
        server,
        lambda: server.attribute(GPU0, "current_link_speed"),
        links=[{"device": "gpu0", "generation": 2}],
    )
    assert speed == "5.0 GT/s PCIe"


@pytest.mark.parametrize(
    "version, encoded",
    [
        ("570.133.20", "RMForceP2PType=2"),
        ("580.65.06", "RMForceP2PType=1;RMPcieP2PType=1"),
    ],
)
def test_keys_are_merged_and_encoded_for_the_driver(small, version, encoded):
    server = small(nvidia={"version": version, "registry": "RmOther=0x20;ForceP2P=0"})
    wanted = {
        "options": {"NVreg_EnableResizableBar": 1},
        "registry": {"ForceP2P": 0x11, "RMForceP2PType": "bar1"},
    }
    assert "needs a patched module" in said(server.plan(nvidia=wanted))
    drop_in, params = round_trip(
        server, lambda: (server.read(DROP_IN), server.read("/proc/driver/nvidia/params")), nvidia=wanted
    )
    dwords = f'"RmOther=0x20;ForceP2P=0x11;{encoded}"'
    assert drop_in.endswith(f"options nvidia NVreg_EnableResizableBar=1 NVreg_RegistryDwords={dwords}")
    assert f"RegistryDwords: {dwords}" in params and "EnableResizableBar: 1" in params


@pytest.mark.incident("multicast-after-restart")
def test_nothing_is_reloaded_or_rebound_under_fabric_manager(small, machine):
    server = small()
    server.hold(700, "nv-fabricmanage", "/dev/nvidiactl")
    refused(server, server.apply(iommu=IDENTITY), "fabric-manager")
    outcome = server.apply(nvidia={"registry": {"ForceP2P": 0x11}})
    assert ended(outcome) == (4, "pending", True) and server.writes() == []
    assert stops(server.json("persist", "--yes")) == {"not-confirmed"}

    booted = server.reboot_into(machine(**SMALL))
    assert booted.shell("sbin/modprobe -r nvidia_uvm nvidia && sbin/modprobe nvidia").code == 0
    assert ended(booted.json("confirm")) == (0, "confirmed", False)


@pytest.mark.parametrize("key", ["PeerMappingOverride", "RMDisableFeatureDisablement"])
def test_unsafe_keys_need_accepting(small, key):
    server = small()
    refused(server, server.apply(accept=None, nvidia={"registry": {key: 1}}), "unsafe-driver-key")
    assert server.apply(nvidia={"registry": {key: 1}}).code == 0
    assert server.history()[0]["accepted"] == ["unsafe-driver-key"]


@pytest.mark.parametrize(
    "name, scenario, changes",
    [
        ("geforce-p2p", "cmp90hx", {"nvidia": {"registry": "", "params": {"EnableResizableBar": 0}}}),
        ("vfs-for-guests", "pcie-8gpu", {}),
        ("direct-route", "acs-redirect", {"iommu": "translated"}),
    ],
)
def test_examples(machine, name, scenario, changes):
    server = Server(machine(scenario, **changes))
    command = ["apply", "-f", PROJECT / f"examples/{name}.yaml", "--yes", "--accept", "isolation-loss"]
    assert ended(server.json(*command)) == (0, "confirmed", True)
    assert ended(server.json(*command)) == (0, "unchanged", False)


def test_a_desired_state_of_version_1_is_planned_whole(machine):
    plan = machine(**SMALL).json("plan", "-f", PROJECT / "tests/samples/state-1.yaml")
    kinds = {"iommu-domain", "acs", "sriov-vfs", "driver", "bar-size", "link-speed", "file", "nvidia-module"}
    assert kinds <= {step["kind"] for step in plan.json["steps"]}
