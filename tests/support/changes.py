"""Helpers of the tests that change a simulated server."""

import json
import os
import shlex
import uuid

import yaml

from harness import BINARY, Machine

JUDGEMENTS = "virtual-machine,iommu-translated,isolation-loss,no-recovery-console,unsafe-driver-key,mig-loss"

# One device of each kind, in few enough functions to be quick.
SMALL = {
    "iommu": "translated",
    "kernel": "6.12.0",
    "roots": [
        {
            "bus": "0000:00",
            "windows": [[0x8000_0000, 0xBFFF_FFFF], [0x200_0000_0000, 0x2FF_FFFF_FFFF]],
            "devices": [{"model": "l40s", "count": 2}, "rtx4090", "connectx-7", "nvme", "bmc-vga"],
        }
    ],
}
GPU0, GPU1, GEFORCE, AUDIO, NIC, DISK = (
    f"0000:0{end}" for end in "1:00.0 2:00.0 3:00.0 3:00.1 4:00.0 5:00.0".split()
)
PORT0, PORT1 = "0000:00:01.0", "0000:00:02.0"


def desired(**sections):
    return yaml.safe_dump({"version": 1, **sections})


class Server(Machine):
    def __init__(self, machine):
        super().__init__(machine.root)
        assert (self.root / "sim/kernel").is_dir(), "only a simulated server may be changed"

    def plan(self, *arguments, **sections):
        return self.json("plan", "-f", "-", *arguments, stdin=desired(**sections))

    def apply(self, *arguments, accept=JUDGEMENTS, fault=None, full=None, **sections):
        flags = ["--yes", *(["--accept", accept] if accept else []), *arguments]
        return self.json("apply", "-f", "-", *flags, stdin=desired(**sections), fault=fault, full=full)

    def rollback(self, *arguments, **options):
        return self.json("rollback", *arguments, "--yes", **options)

    def history(self):
        return self.json("history").json["changes"]

    def expire(self, number):
        """Brings an unconfirmed change's deadline forward to now."""
        record = self.root / f"var/lib/gpuvet/{number:06}.json"
        record.with_suffix(".new").write_text(
            json.dumps({**json.loads(record.read_text()), "deadline_ms": 1})
        )
        record.with_suffix(".new").replace(record)

    def attribute(self, address, name):
        return self.read(f"/sys/bus/pci/devices/{address}/{name}")

    def register(self, address, name):
        """As setpci reads it."""
        outcome = self.shell(f"setpci -A linux-sysfs -O sysfs.path=sys/bus/pci -s {address} {name}")
        return outcome.out.strip()

    def vfs(self, address):
        links = sorted((self.root / "sys/bus/pci/devices" / address).glob("virtfn*"))
        return [os.path.basename(link.readlink()) for link in links]

    def settings(self):
        """All of sysfs and /etc but the loaded modules, which a rollback leaves, and the driver's options."""
        found = self.snapshot(("sys/devices", "sys/kernel", "dev/vfio", "etc"))
        params = self.root / "proc/driver/nvidia/params"
        found = {path: found[path] for path in found if path != "/dev/vfio/vfio"}
        return {**found, "params": params.exists() and params.read_text()}

    def write(self, path, text):
        file = self.root / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)

    def run_unit(self, name):
        """Runs the command of a unit that `persist` installed."""
        (line,) = [
            line for line in self.read(f"/etc/systemd/system/{name}").splitlines() if "ExecStart" in line
        ]
        program, *arguments = shlex.split(line.removeprefix("ExecStart="))
        assert program in (str(BINARY), "/usr/libexec/gpuvet-early")
        return self.json(*(f"{self.root}{word}" if word.startswith("/") else word for word in arguments))

    def reboot_into(self, machine):
        """Takes this server's disks into a freshly booted one."""
        booted = Server(machine)
        assert booted.shell(f"cp -a {self.root}/etc {self.root}/var .").code == 0
        booted.write("/proc/sys/kernel/random/boot_id", f"{uuid.uuid4()}\n")
        return booted


def stops(outcome):
    return {stop["id"] for stop in outcome.json["stops"]}


def steps(outcome):
    return [(step["kind"], step["target"]) for step in outcome.json["steps"]]


def said(outcome):
    document = outcome.json
    return " ".join(
        [*document["problems"], *document["notes"], *(stop["message"] for stop in document["stops"])]
    )


def ended(outcome):
    return outcome.code, outcome.json["status"], outcome.json["changed"]
