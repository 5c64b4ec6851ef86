"""gpuvet with NVIDIA's own libcuda and libnccl, which load without a GPU. scripts/check-cuda runs this."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from harness import BINARY, PROJECT, Outcome, environment

CUDA = Path(os.environ.get("GPUVET_REAL_CUDA", ""))
NCCL = Path(os.environ.get("GPUVET_REAL_NCCL", ""))

pytestmark = pytest.mark.skipif(
    not (CUDA.is_file() and NCCL.is_file()), reason="scripts/check-cuda gets them"
)
VENDORS = {file.read_text().strip() for file in Path("/sys/bus/pci/devices").glob("*/vendor")}
# The real libcuda would load the driver, and use this machine's GPUs.
needs_no_driver = pytest.mark.skipif(
    "0x10de" in VENDORS
    or any(map(os.path.exists, ["/proc/driver/nvidia", "/dev/dxg", "/usr/bin/nvidia-modprobe"])),
    reason="this machine has an NVIDIA GPU or its driver",
)
# As root, it would also leave /dev/nvidiactl behind.
WITHOUT_MKNOD = ["setpriv", "--bounding-set=-mknod", "--inh-caps=-mknod"] if os.geteuid() == 0 else []


def with_real(machine, name, library):
    server = machine(devices=["l40s", "l40s"])
    (server.root / "usr/lib" / name).unlink()
    (server.root / "usr/lib" / name).symlink_to(library)
    return server


@pytest.mark.parametrize("header, library, least", [("cuda_abi.hpp", CUDA, 30), ("nccl_abi.hpp", NCCL, 5)])
def test_every_function_that_gpuvet_calls_is_exported(header, library, least):
    text = (PROJECT / "src/nvidia" / header).read_text()
    called = set(re.findall(r"^  X\((?:[^,]+, )?((?:cu|nccl)[A-Z]\w+)", text, re.MULTILINE))
    listing = subprocess.run(
        ["nm", "-D", "--defined-only", library], check=True, capture_output=True, text=True
    )
    assert len(called) >= least and called - set(listing.stdout.split()) == set()


@needs_no_driver
def test_the_real_cuda_says_that_it_has_no_device(machine, tmp_path):
    server = with_real(machine, "libcuda.so.1", CUDA)
    command = [*WITHOUT_MKNOD, BINARY, "p2p", "--format", "json"]
    variables = environment(server.root, CUDA_MPS_PIPE_DIRECTORY=str(tmp_path))
    process = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=120)
    outcome = Outcome(process.returncode, process.stdout, process.stderr)
    assert outcome.alarms() == {"cuda-error": "fail"}
    assert outcome.one("cuda-error")["observed"] == "cuInit: CUDA_ERROR_NO_DEVICE (100)"


def test_the_real_nccl_on_too_old_a_driver_is_a_library_problem(machine):
    """The simulated libcuda lacks most of what NCCL's own CUDA runtime asks for, as an old driver would."""
    # conda-forge's build needs the libstdc++ beside it, and the simulator would have loaded the system's.
    outcome = with_real(machine, "libnccl.so.2", NCCL).json("nccl", env={"LD_LIBRARY_PATH": str(NCCL.parent)})
    assert (outcome.code, outcome.alarms()) == (3, {"nccl-library": "unknown"})
    assert re.match(
        r"\S+\.cc:\d+: Cuda failure.*driver version is insufficient", outcome.one("nccl-library")["observed"]
    )
