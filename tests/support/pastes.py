"""What people would paste from a simulated server."""

from harness import PROJECT

SAMPLES = PROJECT / "tests/samples"
RULE = "_" * 44 + "\n\n"

# The GPUs are those of the nvidia-smi samples.
PAIR = {"devices": ["l40s", {"model": "l40s", "link": {"width": 8}}, "nvme"], "iommu": "translated"}


def sample(name):
    return (SAMPLES / "text" / name).read_text()


def bug_report(server, *more):
    files = ["/proc/cmdline", "/proc/iomem", "/proc/driver/nvidia/version", "/proc/driver/nvidia/params"]
    sections = [
        "Start of NVIDIA bug report log file.  Please include this file\n",
        *(f"*** {path}\n*** ls: -r--r--r--\n{server.read(path)}\n" for path in files),
        "Scanning kernel log files for NVIDIA kernel messages:\n\n  journalctl -b -1:\n"
        "Sep  8 07:55:37 box kernel: NVRM: Xid (PCI:0000:01:00): 79, GPU has fallen off the bus.\n",
        f"/usr/bin/lspci -nnDvvv\n\n{server.lspci('-nnDvvv')}",
        f"dmesg:\n\n{server.dmesg()}",
        *more,
        "End of NVIDIA bug report log file.\n",
    ]
    return "".join(RULE + section for section in sections)
