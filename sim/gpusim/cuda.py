"""Installs the simulated CUDA and NCCL, and writes what they know of the server (sim/common/server.hpp)."""

import json
from pathlib import Path
from typing import Any

from . import sysfs
from .cuda_keys import DEFAULTS, THROTTLE_BITS
from .description import Description, DescriptionError, merge, parse_size
from .device import Device
from .driver import describe_fault
from .machine import Machine
from .nvidia import bound_gpus
from .writer import Writer

# Two hops, one after the other. One owner of CMP 90HX cards reports 1.6 GB/s staged where 3.35 goes direct.
STAGED_SHARE = 1.6 / 3.35


def peer_fault(settings: Description, source: Device, target: Device) -> str:
    """The last entry that fits; an end that it leaves out is any GPU."""
    ends = {"from": str(source.address), "to": str(target.address)}
    fitting = [entry for entry in settings["peers"] if all(entry.get(k, v) == v for k, v in ends.items())]
    return str(fitting[-1].get("fault", "")) if fitting else ""


def describe_gpu(machine: Machine, settings: Description, gpu: Device, gpus: list[Device]) -> dict[str, Any]:
    root = next(root for root in machine.roots if gpu in root.walk())
    own = settings["gpus"].get(str(gpu.address), {})
    return {
        "path": [sysfs.folder_of(root, step) for step in reversed([gpu, *gpu.ancestors()])],
        "numa": gpu["numa"],
        "fault": own.get("fault", ""),
        "throttle": THROTTLE_BITS.get(own.get("throttle"), 0),
        "wear": {
            "bad_cell": parse_size(own["bad_cell"]) if "bad_cell" in own else None,
            "fault": own.get("late_fault", ""),
            "after": own.get("after", 10),
            "heating": own.get("heating", 0),
        },
        "peer_faults": [peer_fault(settings, gpu, target) for target in gpus],
    }


def describe_runtime(machine: Machine, settings: Description) -> dict[str, Any]:
    gpus = [gpu for gpu in bound_gpus(machine) if not gpu["gpu"].get("hidden")]
    ends = [entry[end] for entry in settings["peers"] for end in ("from", "to") if end in entry]
    if unknown := {*settings["gpus"], *ends} - {str(gpu.address) for gpu in gpus}:
        raise DescriptionError(f"cuda: {min(unknown)} is no GPU of the driver's")
    if any(".." in path.split("/") for path in settings["traffic_writes"]):
        raise DescriptionError("cuda.traffic_writes: a path may not hold '..'")
    speeds = {name: rate and rate * 1e9 for name, rate in settings["speeds"].items()}
    return {
        "gpus": [describe_gpu(machine, settings, gpu, gpus) for gpu in gpus],
        "faults": {name: describe_fault(fault) for name, fault in settings["faults"].items()},
        "speeds": speeds | {"staged_share": STAGED_SHARE},
        "computed": max(parse_size(settings["computed"]), parse_size(DEFAULTS["computed"])),
        "payload": machine["payload"],
        "nccl_version": settings["nccl"] or 0,
        "nccl_fault": settings["nccl_fault"],
        "isolates": settings["isolates"],
        "traffic_writes": settings["traffic_writes"],
    }


def write(machine: Machine, out: Writer, build: Path) -> None:
    if machine["nvidia"] is None or "nvidia" not in machine.modules or not machine["nvidia"]["library"]:
        return
    settings = merge(DEFAULTS, machine["cuda"] or {})
    out.file("/sim/cuda.json", json.dumps(describe_runtime(machine, settings)))
    for name, wanted in (("libcuda.so.1", settings["library"]), ("libnccl.so.2", settings["nccl"])):
        if wanted:
            out.link_outside(f"/usr/lib/{name}", build.resolve() / "sim" / name)
    if code := settings["nccl"]:  # As installed by a package, the link names the whole version.
        whole = f"/usr/lib/libnccl.so.{code // 10000}.{code // 100 % 100}.{code % 100}"
        out.link_outside(whole, build.resolve() / "sim/libnccl.so.2")
        out.link(out.clear("/usr/lib/libnccl.so.2"), whole)
