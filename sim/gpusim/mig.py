"""Writes each GPU's MIG tables and first state, for the simulated driver. docs/mig.md describes the files."""

import functools
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from .description import DescriptionError
from .device import Device
from .machine import Machine
from .nvidia import bound_gpus, gpu_uuid
from .schema import unknown_word
from .writer import Writer

# By slices: NVML's index of the compute profile, which is also its id, and the starts in a large instance.
COMPUTE_PROFILES = {1: (0, range(7)), 2: (1, [0, 2, 4]), 3: (2, [0, 4]), 4: (3, [0]), 7: (4, [0])}
SECOND_ONE_SLICE_PROFILE = 7
FIRST_PID = 40000

# All that there is of nvidia-smi: `--gpu-reset -i UUID` drops the instances and activates the pending mode.
RESET_TOOL = r"""#!/bin/sh
folder=${0%/usr/bin/*}/sim/mig/$3
[ "$1 $2" = "--gpu-reset -i" ] && [ -d "$folder" ] || { echo "No devices were found"; exit 6; }
grep -q '^board . 1 1' "$folder/profiles" || { echo "Resetting GPU $3 is not supported."; exit 3; }
sed -i -n -e '/^boot/p' -e 's/^mode . \(.\)/mode \1 \1/p' "$folder/state"
echo "$3" >>"$folder/../resets"
"""


class Profile(NamedTuple):
    name: str
    number: int  # NVML's index
    id: int
    slices: int
    limit: int
    memory_mib: int
    sms: int
    engines: list[int]
    size: int
    starts: list[int]

    def line(self, level: str) -> str:
        words = [level, *self[:7], *self.engines, self.size, len(self.starts), *self.starts]
        return " ".join(map(str, words))


@functools.cache
def tables() -> dict[str, Any]:
    return dict(yaml.safe_load(Path(__file__).with_name("mig_tables.yaml").read_text()))


def gpu_profiles(table: dict[str, Any]) -> dict[str, Profile]:
    return {
        name: Profile(name, row[0], row[1], int(name.split("g")[0]), *row[2:])
        for name, row in table["profiles"].items()
    }


def compute_profiles(outer: Profile, sms_of_a_slice: int) -> list[Profile]:
    """Real listings show only a few of these. The rest, and all the starts, follow their pattern."""
    profiles = []
    for slices, (number, all_starts) in COMPUTE_PROFILES.items():
        if slices == outer.slices or 2 * slices <= outer.slices + 1 and slices < outer.slices:
            starts = [start for start in all_starts if start + slices <= outer.slices]
            whole = slices == outer.slices
            profiles.append(
                outer._replace(
                    name=outer.name if whole else f"{slices}c.{outer.name}",
                    number=number,
                    id=number,
                    slices=slices,
                    limit=len(starts),
                    sms=outer.sms if whole else slices * sms_of_a_slice,
                    size=slices,
                    starts=starts,
                )
            )
    if outer.slices == 1 and outer.sms > sms_of_a_slice:  # The first profile then leaves SMs unused.
        second = profiles[0]._replace(number=SECOND_ONE_SLICE_PROFILE, id=SECOND_ONE_SLICE_PROFILE)
        return [profiles[0]._replace(sms=sms_of_a_slice), second]
    return profiles


def take(profile: Profile, start: int, taken: set[int], where: str) -> None:
    units = set(range(start, start + profile.size))
    if start not in profile.starts or units & taken:
        raise DescriptionError(f"{where}: {profile.name} cannot start at {start}")
    taken |= units


def first_state(
    gpu: Device, profiles: dict[str, Profile], inner: dict[str, list[Profile]]
) -> tuple[list[str], list[str]]:
    """The lines of its instances and devices, and the UUIDs of the busy devices."""
    where = f"{gpu.address}: mig_instances"
    instances: list[str] = []
    devices: list[str] = []
    busy = []
    taken: set[int] = set()
    for number, wanted in enumerate(gpu["gpu"].get("mig_instances", []), 1):
        if wanted.get("profile") not in profiles:
            raise unknown_word(where, "profile", wanted.get("profile"), profiles)
        outer = profiles[wanted["profile"]]
        take(outer, wanted.get("start", 0), taken, where)
        instances.append(f"instance {number} {number} {outer.id} {wanted.get('start', 0)}")
        slices_taken: set[int] = set()
        for compute_id, slices in enumerate(wanted.get("compute", [outer.slices])):
            offered = [profile for profile in inner[outer.name] if profile.slices == slices]
            if not offered:
                raise DescriptionError(f"{where}: {outer.name} has no compute instance of {slices} slices")
            compute, start, serial = offered[-1], len(slices_taken), 10 + len(devices)
            take(compute, start, slices_taken, where)
            uuid = f"MIG-{gpu_uuid(gpu)[4:-6]}{serial:06}"
            devices.append(
                f"device {uuid} {compute.name} {outer.memory_mib << 20} {compute.sms} {len(devices)} "
                f"{number} {serial} {compute_id} {compute.id} {start}"
            )
            if wanted.get("busy") and compute_id == 0:
                busy.append(uuid)
    return instances + devices, busy


def write_gpu(machine: Machine, gpu: Device, out: Writer) -> list[str]:
    facts = gpu["gpu"]
    if facts.get("mig_table") not in tables():
        raise unknown_word(str(gpu.address), "mig_table", facts.get("mig_table"), tables())
    if facts.get("mig_instances") and not facts["mig"]:
        raise DescriptionError(f"{gpu.address}: mig_instances needs mig: true")
    table = tables()[facts["mig_table"]]
    profiles = gpu_profiles(table)
    sms_of_a_slice = min(profile.sms for profile in profiles.values())
    inner = {name: compute_profiles(profile, sms_of_a_slice) for name, profile in profiles.items()}
    lines = [f"board {table['ampere']:d} {not machine['guest']:d} {not machine['unprivileged']:d}"]
    for name, profile in profiles.items():
        lines += [profile.line("profile"), *(compute.line("compute") for compute in inner[name])]
    folder = f"/sim/mig/{gpu_uuid(gpu)}"
    out.file(f"{folder}/profiles", "\n".join(lines) + "\n")

    state, busy = first_state(gpu, profiles, inner)
    boot = Path(out.root + "/proc/sys/kernel/random/boot_id").read_text().strip()
    lines = [f"boot {boot} 100", f"mode {facts['mig']:d} {facts['mig']:d}", *state]
    out.file(f"{folder}/state", "\n".join(lines) + "\n")
    return busy


@functools.cache
def capability_minors() -> str:
    """The driver's fixed table, whatever exists: 32 GPUs of 15 GPU instances of 8 compute instances."""
    names = ["config", "monitor"]
    for gpu in range(32):
        for instance in range(15):
            names.append(f"gpu{gpu}/gi{instance}/access")
            names += [f"gpu{gpu}/gi{instance}/ci{compute}/access" for compute in range(8)]
    return "".join(f"{name} {minor}\n" for minor, name in enumerate(names, 1))


def write(machine: Machine, out: Writer) -> None:
    capable = [gpu for gpu in bound_gpus(machine) if gpu["gpu"].get("mig") is not None]
    busy = [uuid for gpu in capable for uuid in write_gpu(machine, gpu, out)]
    processes = dict(enumerate(busy, FIRST_PID))
    out.file("/sim/processes", "".join(f"{pid} {uuid} {1 << 30}\n" for pid, uuid in processes.items()))
    for pid in processes:
        out.file(f"/proc/{pid}/comm", "python3\n")
    if capable:
        out.file("/proc/driver/nvidia-caps/mig-minors", capability_minors())
        out.file("/usr/bin/nvidia-smi", RESET_TOOL)
        Path(out.root + "/usr/bin/nvidia-smi").chmod(0o755)
