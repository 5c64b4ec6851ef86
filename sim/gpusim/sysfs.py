"""Writes /sys for the PCI tree."""

import collections
import struct
from typing import Optional

from .config_space import EXPRESS_OFFSET, config_space, supported_sizes
from .description import DescriptionError
from .device import Bar, Device, RootBus, Span
from .interfaces import net_attributes, rdma_attributes, write_gpu
from .machine import Machine
from .tree import FIRST_VF_OFFSET
from .writer import Writer

SPEEDS = {1: "2.5", 2: "5.0", 3: "8.0", 4: "16.0", 5: "32.0", 6: "64.0"}
BAR_FLAGS = {"io": 0x40101, "mem32": 0x40200, "mem64": 0x140204, "pref32": 0x42208, "pref64": 0x14220C}
WINDOW_FLAGS = {"io": 0x101, "mem": 0x200, "pref": 0x102201}
CORRECTABLE = "RxErr BadTLP BadDLLP Rollover Timeout NonFatalErr CorrIntErr HeaderOF".split()
UNCORRECTABLE = (
    "Undefined DLP SDES TLP FCP CmpltTO CmpltAbrt UnxCmplt RxOF MalfTLP ECRC UnsupReq ACSViol UncorrIntErr "
    "BlockedTLP AtomicOpBlocked TLPBlockedErr PoisonTLPBlocked"
).split()
AER_FILES = [
    ("correctable", "COR", CORRECTABLE),
    ("nonfatal", "NONFATAL", UNCORRECTABLE),
    ("fatal", "FATAL", UNCORRECTABLE),
]
MSIX_OFFSET, VECTORS_PER_VF = 0xA0, 12
IOMMU_UNITS = {"intel": "dmar0", "amd": "ivhd0", "grace": "smmu3.0x0000000005000000"}


def resource_line(span: Optional[Span], flags: int) -> str:
    return " ".join(f"0x{value:016x}" for value in ((*span, flags) if span else (0, 0, 0)))


def bar_lines(bars: list[Bar]) -> list[str]:
    lines = [resource_line(None, 0)] * 6
    for bar in bars:
        lines[bar.index] = resource_line(bar.span, BAR_FLAGS[bar.kind])
    return lines


def resource_table(device: Device) -> str:
    lines = [*bar_lines(device.bars), resource_line(None, 0), *bar_lines(device.vf_bars)]
    if device.is_bridge:
        lines += [resource_line(device.windows.get(space), flags) for space, flags in WINDOW_FLAGS.items()]
        lines.append(resource_line(None, 0))
    return "\n".join(lines)


def link_attributes(device: Device) -> dict[str, object]:
    # The kernel reads the current values from the device each time, and so decodes all ones from a lost one.
    speed, width = (0, 63) if device["lost"] else (device.speed, device.width)
    if device.physical_function or not device.has_link:
        speed = width = 0
    link = device["link"] or {}
    return {
        "max_link_speed": f"{SPEEDS[link['max_speed']]} GT/s PCIe" if link else "Unknown",
        "max_link_width": link.get("max_width", 255),
        "current_link_speed": f"{SPEEDS[speed]} GT/s PCIe" if speed else "Unknown",
        "current_link_width": width,
    }


def aer_attributes(device: Device) -> dict[str, object]:
    attributes: dict[str, object] = {}
    for kind, total, names in AER_FILES:
        counts = device["aer"].get(kind, {})
        if unknown := set(counts) - set(names):
            raise DescriptionError(f"{device.address}: aer.{kind} has {min(unknown)}; choose from {names}")
        lines = [f"{name} {counts.get(name, 0)}" for name in names]
        attributes[f"aer_dev_{kind}"] = "\n".join([*lines, f"TOTAL_ERR_{total} {sum(counts.values())}"])
        if device["type"] == "root-port":
            below = (sum((other["aer"] or {}).get(kind, {}).values()) for other in device.walk())
            attributes[f"aer_rootport_total_err_{total.lower()}"] = sum(below)
    return attributes


def shares_vectors(device: Optional[Device]) -> bool:
    """Only mlx5 lets the host deal out MSI-X vectors among the VFs."""
    return device is not None and device["driver"] == "mlx5_core"


def device_config(device: Device) -> bytes:
    config = bytearray(config_space(device))
    if shares_vectors(device.physical_function) and not device["lost"]:
        config[EXPRESS_OFFSET + 1] = MSIX_OFFSET
        struct.pack_into("<BxHII", config, MSIX_OFFSET, 0x11, VECTORS_PER_VF - 1, 0x2000, 0x3000)
    return bytes(config)


def sriov_attributes(device: Device) -> dict[str, object]:
    sriov = device["sriov"]
    return {
        "sriov_totalvfs": sriov.get("total", 1),
        "sriov_numvfs": sriov.get("enabled", 0),
        "sriov_offset": FIRST_VF_OFFSET,
        "sriov_stride": 1,
        "sriov_vf_device": f"{sriov.get('vf_device', device.product):x}",
        "sriov_drivers_autoprobe": int(sriov.get("autoprobe", True)),
        "sriov_vf_total_msix": VECTORS_PER_VF * sriov.get("total", 1) if shares_vectors(device) else 0,
    }


def device_attributes(machine: Machine, device: Device) -> dict[str, object]:
    attributes: dict[str, object] = {
        "vendor": f"0x{device.vendor:04x}",
        "device": f"0x{device.product:04x}",
        "subsystem_vendor": f"0x{device.subsystem[0]:04x}",
        "subsystem_device": f"0x{device.subsystem[1]:04x}",
        "class": f"0x{device['class']:06x}",
        "revision": f"0x{device['revision'] or 0:02x}",
        "irq": 0,
        "resource": resource_table(device),
        "numa_node": device["numa"],
        "local_cpulist": machine.cpu_list(device["numa"]),
        "driver_override": device["driver_override"] or "(null)",
        "power_state": device["power_state"] or "D0",
        "power/runtime_status": device["runtime_status"] or "active",
    }
    if device["class"] >> 8 == 0x0300:
        attributes["boot_vga"] = int(bool(device["boot_vga"]))
    if device["type"] != "pci":
        attributes |= link_attributes(device)
    if device["aer"] is not None:
        attributes |= aer_attributes(device)
    if device["sriov"]:
        attributes |= sriov_attributes(device)
    if device["type"] != "pci" and not device.is_bridge:
        attributes["reset"] = ""
        attributes["reset_method"] = "flr" if device.physical_function else "flr bus"
    if device.physical_function:
        attributes["sriov_vf_msix_count"] = ""
    for index, bitmap in supported_sizes(device).items():
        attributes[f"resource{index}_resize"] = f"{bitmap:016x}"
    return attributes


def write_class_device(out: Writer, folder: str, kind: str, name: str, values: dict[str, object]) -> None:
    out.attributes(f"{folder}/{kind}/{name}", values)
    out.link(f"{folder}/{kind}/{name}/device", folder)
    out.link(f"/sys/class/{kind}/{name}", f"{folder}/{kind}/{name}")


def write_interfaces(out: Writer, folder: str, device: Device, counts: collections.Counter[str]) -> None:
    """What the device's own driver adds. `counts` numbers the interfaces of each kind."""
    if not device["driver"] or "vfio" in device["driver"] or "stub" in device["driver"]:
        return
    domain, bus, slot, function = device.address
    if device["net"] is not None:
        name = f"en{f'P{domain}' if domain else ''}p{bus}s{slot}f{function}"
        write_class_device(out, folder, "net", device["net"].get("name", name), net_attributes(device))
    if device["infiniband"]:
        name = f"mlx5_{counts['infiniband']}" if device["infiniband"] is True else device["infiniband"]
        write_class_device(out, folder, "infiniband", name, rdma_attributes(device))
        counts["infiniband"] += 1
    if nvme := device["nvme"]:
        values = {  # The controller pads these with spaces.
            "serial": nvme.get("serial", "SIM" + device.digest("serial")[:11].upper()).ljust(20),
            "model": nvme.get("model", "").ljust(40),
            "firmware_rev": nvme.get("firmware", "").ljust(8),
        }
        write_class_device(out, folder, "nvme", f"nvme{counts['nvme']}", values)
        counts["nvme"] += 1


def write_links(out: Writer, folder: str, device: Device) -> None:
    out.link(f"/sys/bus/pci/devices/{device.address}", folder)
    out.link(f"{folder}/subsystem", "/sys/bus/pci")
    if device["driver"]:
        driver = f"/sys/bus/pci/drivers/{device['driver']}"
        out.link(f"{driver}/{device.address}", folder)
        out.link(f"{folder}/driver", driver)
    if device.group is not None:
        group = f"/sys/kernel/iommu_groups/{device.group}"
        out.link(f"{group}/devices/{device.address}", folder)
        out.link(f"{folder}/iommu_group", group)
    bus = folder.rpartition("/")[0]
    for index, function in enumerate(device.virtual_functions):
        out.link(f"{folder}/virtfn{index}", f"{bus}/{function.address}")
    if device.physical_function:
        out.link(f"{folder}/physfn", f"{bus}/{device.physical_function.address}")


def write_slot(out: Writer, device: Device) -> None:
    """A slot has the address of what sits in it, which for a card with bridges is the first bridge."""
    card = [device, *device.ancestors()][len(device["behind"] or [])]
    address = device.address._replace(bus=device.secondary, slot=0) if device.is_port else card.address
    out.attributes(f"/sys/bus/pci/slots/{device['slot']}", {"address": str(address)[:-2]})


def folder_of(root: RootBus, device: Device) -> str:
    path = [str(step.address) for step in reversed([device, *device.ancestors()])]
    return "/".join([f"/sys/devices/pci{root.name}", *path])


def write_iommu(machine: Machine, out: Writer) -> None:
    out.folder("/sys/class/iommu")
    out.folder("/sys/kernel/iommu_groups")
    if machine["iommu"] == "none":
        return
    unit = IOMMU_UNITS[machine["cpu"]]
    out.folder(f"/sys/devices/virtual/iommu/{unit}")
    out.link(f"/sys/class/iommu/{unit}", f"/sys/devices/virtual/iommu/{unit}")
    for group in {device.group for device in machine.devices if device.group is not None}:
        out.attributes(f"/sys/kernel/iommu_groups/{group}", {"type": machine.group_type(group)})


def write(machine: Machine, out: Writer) -> None:
    for name in ("devices", "drivers", "slots"):
        out.folder(f"/sys/bus/pci/{name}")
    counts: collections.Counter[str] = collections.Counter()
    for root in machine.roots:
        for device in root.walk():
            folder = folder_of(root, device)
            out.file(f"{folder}/config", device_config(device)[:64 if machine["unprivileged"] else None])
            out.attributes(folder, device_attributes(machine, device))
            write_links(out, folder, device)
            write_interfaces(out, folder, device, counts)
            write_gpu(machine, out, folder, device)
            if device["slot"]:
                write_slot(out, device)
    write_iommu(machine, out)
