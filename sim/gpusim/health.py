"""What a simulated GPU says of its memory, heat, power and links. docs/simulator.md explains the keys."""

from typing import Any, Optional

from .device import Device
from .schema import unknown_word

Readings = dict[str, Optional[int]]  # None is not supported.

EVERY_GPU: Readings = {
    "recovery_action": 0,
    "reset_required": None,
    "inforom_corrupt": 0,
    "temperature": 35,
    "operating_limit": 85,
    "slowdown_limit": 89,
    "margin": None,
    "operating_margin": None,
    "slowdown_margin": None,
    "clock_events": 0x01,
    "passing_slowdown": 0,
    "power_draw": 60_000,
    "power_limit": 400_000,
    "default_power_limit": 400_000,
    "compute_mode": 0,
    "persistence": 1,
    "retired_single_bit": None,
    "retired_double_bit": None,
    "retirement_pending": None,
}
WITH_ECC: Readings = {
    "ecc": 1,
    "corrected": 0,
    "uncorrectable": 0,
    "remapped_rows": 0,
    "remap_pending": 0,
    "remap_failed": 0,
    "sram_parity": 0,
    "sram_secded": 0,
    "sram_threshold": 0,
    "channel_repair": 0,
    "tpc_repair": 0,
    "unrepairable": 0,
    "memory_temperature": 40,
    "memory_limit": 95,
}
FAILURES = {"error": 999, "denied": 4, "reset-required": 16}  # NVML's statuses
OLDER_COUNTERS = ["replay", "recovery", "crc"]
NEWER_COUNTERS = ["symbol", "integrity", "successful_recovery", "failed_recovery"]


def describe(gpu: Device) -> dict[str, Any]:
    facts = gpu["gpu"]
    # Of the models, only the consumer cards have no serial number, and those have no ECC.
    memory = WITH_ECC if facts.get("serial", "") is not None else dict.fromkeys(WITH_ECC)
    usual = {**EVERY_GPU, **memory, "own_generation": (gpu["link"] or {}).get("max_speed")}
    stated = facts.get("health", {})
    for name in stated.keys() - usual.keys():
        raise unknown_word(f"{gpu.address}: gpu.health", "reading", name, usual)
    readings = usual | stated
    return {
        "health": {name: int(value) for name, value in readings.items() if isinstance(value, int)},
        "failing": {name: FAILURES[value] for name, value in readings.items() if isinstance(value, str)},
    }


def link_errors(gpu: Device, link: int) -> dict[str, int]:
    """A GPU has Blackwell's counters if the description names one of them."""
    stated = gpu["gpu"].get("nvlink_errors", {})
    named = {name for counts in stated.values() for name in counts}
    counters = NEWER_COUNTERS if named & set(NEWER_COUNTERS) else OLDER_COUNTERS
    for name in named - set(counters):
        raise unknown_word(f"{gpu.address}: gpu.nvlink_errors", "counter", name, counters)
    return {name: stated.get(link, {}).get(name, 0) for name in counters}
