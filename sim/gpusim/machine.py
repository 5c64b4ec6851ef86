"""The whole machine after boot: the tree, its addresses, trained links, IOMMU groups and bound drivers."""

import itertools
from dataclasses import dataclass
from typing import Any

from . import resources
from .description import Description, merge, resolve
from .device import Device, RootBus
from .tree import build_tree

DEFAULTS: Description = {
    "roots": [{}],
    "overrides": {},
    "cpu": "intel",
    "iommu": "passthrough",
    "payload": 256,
    "kernel": "6.8.0-60-generic",
    "hostname": "sim-node",
    "boot_id": "5117ed00-0000-4000-8000-000000000001",
    "lockdown": "none",
    "dmi": {},
    "modules": [],
    "log": [],
    "log_wrapped": False,
    "journal": None,
    "boot": "debian",
    "files": {},
    "hang": [],
    "nvidia": {"version": "570.133.20", "cuda": 12080, "library": True, "params": {}, "registry": ""},
}
GROUP_TYPES = {"passthrough": "identity", "translated": "DMA-FQ", "strict": "DMA"}
MODULE_OF_DRIVER = {"nvidia-nvswitch": "nvidia", "pcieport": None}
CORES_PER_NODE = 16


@dataclass
class Machine:
    description: Description
    roots: list[RootBus]
    devices: list[Device]  # Parents come before their children.

    def __getitem__(self, key: str) -> Any:
        return self.description.get(key)

    @property
    def numa_nodes(self) -> int:
        return max([1, *(int(device["numa"]) + 1 for device in self.devices)])

    def cpu_list(self, node: int) -> str:
        first, last = (0, self.numa_nodes) if node < 0 else (node, node + 1)
        return f"{first * CORES_PER_NODE}-{last * CORES_PER_NODE - 1}"

    def group_type(self, group: int) -> str:
        stated = [device["iommu_type"] for device in self.devices if device.group == group]
        return next(filter(None, stated), GROUP_TYPES[self["iommu"]])

    @property
    def modules(self) -> list[str]:
        drivers = {device["driver"] for device in self.devices if device["driver"]}
        names = {MODULE_OF_DRIVER.get(driver, driver) for driver in drivers} | set(self["modules"])
        if self["nvidia"] and any(device["gpu"] for device in self.devices):
            names.add("nvidia")
        return sorted(name.replace("-", "_") for name in names if name)


def train_link(port: Device) -> None:
    """Both ends show the same link: the best that they share, unless either states another."""
    ends = [port, *port.children]
    links = [end["link"] for end in ends if end.has_link]
    if len(links) < 2:
        return
    best_speed = min(min(link["max_speed"], link.get("target_speed", 6)) for link in links)
    best_width = min(link["max_width"] for link in links)
    for end in ends:
        end.speed = next((link["speed"] for link in links if "speed" in link), best_speed)
        end.width = next((link["width"] for link in links if "width" in link), best_width)


def isolates(device: Device) -> bool:
    """The kernel's test at boot, when it has just enabled ACS wherever the capability exists."""
    if device.is_port or device.multifunction:
        return device["acs"] is not None
    return bool(device["type"] != "pci-bridge")


def assign_groups(devices: list[Device]) -> None:
    stated = {device["iommu_group"] for device in devices}
    numbers = (number for number in itertools.count() if number not in stated)
    by_slot: dict[tuple[int, ...], int] = {}
    for device in devices:
        slot = device.address[:3]
        shares_slot = device.multifunction and not device.physical_function and not isolates(device)
        if device["iommu_group"] is not None:
            device.group = device["iommu_group"]
        elif device.parent and not all(map(isolates, device.ancestors())):
            device.group = device.parent.group
        else:
            device.group = by_slot[slot] if shares_slot and slot in by_slot else next(numbers)
        if shares_slot and device.group is not None:
            by_slot.setdefault(slot, device.group)


def settle(device: Device, description: Description) -> None:
    """Fills in what follows from the machine, where the description of the device is silent."""
    device.assume("payload", description["payload"])
    if description["iommu"] == "none" and device["acs"]:
        device.assume("acs", 0)
    if (device["driver"] or "").startswith("nvidia"):
        probe_fails = any(bar.start is None and bar.kind != "io" for bar in device.bars)
        if probe_fails or description["nvidia"] is None:
            device.assume("driver", None)
    if device.has_link:
        device.spec["link"] = {"max_speed": 4, "max_width": 16, **(device["link"] or {})}
        if not device.is_port:
            device.speed, device.width = device["link"]["max_speed"], device["link"]["max_width"]


def build_machine(stated: Description) -> Machine:
    description = merge(DEFAULTS, resolve(stated))
    roots = build_tree(description)
    resources.assign(roots)
    for root in roots:
        for device in root.walk():
            device.assume("numa", device.parent["numa"] if device.parent else root.settings.get("numa", 0))
            if device.parent and device.parent["lost"]:
                device.spec["lost"] = True
            settle(device, description)
    devices = [device for root in roots for device in root.walk()]
    for device in devices:
        if device.is_port:
            train_link(device)
    if description["iommu"] != "none":
        assign_groups(devices)
    return Machine(description, roots, devices)
