"""The units. No systemd runs them: it verifies them, and the tests run their commands."""

import re
import shlex
import shutil
import subprocess

import pytest

from changes import Server, desired
from deployed import DEPLOY, HEALTHY, LOST_GPU, gpuvet_on, path_with, write_script
from servers import program

UNITS = DEPLOY / "systemd"


def settings(unit, key):
    return re.findall(rf"^{key}=(.*)$", (UNITS / unit).read_text(), re.MULTILINE)


def start(unit, server, **defaults):
    """Runs each ExecStart with systemd's substitutions, and gives the status of the first that fails."""
    variables = dict(each.split("=", 1) for each in settings(unit, "Environment"))
    variables |= {name: str(value) for name, value in defaults.items()}
    documented = re.findall(r"^#(\w+)=", (UNITS / "gpuvet.default").read_text(), re.MULTILINE)
    assert set(defaults) <= set(documented)
    for line in settings(unit, "ExecStart"):
        command = []
        for word in shlex.split(line):
            if re.fullmatch(r"\$\w+", word):
                command += variables.get(word[1:], "").split()
            else:
                command.append(
                    re.sub(r"\$\{(\w+)\}", lambda name: variables[name[1]], word).replace("$$", "$")
                )
        if code := subprocess.call(command, env={**variables, "PATH": path_with(gpuvet_on(server))}):
            return code
    return 0


@pytest.mark.parametrize("typo", [False, True])
def test_systemd_accepts_the_units_and_would_notice_a_typo(tmp_path, typo):
    folder = shutil.copytree(
        UNITS, tmp_path / "etc/systemd/system", ignore=shutil.ignore_patterns("*.default")
    )
    (folder / "sysinit.target").write_text("[Unit]\nDefaultDependencies=no\n")
    for name in ("gpuvet", "sh"):
        write_script(tmp_path / "usr/bin" / name, "")
    if typo:
        (folder / "gpuvet-drift.timer").write_text(
            (UNITS / "gpuvet-drift.timer").read_text().replace("1h", "1j")
        )
    command = [program("systemd-analyze"), "verify", f"--root={tmp_path}", *folder.glob("gpuvet-*")]
    done = subprocess.run(command, capture_output=True, text=True)
    assert "1j" in done.stderr if typo else (done.returncode, done.stderr) == (0, ""), done.stderr


def test_the_drift_check_fails_on_a_fault_a_profile_or_a_desired_state(machine, tmp_path):
    unit, server = "gpuvet-drift.service", Server(machine(**HEALTHY))
    assert (start(unit, server), start(unit, machine(**LOST_GPU))) == (0, 1)

    profile = tmp_path / "profile.yaml"
    profile.write_text("version: 1\ncuda_devices: 3\n")
    assert start(unit, server, GPUVET_OPTIONS=f"--profile {profile}") == 1

    state, mig = tmp_path / "the state.yaml", [{"gpus": "all", "instances": {"7g.40gb": 1}}]
    state.write_text(desired(mig=mig))
    assert start(unit, server, GPUVET_STATE=state) == 1 and server.history() == []
    server.apply(mig=mig)
    assert start(unit, server, GPUVET_STATE=state) == 0


def test_the_metrics_unit_succeeds_whatever_the_verdict(machine, tmp_path):
    textfile = tmp_path / "the metrics.prom"
    assert start("gpuvet-metrics.service", machine(**LOST_GPU), GPUVET_TEXTFILE=textfile) == 0
    assert 'gpuvet_status{status="fail"} 1' in textfile.read_text()
