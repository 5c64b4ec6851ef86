"""The keys that a description may have, and the check against them."""

import difflib
import re
from dataclasses import dataclass
from typing import Any, Iterable


class DescriptionError(ValueError):
    """The description is wrong. The message says where and why."""


@dataclass(frozen=True)
class Each:
    """A mapping with free keys."""

    key: Any
    value: Any


# A shape is a type, a pattern, a set of words, a range, [item], {key: shape}, Each, or a tuple of choices.
ADDRESS = re.compile(r"[0-9a-f]{4,5}:[0-9a-f]{2}:[01][0-9a-f]\.[0-7]")
PCI_ID = re.compile(r"[0-9a-f]{4}:[0-9a-f]{4}")
SIZE = re.compile(r"\d+[KMGT]?")
BAR = re.compile(r"\d+[KMGT]?( (io|mem32|mem64|pref32|pref64))?")
BAR_INDEX = range(6)
GENERATION = range(1, 7)
WIDTH = {1, 2, 4, 8, 12, 16, 32}
PAYLOAD = {128, 256, 512, 1024, 2048, 4096}
WORD = range(0x10000)
P2P_STATUS = {"OK", "CNS", "GNS", "TNS", "DR", "NS", "U"}
P2P = {"read": P2P_STATUS, "write": P2P_STATUS, "atomics": P2P_STATUS}
FABRIC_STATE = {"not-started", "in-progress", "completed"}
FABRIC = {"state": FABRIC_STATE, "status": int, "clique": int, "health": int, "polls": int}

DEVICE: dict[str, Any] = {
    "model": str,
    "count": range(1, 257),
    "address": ADDRESS,
    "id": PCI_ID,
    "subsystem": PCI_ID,
    "class": range(1 << 24),
    "revision": range(256),
    "type": {"endpoint", "legacy", "integrated", "pci", "root-port", "upstream", "downstream", "pci-bridge"},
    "behind": [str],
    "driver": (str, None),
    "driver_override": str,
    "numa": int,
    "slot": str,
    "serial": (range(1 << 64), None),
    "lost": bool,
    "remove": bool,
    "audio": (PCI_ID, None),
    "boot_vga": bool,
    "power_state": {"D0", "D1", "D2", "D3hot", "D3cold", "unknown", "error"},
    "runtime_status": {"active", "suspended", "error", "unsupported"},
    "acs": (WORD, None),
    "ats": (bool, None),
    "ari": bool,
    "payload": PAYLOAD,
    "link": {
        "max_speed": GENERATION,
        "max_width": WIDTH,
        "speed": GENERATION,
        "width": WIDTH,
        "target_speed": GENERATION,
        "autonomous_speed_disable": bool,
    },
    "bars": Each(BAR_INDEX, (BAR, None)),
    "unassigned": [BAR_INDEX],
    "rebar": (Each(BAR_INDEX, [SIZE]), None),
    "sriov": (
        {
            "total": range(1, 256),
            "enabled": range(256),
            "vf_device": WORD,
            "bars": Each(BAR_INDEX, BAR),
            "unassigned": [BAR_INDEX],
            "vf_driver": (str, None),
            "autoprobe": bool,
        },
        None,
    ),
    "aer": (
        {
            "correctable": Each(str, int),
            "nonfatal": Each(str, int),
            "fatal": Each(str, int),
            "correctable_status": range(1 << 32),
            "uncorrectable_status": range(1 << 32),
        },
        None,
    ),
    "iommu_group": int,
    "iommu_type": {"identity", "DMA", "DMA-FQ", "blocked", "unmanaged"},
    "net": ({"name": str, "address": str, "enabled": bool, "carrier_losses": int, "crc_errors": int}, None),
    "infiniband": (str, bool),
    "rdma": {
        "state": {"down", "init", "armed", "active"},
        "physical": {"polling", "disabled", "up"},
        "layer": {"InfiniBand", "Ethernet", "Unknown"},
        "rate": {10, 40, 100, 200, 400},
        "firmware": str,
        "board": str,
        "counters": Each(str, int),
    },
    "ras": (
        {"ue": Each(str, int), "ce": Each(str, int), "pages": Each({"retired", "pending", "failed"}, int)},
        None,
    ),
    "xgmi": ({"hive": int, "links_down": int}, None),
    "survivability": bool,
    "atomics": {"supported", "unsupported", "blocked"},
    "nvme": {"serial": str, "model": str, "firmware": str},
    "gpu": {
        "name": str,
        "memory": SIZE,
        "vbios": str,
        "uuid": str,
        "serial": (str, None),
        "bar1_total": SIZE,
        "bar1_used": SIZE,
        "mig": (bool, None),
        "mig_table": str,
        "mig_instances": [{"profile": str, "start": int, "compute": [int], "busy": bool}],
        "display": bool,
        "replays": int,
        "nvlinks": range(37),
        "nvlinks_down": [range(36)],
        "nvlink_errors": Each(range(36), Each(str, int)),
        "health": Each(str, (int, bool, None, {"error", "denied", "reset-required"})),
        "nvlink_peer": ADDRESS,
        "fabric": (FABRIC, None),
        "p2p": P2P,
        "hidden": bool,
    },
}
DEVICE["port"] = DEVICE
DEVICE["devices"] = [(str, DEVICE)]

ROOT = {
    "bus": re.compile(r"[0-9a-f]{4,5}:[0-9a-f]{2}"),
    "numa": int,
    "windows": [[int]],
    "host_bridge": bool,
    "devices": DEVICE["devices"],
}

NVIDIA = {
    "version": str,
    "library_version": str,
    "cuda": int,
    "library": bool,
    "open": bool,
    "patched": bool,
    "installed": {"version": str, "open": bool, "patched": bool},
    "params": Each(str, (int, str)),
    "registry": str,
    "faults": Each(re.compile(r"nvml\w+"), ({"hang", "crash"}, int)),
    "log_calls": bool,
    "hidden_symbols": [str],
}

MACHINE = {
    "extends": str,
    "roots": [ROOT],
    "devices": DEVICE["devices"],
    "overrides": Each(str, DEVICE),
    "cpu": {"intel", "amd", "grace"},
    "iommu": {"passthrough", "translated", "strict", "none"},
    "payload": PAYLOAD,
    "cmdline": str,
    "boot": set("debian proxmox proxmox-grub rhel suse pop arch systemd-boot nixos unknown".split()),
    "kernel": str,
    "hostname": str,
    "boot_id": str,
    "dmi": Each(str, str),
    "guest": bool,
    "container": bool,
    "lockdown": {"none", "integrity", "confidentiality"},
    "modules": [str],
    "log": [str],
    "log_wrapped": bool,
    "journal": ([{"hours_ago": range(1, 100_000), "log": [str]}], None),
    "nvidia": (NVIDIA, None),
    "unprivileged": bool,
    "files": Each(re.compile(r"/.+"), (str, None)),
    "hang": [re.compile(r"/.+")],
}


def unknown_word(where: str, what: str, word: Any, known: Iterable[str]) -> DescriptionError:
    names = sorted(known)
    near = difflib.get_close_matches(str(word), names)
    hint = f"did you mean {' or '.join(near)}?" if near else f"choose from {', '.join(names)}"
    return DescriptionError(f"{where}: unknown {what} {word!r}; {hint}")


def fits(value: Any, shape: Any) -> bool:
    """Looks at the outermost level only."""
    if shape is None:
        return value is None
    if isinstance(shape, (dict, Each)):
        return isinstance(value, dict)
    if isinstance(shape, list):
        return isinstance(value, list)
    if isinstance(shape, re.Pattern):
        return isinstance(value, str) and shape.fullmatch(value) is not None
    if isinstance(shape, (set, range)):
        return type(value) in (int, type(next(iter(shape)))) and value in shape
    return type(value) is shape


def describe(shape: Any) -> str:
    if isinstance(shape, re.Pattern):
        return f"a quoted string like /{shape.pattern}/"
    if isinstance(shape, range):
        return f"a number from {shape.start} to {shape.stop - 1}"
    if isinstance(shape, set):
        return "one of " + ", ".join(map(str, sorted(shape)))
    if isinstance(shape, type):
        return f"a value of type {shape.__name__}"
    return "null" if shape is None else "a list" if isinstance(shape, list) else "a mapping"


def check(value: Any, shape: Any, where: str) -> None:
    choices = shape if isinstance(shape, tuple) else (shape,)
    fitting = [choice for choice in choices if fits(value, choice)]
    if not fitting:
        raise DescriptionError(f"{where}: expected {' or '.join(map(describe, choices))}, not {value!r}")
    shape = fitting[0]
    if isinstance(shape, list):
        for index, item in enumerate(value):
            check(item, shape[0], f"{where}[{index}]")
    elif isinstance(shape, Each):
        for key, item in value.items():
            check(key, shape.key, f"a key of {where}")
            check(item, shape.value, f"{where}.{key}")
    elif isinstance(shape, dict):
        for key, item in value.items():
            if key not in shape:
                raise unknown_word(where, "key", key, shape)
            check(item, shape[key], f"{where}.{key}")
