"""Generates the files of a simulated GPU server. docs/simulator.md has the format."""

import os
from pathlib import Path

from . import boot, cuda, driver, host, kernel_log, nvidia, passthrough, sysfs
from .description import Description, DescriptionError, load_scenario, scenario_names
from .machine import build_machine
from .writer import Writer

__all__ = ["Description", "DescriptionError", "generate", "load_scenario", "scenario_names"]

RELEASE_BUILD = Path(__file__).parents[2] / "build" / "release"


def generate(description: Description, root: Path) -> None:
    """Writes the described machine below `root`, which must be empty or missing.

    Its driver libraries are those of the build folder that GPUVET_BUILD names, or of the release preset.
    """
    machine = build_machine(description)
    out = Writer(root)
    sysfs.write(machine, out)
    host.write(machine, out)
    passthrough.write(machine, out)
    boot.write(machine, out)
    kernel_log.write(machine, out)
    nvidia.write(machine, out)
    build = Path(os.environ.get("GPUVET_BUILD") or RELEASE_BUILD)
    driver.write(machine, out, build)
    cuda.write(machine, out, build)
    host.write_exceptions(machine, out)
