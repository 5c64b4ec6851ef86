"""Runs a shell script as root under a real kernel, and brings back what its steps printed."""

import subprocess

from harness import BINARY, PROJECT, Outcome

PROLOGUE = f"""
[[ $LAB_BOOT && -e /lab/job && $(</sys/class/dmi/id/sys_vendor) == QEMU ]] || exit 125 # Only in the lab.
export PATH={BINARY.parent}:$PATH
step() {{ # NAME COMMAND...
  local name=$1 && shift
  "$@" >"/lab/out/$name.out" 2>"/lab/out/$name.err"
  echo $? >"/lab/out/$name.code"
}}
"""


def run_in_lab(folder, script, *options):
    """A boot takes seconds, so one script holds many steps. Returns each step's outcome by name."""
    command = [
        PROJECT / "lab/pcie-lab",
        "-t",
        "600",
        "-w",
        folder,
        *options,
        "--",
        "bash",
        "-c",
        PROLOGUE + script,
    ]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
    return {
        path.stem: Outcome(
            int(path.read_text()), path.with_suffix(".out").read_text(), path.with_suffix(".err").read_text()
        )
        for path in folder.glob("*.code")
    }
