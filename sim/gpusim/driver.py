"""Installs the simulated driver libraries, and writes the server as they see it (sim/common/server.hpp)."""

import json
from pathlib import Path
from typing import Any, Optional, Union

from . import health, mig
from .description import DescriptionError, parse_size
from .device import Device
from .machine import Machine
from .nvidia import bound_gpus, crosses_hubs, gpu_uuid
from .writer import Writer

LIBRARIES = ["libnvidia-ml.so.1"]
# The position in each list, or the value, is NVML's number.
P2P_STATUSES = ["OK", "CNS", "GNS", "TNS", "DR", "NS", "U"]
FABRIC_STATES = ["not-supported", "not-started", "in-progress", "completed"]
LEVELS = {"self": 0, "PIX": 10, "PXB": 20, "PHB": 30, "NODE": 40, "SYS": 50}

Json = dict[str, Any]
Peers = list[Optional[Device]]  # What each NVLink leads to; None where it is down.


def pci_function(device: Device) -> Json:
    ids = {"id": (device.vendor, device.product), "subsystem_id": device.subsystem}
    packed = {name: product << 16 | vendor for name, (vendor, product) in ids.items()}
    return device.address._asdict() | packed


def is_nvswitch(device: Optional[Device]) -> bool:
    return device is not None and device.model == "nvswitch"


def bridged_peer(machine: Machine, gpu: Device) -> Optional[Device]:
    """The GPU at the other end of an NVLink bridge, which either end may name."""
    named = gpu["gpu"].get("nvlink_peer")
    for other in machine.devices:
        facts = other["gpu"]
        if facts and (str(other.address) == named or facts.get("nvlink_peer") == str(gpu.address)):
            return other
    if named:
        raise DescriptionError(f"{gpu.address}: its nvlink_peer {named} is no GPU")
    return None


def nvlink_peers(machine: Machine, gpu: Device) -> Peers:
    """Without a bridge, the links are dealt out over the machine's NVSwitches."""
    bridged = bridged_peer(machine, gpu)
    ends = [bridged] if bridged else [device for device in machine.devices if is_nvswitch(device)]
    peers: Peers = []
    for link in range(gpu["gpu"].get("nvlinks", 0)):
        peer = ends[link % len(ends)] if ends else None
        down = link in gpu["gpu"].get("nvlinks_down", [])
        peers.append(None if down or peer is None or peer["lost"] else peer)
    return peers


def level(source: Device, target: Device) -> str:
    if source is target:
        return "self"
    above = source.ancestors(), target.ancestors()
    if set(above[0]) & set(above[1]):
        unshared = set(above[0]) ^ set(above[1])
        return "PXB" if any(bridge["type"] == "upstream" for bridge in unshared) else "PIX"
    root_buses = {[device, *device.ancestors()][-1].address[:2] for device in (source, target)}
    return "PHB" if len(root_buses) == 1 else "NODE" if source["numa"] == target["numa"] else "SYS"


def pcie_p2p(source: Device, target: Device) -> dict[str, str]:
    if crosses_hubs(source, target):
        return {"read": "TNS", "write": "TNS", "atomics": "NS"}
    status = "OK" if source["id"] == target["id"] else "NS"
    return {"read": status, "write": status, "atomics": "NS", **source["gpu"].get("p2p", {})}


def route(source: Device, target: Device, peers: dict[Device, Peers]) -> Json:
    pcie = pcie_p2p(source, target)
    if target in peers[source] or set(filter(None, peers[source])) & set(peers[target]):
        statuses = ["OK", "OK", "OK", "OK", pcie["read"]]
    else:
        statuses = [pcie["read"], pcie["write"], "NS", pcie["atomics"], pcie["read"]]
    return {"level": LEVELS[level(source, target)], "p2p": [P2P_STATUSES.index(name) for name in statuses]}


def fabric(gpu: Device, peers: Peers) -> Optional[Json]:
    stated = gpu["gpu"].get("fabric")
    if not stated:
        return None
    # With no NVSwitch there is nothing to register with, unless the description insists.
    on_fabric = any(map(is_nvswitch, peers)) or "fabric" in gpu.settings.get("gpu", {})
    state = stated.get("state", "completed") if on_fabric else "not-supported"
    numbers = {key: stated.get(key, 0) for key in ("status", "clique", "health", "polls")}
    return {"state": FABRIC_STATES.index(state), **numbers}


def describe_link(gpu: Device, link: int, peer: Optional[Device]) -> Json:
    errors = health.link_errors(gpu, link)
    return {"peer": peer and pci_function(peer), "to_switch": is_nvswitch(peer), "errors": errors}


def describe_gpu(gpu: Device, minor: int, peers: Peers) -> Json:
    facts = gpu["gpu"]
    aperture = max([bar.size for bar in gpu.bars if bar.kind.startswith("pref")], default=0)
    link_ends = [end["link"] for end in (gpu, gpu.parent) if end and end["link"]]
    return {
        "pci": pci_function(gpu),
        "uuid": gpu_uuid(gpu),
        "name": facts.get("name", "Unknown"),
        "vbios": facts.get("vbios", ""),
        "serial": facts.get("serial", f"{int(gpu.digest('serial'), 16) % 10**13:013}"),
        "minor_number": minor,
        "memory": parse_size(facts.get("memory", "16G")),
        "bar1_total": parse_size(facts.get("bar1_total", str(aperture))),
        "bar1_used": parse_size(facts.get("bar1_used", "1M")),
        "mig": facts.get("mig"),
        "replays": facts.get("replays", 0),
        "max_generation": min((link["max_speed"] for link in link_ends), default=0),
        "max_width": min((link["max_width"] for link in link_ends), default=0),
        "display": facts.get("display", False),
        "lost": bool(gpu["lost"]),
        "fabric": fabric(gpu, peers),
        "nvlinks": [describe_link(gpu, link, peer) for link, peer in enumerate(peers)],
        **health.describe(gpu),
    }


def describe_fault(fault: Union[str, int]) -> Json:
    status = fault if isinstance(fault, int) else 0
    return {"hang": fault == "hang", "crash": fault == "crash", "status": status}


def describe_server(machine: Machine) -> Json:
    nvidia = machine["nvidia"]
    minors = {gpu: minor for minor, gpu in enumerate(bound_gpus(machine)) if not gpu["gpu"].get("hidden")}
    peers = {gpu: nvlink_peers(machine, gpu) for gpu in minors}
    routes = {gpu: [route(gpu, target, peers) for target in minors] for gpu in minors}
    return {
        "library_version": nvidia.get("library_version", nvidia["version"]),
        "cuda_version": nvidia["cuda"],
        "gpus": [describe_gpu(gpu, minors[gpu], peers[gpu]) | {"routes": routes[gpu]} for gpu in minors],
        "faults": {name: describe_fault(fault) for name, fault in nvidia.get("faults", {}).items()},
    }


def without_symbols(library: Path, symbols: list[str]) -> bytes:
    """A copy in which the symbols are misspelled, so that the loader misses them as in an old driver."""
    image = library.read_bytes()
    for symbol in symbols:
        name = symbol.encode() + b"\0"
        if name not in image:
            raise DescriptionError(f"hidden_symbols: {library.name} has no {symbol}")
        image = image.replace(name, b"_" + name[1:])
    return image


def write(machine: Machine, out: Writer, build: Path) -> None:
    nvidia = machine["nvidia"]
    if nvidia is None or "nvidia" not in machine.modules or not nvidia["library"]:
        return
    out.file("/sim/driver.json", json.dumps(describe_server(machine)))
    mig.write(machine, out)
    if nvidia.get("log_calls"):
        out.file("/sim/calls", "")
    for name in LIBRARIES:
        library = build.resolve() / "sim" / name
        if nvidia.get("hidden_symbols"):
            out.file(f"/usr/lib/{name}", without_symbols(library, nvidia["hidden_symbols"]))
        else:
            out.link_outside(f"/usr/lib/{name}", library)
