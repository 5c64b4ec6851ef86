"""Whether a device can go to a guest: check --passthrough, handout, topo --groups and plan --fix."""

import pytest
from bundles import collect
from changes import Server, steps
from field import says

from harness import run_json

GPU, AUDIO, NIC = "0000:01:00.0", "0000:01:00.1", "0000:02:00.0"
SYS = f"/sys/bus/pci/devices/{GPU}"
ON_VFIO = {"model": "l40s", "driver": "vfio-pci", "iommu_group": 90}
RMRR = {"/sys/kernel/iommu_groups/90/reserved_regions": "0x7d000000 0x7dffffff direct\n"}
UNSAFE = {"/sys/module/vfio_iommu_type1/parameters/allow_unsafe_interrupts": "Y\n"}
NO_RESET = {f"{SYS}/reset": None, f"{SYS}/reset_method": None}
FEW_BITS = {"/proc/cpuinfo": "processor\t: 0\nflags\t: fpu\naddress sizes\t: 36 bits physical\n"}
SHARED = [ON_VFIO, {"model": "ethernet", "iommu_group": 90}]


def unmet(server, device="gpu0"):
    [guest] = server.json("handout", device, "--for", "qemu").json["guests"]
    return {item["id"]: item["state"] for item in guest["devices"][0]["conditions"] if item["state"] != "ok"}


def test_a_ready_device_is_said_to_be(machine):
    server = machine(devices=[ON_VFIO])
    outcome = server.check("--passthrough", "gpu0", "--strict")
    assert outcome.code == 0 and outcome.one("vfio-ready")["subjects"] == [GPU], outcome
    assert server.check().all("vfio-ready") == []
    says(
        server.run("handout", "gpu0"),
        "go to a guest? Yes.",
        "can be reset by flr or bus",
        "aperture of 128 GiB",
    )


@pytest.mark.parametrize(
    "description, condition, state, phrase",
    [
        ({"iommu": "none", "devices": [{"model": "l40s", "driver": "vfio-pci"}]}, "iommu", "blocked", "VT-d"),
        ({"cmdline": "intremap=off"}, "interrupt-remapping", "blocked", "x2APIC"),
        ({"cmdline": "intremap=off", "files": UNSAFE}, "interrupt-remapping", "caution", "forge"),
        ({"devices": SHARED}, "group", "blocked", f"also holds {NIC}"),
        ({"files": RMRR}, "reserved-regions", "blocked", "RMRR"),
        ({"files": RMRR, "cpu": "amd", "kernel": "6.1.0"}, "reserved-regions", "caution", "Linux 6.6"),
        ({"files": RMRR, "cpu": "amd", "kernel": "6.12.0"}, "reserved-regions", "blocked", "RMRR"),
        ({"files": NO_RESET}, "reset", "caution", "no reset method"),
        ({"files": FEW_BITS}, "aperture", "blocked", "needs 38 address bits"),
        ({"devices": [ON_VFIO | {"id": "10de:2342"}]}, "driver", "blocked", "nvgrace_gpu_vfio_pci"),
    ],
)
def test_each_condition_has_one_answer_everywhere(machine, description, condition, state, phrase):
    server = machine(**{"devices": [ON_VFIO]} | description)
    assert unmet(server) == {condition: state}
    asked, unasked = server.check("--passthrough", GPU), server.check()
    severities = [outcome.one("vfio-not-ready")["severity"] for outcome in (asked, unasked)]
    assert severities == (["fail", "warn"] if state == "blocked" else ["warn", "info"])
    says(server.run("check", "--passthrough", GPU), phrase)
    says(server.run("handout", GPU), phrase)


@pytest.mark.parametrize(
    "description",
    [
        {"files": {path: text.replace("direct", "direct-relaxable") for path, text in RMRR.items()}},
        {"files": {f"{SYS}/reset_method": None}},
        {"devices": [ON_VFIO | {"id": "10de:2342", "driver": "nvgrace_gpu_vfio_pci"}], "cpu": "grace"},
    ],
)
def test_what_only_resembles_an_obstacle(machine, description):
    assert unmet(machine(**{"devices": [ON_VFIO]} | description)) == {}


def test_a_host_that_passes_nothing_through_raises_no_alarm(machine):
    card = {"model": "rtx4090", "boot_vga": True, "iommu_group": 90}
    server = machine(devices=[card, SHARED[1]], cmdline="iommu=pt intremap=off", files=RMRR | NO_RESET)
    outcome = server.check("--strict")
    assert (outcome.code, outcome.outcomes()["vfio"], outcome.all("vfio-not-ready")) == (
        0,
        "not-applicable",
        [],
    )
    assert unmet(server)["boot-console"] == "caution"


def test_the_fix_binds_the_card_that_is_asked_about(machine):
    server = Server(machine(devices=["rtx4090", "bmc-vga"]))
    says(server.run("check", "--passthrough", "gpu0"), "plan --fix vfio-not-ready --passthrough gpu0", code=0)
    fix = ["--fix", "vfio-not-ready", "--passthrough", "gpu0"]
    says(server.run("plan", *fix), "`gpuvet apply --fix vfio-not-ready --passthrough gpu0` applies it")
    assert server.run("apply", *fix, "--yes").code == 0
    assert [server.driver(GPU), server.driver(AUDIO)] == ["vfio-pci"] * 2
    assert server.check("--passthrough", "gpu0", "--strict").one("vfio-ready")


def test_the_fix_leaves_other_devices_alone(machine):
    server = machine(devices=[*SHARED, "l40s"])
    outcome = server.json("plan", "--fix", "vfio-not-ready", "--passthrough", "gpu1")
    assert [step for step in steps(outcome) if step[0] == "driver"] == [("driver", "0000:03:00.0")]


def test_a_busy_bar_in_the_log_blocks_a_device_that_is_asked_about(machine):
    log = [f"vfio-pci {GPU}: BAR 1: can't reserve [mem 0x2000000000-0x2fffffffff 64bit pref]"]
    outcome = machine(devices=[ON_VFIO], log=log).check("--passthrough", "gpu0")
    assert (outcome.code, outcome.all("vfio-ready")) == (1, []), outcome


def test_the_fix_turns_the_iommu_on(machine):
    server = machine(devices=["l40s", "bmc-vga"], iommu="none", files={"/sys/firmware/acpi/tables/DMAR": ""})
    says(server.run("check", "--passthrough", "gpu0"), "although the firmware offers one", code=1)
    outcome = server.json("plan", "--fix", "vfio-not-ready", "--passthrough", "gpu0")
    assert "intel_iommu=on" in outcome.out and steps(outcome), outcome


def test_no_fix_is_promised_for_reserved_memory(machine):
    outcome = machine(devices=[ON_VFIO], files=RMRR).run("plan", "--fix", "vfio-not-ready")
    assert outcome.code == 2 and "Update the firmware" in outcome.err, outcome


def test_the_groups_show_what_blocks_each(machine):
    server = machine(devices=[*SHARED, "rtx4090"])
    says(
        server.run("topo", "--groups"),
        "Interrupts are remapped",
        "Group 90",
        "blocked gpu0: IOMMU group 90 also",
    )
    groups = {group["group"]: group for group in server.json("topo", "--groups").json["groups"]}
    assert groups[90]["members"] == [GPU, NIC] and groups[90]["endpoints"][0]["state"] == "blocked"
    says(machine(devices=["l40s"], iommu="none").run("topo", "--groups"), "The IOMMU is off", code=0)


def test_a_bundle_answers_as_its_machine_and_a_paste_does_not_guess(machine, tmp_path):
    server = machine(devices=[ON_VFIO], files=RMRR)
    collect(server, tmp_path / "b.tar.gz", "--redact")
    assert "RMRR" in run_json("check", "--from", tmp_path / "b.tar.gz").one("vfio-not-ready")["summary"]
    pasted = run_json("check", "--from", "-", "--passthrough", GPU, stdin=server.lspci("-nnvvv"))
    assert pasted.code == 3 and pasted.all("vfio-ready") == []


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["check", "--passthrough", "gpu7"], "no device matches"),
        (["check", "--passthrough", "0000:00:01.0"], "is a bridge"),
        (["plan", "-f", "-", "--passthrough", "gpu0"], "goes with --fix"),
        (["topo", "--groups", "--format", "svg"], "text and json"),
        (["handout", "--vm", "7"], "not the number of a Proxmox VM"),
        (["handout", "--vfs", "0"], "from 1 up"),
    ],
)
def test_bad_input(machine, arguments, message):
    outcome = machine(devices=["l40s"]).run(*arguments)
    assert outcome.code == 2 and message in outcome.err, outcome


def test_each_of_many_vfs_is_judged_by_its_own_group():
    def vf(number, group, driver):
        return (
            f"0001:{number >> 8:02x}:{number >> 3 & 31:02x}.{number & 7} Ethernet controller [0200]: "
            f"Mellanox Technologies Virtual Function [15b3:101e]\n\tIOMMU group: {group}\n"
            f"\tKernel driver in use: {driver}\n\n"
        )

    text = "".join(vf(number, number, "vfio-pci") for number in range(500)) + vf(600, 7, "mlx5_core")
    groups = run_json("topo", "--groups", "--from", "-", stdin=text).json["groups"]
    blocked = [
        endpoint["bdf"]
        for group in groups
        for endpoint in group["endpoints"]
        for condition in endpoint["conditions"]
        if (condition["id"], condition["state"]) == ("group", "blocked")
    ]
    assert (len(groups), blocked) == (500, ["0001:00:00.7"])
