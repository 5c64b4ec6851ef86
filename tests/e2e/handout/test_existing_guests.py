"""A hand-out keeps what a VM has, and its exit status says whether the guest can have the devices."""

import re
import shlex
import subprocess

import pytest
from bundles import collect, members
from hypervisors import VMS, proxmox

from harness import run

GPU, OTHER = "0000:01:00.0", "0000:02:00.0"
OWN = """-cpu host,kvm=off -smbios 'type=11,value=s3cret $HOME \\n `id` "x"'"""
# These stand for Proxmox's tools. `qm set` prints its arguments.
TOOLS = """
qm() { if [ "$1" = config ]; then cat "$CONF"; else printf '%s\\n' "$@"; fi; }
pvesh() { "$PVESH"; }
"""


def aperture(gibibytes):
    return f"-fw_cfg name=opt/ovmf/X-PciMmio64Mb,string={gibibytes * 1024}"


def host(machine, lines):
    return machine(devices=["l40s", "l40s"], files=proxmox({100: lines}))


def keys_set(server, text, form="as a command", conf="100.conf", pvesh="true"):
    """Runs one form of the snippet in a shell, and returns what it gives to `qm set`."""
    command = re.search(rf"# Or {form}:\n([^#]*)", text)[1]
    variables = {"CONF": f"{server.root}{VMS}/{conf}", "PVESH": pvesh, "PATH": "/usr/bin:/bin"}
    shell = subprocess.run(["sh", "-c", TOOLS + command], env=variables, capture_output=True, text=True)
    words = shell.stdout.splitlines()[2:]
    return dict(zip(words[::2], words[1::2]))


@pytest.mark.parametrize("vm", [["--vm", "100"], []])
@pytest.mark.parametrize("args", [OWN, f"{aperture(64)} {OWN}"])
def test_the_vms_own_args_stay_and_are_never_shown(machine, tmp_path, vm, args):
    server = host(machine, f"args: {args}")
    collect(server, tmp_path / "b.tar.gz")
    outcome = server.run("handout", "gpu0", "--for", "proxmox", *vm)
    assert "s3cret" not in outcome.out + outcome.err + repr(members(tmp_path / "b.tar.gz"))
    assert run("handout", "gpu0", "--for", "proxmox", *vm, "--from", tmp_path / "b.tar.gz").out == outcome.out
    assert "\nargs:" not in outcome.out
    for form in "as a command", "through a resource mapping":
        kept = keys_set(server, outcome.out, form)["--args"]
        assert shlex.split(kept) == shlex.split(f"{OWN} {aperture(128)}")
        assert keys_set(server, outcome.out, form, conf="unreadable") == {}


@pytest.mark.parametrize(
    "lines, slot, gibibytes",
    [
        (f"args: {aperture(512)}", 0, None),
        (f"args: {aperture(512)}\n[PENDING]\ndelete: args", 0, 128),
        (f"hostpci0: {OTHER}\nargs: {aperture(128)}", 1, 256),
        ("hostpci0: mapping=on-another-node", 1, 128),
        (f"hostpci0: {GPU}\n[PENDING]\ndelete: hostpci0", 1, 128),
        (f"hostpci0: {GPU},x-vga=1,romfile=card.rom", None, 128),
    ],
)
def test_no_line_in_use_is_replaced_and_the_aperture_holds_every_card(machine, lines, slot, gibibytes):
    server = host(machine, lines)
    keys = keys_set(server, server.run("handout", "gpu0", "--for", "proxmox", "--vm", "100").out)
    assert keys.pop("--args", "").strip() == (aperture(gibibytes) if gibibytes else "")
    assert keys == ({} if slot is None else {f"--hostpci{slot}": f"{GPU},pcie=1"})


def test_lines_for_no_named_vm_are_safe_for_each(machine):
    server = host(machine, f"hostpci0: {OTHER}\nargs: {aperture(512)}")
    keys = keys_set(server, server.run("handout", "gpu0", "--for", "proxmox").out)
    assert keys.pop("--args").strip() == aperture(512) and list(keys) == ["--hostpci1"]


def test_a_mapping_whose_name_is_taken_is_not_given_to_the_vm(machine):
    server = host(machine, "")
    text = server.run("handout", "gpu0", "--for", "proxmox", "--vm", "100").out
    assert keys_set(server, text, "through a resource mapping", pvesh="false") == {}


def test_no_number_is_guessed_while_the_vms_cannot_be_read(machine):
    outcome = machine(devices=["l40s"], files={"/etc/pve/.keep": ""}).run("handout", "--for", "proxmox")
    assert (outcome.code, outcome.out) == (2, "") and "which hostpci numbers are free" in outcome.err


@pytest.mark.parametrize("consumer", ["proxmox", "libvirt", "qemu"])
def test_a_blocked_gpu_fails_the_hand_out(machine, consumer):
    server = machine(devices=["l40s"], iommu="none")
    outcome = server.run("handout", "gpu0", "--for", consumer)
    assert outcome.code == 1 and "No guest can have gpu0 yet: the IOMMU is off" in outcome.err, outcome
    assert server.json("handout", "gpu0", "--for", consumer).code == 1
    assert server.run("handout", "gpu0", "--for", "cuda").code == server.run("handout", "gpu0").code == 0


def test_a_hand_out_that_cannot_be_judged_is_undecided(machine):
    outcome = run("handout", "--for", "qemu", "--from", "-", stdin=machine(devices=["l40s"]).lspci("-vvv"))
    assert outcome.code == 3 and "vfio-pci,host=" in outcome.out and "does not show" in outcome.err, outcome


def test_a_group_that_the_guest_gets_whole_blocks_nothing(machine):
    server = machine(devices=[{"model": "l40s", "iommu_group": 90}] * 2)
    assert server.run("handout", "gpu0", "--for", "libvirt").code == 1
    both = server.run("handout", "gpu0", "gpu1", "--for", "libvirt")
    assert both.code == 0 and "No guest can have" not in both.err, both
