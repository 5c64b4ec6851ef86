"""The suite for real GPUs, run on a simulated server beside an nvidia-smi that prints prepared text."""

import json
import subprocess
import sys
import tarfile

import pytest
import smi_report
from harness import BINARY, PROJECT, environment, run_json

sys.path.insert(0, str(PROJECT / "tests/gpu"))
import facts  # noqa: E402

# The simulated H100 differs in these from the real one that the text was modelled on.
SIMULATED = {
    "replay_counter": "0",
    "current_power_limit": "400.00 W",
    "default_power_limit": "400.00 W",
    "gpu_temp_tlimit": None,
    "gpu_temp_slow_tlimit_threshold": None,
    "gpu_temp_max_gpu_tlimit_threshold": None,
    "gpu_temp_slow_threshold": "89 C",
    "fabric/state": None,
    "cliqueId": None,
}
MATRIX = "\t\x1b[4mGPU0\tGPU1\tCPU Affinity\x1b[0m\nGPU0\t X \t{0}\t0-63\nGPU1\t{0}\t X \t0-63\n"


def run_suite(tmp_path, root, query, route="PHB"):
    (tmp_path / "-q").write_text(query)
    (tmp_path / "topo").write_text(MATRIX.format(route))
    (tmp_path / "nvidia-smi").write_text(f'#!/bin/sh\nexec /bin/cat "{tmp_path}/$1"\n')
    (tmp_path / "nvidia-smi").chmod(0o755)
    command = [sys.executable, "-B", "-S", PROJECT / "tests/gpu/suite.py", BINARY, "--soak", "1"]
    variables = environment(root, PATH=str(tmp_path))
    return subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)


@pytest.fixture
def server(machine):
    return machine(devices=["h100", "h100"], hostname="secret-node")


def query(**changes):
    return smi_report.as_xml(SIMULATED, {**SIMULATED, **changes}).replace("590.48.01", "570.133.20")


def test_a_sound_machine_gives_an_archive_that_can_be_replayed(server, tmp_path):
    uuid, before = server.check().json["gpus"][0]["uuid"], server.snapshot()
    text = query().replace("<product_name>", f"<uuid>{uuid}</uuid><product_name>", 1)
    suite = run_suite(tmp_path, server.root, text.replace("</gpu>", "<processes>alice</processes></gpu>"))
    assert suite.returncode == 0, suite.stdout + suite.stderr
    assert server.snapshot() == before and server.writes() == []

    with tarfile.open(tmp_path / "gpuvet-gpu-test.tar.gz") as archive:
        archive.extractall(tmp_path / "out")
    folder = tmp_path / "out/gpuvet-gpu-test"
    results = json.loads((folder / "results.json").read_text())
    sources = {entry["source"] for entry in results["comparisons"] if entry["outcome"] == "same"}
    assert len(sources) == 3 and results["simulated"] and len(results["copy_gb_per_second"]) == 2
    assert run_json("check", "--from", folder / "bundle.tar.gz").json["gates"]["runtime"] != "skipped"
    with tarfile.open(folder / "bundle.tar.gz") as bundle:
        bundle.extractall(folder)
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        assert not any(
            secret.encode() in path.read_bytes() for secret in (uuid, "secret-node", "alice")
        ), path


def test_each_difference_is_named(server, tmp_path):
    suite = run_suite(tmp_path, server.root, query(remapped_row_unc="3", vbios_version="1.2"), route="PIX")
    named = [
        line.split(",")[1].split(":")[0].strip() for line in suite.stdout.splitlines() if "DIFFERS" in line
    ]
    assert suite.returncode == 1
    assert named == ["vbios_version", "remapped_rows/remapped_row_unc", "route", "route"]


def test_without_a_gpu_it_says_so(server, tmp_path):
    suite = run_suite(tmp_path, server.root, "No devices were found\n")
    assert suite.returncode == 2 and "no GPU" in suite.stderr and not list(tmp_path.glob("*.tar.gz"))


def test_every_reading_of_a_gpu_is_compared(machine, tmp_path):
    machine(devices=["h100", "nvswitch"]).run("collect", "-o", tmp_path / "bundle.tar.gz")
    readings = facts.nvml_readings(tmp_path / "bundle.tar.gz")
    entries = {key.split("/")[2] for key in readings if key.startswith("gpu/0/")} - {"mig_layout"}
    assert len(entries) > 20 and entries <= {fact.entry for fact in facts.FACTS} | facts.NOT_IN_XML
