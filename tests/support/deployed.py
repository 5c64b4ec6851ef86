"""What the tests of deploy/ share."""

import shlex

from harness import BINARY, KERNEL, PROJECT

DEPLOY = PROJECT / "deploy"

HEALTHY = {"devices": [{"model": "a100", "count": 2}]}
LOST_GPU = {"devices": ["a100", {"model": "a100", "lost": True}]}
UNREADABLE = {**HEALTHY, "unprivileged": True}


def write_script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def gpuvet_on(server, **variables):
    """Writes a `gpuvet` that sees only this simulated server, whatever environment an engine gives it."""
    assert (server.root / "sim/kernel").is_dir()
    variables |= {
        "GPUVET_ROOT": server.root,
        "LD_PRELOAD": KERNEL,
        "ASAN_OPTIONS": "verify_asan_link_order=0",
    }
    words = ["env", *(f"{name}={value}" for name, value in variables.items()), str(BINARY)]
    return write_script(server.root / "sim/bin/gpuvet", f'exec {shlex.join(words)} "$@"')


def path_with(*programs):
    return ":".join([*(str(each).rpartition("/")[0] for each in programs), "/usr/bin", "/bin"])
