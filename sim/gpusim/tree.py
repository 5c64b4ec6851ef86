"""Turns the nested device lists into a numbered PCI tree."""

from typing import Any, Optional

from .description import Description, DescriptionError
from .device import Address, Device, RootBus

ROOT_PORTS = {"intel": "root-port", "amd": "amd-root-port", "grace": "grace-root-port"}
HOST_BRIDGES = {"intel": "host-bridge", "amd": "amd-host-bridge"}
FIRST_VF_OFFSET = 2  # Leaves function 1 to the audio function.


def above(model: str, settings: Description, child: Device) -> Device:
    child.parent = Device(model, settings, children=[child])
    return child.parent


def expand(entries: list[Any], parent: Optional[Device], cpu: str) -> list[Device]:
    """Makes the devices of one list, with the ports and on-card bridges that it leaves unsaid."""
    devices = []
    for entry in entries:
        settings = {"model": entry} if isinstance(entry, str) else entry
        for _ in range(settings.get("count", 1)):
            device = Device("device", settings)
            if device["devices"] and not device.is_bridge:
                raise DescriptionError(f"{device.model} is no bridge, so it cannot have `devices`")
            device.children = expand(device["devices"] or [], device, cpu)
            for bridge in reversed(device["behind"] or []):
                device = above(bridge, {}, device)
            port = settings.get("port", {})
            if parent is None and device.has_link and not device.is_port:
                device = above(ROOT_PORTS[cpu], port, device)
            elif parent and parent["type"] == "upstream" and not device.is_port:
                device = above("switch-port", {"id": parent["id"], **port}, device)
            elif port and parent:
                raise DescriptionError(f"{device.model} has `port`, but its port is written out above it")
            device.parent = parent
            devices.append(device)
    return devices


def stated_address(devices: list[Device]) -> Optional[Address]:
    return next((Address.parse(device["address"]) for device in devices if device["address"]), None)


def number_bus(devices: list[Device], domain: int, bus: int, below_port: bool) -> int:
    """Numbers depth first, as firmware does, and returns the highest bus used."""
    taken = {Address.parse(device["address"]) for device in devices if device["address"]}
    # A link leads to one device, so whatever shares it is a further function.
    places = [(0, n) for n in range(8)] if below_port else [(n, 0) for n in range(32)]
    free = (Address(domain, bus, *place) for place in places if (domain, bus, *place) not in taken)
    last = bus
    for device in devices:
        address = stated_address([device])
        if address is None:
            address = next(free, None)
        if address is None:
            raise DescriptionError(f"bus {domain:04x}:{bus:02x} has too many devices")
        if address[:2] != (domain, bus):
            raise DescriptionError(f"{address} is listed among the devices of bus {domain:04x}:{bus:02x}")
        device.address = address
        if device.is_bridge:
            stated = stated_address(device.children)
            device.secondary = stated.bus if stated else last + 1
            if not last < device.secondary <= 0xFF:
                raise DescriptionError(f"the bus below {address} must be from {last + 1:02x} to ff")
            last = device.subordinate = number_bus(device.children, domain, device.secondary, device.is_port)
    return last


def number(roots: list[RootBus]) -> None:
    for index, root in enumerate(roots):
        stated = stated_address(root.children)
        if "bus" in root.settings:
            root.domain, root.bus = (int(part, 16) for part in root.settings["bus"].split(":"))
        else:
            root.domain, root.bus = stated[:2] if stated else (0, index * (256 // len(roots)))
        root.last_bus = number_bus(root.children, root.domain, root.bus, below_port=False)
    ordered = sorted(roots, key=lambda root: (root.domain, root.bus))
    for first, second in zip(ordered, ordered[1:]):
        if first.domain == second.domain and first.last_bus >= second.bus:
            raise DescriptionError(f"the buses below {first.name} run into the root bus {second.name}")


def further_functions(device: Device) -> list[Device]:
    """The audio function and the enabled VFs."""
    shared = {key: device[key] for key in ("link", "lost", "numa", "revision") if device[key] is not None}
    functions = []
    if device["audio"]:
        audio = {"id": device["audio"], "class": 0x040300, "driver": "snd_hda_intel", "bars": {0: "16K"}}
        functions.append(Device("device", {**shared, **audio}, address=device.address._replace(function=1)))
    sriov = device["sriov"] or {}
    if sriov.get("enabled", 0) > sriov.get("total", 0):
        raise DescriptionError(f"{device.address} has more VFs enabled than its total")
    first_vf = device.address.slot * 8 + device.address.function + FIRST_VF_OFFSET
    for index in range(sriov.get("enabled", 0)):
        slot, function = divmod(first_vf + index, 8)
        settings = {
            "id": f"{device.vendor:04x}:{sriov.get('vf_device', device.product):04x}",
            "class": device["class"],
            "driver": sriov.get("vf_driver", device["driver"] if device["net"] is not None else None),
            "net": None if device["net"] is None else {},
            "infiniband": bool(device["infiniband"]),
            "aer": None,
        }
        address = device.address._replace(slot=slot, function=function)
        device.virtual_functions.append(
            Device("device", {**shared, **settings}, address=address, physical_function=device)
        )
    for added in functions + device.virtual_functions:
        added.parent = device.parent
        added.identity = f"{device.identity} {added.address.slot}.{added.address.function}"
    return functions + device.virtual_functions


def complete_bus(devices: list[Device], overrides: dict[str, Description]) -> list[Device]:
    """Adds further functions and drops removed devices, without renumbering the rest."""
    present = [device for device in devices if not device["remove"]]
    for added in [function for device in present for function in further_functions(device)]:
        added.override(overrides.pop(str(added.address), {}))
        if not added["remove"]:
            present.append(added)
    for device in present:
        device.children = complete_bus(device.children, overrides)
        sharing = [other for other in present if other.address.slot == device.address.slot]
        if sum(other.address == device.address for other in sharing) > 1:
            raise DescriptionError(f"two devices have the address {device.address}")
        device.multifunction = sum(not other.physical_function for other in sharing) > 1
    return sorted(present, key=lambda device: device.address)


def make_root(settings: Description, cpu: str) -> RootBus:
    children = expand(settings.get("devices", []), None, cpu)
    first_place_taken = any((child["address"] or "").endswith(":00.0") for child in children)
    if settings.get("host_bridge", True) and cpu in HOST_BRIDGES and not first_place_taken:
        children.insert(0, Device(HOST_BRIDGES[cpu], {}))
    return RootBus(settings, children)


def build_tree(description: Description) -> list[RootBus]:
    roots = [make_root(settings, description["cpu"]) for settings in description["roots"]]
    number(roots)
    overrides = description["overrides"]
    unused = dict(overrides)
    for device in (device for root in roots for device in root.walk()):
        device.identity = f"{description['hostname']} {device.address}"
        for key in (device.model, str(device.address)):
            if key in overrides:
                device.override(overrides[key])
                unused.pop(key, None)
    number(roots)  # An override may have moved a device.
    for root in roots:
        root.children = complete_bus(root.children, unused)
    if unused:
        raise DescriptionError(f"overrides: no device has the address or model {', '.join(unused)}")
    return roots
