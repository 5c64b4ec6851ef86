"""Times `gpuvet fleet` over 1,000 and 10,000 reports of simulated 8-GPU nodes."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import gpusim

GPUVET = Path(os.environ["GPUVET_BUILD"]).resolve() / "gpuvet"
# Of every 20 nodes, these have a fault.
FAULTS = {0: "acs-redirect", 1: "small-bar1"}


def report_of(scenario: str, scratch: Path) -> Any:
    gpusim.generate(gpusim.load_scenario(scenario), scratch / scenario)
    variables = {**os.environ, "GPUVET_ROOT": str(scratch / scenario)}
    return json.loads(
        subprocess.run([GPUVET, "check", "--format=json"], env=variables, capture_output=True).stdout
    )


def write_fleet(folder: Path, reports: dict[str, Any], size: int) -> None:
    folder.mkdir()
    for number in range(size):
        report = reports[FAULTS.get(number % 20, "hgx-a100" if number % 2 else "pcie-8gpu")]
        report["host"].update(name=f"node{number:05}", bios=f"2.{number % 7}", kernel=f"6.8.{number % 3}")
        (folder / f"node{number:05}.json").write_text(json.dumps(report, indent=2))


def survey(folder: Path, size: int) -> tuple[float, float]:
    """The median seconds of five runs on two cores, and the peak in MB."""
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    command = ["taskset", "-c", cores, "time", "-f", "%M", str(GPUVET), "fleet", str(folder), "--format=json"]
    seconds, peaks = [], []
    for _ in range(5):
        start = time.perf_counter()
        process = subprocess.run(command, capture_output=True)
        seconds.append(time.perf_counter() - start)
        peaks.append(int(process.stderr.split()[-1]) * 1024 / 1e6)
        if json.loads(process.stdout)["nodes"] != size:
            raise SystemExit("fleet: not every report was read")
    return statistics.median(seconds), max(peaks)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        reports = {
            scenario: report_of(scenario, scratch) for scenario in ["hgx-a100", "pcie-8gpu", *FAULTS.values()]
        }
        figures = []
        for size in (1_000, 10_000):
            write_fleet(scratch / str(size), reports, size)
            figures.append(survey(scratch / str(size), size))
        (few, _), (many, peak) = figures
        print(f"fleet, 10,000 reports: {many:.2f} s (target under 5), {peak:.0f} MB (target under 200)")
        print(f"fleet, 1,000 reports: {few:.3f} s; 10,000 take {many / few:.1f} times as long (linear: 10)")
