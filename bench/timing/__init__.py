"""Compares commands with hyperfine. They take turns, since a shared machine's speed drifts within seconds."""

import json
import shlex
import statistics
from pathlib import Path

RUNS_IN_A_TURN = 4


def hyperfine(commands: list[list[str]], runs: int, results: Path) -> list[str]:
    # gpuvet's exit status is its verdict, so `medians` judges the statuses.
    options = ["-N", "--ignore-failure", "--style=none", "--warmup=1", f"--runs={RUNS_IN_A_TURN}"]
    turns = commands * (runs // RUNS_IN_A_TURN)
    return ["hyperfine", *options, f"--export-json={results}", *map(shlex.join, turns)]


def medians(results: Path, good_statuses: list[set[int]]) -> list[float]:
    """Seconds for each command, given the exit statuses with which each has done its work."""
    turns = json.loads(results.read_text())["results"]
    times: list[list[float]] = [[] for _ in good_statuses]
    for number, turn in enumerate(turns):
        index = number % len(times)
        if not set(turn["exit_codes"]) <= good_statuses[index]:
            raise SystemExit(f"{turn['command']} did not do its work")
        times[index] += turn["times"]
    return [statistics.median(each) for each in times]
