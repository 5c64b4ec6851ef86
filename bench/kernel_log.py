"""Times `gpuvet check` beside grep, on kernel logs of 100 MB."""

import os
import subprocess
import tempfile
from pathlib import Path

from timing import hyperfine, medians

GPUVET = Path(os.environ["GPUVET_BUILD"]).resolve() / "gpuvet"
ERRORS = Path(__file__).parents[1] / "tests/samples/text/kernel-errors.log"
WORDS = "NVRM|Xid|AER|DMAR|AMD-Vi|BAR"
CHATTER = [
    'audit: type=1400 audit({0}.123:{0}): apparmor="STATUS" operation="profile_load" name="/usr/bin/man"',
    "docker0: port {1}(veth{0:07x}) entered forwarding state",
    "[UFW BLOCK] IN=eth0 OUT= SRC=192.0.2.{1} DST=192.0.2.1 LEN=40 TTL=244 ID={0} PROTO=TCP DPT=23",
    "IPv6: ADDRCONF(NETDEV_CHANGE): veth{0:07x}: link becomes ready",
]
STORM = [
    "pcieport 0000:00:01.0: AER: Corrected error received: 0000:01:00.0",
    "nvidia 0000:01:00.0: PCIe Bus Error: severity=Corrected, type=Physical Layer, (Receiver ID)",
    "nvidia 0000:01:00.0:   device [10de:2684] error status/mask=00000001/0000a000",
    "nvidia 0000:01:00.0:    [ 0] RxErr                  (First)",
]


def write_log(path: Path, messages: list[str], stamp: str, megabytes: int) -> None:
    with path.open("w") as file:
        size, line = file.write(ERRORS.read_text()), 0
        while size < megabytes * 10**6:
            message = messages[line % len(messages)].format(line, line % 250)
            size += file.write(f"{stamp}[{100 + line // 1000:5}.{line % 1000:03}000] {message}\n")
            line += 1


def peak_of(command: list[str]) -> float:
    timed = subprocess.run(["time", "-f", "%M", *command], capture_output=True, text=True)
    return int(timed.stderr.split()[-1]) * 1024 / 1e6


def compare(title: str, messages: list[str], stamp: str, scratch: Path) -> None:
    log, results = scratch / "kernel.log", scratch / "results.json"
    ours = [str(GPUVET), "check", "--from", str(log)]
    write_log(log, messages, stamp, 100)
    # grep stops at the first match when its output is /dev/null.
    command = hyperfine([ours, ["grep", "-cE", WORDS, str(log)]], 32, results) + ["--output=pipe"]
    subprocess.run(command, check=True, capture_output=True)
    seconds, baseline = medians(results, [{1}, {0}])
    peak = peak_of(ours)
    write_log(log, messages, stamp, 500)
    print(
        f"check, 100 MB of {title}: {seconds:.2f} s; grep -cE: {baseline:.2f} s; "
        f"{seconds / baseline:.1f} times as long (target 3); "
        f"{peak:.0f} MB at its peak, and {peak_of(ours):.0f} MB for 500 MB (target under 50)"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        compare("dmesg with other subsystems' lines", CHATTER, "", Path(name))
        compare("the same from syslog", CHATTER, "Feb 23 16:24:18 node1 kernel: ", Path(name))
        compare("dmesg with a storm of bus errors", STORM, "", Path(name))
