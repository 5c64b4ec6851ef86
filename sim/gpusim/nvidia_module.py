"""Writes which build of NVIDIA's module is loaded, and the file that modprobe would load."""

import hashlib
import struct
from typing import Any, NamedTuple, Union

from .machine import Machine
from .writer import Writer


class Build(NamedTuple):
    version: str
    is_open: bool
    patched: bool

    @classmethod
    def of(cls, keys: dict[str, Any]) -> "Build":
        return cls(keys["version"], keys.get("open", True), keys.get("patched", False))

    @property
    def srcversion(self) -> str:
        """It sums only the kernel interface, which a patch for P2P need not touch."""
        return hashlib.sha1(f"{self.version} {self.is_open}".encode()).hexdigest()[:23].upper()

    def note(self, kernel: str) -> bytes:
        return struct.pack("<3I4s", 4, 20, 3, b"GNU") + hashlib.sha1(f"{self} {kernel}".encode()).digest()


def loaded_files(build: Build, kernel: str) -> dict[str, Union[str, bytes]]:
    kind = "Open Kernel Module for x86_64" if build.is_open else "x86_64 Kernel Module"
    return {
        "/proc/driver/nvidia/version": f"NVRM version: NVIDIA UNIX {kind}  {build.version}  "
        "Wed Jan 15 12:00:00 UTC 2025\nGCC version:  gcc version 12.2.0\n",
        "/sys/module/nvidia/version": f"{build.version}\n",
        "/sys/module/nvidia/srcversion": f"{build.srcversion}\n",
        "/sys/module/nvidia/taint": "OE\n" if build.is_open else "POE\n",
        "/sys/module/nvidia/notes/.note.gnu.build-id": build.note(kernel),
        "/sim/kernel/nvidia-patched": f"{int(build.patched)}\n",
    }


def image(build: Build, kernel: str) -> bytes:
    """An ELF file with only the sections that tell one build from another."""
    license_name = "Dual MIT/GPL" if build.is_open else "NVIDIA"
    info = f"version={build.version}\0license={license_name}\0srcversion={build.srcversion}\0name=nvidia\0"
    names = b"\0.shstrtab\0.modinfo\0.note.gnu.build-id\0"
    sections = [(b".note", 7, build.note(kernel)), (b".modinfo", 1, info.encode()), (b".shstrtab", 3, names)]
    body, table = b"", bytes(64)
    for name, kind, content in sections:
        table += struct.pack(
            "<2I4Q2I2Q", names.index(name), kind, 0, 0, 64 + len(body), len(content), 0, 0, 1, 0
        )
        body += content
    fields = (1, 62, 1, 0, 0, 64 + len(body), 0, 64, 0, 0, 64, len(sections) + 1, len(sections))
    return struct.pack("<16s2HI3QI6H", b"\x7fELF\2\1\1", *fields) + body + table


def write(machine: Machine, out: Writer) -> None:
    kernel, keys = machine["kernel"], machine["nvidia"]
    loaded, installed = Build.of(keys), Build.of(keys | keys.get("installed", {}))
    for path, content in loaded_files(loaded, kernel).items():
        out.file(path, content)
    # The simulated modprobe puts these in place.
    for path, content in loaded_files(installed, kernel).items() if installed != loaded else ():
        out.file("/sim/kernel/next-nvidia/" + path.replace("/", "%"), content)
    out.file(f"/lib/modules/{kernel}/updates/dkms/nvidia.ko", image(installed, kernel))
    out.file(
        f"/lib/modules/{kernel}/modules.dep",
        "updates/dkms/nvidia-uvm.ko: updates/dkms/nvidia.ko\nupdates/dkms/nvidia.ko:\n",
    )
