"""Presence, boot parameters, SR-IOV, vfio, and what happens when the machine cannot be read."""

import pytest

from harness import check_text

XID_79 = "NVRM: Xid (PCI:0000:01:00): 79, pid='<unknown>', name=<unknown>, GPU has fallen off the bus."


def test_no_gpu(machine):
    server = machine(
        devices=["bmc-vga", "intel-igpu", "nvme"], overrides={"intel-igpu": {"address": "0000:00:02.0"}}
    )
    outcome = server.check()
    assert (outcome.code, outcome.alarms()) == (1, {"no-gpu": "fail"})
    assert server.check("--gpu", "144d:a80a").json["gates"] == {
        "platform": "pass",
        "driver": "skipped",
        "runtime": "skipped",
        "application": "skipped",
    }
    assert check_text(server.lspci()).one("no-gpu")["severity"] == "unknown"
    assert check_text(server.lspci() + server.lspci("-t")).one("no-gpu")["severity"] == "fail"


@pytest.mark.false_pass("P2")
def test_false_pass_all_ones_is_a_lost_gpu_and_nothing_else(machine):
    server = machine(devices=[{"model": "l40s", "lost": True}, "l40s"])
    for outcome in server.check(), check_text(server.lspci("-nnvvv") + server.dmesg()):
        assert outcome.one("gpu-lost")["subjects"] == ["0000:01:00.0"]
        assert set(outcome.alarms()) == {"gpu-lost", "evidence-missing"}
    assert server.json("topo").device("01:00.0")["link"] is None


def test_a_lost_bridge_is_the_cause(machine):
    tray = {"model": "switch", "lost": True}
    outcome = machine(
        devices=[{**tray, "devices": ["l40s", "nvme"]}, {**tray, "devices": ["nvme", "nvme"]}]
    ).check()
    assert "the bridge 0000:01:00.0 above it" in outcome.one("gpu-lost")["summary"]
    assert outcome.one("device-lost")["subjects"] == ["0000:05:00.0"]


def test_xid_79_counts_until_the_gpu_is_enumerated_again(machine):
    assert machine(devices=["l40s"], log=[XID_79]).check().one("gpu-lost")["severity"] == "fail"
    again = "pci 0000:01:00.0: [10de:26b9] type 00 class 0x030200"
    assert machine(devices=["l40s"], log=[XID_79, again]).check().alarms() == {"earlier-fault": "warn"}


def test_user_space_cannot_plant_a_kernel_message(machine):
    server = machine(devices=["l40s"])
    with open(server.root / "dev/kmsg", "a") as log:
        log.write(f"12,900,1,-;{XID_79}\n")
    assert server.check().alarms() == {}


def test_a_gpu_that_only_the_log_remembers(machine):
    log = [
        "pci 0000:09:00.0: [10de:26b9] type 00 class 0x030200",
        "pci 0000:09:00.0: BAR 0 [mem 0xa0000000-0xa0ffffff]",
    ]
    finding = machine(devices=["l40s"], log=log).check().one("gpu-lost")
    assert (finding["severity"], finding["subjects"]) == ("warn", ["0000:09:00.0"])


@pytest.mark.false_pass("P1")
def test_false_pass_without_root_acs_and_the_log_are_unknown(machine):
    server = machine("acs-redirect", unprivileged=True)
    for outcome in server.check(), check_text(server.lspci("-vvv")):
        assert (outcome.code, outcome.json["gates"]["platform"], outcome.all("acs-redirect")) == (
            3,
            "unknown",
            [],
        )
        unseen = " ".join(finding["summary"] for finding in outcome.all("evidence-missing"))
        assert "ACS on" in unseen and "the kernel log" in unseen


def test_without_root_a_narrow_link_still_shows(machine):
    server = machine(unprivileged=True, devices=[{"model": "l40s", "link": {"width": 8}}])
    assert server.check().alarms()["link-width"] == "warn"


@pytest.mark.false_alarm("F20")
def test_f20_the_platform_gate_needs_no_driver(machine):
    outcome = machine("acs-redirect", nvidia=None, overrides={"l40s": {"driver": None}}).check()
    assert (outcome.alarms("platform"), outcome.alarms("driver")) == (
        {"acs-redirect": "warn"},
        {"driver-unbound": "fail"},
    )


def test_a_sleeping_gpu_is_not_woken_unasked(machine):
    server = machine(devices=[{"model": "radeon", "power_state": "D3cold", "runtime_status": "suspended"}])
    outcome = server.check()
    assert outcome.code == 3 and "--wake" in outcome.one("evidence-missing")["advice"]
    assert server.json("topo").device("03:00.0")["port_type"] is None
    assert server.check("--wake").code == 0


def test_a_read_that_hangs_costs_only_itself(machine):
    path = "/sys/bus/pci/devices/0000:03:00.0/numa_node"
    outcome = machine("acs-redirect", hang=[path]).check()
    assert (outcome.code, outcome.alarms()) == (3, {"evidence-missing": "unknown", "acs-redirect": "warn"})
    assert path in outcome.one("evidence-missing")["summary"]


def test_a_device_that_a_hung_read_hides_is_not_called_absent(machine):
    folder = "/sys/bus/pci/devices/0000:03:00.0"
    server = machine(devices=["radeon"], hang=[f"{folder}/device", f"{folder}/config"])
    outcome = server.run("check", "--gpu", "1002:744c", "--timeout", "2")
    assert outcome.code == 2 and f"not all of the machine could be read: {folder}" in outcome.err


@pytest.mark.parametrize(
    "description, role",
    [({}, "bare-metal"), ({"guest": True}, "guest"), ({"container": True}, "container")],
)
def test_the_hosts_role(machine, description, role):
    host = machine(devices=["l40s"], lockdown="integrity", **description).check().json["host"]
    assert (host["role"], host["lockdown"]) == (role, "integrity")


@pytest.mark.false_pass("P3")
@pytest.mark.parametrize(
    "iommu, parameter, words",
    [
        ("passthrough", "915.enable_guc=7", "misspelling of i915.enable_guc"),  # a false pass
        ("passthrough", "pci=realloc,noacs", "no pci=noacs"),
        ("passthrough", "pci=disable_acs_redir=00:01.0", "did not take effect on 0000:00:01.0"),
        ("passthrough", "vfio-pci.ids=10de:26b9", "vfio-pci does not hold"),
        ("translated", "iommu=pt", "iommu=pt did not take effect"),
        ("translated", "amd_iommu=off", "still translates"),
        ("none", "intel_iommu=on", "no IOMMU is active"),
    ],
)
def test_boot_parameters_that_did_not_take_effect(machine, iommu, parameter, words):
    finding = machine(devices=["l40s"], iommu=iommu, cmdline=parameter).check().one("boot-parameter")
    assert finding["severity"] == "warn" and words in finding["summary"]


def test_boot_parameters_that_work_or_do_no_harm(machine):
    line = "intel_iommu=on amd_iommu=on iommu=pt nvidia-drm.modeset=1 pci=realloc=on pcie_aspm=off"
    assert machine(devices=["l40s"], cmdline=line).check().alarms() == {}


def test_acs_override(machine):
    description = {"devices": ["l40s"], "cmdline": "pcie_acs_override=downstream"}
    assert machine(**description).check().alarms() == {"acs-override": "warn"}
    ignored = (
        'Unknown kernel command line parameters "pcie_acs_override=downstream", will be passed to user space.'
    )
    assert machine(**description, log=[ignored]).check().alarms() == {"boot-parameter": "warn"}


VFS = {"total": 16, "bars": {0: "256M pref64"}}


def test_vfs_are_neither_gpus_nor_lost(machine):
    server = machine(devices=[{"model": "a100", "ari": True, "sriov": {**VFS, "enabled": 10}}])
    for outcome in server.check(), check_text(server.lspci("-nnvvv")), check_text(server.lspci()):
        assert (len(outcome.json["gpus"]), set(outcome.alarms()) - {"evidence-missing"}) == (1, set())
