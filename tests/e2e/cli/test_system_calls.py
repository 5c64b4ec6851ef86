"""strace shows that the reading commands write only their output, start no program and use no network."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from changes import Server, desired
from mig_support import BALANCED, partitioned

from harness import BINARY, command_names, environment

# These change the machine, send traffic or run a command, as their help says.
ACTING = {"apply", "confirm", "rollback", "persist", "p2p", "nccl", "probe", "exec"}
WITH_SOURCE = [
    "check",
    "check --profile in/profile.yaml --format json",
    "topo",
    "topo --groups",
    "route gpu0 gpu1",
    "bars",
    "profile capture -o out/profile.yaml",
    "mig list",
    "mig profiles",
    "mig fit --on gpu0 3g.20gb",
    "handout",
    "state",
    "plan -f in/state.yaml -o out/plan.json",
]
WITHOUT_SOURCE = [
    "demo",
    "explain",
    "check --redact --format html -o out/report.html",
    "collect --redact -o out/bundle.tar.gz",
    "diff in/bundle.tar.gz",
    "diff in/bundle.tar.gz in/bundle.tar.gz",
    "fleet in/bundle.tar.gz --format html -o out/fleet.html",
    "history 1",
    "manual",
    "completion bash",
]
# Any other call that takes a path, or has to do with sockets, processes or privilege, is a fault.
TRACED = "%file,%network,%process,%creds,ioctl,fchmod,fchown,ftruncate,iopl,ioperm,init_module,finit_module"
HARMLESS = re.compile(
    r"f?access(at2?)?|(new)?[fl]?stat(at|fs|x)?|readlink(at)?|getcwd|"
    r"get\w*id|clone3?|wait4|kill|exit(_group)?|prctl"
)
SIMULATED_DRIVER = "/sim/"  # It keeps its state in files, where the real one has device nodes.


def breaches(command, folder, root):
    """Runs a command, and returns its status and each call that a reading command must not make."""
    variables = environment(root)
    del variables["LD_PRELOAD"]
    variables["ASAN_OPTIONS"] += ":detect_leaks=0"  # That needs ptrace for itself.
    strace = [
        "strace",
        "-ff",
        "-qq",
        "-y",
        "--seccomp-bpf",
        f"--trace={TRACED}",
        "--signal=none",
        "-o",
        "trace",
    ]
    process = subprocess.run([*strace, *command], cwd=folder, env=variables, capture_output=True, timeout=120)
    calls = []
    for trace in folder.glob("trace.*"):
        calls += trace.read_text().splitlines()
        trace.unlink()
    calls.remove(next(call for call in calls if call.startswith(f'execve("{command[0]}"')))

    def is_allowed(call):
        name = call.split("(")[0]
        if HARMLESS.fullmatch(name) or re.match(r"ioctl\(.*, TCGETS", call):
            return True
        if name in ("open", "openat") and not re.search("O_WRONLY|O_RDWR|O_CREAT|O_TRUNC", call):
            return True
        paths = re.findall(r'"([^"]*)"', call) or re.findall("<([^>]*)>", call)
        places = ("/dev/null", "/proc/self/fd/", f"{folder}/out/", f"{root}{SIMULATED_DRIVER}")
        inside = all(f"{Path(folder, path)}/".startswith(places) for path in paths)
        return name in ("open", "openat", "fchmod", "linkat", "rename", "renameat") and paths and inside

    return process.returncode, [call for call in calls if not is_allowed(call)]


@pytest.fixture
def server(machine, tmp_path):
    """Wherever a bundle or a profile has free text, it has something that a shell would run."""
    trap = "$(touch ran) `touch ran`; touch ran"
    made = Server(machine(devices=[partitioned(BALANCED), "l40s", "connectx-7"], dmi={"product_name": trap}))
    for name in "in", "out":
        (tmp_path / name).mkdir()
    (tmp_path / "in/run.sh").write_text("#!/bin/sh\ntouch ran\n")
    (tmp_path / "in/run.sh").chmod(0o755)
    (tmp_path / "in/state.yaml").write_text(desired(links=[{"device": "gpu1", "generation": 2}]))
    (tmp_path / "in/paste.txt").write_text(made.lspci("-vvvnn") + made.dmesg())
    for arguments in (
        ["collect", "-o", tmp_path / "in/bundle.tar.gz", "--attach", tmp_path / "in/run.sh", "--owner", trap],
        ["profile", "capture", "-o", tmp_path / "in/profile.yaml", "--name", trap, "--owner", trap],
    ):
        assert made.run(*arguments).code == 0
    return made


def test_every_command_is_either_traced_or_known_to_act():
    lines = WITH_SOURCE + WITHOUT_SOURCE
    assert {
        name for name in command_names() if not any(f"{line} ".startswith(f"{name} ") for line in lines)
    } == ACTING


def test_reading_a_machine(server, tmp_path):
    assert server.apply(links=[{"device": "gpu1", "generation": 3}]).code == 0
    for line in [*WITH_SOURCE, *WITHOUT_SOURCE, "apply -f in/state.yaml --dry-run"]:
        code, calls = breaches([BINARY, *line.split()], tmp_path, server.root)
        assert code in (0, 1) and calls == [], line


def test_reading_a_bundle_or_a_paste(server, tmp_path):
    lines = [f"{line} --from in/bundle.tar.gz" for line in WITH_SOURCE]
    for line in lines + [f"{name} --from in/paste.txt" for name in ("check", "topo", "bars")]:
        code, calls = breaches([BINARY, *line.split()], tmp_path, server.root)
        assert code in (0, 1, 3) and calls == [], line


def test_the_trace_does_show_a_write_a_socket_and_a_program(server, tmp_path):
    script = "import socket; socket.socket(socket.AF_UNIX); open('elsewhere', 'w')"
    command = [BINARY, "exec", "--mig", "1g.5gb", "--", sys.executable, "-c", script]
    _, calls = breaches(command, tmp_path, server.root)
    assert {"socket", "execve", "openat"} <= {call.split("(")[0] for call in calls}
