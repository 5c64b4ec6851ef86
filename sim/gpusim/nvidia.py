"""Writes what NVIDIA's kernel module shows in /proc and /sys."""

import uuid
from pathlib import Path

from . import nvidia_module
from .device import Device
from .machine import Machine
from .writer import Writer

PARAMS = {
    "ResmanDebugLevel": 4294967295,
    "ModifyDeviceFiles": 1,
    "EnableMSI": 1,
    "NvLinkDisable": 0,
    "EnablePCIERelaxedOrderingMode": 0,
    "EnableResizableBar": 0,
    "EnableGpuFirmware": 18,
    "DmaRemapPeerMmio": 1,
    "RegistryDwords": "",
    "RegistryDwordsPerDevice": "",
    "ExcludedGpus": "",
}

# Intel's root ports up to Broadwell, between whose I/O hubs the module allows no P2P.
HUB_PORTS = [
    (0x3408, 0x3411),
    (0x3420, 0x3421),
    (0x3C02, 0x3C0B),
    (0x0E02, 0x0E0B),
    (0x2F01, 0x2F0B),
    (0x6F01, 0x6F0B),
]


def crosses_hubs(*gpus: Device) -> bool:
    ports = [[gpu, *gpu.ancestors()][-1] for gpu in gpus]
    listed = [p for p in ports if p.vendor == 0x8086 and any(a <= p.product <= b for a, b in HUB_PORTS)]
    return len({port.address[:2] for port in listed}) > 1


def bound_gpus(machine: Machine) -> list[Device]:
    gpus = [device for device in machine.devices if device["gpu"] and device["driver"] == "nvidia"]
    return sorted(gpus, key=lambda device: device.address)


def gpu_uuid(device: Device) -> str:
    return str(device["gpu"].get("uuid", f"GPU-{uuid.UUID(device.digest('uuid')[:32], version=4)}"))


def information(device: Device, minor: int) -> str:
    fields = {
        "Model": device["gpu"].get("name", "Unknown"),
        "IRQ": 200 + minor,
        "GPU UUID": gpu_uuid(device),
        "Video BIOS": device["gpu"].get("vbios", "??.??.??.??.??"),
        "Bus Type": "PCIe",
        "DMA Size": "47 bits",
        "DMA Mask": "0x7fffffffffff",
        "Bus Location": device.address,
        "Device Minor": minor,
        "GPU Excluded": "No",
    }
    return "".join(f"{name}: \t {value}\n" for name, value in fields.items())


def write_options(machine: Machine, out: Writer) -> None:
    """The module was loaded with the options on disk, unless the description's `files` replace them."""
    nvidia = machine["nvidia"]
    options = nvidia["params"] | ({"RegistryDwords": nvidia["registry"]} if nvidia["registry"] else {})
    loaded = PARAMS | options
    shown = {name: f'"{value}"' if isinstance(value, str) else value for name, value in loaded.items()}
    out.file("/proc/driver/nvidia/params", "".join(f"{name}: {value}\n" for name, value in shown.items()))
    if options:
        words = " ".join(f"NVreg_{name}={shown[name]}" for name in options)
        out.file("/etc/modprobe.d/nvidia.conf", f"options nvidia {words}\n")


def write(machine: Machine, out: Writer) -> None:
    if machine["nvidia"] is None:
        return
    out.file("/dev/nvidiactl", "")
    Path(out.root + "/dev/nvidiactl").chmod(0o666)
    if "nvidia" not in machine.modules:
        return
    nvidia_module.write(machine, out)
    out.folder("/sys/bus/pci/drivers/nvidia")
    write_options(machine, out)
    out.folder("/proc/driver/nvidia/gpus")
    for minor, device in enumerate(bound_gpus(machine)):
        out.file(f"/proc/driver/nvidia/gpus/{device.address}/information", information(device, minor))
