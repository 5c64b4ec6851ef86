"""Times gpuvet on large input and on ten times as much, to show that time and memory grow linearly."""

import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

GPUVET = Path(os.environ["GPUVET_BUILD"]).resolve() / "gpuvet"
SAMPLES = Path(__file__).parents[1] / "tests/samples/text"
RULE = "_" * 44 + "\n\n"


def bug_report(megabytes: int) -> str:
    """Real ones grow by their logs, where a failing device repeats itself."""
    errors = (SAMPLES / "kernel-errors.log").read_text()
    chatter = "".join(f"[ 1234.{n:06}] audit: type=1400 audit({n}): apparmor=STATUS\n" for n in range(200))
    log = (errors + chatter) * (megabytes * 10**6 // len(errors + chatter))
    listing = (SAMPLES / "lspci.txt").read_text()
    return RULE.join(["Start of NVIDIA bug report\n", listing, log, "End of NVIDIA bug report\n"])


def listing(functions: int) -> str:
    """The sample server, and virtual functions in further domains."""
    lines = [(SAMPLES / "lspci.txt").read_text()]
    for n in range(functions):
        lines.append(
            f"0001:{n >> 8:02x}:{n >> 3 & 31:02x}.{n & 7} Ethernet controller [0200]: Mellanox Technologies "
            "ConnectX Family mlx5Gen Virtual Function [15b3:101e]\n"
            f"\tIOMMU group: {100 + n}\n"
            f"\tRegion 0: Memory at {0x400_0000_0000 + (n << 20):x} (64-bit, prefetchable) [size=1M]\n"
            "\tKernel driver in use: mlx5_core\n\n"
        )
    return "".join(lines)


def names(count: int) -> str:
    """Host names that all start alike, as a cluster's do."""
    return "".join(f"hostname=node-{n} joined with node-{n // 2}\n" for n in range(count))


def cost(path: Path, command: list[str]) -> tuple[float, float]:
    """The least processor seconds of three runs, and the peak in MB."""
    runs = []
    for _ in range(3):
        process = subprocess.Popen([str(GPUVET), *command, str(path)], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if os.waitstatus_to_exitcode(status) not in (0, 1, 3):
            raise SystemExit(f"{' '.join(command)}: the input was not read")
        runs.append(usage.ru_utime + usage.ru_stime)
    timed = subprocess.run(["time", "-f", "%M", str(GPUVET), *command, str(path)], capture_output=True)
    return min(runs), int(timed.stderr.split()[-1]) * 1024 / 1e6


def compare(title: str, make: Callable[[int], str], size: int, command: list[str]) -> None:
    figures = []
    with tempfile.NamedTemporaryFile() as file:
        for scale in (1, 10):
            Path(file.name).write_text(make(size * scale))
            figures.append(cost(Path(file.name), command))
    (seconds, peak), (more_seconds, higher_peak) = figures
    print(
        f"{title.format(size * 10)}: {more_seconds:.2f} s and {higher_peak:.0f} MB; "
        f"{more_seconds / seconds:.1f} and {higher_peak / peak:.1f} times those of a tenth (linear: 10)"
    )


if __name__ == "__main__":
    compare("check, a bug report of {} MB", bug_report, 20, ["check", "--from"])
    compare("check, {} virtual functions", listing, 820, ["check", "--from"])
    compare("topo as JSON, {} virtual functions", listing, 820, ["topo", "--format=json", "--from"])
    compare("topo --groups, {} virtual functions", listing, 820, ["topo", "--groups", "--from"])
    with tempfile.TemporaryDirectory() as empty_machine:
        os.environ["GPUVET_ROOT"] = empty_machine
        compare("collect --redact, {} names", names, 10_000, ["collect", "--redact", "-o", "-", "--attach"])
