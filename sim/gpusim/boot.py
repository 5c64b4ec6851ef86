"""Writes the boot settings and tools of a kind of host, and reads what its next boot would get."""

import json
import re
import shlex
from pathlib import Path

from .host import command_line
from .machine import Machine
from .writer import Writer

TOOL = Path(__file__).parents[1] / "boot/tool"
LOADER_VARIABLE = "/sys/firmware/efi/efivars/{}-4a67b082-0a4c-41cf-b6c7-440b29bb8c4f"
DEBIAN = "/usr/sbin/update-grub /usr/sbin/update-initramfs /usr/sbin/mkinitramfs"
# The loader that booted, and the tools. A Debian on systemd-boot may still have GRUB's.
HOSTS = {
    "debian": ("grub", DEBIAN),
    "proxmox": ("systemd-boot", f"{DEBIAN} /usr/sbin/proxmox-boot-tool /usr/bin/kernel-install"),
    "proxmox-grub": ("grub", f"{DEBIAN} /usr/sbin/proxmox-boot-tool"),
    "rhel": ("grub", "/usr/sbin/grubby /usr/bin/dracut /usr/bin/kernel-install"),
    "suse": ("grub", "/sbin/pbl /usr/bin/dracut"),
    "pop": ("systemd-boot", f"{DEBIAN} /usr/bin/kernelstub /usr/bin/kernel-install"),
    "arch": ("grub", "/usr/bin/grub-mkconfig /usr/bin/mkinitcpio"),
    "systemd-boot": ("systemd-boot", f"{DEBIAN} /usr/bin/kernel-install"),
    "nixos": ("systemd-boot", ""),
    "unknown": ("grub", ""),
}


def settings(host: str, kernel: str, options: str) -> dict[str, str]:
    for_grub = options.replace(";", "\\;")
    grub = {"/etc/default/grub": f'GRUB_CMDLINE_LINUX_DEFAULT="{for_grub}"\nGRUB_CMDLINE_LINUX=""\n'}
    line = {"/etc/kernel/cmdline": f"root=/dev/nvme0n1p2 ro {options}\n", f"/boot/vmlinuz-{kernel}": ""}
    partitions = {"/etc/kernel/proxmox-boot-uuids": "5117-ED00\n"}
    stub = {"kernel_options": options.split(), "esp_path": "/boot/efi", "config_rev": 3}
    entry = f"title Linux\nversion {kernel}\noptions root=/dev/nvme0n1p2 ro {for_grub}\n"
    files: dict[str, dict[str, str]] = {
        "debian": grub,
        "proxmox": grub | line | partitions,
        "proxmox-grub": grub | line | partitions,
        "rhel": {f"/boot/loader/entries/{name}.conf": entry for name in (kernel, "rescue")},
        "suse": grub | {"/etc/sysconfig/bootloader": 'LOADER_TYPE="grub2-efi"\n'},
        "pop": {"/etc/kernelstub/configuration": json.dumps({"default": stub, "user": stub}, indent=2)},
        "arch": grub | {"/boot/grub/grub.cfg": "", "/etc/mkinitcpio.conf.d/local.conf": ""},
        "systemd-boot": grub | line | {f"/lib/modules/{kernel}/modules.dep": ""},
        "nixos": {"/etc/NIXOS": ""},
        "unknown": {},
    }
    return files[host]


def write(machine: Machine, out: Writer) -> None:
    loader, tools = HOSTS[machine["boot"]]
    options = " ".join(command_line(machine).split()[3:])
    for path, text in settings(machine["boot"], machine["kernel"], options).items():
        out.file(path, text)
    for tool in tools.split():
        out.link_outside(tool, TOOL)
    if loader == "systemd-boot":
        out.file("/proc/cmdline", command_line(machine).partition(" ")[2] + "\n")
        values = {"LoaderInfo": "systemd-boot 252", "LoaderEntrySelected": f"sim-{machine['kernel']}.conf"}
        for name, value in values.items():
            out.file(LOADER_VARIABLE.format(name), b"\6\0\0\0" + f"{value}\0".encode("utf-16-le"))


def next_parameters(root: Path) -> str:
    """What the loader would pass after root= and ro, once a tool has written its menu."""
    by_grub = (root / "proc/cmdline").read_text().startswith("BOOT_IMAGE=")
    menus = sorted(root.glob("boot/loader/entries/*.conf")) or [root / "boot/grub/grub.cfg"]
    line = re.findall(r"^(?:options|linux) (.*)", menus[0].read_text(), re.MULTILINE)[0]
    words = line.split()
    if by_grub:  # Its script language takes quotes away, and ends a command at a bare semicolon.
        words = shlex.split(re.findall(r"^(?:\\.|'[^']*'|[^;])*", line)[0])
    return " ".join(word for word in words if word != "ro" and not word.startswith("root="))
