"""Counts the NVML calls that `gpuvet check` makes on eight simulated H100s."""

import os
import subprocess
import tempfile
from pathlib import Path

import gpusim

GPUVET = Path(os.environ["GPUVET_BUILD"]).resolve() / "gpuvet"


def calls_of(root: Path, *arguments: str) -> int:
    (root / "sim/calls").write_text("")
    variables = {**os.environ, "GPUVET_ROOT": str(root)}
    subprocess.run([str(GPUVET), *arguments], env=variables, check=True, capture_output=True)
    return len((root / "sim/calls").read_text().splitlines())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        server = Path(name) / "server"
        gpusim.generate({"devices": ["h100"] * 8 + ["nvswitch"] * 4, "nvidia": {"log_calls": True}}, server)
        judged, everything = calls_of(server, "check"), calls_of(server, "collect", "-o", "-")
        print(
            f"check, 8 H100s: {judged} NVML calls (target 600); collect: {everything}; "
            f"{judged / everything:.2f} times as many"
        )
