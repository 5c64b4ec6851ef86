"""`gpuvet check --active --soak`.

A fault ends a soak, and the simulator's faults come after an amount of work, not of time. So a test of a
fault asks for hours, and does not depend on the speed of the machine.
"""

import os
import pty
import signal
import subprocess

import pytest

from harness import BINARY, Outcome, environment, run_json, wait_for

A, B = "0000:03:00.0", "0000:04:00.0"
TWO = [{"model": "switch", "devices": ["l40s", "l40s"]}]
LINKED = [{"model": "switch", "devices": ["a100", "a100"]}, "nvswitch"]
INSTANCES = [{"profile": "3g.20gb"}, {"profile": "1g.5gb", "start": 4}]
PARTITIONED = {"model": "a100", "address": A, "gpu": {"mig": True, "mig_instances": INSTANCES}}
UNFINISHED = {"soak-unfinished": "unknown"}


def soak(server, time, *options):
    return server.check("--active", "--yes", "--soak", time, *options)


def results(outcome):
    return outcome.json["measurements"]["soak"]


def worn(machine, devices=TWO, **wear):
    return machine(devices=devices, cuda={"gpus": {B: wear}})


@pytest.mark.parametrize("scenario", ["hgx-a100", "pcie-8gpu"])
def test_the_shortest_soak_covers_all_memory_and_every_link(machine, scenario):
    outcome = soak(machine(scenario), "1ms")
    assert (outcome.code, outcome.alarms(), outcome.outcomes()["soak"]) == (0, {}, "pass")
    for device, alone in zip(
        results(outcome)["devices"], outcome.json["measurements"]["devices"], strict=True
    ):
        assert device["finished"] and device["memory"]["bytes"] > 0.98 * alone["memory"]
        assert (device["host_bytes"], device["peer_bytes"]) == (2 * 64 << 20, 7 * 3 * 256 << 20)
    assert [gpu["hottest_celsius"] for gpu in results(outcome)["gpus"]] == [35] * 8


def test_a_soak_lasts_as_long_as_was_asked(machine):
    outcome = soak(machine(devices=["rtx4090"]), "500ms")
    assert outcome.alarms("runtime") == {} and results(outcome)["devices"][0]["seconds"] >= 0.5


@pytest.mark.parametrize(
    "wear, alarms, words",
    [
        ({"bad_cell": "30G"}, {"soak-memory": "fail"}, "The memory of gpu1 did not keep"),
        ({"late_fault": "peer", "after": 0.45}, {"soak-data": "fail"}, "Data between gpu1 and gpu0"),
        ({"late_fault": "link", "after": 0.45}, {"soak-data": "fail"}, "Data between gpu1 and the host"),
        (
            {"late_fault": "ecc"},
            {"soak-errors": "fail", "cuda-error": "fail"},
            "1 uncorrectable memory error",
        ),
        ({"heating": 2}, {"soak-heat": "fail"}, "made gpu1 so hot"),
    ],
)
def test_only_a_soak_finds_these(machine, wear, alarms, words):
    server = worn(machine, **wear)
    assert server.check("--active", "--yes").code == 0
    outcome = soak(server, "1ms" if "after" in wear else "10h")
    found = outcome.one(next(iter(alarms)))
    assert (outcome.code, outcome.alarms()) == (1, alarms | UNFINISHED)
    assert words in found["summary"] and B in found["subjects"]


@pytest.mark.parametrize(
    "wear, finding, words",
    [
        ({"late_fault": "corrected", "after": 0.3}, "soak-errors", "25 corrected memory errors"),
        ({"late_fault": "nvlink", "after": 0.3}, "soak-errors", "6000 NVLink errors"),
        ({"throttle": "slowdown"}, "soak-heat", "neither heat nor the power brake"),
    ],
)
def test_what_loses_no_data_warns_and_the_soak_goes_on(machine, wear, finding, words):
    outcome = soak(worn(machine, LINKED, **wear), "1ms")
    found = outcome.one(finding)
    assert (found["severity"], found["subjects"]) == ("warn", [B]) and words in found["summary"]
    assert all(device["finished"] for device in results(outcome)["devices"])


def test_old_errors_and_the_power_cap_are_not_the_soaks(machine):
    gpu = {"model": "l40s", "gpu": {"health": {"corrected": 5000}}}
    server = machine(
        devices=[{"model": "switch", "devices": ["l40s", gpu]}], cuda={"gpus": {B: {"throttle": "power-cap"}}}
    )
    outcome = soak(server, "1ms")
    assert (outcome.alarms("runtime"), outcome.all("soak-errors")) == ({}, [])


def test_a_late_hang_is_named(machine):
    outcome = soak(worn(machine, late_fault="hang"), "10h", "--deadline", "4s")
    assert outcome.alarms() == {"cuda-hang": "fail"} | UNFINISHED
    assert outcome.one("cuda-hang")["subjects"] == [B]


def test_mig_devices_are_soaked_beside_whole_gpus(machine):
    outcome = soak(machine(devices=[PARTITIONED, "l40s"]), "1ms")
    assert outcome.alarms("runtime") == {}
    sizes = {device["uuid"]: device["memory"] for device in outcome.json["measurements"]["devices"]}
    assert sorted(device["mig"] for device in results(outcome)["devices"]) == [False, True, True]
    for device in results(outcome)["devices"]:
        assert 0 < sizes[device["uuid"]] - device["memory"]["bytes"] < 400 << 20 and device["host_bytes"]
    assert len(results(outcome)["gpus"]) == 2


def test_a_bad_cell_names_its_mig_device_and_ends_the_others(machine):
    server = machine(devices=[PARTITIONED, "l40s"], cuda={"gpus": {A: {"bad_cell": "10G"}}})
    outcome = soak(server, "10h")
    large = next(
        device["uuid"]
        for device in outcome.json["measurements"]["devices"]
        if (device["share"] or 0) > 10 << 30
    )
    assert large in outcome.one("soak-memory")["summary"]
    redacted = soak(server, "10h", "--redact")
    assert redacted.alarms("runtime") == outcome.alarms("runtime") and large[4:] not in redacted.out


def test_no_soak_follows_a_failed_transfer(machine):
    outcome = soak(machine(devices=TWO, cuda={"peers": [{"fault": "corrupt"}]}), "10h")
    assert outcome.alarms() == {"p2p-data": "fail"} | UNFINISHED and results(outcome)["devices"] == []


def test_a_soak_that_nvml_cannot_watch_is_no_pass(machine):
    server = machine(devices=TWO)
    (server.root / "usr/lib/libnvidia-ml.so.1").unlink()
    assert soak(server, "1ms").alarms("runtime") == {"soak-unwatched": "unknown"}


@pytest.mark.parametrize("send, number", [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)])
def test_an_interrupted_soak_reports_and_is_no_pass(machine, send, number):
    server = machine(devices=[PARTITIONED, "l40s"])
    screen, terminal = pty.openpty()
    command = [BINARY, "check", "--active", "--soak", "10h", "--format", "json"]
    options = {"stdout": subprocess.PIPE, "stderr": terminal, "start_new_session": True, "text": True}
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(command, env=environment(server.root), preexec_fn=restore, **options) as process:
        os.close(terminal)
        try:
            shown = b""
            while b"] soak: 9 h 59 min left" not in shown:
                shown += os.read(screen, 4096)
            send(process.pid, number)
            outcome = Outcome(0, process.communicate(timeout=120)[0])
        finally:
            process.kill()
            os.close(screen)
    assert (process.returncode, outcome.alarms("runtime")) == (3, UNFINISHED)
    assert "interrupted" in outcome.one("soak-unfinished")["summary"]
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)


def test_ctrl_c_in_the_soak_before_a_change_stops_it(machine, tmp_path):
    server = machine(devices=["l40s", "a100"], nvidia={"log_calls": True})
    (tmp_path / "state.yaml").write_text("{version: 1, mig: [{gpus: [1], instances: {1g.5gb: 1}}]}")
    with server.start(
        BINARY, "apply", "-f", tmp_path / "state.yaml", "--yes", "--active", "--soak", "10h"
    ) as change:
        try:
            wait_for(lambda: change.poll() is not None or "cuMemGetInfo" in server.read("/sim/calls"))
            change.terminate()
            text = "".join(change.communicate(timeout=120))
        finally:
            change.kill()
    assert change.returncode == 1 and "interrupted" in text, text
    assert "1g.5gb" not in server.run("mig", "list").out


def test_a_bundle_keeps_the_soak(machine, tmp_path):
    bundle = tmp_path / "node.tar.gz"
    worn(machine, bad_cell="30G").run(
        "collect", "--active", "--yes", "--soak", "10h", "--redact", "-o", bundle
    )
    assert run_json("check", "--from", bundle).alarms("runtime") == {"soak-memory": "fail"} | UNFINISHED


@pytest.mark.parametrize(
    "options", [["--soak", "1m"], ["--active", "--soak", "0"], ["--active", "--soak", "long"]]
)
def test_a_soak_needs_active_and_a_time(machine, options):
    outcome = machine(devices=TWO).run("check", *options)
    assert outcome.code == 2 and "--soak" in outcome.err
