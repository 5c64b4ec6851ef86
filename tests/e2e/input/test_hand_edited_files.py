"""A host's own files, in the forms that people type and that the file's real reader accepts."""

import json

import pytest
from changes import GPU0, GPU1, PORT0, PORT1, SMALL, Server, said
from gpusim.boot import next_parameters
from hypervisors import hostdev, libvirt
from pastes import sample

from harness import check_text

GRUB = "/etc/default/grub"
LAST = "GRUB_CMDLINE_LINUX_DEFAULT"
STUB = "/etc/kernelstub/configuration"
THEIRS = "pci=disable_acs_redir=0000:00:03.0"
BOTH = f"{THEIRS};{PORT0};{PORT1}"
DIRECT = {
    "iommu": [{"device": "10de:26b9", "domain": "identity"}],
    "acs": [{"between": [GPU0, GPU1], "redirect": False}],
}


def stub(*options):
    return {STUB: json.dumps({"user": {"kernel_options": options}})}


@pytest.mark.parametrize(
    "boot, files, wanted",
    [
        (
            "arch",
            {GRUB: f'{LAST}="quiet \\\n  {THEIRS}\\\n  splash \\\n"\n'},
            f"quiet {BOTH} splash iommu=pt",
        ),
        ("arch", {GRUB: f'{LAST}="quiet"\n{LAST}+=" {THEIRS}"\n'}, f"quiet {BOTH} iommu=pt"),
        ("debian", {GRUB: f'{LAST}="pci=disable_acs_redir=\\\n0000:00:03.0"\n'}, f"{THEIRS} iommu=pt {BOTH}"),
        (
            "debian",
            {"/etc/default/grub.d/.old.cfg": f'{LAST}="iommu=pt"\n', GRUB: f'{LAST}="{THEIRS}"\n'},
            f"{THEIRS} iommu=pt {BOTH}",
        ),
        ("pop", stub("quiet", f"{THEIRS} splash", "--", "single"), f"quiet {BOTH} splash iommu=pt -- single"),
    ],
)
def test_the_next_boot_keeps_what_its_owner_typed(machine, boot, files, wanted):
    server = Server(machine(**SMALL, boot=boot, files=files))
    outcome = server.apply("--at-boot", "--activate", **DIRECT)
    assert next_parameters(server.root) == wanted, outcome
    assert server.rollback().code == 0 and PORT0 not in next_parameters(server.root)
    assert GRUB not in files or server.read(GRUB) + "\n" == files[GRUB]


@pytest.mark.parametrize(
    "boot, files, reason",
    [
        ("arch", {GRUB: f'{LAST}="pci=realloc,\\\nnoaer"\n'}, "split over two lines"),
        ("systemd-boot", {"/etc/kernel/cmdline": "root=/dev/sda --\nsingle\n"}, "all for init"),
    ],
)
def test_a_boot_file_that_an_edit_would_spoil_is_left_to_its_owner(machine, boot, files, reason):
    server = Server(machine(**SMALL, boot=boot, files=files))
    first = server.snapshot(["etc"])
    assert reason in said(server.apply("--at-boot", **DIRECT))
    assert server.snapshot(["etc"]) == first


@pytest.mark.parametrize(
    "files",
    [
        {"z.conf": 'options nvidia NVreg_RegistryDwords="A=1\\;B=2"\n'},
        {"z.conf": 'options nvidia_current NVreg_RegistryDwords="A=1;B=2"\n'},
        {
            "z.conf": 'options nvidia NVreg_RegistryDwords="A=1;B=2"\n',
            ".old.conf": "options nvidia NVreg_EnableResizableBar=1\n",
        },
    ],
)
def test_module_options_are_read_as_modprobe_reads_them(machine, files):
    files = {f"/etc/modprobe.d/{name}": text for name, text in files.items()}
    outcome = machine(devices=["l40s"], nvidia={"registry": "A=1;B=3"}, files=files).check()
    (drift,) = [finding for finding in outcome.all("driver-options") if "on disk" in finding["summary"]]
    assert drift["evidence"] == ["B=2 is only on disk", "B=3 is loaded, but not on disk"]


def test_libvirts_attributes_may_have_any_blanks_and_base(machine):
    device = hostdev("0000:11:00.0").replace(" bus='0x11' slot=", '\n\tbus = "17"\n\tslot=')
    gpu = {"model": "l40s", "driver": None, "iommu_group": 90}
    roots = [{"bus": "0000:10", "devices": [gpu]}]
    assert machine(roots=roots, files=libvirt(device)).check().alarms() == {}


def test_the_rates_of_an_unfinished_nvbandwidth_test_keep_its_name():
    report = json.loads(sample("tool-nvbandwidth.json"))
    first = report["nvbandwidth"]["testcases"][0]
    first["status"] = "Running"
    assert f'"test": "{first["name"]}"' in check_text(json.dumps(report, indent=1)).out
