"""Times an apply with nothing to do, and the solver, on eight simulated A100s.

The simulated driver answers at once, so this measures gpuvet's own work and says nothing of a real driver's.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import hyperfine, medians

PROJECT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("GPUVET_BUILD") or PROJECT / "build/release").resolve()
BINARY = str(BUILD / "gpuvet")
STATE = "version: 1\nmig: [{gpus: all, instances: {3g.20gb: 1, 2g.10gb: 1, 1g.5gb: 2}}]\n"
MOST_TIMES_VERSION = 10
MOST_SOLVER_SECONDS = 0.001


def simulate(folder: Path) -> dict[str, str]:
    """Generates the server, and gives the environment in which gpuvet sees it."""
    variables = {**os.environ, "GPUVET_BUILD": str(BUILD), "PYTHONPATH": str(PROJECT / "sim")}
    subprocess.run([sys.executable, "-m", "gpusim", "hgx-a100", folder], env=variables, check=True)
    return {**os.environ, "GPUVET_ROOT": str(folder)}


def seconds_of(commands: list[list[str]], variables: dict[str, str], results: Path) -> list[float]:
    subprocess.run(hyperfine(commands, 200, results), env=variables, check=True, capture_output=True)
    return medians(results, [{0}] * len(commands))


def count_initialisations(command: list[str], variables: dict[str, str]) -> int:
    log = Path(variables["GPUVET_ROOT"], "sim/calls")
    log.touch()
    subprocess.run(command, env=variables, check=True, stdout=subprocess.DEVNULL)
    calls = log.read_text().split()
    log.unlink()
    return calls.count("nvmlInit_v2")


def report(name: str, figure: str, target: str, met: bool) -> bool:
    print(f"{name}: {figure}; target {target}: {'met' if met else 'MISSED'}")
    return met


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        variables = simulate(folder / "server")
        (folder / "state.yaml").write_text(STATE)
        apply = [BINARY, "apply", "-f", str(folder / "state.yaml"), "--yes"]
        subprocess.run(apply, env=variables, check=True, capture_output=True)
        initialisations = count_initialisations(apply, variables)
        version, idle = seconds_of([[BINARY, "--version"], apply], variables, folder / "times.json")

        # With no driver in view, `mig fit` is the start of a process, the built-in tables and one solution.
        (folder / "empty").mkdir()
        bare = {**variables, "GPUVET_ROOT": str(folder / "empty")}
        fit = [BINARY, "mig", "fit", "--model", "A100-40GB"]
        layouts = ["7g.40gb", "3g.20gb,2g.10gb,2x1g.5gb", "3x1g.5gb,1g.5gb+me,1g.10gb", "3x1c.2g.10gb,1g.5gb"]
        trivial, *others = seconds_of([[*fit, layout] for layout in layouts], bare, folder / "times.json")
    solver = max(0.0, max(others) - trivial)
    results = [
        report(
            "MIG apply with nothing to do, 8 simulated GPUs",
            f"{idle * 1e3:.2f} ms, {idle / version:.1f} times `gpuvet --version` ({version * 1e3:.2f} ms)",
            f"{MOST_TIMES_VERSION} times",
            idle <= MOST_TIMES_VERSION * version,
        ),
        report("NVML initialisations in that apply", str(initialisations), "1", initialisations == 1),
        report(
            "MIG solver, slowest of three layouts",
            f"{solver * 1e3:.2f} ms more than a `mig fit` with one choice ({trivial * 1e3:.2f} ms)",
            f"under {MOST_SOLVER_SECONDS * 1e3:.0f} ms a GPU",
            solver < MOST_SOLVER_SECONDS,
        ),
    ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
