"""Holds what gpuvet read against nvidia-smi and sysfs. None of gpuvet's own parsers takes part."""

import re
import tarfile
import xml.etree.ElementTree as xml
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Iterator, NamedTuple, Optional

MIB = 2**20
WORDS = {
    **dict.fromkeys(["Disabled", "No", "Not Active", "Default", "None"], 0),
    **dict.fromkeys(["Enabled", "Yes", "Active", "Reset", "Not Started"], 1),
    **dict.fromkeys(["Prohibited", "Reboot", "In Progress"], 2),
    **dict.fromkeys(["Exclusive_Process", "Drain P2P", "Completed"], 3),
    "Drain and Reset": 4,
}
GENERATIONS = {"2.5": 1, "5.0": 2, "8.0": 3, "16.0": 4, "32.0": 5, "64.0": 6}


@dataclass
class Comparison:
    subject: str
    fact: str
    source: str
    ours: Any  # None where it was not read
    theirs: Any
    tolerance: float = 0

    def outcome(self) -> str:
        if self.theirs is None:
            return "not shown"
        if self.ours is None:
            return "differs"
        if self.tolerance:
            return "same" if abs(self.ours - self.theirs) <= self.tolerance else "differs"
        return "same" if self.ours == self.theirs else "differs"


def number(text: str) -> int:
    return WORDS[text] if text in WORDS else round(float(re.split("[ x]", text)[0]))


def word(index: int, unit: int = 1) -> Callable[[str], Optional[int]]:
    return lambda reading: round(int(reading.split()[index]) / unit)


def bit(mask: int) -> Callable[[str], Optional[int]]:
    return lambda reading: int(int(reading) & mask != 0)


def field(field_id: int, unit: int = 1) -> Callable[[str], Optional[int]]:
    """One of a batch, whose lines are: id, scope, status and value."""

    def pick(reading: str) -> Optional[int]:
        rows = [list(map(int, line.split())) for line in reading.splitlines()]
        return next((round(row[3] / unit) for row in rows if row[0] == field_id and row[2] == 0), None)

    return pick


class Fact(NamedTuple):
    entry: str  # below nvml/gpu/N in a bundle
    pick: Callable[[str], Any]
    paths: str  # in nvidia-smi's XML, whose names change between drivers
    convert: Callable[[str], Any] = number
    tolerance: float = 0  # for what moves between two readings


LINK = "pci/pci_gpu_link_info/"
POWER = "gpu_power_readings/{0} power_readings/{1}"
EVENT = "clocks_event_reasons/clocks_event_reason_{0} clocks_throttle_reasons/clocks_throttle_reason_{0}"
FACTS = [
    Fact("uuid", str, "uuid", str),
    Fact("name", str, "product_name", str),
    Fact("serial", str, "serial", str),
    Fact("vbios", str, "vbios_version", str),
    Fact("minor", int, "minor_number"),
    Fact("display", int, "display_active"),
    Fact("mig", word(0), "mig_mode/current_mig"),
    Fact("mig", word(1), "mig_mode/pending_mig"),
    Fact("ids", word(0), "pci/pci_device_id", lambda text: int(text, 16)),
    Fact("ids", word(1), "pci/pci_sub_system_id", lambda text: int(text, 16)),
    Fact("max_generation", int, LINK + "pcie_gen/max_link_gen"),
    Fact("own_generation", int, LINK + "pcie_gen/max_device_link_gen"),
    Fact("max_width", int, LINK + "link_widths/max_link_width"),
    Fact("replays", int, "pci/replay_counter", tolerance=10),
    Fact("memory", word(0, MIB), "fb_memory_usage/total", tolerance=1),
    Fact("bar1", word(0, MIB), "bar1_memory_usage/total"),
    Fact("compute_mode", int, "compute_mode"),
    Fact("fabric", word(0), "fabric/state"),
    Fact("clique_and_health", word(0), "fabric/cliqueId"),
    Fact("sram", word(0), "ecc_errors/volatile/sram_uncorrectable_parity"),
    Fact("sram", word(1), "ecc_errors/volatile/sram_uncorrectable_secded"),
    Fact("sram", word(2), "ecc_errors/aggregate/sram_threshold_exceeded"),
    Fact("repairs", word(0), "ecc_errors/channel_repair_pending"),
    Fact("repairs", word(1), "ecc_errors/tpc_repair_pending"),
    Fact("unrepairable", int, "ecc_errors/unrepairable_memory"),
    Fact("temperature", int, "temperature/gpu_temp", tolerance=8),
    Fact("margin", int, "temperature/gpu_temp_tlimit", tolerance=8),
    Fact("operating_limit", int, "temperature/gpu_temp_max_gpu_threshold"),
    Fact("slowdown_limit", int, "temperature/gpu_temp_slow_threshold"),
    Fact("hbm_limit", int, "temperature/gpu_temp_max_mem_threshold"),
    Fact("clock_events", bit(0x08), EVENT.format("hw_slowdown")),
    Fact("clock_events", bit(0x20), EVENT.format("sw_thermal_slowdown")),
    Fact("clock_events", bit(0x40), EVENT.format("hw_thermal_slowdown")),
    Fact("clock_events", bit(0x80), EVENT.format("hw_power_brake_slowdown")),
    Fact("fields", field(1), "ecc_mode/current_ecc"),
    Fact("fields", field(4), "ecc_errors/volatile/dram_uncorrectable"),
    Fact("fields", field(29), "retired_pages/multiple_single_bit_retirement/retired_count"),
    Fact("fields", field(30), "retired_pages/double_bit_retirement/retired_count"),
    Fact("fields", field(31), "retired_pages/pending_retirement"),
    Fact("fields", field(82), "temperature/memory_temp", tolerance=8),
    Fact("fields", field(143), "remapped_rows/remapped_row_unc"),
    Fact("fields", field(144), "remapped_rows/remapped_row_pending"),
    Fact("fields", field(145), "remapped_rows/remapped_row_failure"),
    Fact("fields", field(186, 1000), POWER.format("instant_power_draw", "power_draw"), tolerance=100),
    Fact("fields", field(189, 1000), POWER.format("default_power_limit", "default_power_limit")),
    Fact("fields", field(190, 1000), POWER.format("current_power_limit", "power_limit")),
    Fact("fields", field(194), "temperature/gpu_temp_slow_tlimit_threshold"),
    Fact("fields", field(196), "temperature/gpu_temp_max_gpu_tlimit_threshold"),
    Fact("fields", field(230), "gpu_recovery_action"),
]
# The address pairs the GPUs, and `topo -m` shows the links. The XML has no counterpart of the others.
NOT_IN_XML = {"address", "nvlink", "handle", "inforom_corrupt", "link_errors", "processes"}
IDENTIFIERS = {"uuid", "serial"}


def nvml_readings(bundle: Path) -> dict[str, str]:
    with tarfile.open(bundle) as archive:
        files = {member.name: archive.extractfile(member) for member in archive if "/nvml/" in member.name}
        return {name.split("/nvml/", 1)[1]: file.read().decode() for name, file in files.items() if file}


def shown(gpu: xml.Element, fact: Fact) -> Any:
    for path in fact.paths.split():
        text = (gpu.findtext(path) or "N/A").strip()
        if text not in ("N/A", "Not Supported", "Insufficient Permissions") and "deprecated" not in text:
            try:
                return fact.convert(text)
            except ValueError:
                return None if fact.tolerance else text
    return None


def smi_address(gpu: xml.Element) -> str:
    domain, rest = gpu.attrib["id"].lower().split(":", 1)
    return f"{int(domain, 16):04x}:{rest}"


def compare_query(readings: dict[str, str], log: xml.Element) -> Iterator[Comparison]:
    source = "nvidia-smi -q -x"
    gpus = log.findall("gpu")
    yield Comparison(
        "driver", "version", source, readings.get("driver_version"), log.findtext("driver_version")
    )
    yield Comparison("driver", "GPUs", source, readings.get("count"), str(len(gpus)))
    folders = {text: key[: -len("address")] for key, text in readings.items() if key.endswith("/address")}
    for gpu in gpus:
        address = smi_address(gpu)
        for fact in FACTS:
            reading = readings.get(folders.get(address, "nowhere/") + fact.entry)
            ours = None if reading is None else fact.pick(reading)
            yield Comparison(address, fact.paths.split()[0], source, ours, shown(gpu, fact), fact.tolerance)


def compare_matrix(routes: list[Any], addresses: list[str], matrix: str) -> Iterator[Comparison]:
    """`addresses` are in nvidia-smi's order."""
    ours = {
        (route["from"], route["to"]): f"NV{route['nvlinks']}" if route["nvlinks"] else route["class"]
        for route in routes
    }
    rows = [line.split()[1:] for line in matrix.splitlines() if re.match(r"GPU\d+\s", line)]
    for source, cells in zip(addresses, rows):
        for target, cell in zip(addresses, cells):
            if source != target:
                pair = (source, target)
                yield Comparison(" to ".join(pair), "route", "nvidia-smi topo -m", ours.get(pair), cell)


def sysfs_facts(folder: Path) -> dict[str, Any]:
    def text(name: str) -> str:
        try:
            return (folder / name).read_text().strip()
        except OSError:
            return ""

    def link(name: str) -> Optional[str]:
        return (folder / name).resolve().name if (folder / name).is_symlink() else None

    spans = [[int(part, 16) for part in line.split()] for line in text("resource").splitlines()[:6]]
    bars = [(start, end - start + 1) for start, end, flags in spans if start and flags & 0x200]
    return {
        "id": f"{text('vendor')[2:]}:{text('device')[2:]}" if text("vendor") else None,
        "driver": link("driver"),
        "IOMMU group": link("iommu_group"),
        "NUMA node": int(text("numa_node")) if text("numa_node").isdigit() else None,
        "link width": int(text("current_link_width") or 0) or None,
        "largest link width": int(text("max_link_width") or 0) % 255 or None,
        "largest link generation": GENERATIONS.get(text("max_link_speed").split(" ")[0]),
        "BARs": bars or None,
    }


def compare_sysfs(devices: list[Any], addresses: list[str], root: Path) -> Iterator[Comparison]:
    by_address = {device["bdf"]: device for device in devices}
    for address in addresses:
        device = by_address.get(address, {})
        link = device.get("link") or {}
        ours = {
            "id": device.get("id"),
            "driver": device.get("driver"),
            "IOMMU group": str(device.get("iommu_group")),
            "NUMA node": device.get("numa_node"),
            "link width": link.get("width"),
            "largest link width": link.get("max_width"),
            "largest link generation": link.get("max_generation"),
            "BARs": [
                (int(bar["start"], 16), bar["size"]) for bar in device.get("bars") or [] if bar["start"]
            ],
        }
        for fact, theirs in sysfs_facts(root / "sys/bus/pci/devices" / address).items():
            yield Comparison(address, fact, "sysfs", ours[fact], theirs)
