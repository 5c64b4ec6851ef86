"""Finds other projects' programs, and runs their servers on loopback for the length of a test."""

import contextlib
import os
import shutil
import socket
import subprocess
import time
import urllib.request

import pytest

from harness import PROJECT

UNPACKED = PROJECT / "build/unpacked/usr"


def unavailable(reason):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def program(*names):
    path = f"{UNPACKED}/bin:{UNPACKED}/sbin:{os.environ['PATH']}:/usr/sbin"
    found = next(filter(None, (shutil.which(name, path=path) for name in names)), None)
    return found or unavailable(f"{names[0]} is missing; `scripts/test deploy` fetches it")


def conda_prefix(*packages):
    if not shutil.which("micromamba"):
        unavailable(f"{packages[0]} comes from conda-forge, which needs micromamba")
    command = ["bash", "-c", 'source scripts/lib/conda.sh && conda_prefix "$@"', "bash", *packages]
    return PROJECT / subprocess.check_output(command, cwd=PROJECT, text=True).strip()


def free_ports(count):
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


def fetch(request, context=None):
    """Never through a proxy."""
    handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
    with urllib.request.build_opener(*handlers).open(request, timeout=60) as response:
        return response.read().decode()


@contextlib.contextmanager
def serving(command, log, ready, **options):
    """Yields the process once ready() is true. An OSError from it means not yet."""
    with log.open("w") as out, subprocess.Popen(command, stdout=out, stderr=out, **options) as process:
        try:
            deadline = time.monotonic() + 180
            while True:
                with contextlib.suppress(OSError):
                    if ready():
                        break
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()[-4000:]
                time.sleep(0.1)
            yield process
        finally:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(2)
            process.kill()


@contextlib.contextmanager
def node_exporter(folder, *options):
    """Yields a function that scrapes it."""
    address = f"127.0.0.1:{free_ports(1)[0]}"
    command = [program("prometheus-node-exporter", "node_exporter"), f"--web.listen-address={address}"]

    def scrape():
        return fetch(f"http://{address}/metrics")

    with serving([*command, *options], folder / "node_exporter.log", scrape):
        yield scrape
