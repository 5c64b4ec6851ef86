"""Tries gpuvet on this machine's real GPUs, changes no setting, and writes one redacted archive.

It exits with 0 when all agrees, 1 when something differs or did not run, and 2 when there is no GPU to try.
"""

import argparse
import json
import os
import subprocess
import sys
import tarfile
import tempfile
import time
import xml.etree.ElementTree as xml
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Optional

import facts

TIME_LIMIT = 290
PACKING_TIME = 25  # is kept back, so that a slow machine still gives its archive
ENDING_TIME = 3


@dataclass
class Run:
    command: str
    status: Optional[int]  # None where its time ran out
    seconds: float
    out: str

    def document(self) -> Any:
        try:
            return json.loads(self.out)
        except ValueError:
            return {}

    def answered(self) -> bool:
        """A verdict of any kind is an answer. Whether it is the right one, only a person can tell."""
        return self.status in (0, 1, 3) and bool(self.document())


class Suite:
    def __init__(self, binary: Path, scratch: Path, limit: float) -> None:
        self.binary, self.scratch = binary, scratch
        self.end = time.monotonic() + limit - PACKING_TIME
        self.runs: dict[str, Run] = {}

    def start(self, command: list[str], seconds: float) -> Run:
        began = time.monotonic()
        # A file, since a process that is stuck in the driver would keep a pipe open.
        with tempfile.TemporaryFile("w+", errors="replace") as out:
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=out, stderr=subprocess.DEVNULL
            )
            try:
                status: Optional[int] = process.wait(max(min(seconds, self.end - began) - ENDING_TIME, 0))
            except subprocess.TimeoutExpired:
                status = None
                process.terminate()
                try:
                    process.wait(ENDING_TIME)
                except subprocess.TimeoutExpired:
                    process.kill()
            out.seek(0)
            words = [Path(command[0]).name, *command[1:]]
            return Run(" ".join(words), status, round(time.monotonic() - began, 2), out.read())

    def gpuvet(self, name: str, arguments: str, seconds: float) -> Run:
        run = self.runs[name] = self.start([str(self.binary), *arguments.split(), "--format=json"], seconds)
        ending = "its time ran out" if run.status is None else f"exit {run.status}"
        print(f"{'ran' if run.answered() else 'DID NOT RUN':12}gpuvet {arguments}: {ending}, {run.seconds} s")
        for finding in run.document().get("findings", []):
            if finding["severity"] != "info":
                print(f"{'':14}{finding['severity']} {finding['id']}: {finding['summary']}")
        return run

    def collect(self, name: str, seconds: float, *options: str) -> Optional[Path]:
        self.start([str(self.binary), "collect", "-o", str(self.scratch / name), *options], seconds)
        return self.scratch / name if (self.scratch / name).exists() else None


def query_gpus(suite: Suite) -> Optional[xml.Element]:
    try:
        log = xml.fromstring(suite.start(["nvidia-smi", "-q", "-x"], 40).out)
    except (OSError, xml.ParseError):
        return None
    for gpu in log.findall("gpu"):
        for private in gpu.findall("processes") + gpu.findall("accounted_processes"):
            gpu.remove(private)
    return log if log.findall("gpu") else None


def compare_facts(suite: Suite, log: xml.Element) -> list[facts.Comparison]:
    bundle = suite.collect("plain.tar.gz", 30)
    matrix = suite.start(["nvidia-smi", "topo", "-m"], 20).out
    (suite.scratch / "nvidia-smi-topo.txt").write_text(matrix)
    topology = suite.gpuvet("topo", "topo", 20).document()
    addresses = [facts.smi_address(gpu) for gpu in log.findall("gpu")]
    return [
        *facts.compare_query(facts.nvml_readings(bundle) if bundle else {}, log),
        *facts.compare_matrix(topology.get("routes", []), addresses, matrix),
        *facts.compare_sysfs(
            topology.get("devices", []), addresses, Path(os.environ.get("GPUVET_ROOT", "/"))
        ),
    ]


def described(comparison: facts.Comparison) -> dict[str, Any]:
    entry = {**asdict(comparison), "outcome": comparison.outcome()}
    return (
        {**entry, "ours": "withheld", "theirs": "withheld"} if entry["fact"] in facts.IDENTIFIERS else entry
    )


def copy_rates(run: Run) -> dict[str, float]:
    """In GB/s, within one GPU."""
    transfers = next(iter(run.document().get("gpus", [])), {}).get("transfers", {})
    rates = {name: transfers.get(name, {}).get("bytes_per_second") for name in ("local-kernel", "local-copy")}
    return {name: round(rate["median"] / 1e9, 1) for name, rate in rates.items() if rate}


def write_archive(suite: Suite, results: dict[str, Any], output: Path) -> bool:
    """gpuvet redacts the attachments, so that a GPU has one stand-in everywhere."""
    suite.end += PACKING_TIME
    attachments = [suite.scratch / "nvidia-smi.xml", suite.scratch / "nvidia-smi-topo.txt"]
    for name in ("topo", "p2p", "nccl"):
        if suite.runs[name].answered():
            attachments.append(suite.scratch / f"{name}.json")
            attachments[-1].write_text(suite.runs[name].out)
    bundle = suite.collect("bundle.tar.gz", PACKING_TIME, "--redact", "--attach", *map(str, attachments))
    (suite.scratch / "results.json").write_text(json.dumps(results, indent=2) + "\n")
    files = [suite.scratch / "results.json", *([bundle] if bundle else [])]
    for name, run in suite.runs.items():
        if "--redact" in run.command and run.answered():
            files.append(suite.scratch / f"{name}.json")
            files[-1].write_text(run.out)
    with tarfile.open(output, "w:gz") as archive:
        for file in files:
            member = tarfile.TarInfo(f"gpuvet-gpu-test/{file.name}")  # It names no user.
            member.size = file.stat().st_size
            with file.open("rb") as content:
                archive.addfile(member, content)
    return bundle is not None


def try_gpus(suite: Suite, log: xml.Element, soak: int, output: Path) -> bool:
    (suite.scratch / "nvidia-smi.xml").write_bytes(xml.tostring(log))
    comparisons = [described(comparison) for comparison in compare_facts(suite, log)]
    outcomes = [comparison["outcome"] for comparison in comparisons]
    for entry in comparisons:
        if entry["outcome"] == "differs":
            print(
                "DIFFERS     {subject}, {fact}: gpuvet has {ours}, and {source} has {theirs}".format(**entry)
            )
    same, unshown = outcomes.count("same"), outcomes.count("not shown")
    print(f"{'compared':12}{same} facts agree; {unshown} are not shown here")

    simulated = suite.gpuvet("check", "check --redact", 25).document().get("simulated", False)
    suite.gpuvet("mig", "mig list", 20)
    rates = copy_rates(suite.gpuvet("copy", "p2p --only 0", 30))
    if len(rates) == 2:
        label = "SIMULATED" if simulated else "timed"
        print(
            f"{label:12}the copy kernel: {rates['local-kernel']} GB/s; the driver: {rates['local-copy']} GB/s"
        )
    suite.gpuvet("active", "check --redact --active", 90)
    suite.gpuvet("p2p", "p2p", 60)
    suite.gpuvet("nccl", "nccl", 60)
    suite.gpuvet("soak", f"check --redact --active --soak {soak}s", 90 + soak)

    runs = [{key: value for key, value in asdict(run).items() if key != "out"} for run in suite.runs.values()]
    results = {"simulated": simulated, "runs": runs, "copy_gb_per_second": rates, "comparisons": comparisons}
    has_bundle = write_archive(suite, results, output)
    print(f"Wrote {output}{'' if has_bundle else ', but gpuvet could not collect its bundle'}.")
    return has_bundle and "differs" not in outcomes and all(run.answered() for run in suite.runs.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the gpuvet to try")
    parser.add_argument("-o", "--output", type=Path, default=Path("gpuvet-gpu-test.tar.gz"))
    parser.add_argument("--soak", type=int, default=20, metavar="SECONDS")
    options = parser.parse_args()
    if not os.access(options.binary, os.X_OK):
        parser.error(f"{options.binary} is not a program; build gpuvet first")
    with tempfile.TemporaryDirectory() as scratch:
        suite = Suite(options.binary.resolve(), Path(scratch), TIME_LIMIT)
        log = query_gpus(suite)
        if log is None:
            print("There is no GPU to try: nvidia-smi is missing, or lists none.", file=sys.stderr)
            return 2
        return 0 if try_gpus(suite, log, options.soak, options.output) else 1


if __name__ == "__main__":
    sys.exit(main())
