"""Generates the files of a simulated GPU server. docs/simulator.md has the format."""

from pathlib import Path

from . import host, kernel_log, nvidia, sysfs
from .description import Description, DescriptionError, load_scenario, scenario_names
from .machine import build_machine
from .writer import Writer

__all__ = ["Description", "DescriptionError", "generate", "load_scenario", "scenario_names"]


def generate(description: Description, root: Path) -> None:
    """Writes the described machine below `root`, which must be empty or missing."""
    machine = build_machine(description)
    out = Writer(root)
    sysfs.write(machine, out)
    host.write(machine, out)
    kernel_log.write(machine, out)
    nvidia.write(machine, out)
    host.write_exceptions(machine, out)
