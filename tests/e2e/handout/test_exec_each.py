"""exec --each: one command on every MIG device."""

import os
import signal
import subprocess

import pytest
from harness import BINARY, environment
from mig_support import BALANCED, devices, partitioned, run_on, uuids

SHOW = ["--", "printenv", "CUDA_VISIBLE_DEVICES"]


@pytest.fixture(autouse=True)
def no_scheduler(monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


def printed(outcome):
    return sorted(line.split("] ", 1)[1] for line in outcome.out.splitlines() if line.startswith("["))


def row_of(outcome, uuid):
    return next(line for line in outcome.out.splitlines() if uuid in line and not line.startswith("["))


def start_each(server, *words):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([BINARY, "exec", "--each", *words], env=environment(server.root), **pipes)


def test_every_device_runs_it_once(machine):
    server = machine(devices=[partitioned(BALANCED), "l40s", partitioned(BALANCED)])
    outcome = server.run("exec", "--each", *SHOW)
    assert (outcome.code, printed(outcome)) == (0, sorted([*devices(server), *devices(server, 1)]))
    assert f"succeeded on {len(printed(outcome))} of {len(printed(outcome))}" in outcome.out


def test_a_profile_and_a_scheduler_narrow_it(machine):
    server = machine(devices=[partitioned(BALANCED)])
    small = uuids(server, "1g.5gb")
    assert printed(server.run("exec", "--each", "--mig", "1g.5gb", *SHOW)) == sorted(small)
    assert printed(server.run("exec", "--each", *SHOW, env={"CUDA_VISIBLE_DEVICES": small[1]})) == [small[1]]


def test_one_failure_or_one_busy_device_fails_the_whole(machine):
    server = machine(devices=[partitioned(BALANCED)])
    bad, busy = uuids(server, "1g.5gb")
    script = f'[ $CUDA_VISIBLE_DEVICES != {bad} ] || {{ printf "no newline" >&2; exit 7; }}'
    outcome = server.run("exec", "--each", "--", "sh", "-c", script)
    assert (
        outcome.code == 1 and row_of(outcome, bad).endswith("exit 7") and row_of(outcome, busy).endswith("ok")
    )
    assert outcome.err == f"[{row_of(outcome, bad).split()[0]}] no newline\n"
    run_on(server, busy)
    outcome = server.run("exec", "--each", *SHOW)
    assert outcome.code == 1 and "not run" in row_of(outcome, busy) and busy not in printed(outcome)


def test_all_run_at_once_under_claims_and_get_a_signal(machine):
    server = machine(devices=[partitioned(BALANCED)])
    with start_each(server, "--", "sh", "-c", "echo up; exec sleep 600") as job:
        try:
            assert all(job.stdout.readline().endswith("] up\n") for _ in devices(server))
            assert "claimed" in server.run("exec", "--mig", "1g.5gb", "--", "true").err
        finally:
            job.terminate()
        assert job.communicate(timeout=120)[0].count("exit 143") == len(devices(server))
    assert job.returncode == 1


def test_a_worker_that_stays_behind_does_not_hold_it_up(machine):
    server = machine(devices=[partitioned([{"profile": "1g.5gb", "start": 0}])])
    outcome = server.run("exec", "--each", "--", "sh", "-c", "sleep 600 & echo $!")
    os.kill(int(printed(outcome)[0]), signal.SIGKILL)
    assert outcome.code == 0


@pytest.mark.parametrize("words, complaint", [(["--each"], "no MIG device"), ([], "--mig is required")])
def test_nothing_to_run_on_is_an_error(machine, words, complaint):
    outcome = machine(devices=["a100"]).run("exec", *words, "--", "true")
    assert outcome.code == 2 and complaint in outcome.err
