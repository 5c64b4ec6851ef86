"""Times `gpuvet check` beside lspci, on a saved listing and on the lab's live machine."""

import os
import subprocess
import tempfile
from pathlib import Path

from timing import hyperfine, medians

PROJECT = Path(__file__).parents[1]
GPUVET = Path(os.environ.get("GPUVET_BUILD", PROJECT / "build/release")).resolve() / "gpuvet"
LISTING = PROJECT.parent / "shared/corpus/lspci/b550-3x4070.txt"


def report(title: str, results: Path, baseline: str, target: int) -> None:
    ours, theirs = medians(results, [{0, 1}, {0}])
    print(
        f"{title}: {ours * 1e3:.1f} ms; {baseline}: {theirs * 1e3:.1f} ms; "
        f"{theirs / ours:.1f} times as fast (target {target})"
    )


def saved_listing(results: Path) -> None:
    if not LISTING.exists():
        print("check --from: skipped, since the corpus is not beside the project")
        return
    ours = [str(GPUVET), "check", "--from", str(LISTING)]
    command = hyperfine([ours, ["lspci", "-F", str(LISTING), "-vvv"]], 100, results)
    subprocess.run(command, check=True, capture_output=True)
    report("check --from", results, "lspci -F -vvv", 7)
    peak = subprocess.run(["time", "-f", "%M", *ours], capture_output=True, text=True).stderr.split()[-1]
    print(f"check --from: {int(peak) * 1024 / 1e6:.1f} MB at its peak (target under 30)")


def live_machine(results: Path) -> None:
    ours = [str(GPUVET), "check", "--gpu", "1b36:0005"]
    inside = hyperfine([ours, ["lspci", "-vvv"]], 40, Path("/lab/out") / results.name)
    lab = [str(PROJECT / "lab/pcie-lab"), "-w", str(results.parent), "--"]
    emulator = subprocess.check_output(["qemu-system-x86_64", "--version"], text=True).split()[3]
    # QEMU 7 translates code anew at each new address, which a real processor has no need to.
    for layout, launcher in {"fixed": ["setarch", "--addr-no-randomize"], "random": ["env"]}.items():
        subprocess.run(lab + launcher + inside, check=True, capture_output=True)
        report(f"check, live in QEMU {emulator}, at {layout} addresses", results, "lspci -vvv", 2)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        saved_listing(Path(scratch) / "listing.json")
        live_machine(Path(scratch) / "live.json")
