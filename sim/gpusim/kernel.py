"""Writes the drivers and modules, and what the simulated kernel (sim/kernel) cannot learn from sysfs."""

import json
import os
from pathlib import Path
from typing import Iterator, Optional

from .config_space import WIDE_ACS_PORTS
from .description import model
from .device import Device
from .machine import GROUP_TYPES, MODULE_OF_DRIVER, Machine
from .nvidia import PARAMS
from .sysfs import device_attributes, device_config
from .tree import further_functions
from .writer import Writer

GENERIC_DRIVERS = ("vfio-pci", "pci-stub", "pci-pf-stub")
NEEDS = {
    "nvidia_drm": "nvidia_modeset",
    "nvidia_modeset": "nvidia",
    "nvidia_peermem": "nvidia",
    "nvidia_uvm": "nvidia",
}


def is_generic(driver: Optional[str]) -> bool:
    return driver is None or driver in GENERIC_DRIVERS or "vfio" in driver


def native_driver(machine: Machine, device: Device) -> Optional[str]:
    """The driver whose id table lists the device, whatever it is bound to now."""
    driver = model(device.model).get("driver") if is_generic(device["driver"]) else device["driver"]
    return None if (driver or "").startswith("nvidia") and machine["nvidia"] is None else driver


def native_vf_driver(machine: Machine, device: Device) -> Optional[str]:
    stated = device["sriov"].get("vf_driver")
    if not is_generic(stated):
        return str(stated)
    return native_driver(machine, device) if device["net"] is not None else None


def module_of(driver: str) -> Optional[str]:
    module = MODULE_OF_DRIVER.get(driver, driver)
    return module and module.replace("-", "_")


def known_drivers(machine: Machine) -> list[str]:
    drivers: set[Optional[str]] = {*GENERIC_DRIVERS}
    for device in machine.devices:
        drivers |= {device["driver"], native_driver(machine, device)}
        if machine["cpu"] == "grace":
            drivers.add("nvgrace_gpu_vfio_pci")
        if device["sriov"]:
            drivers.add(native_vf_driver(machine, device))
    return sorted(filter(None, drivers))


def device_facts(machine: Machine, device: Device) -> Iterator[tuple[str, object]]:
    driver = native_driver(machine, device)
    if driver:
        yield "driver", driver
    unmapped = any(bar.start is None and bar.kind != "io" for bar in device.bars)
    if device["lost"] or (unmapped and not device["driver"]):
        yield "probe-fails", ""
    if device["sriov"]:
        yield "vf-driver", native_vf_driver(machine, device) or ""
    if any(bar.start is None for bar in device.vf_bars):
        yield "vf-bars-unassigned", ""
    if device.vendor == 0x8086 and any(low <= device.product <= high for low, high in WIDE_ACS_PORTS):
        yield "wide-acs", ""
    if "speed" in (device["link"] or {}):
        yield "link-speed", device["link"]["speed"]


def facts(machine: Machine, drivers: list[str]) -> Iterator[tuple[str, object, object]]:
    if machine["unprivileged"]:
        yield "user", "unprivileged", ""
    if machine["iommu"] != "none":
        yield "iommu", "default", GROUP_TYPES[machine["iommu"]]
    modules = {*machine.modules, *filter(None, map(module_of, drivers))}
    for module in sorted(modules | (set(NEEDS) if "nvidia" in modules else set())):
        yield "module", module, " ".join(driver for driver in drivers if module_of(driver) == module)
    for module, needed in NEEDS.items():
        yield "needs", module, needed
    for root in machine.roots:
        yield "windows", f"pci{root.name}", " ".join(f"{start} {end}" for start, end in root.windows)
    for device in machine.devices:
        for kind, value in device_facts(machine, device):
            yield kind, device.address, value


def write_vf_model(machine: Machine, device: Device, out: Writer) -> None:
    """What every new VF of this PF starts as."""
    owner = Device(device.model, device.settings, parent=device.parent, address=device.address)
    owner.spec = {**device.spec, "sriov": {"total": 1, **device["sriov"], "enabled": 1}}
    function = further_functions(owner)[-1]
    function.spec["payload"] = machine["payload"]
    values = device_attributes(machine, function)
    del values["resource"]
    folder = f"/sim/kernel/vf/{device.address}"
    out.file(f"{folder}/attributes", "".join(f"{name} {value}\n" for name, value in values.items()))
    out.file(f"{folder}/config", device_config(function))


def write_modules(machine: Machine, out: Writer) -> None:
    loaded = machine.modules
    lines = []
    for module in loaded:
        folder = f"/sys/module/{module}"
        holders = [other for other in loaded if NEEDS.get(other) == module]
        out.attributes(folder, {"initstate": "live", "refcnt": len(holders)})
        out.folder(f"{folder}/holders")
        for holder in holders:
            out.link(f"{folder}/holders/{holder}", f"/sys/module/{holder}")
        users = "".join(f"{holder}," for holder in holders) or "-"
        lines.append(f"{module} 65536 {len(holders)} {users} Live 0x{0:016x}\n")
    out.file("/proc/modules", "".join(lines))
    if "vfio_pci" in loaded:
        out.attributes("/sys/module/vfio_pci/parameters", {"enable_sriov": "N"})


def write_drivers(machine: Machine, drivers: list[str], out: Writer) -> None:
    out.file("/sys/bus/pci/drivers_probe", "")
    loaded = machine.modules
    for driver in drivers:
        folder, module = f"/sys/bus/pci/drivers/{driver}", module_of(driver)
        if module is None or module in loaded:
            out.file(f"{folder}/bind", "")
            out.file(f"{folder}/unbind", "")
        if module in loaded:
            out.link(f"{folder}/module", f"/sys/module/{module}")
    for device in machine.devices:
        if "vfio" in (device["driver"] or "") and device.group is not None:
            out.file(f"/dev/vfio/{device.group}", "")


def write(machine: Machine, out: Writer) -> None:
    build = Path(os.environ.get("GPUVET_BUILD") or Path(__file__).parents[2] / "build/release")
    drivers = known_drivers(machine)
    write_modules(machine, out)
    write_drivers(machine, drivers, out)
    out.link_outside("/sbin/modprobe", build.resolve() / "sim/modprobe")
    out.link_outside("/usr/lib/libgpusim-kernel.so", build.resolve() / "sim/libgpusim-kernel.so")
    lines = (f"{kind} {subject} {value}\n" for kind, subject, value in facts(machine, drivers))
    out.file("/sim/kernel/facts", "".join(lines))
    out.file("/sim/kernel/writes", "")
    if machine["nvidia"]:
        further = {name: type(value)() for name, value in machine["nvidia"]["params"].items()}
        shown = (f"{name}: {json.dumps(value)}\n" for name, value in (PARAMS | further | PARAMS).items())
        out.file("/sim/kernel/nvidia-defaults", "".join(shown))
    for device in machine.devices:
        if device["sriov"]:
            write_vf_model(machine, device, out)
