"""seeds.py FOLDER: writes each fuzz target's first inputs, from the simulator and the project's samples."""

import gzip
import io
import json
import sys
import tarfile
import tempfile
from pathlib import Path

import gpusim
from changes import DISK, GEFORCE, GPU0, GPU1, NIC, SMALL, Server, desired
from gpusim.boot import settings
from harness import PROJECT, Machine, run
from hypervisors import hostdev, libvirt, proxmox
from pastes import PAIR, SAMPLES, bug_report, sample

FAULTY = {
    "iommu": "translated",
    "devices": [
        {
            "model": "switch",
            "devices": [
                {"model": "a100", "port": {"acs": 0x001D}, "bars": {1: "256M"}},
                {"model": "a100", "unassigned": [1], "aer": {"correctable_status": 1}},
            ],
        },
        {"model": "connectx-7", "sriov": {"enabled": 2}},
        {"model": "rtx4090", "lost": True},
    ],
}
CHANGES = [
    {"sriov": [{"device": NIC, "vfs": 2, "autoprobe": False, "vf_driver": "vfio-pci"}]},
    {"drivers": [{"device": DISK, "driver": "vfio-pci"}]},
    {"iommu": [{"device": GPU1, "domain": "identity"}]},
    {"bars": [{"device": GEFORCE, "size": "1G"}], "links": [{"device": GPU0, "generation": 3}]},
    {"nvidia": {"registry": {"ForceP2P": 0x11}}},
]

MOUNTS = """\
29 1 8:0 / / rw - ext4 /dev/sda rw
30 29 0:51 / /home rw - nfs4 10.0.0.2:/home rw,proto=rdma,addr=10.0.0.2
31 29 0:52 / /scratch rw - lustre 10.0.0.1@o2ib,10.0.1.1@tcp:/scratch rw
32 29 0:53 / /pool rw - btrfs /dev/sda rw
/dev/sda partition 8388604 0 -2
eth0\t00000000\t0100000A\t0003\t0\t0\t100\t00000000\t0\t0\t0
eth0\t0000000A\t00000000\t0001\t0\t0\t100\t00FFFFFF\t0\t0\t0
"""
MODULE_FILE = """\
# for peers
softdep nvidia pre: vfio-pci
install nouveau /bin/false
options nvidia NVreg_EnableResizableBar=1 \\
  NVreg_RegistryDwords="ForceP2P=0x11;RMForceP2PType=1"
options nvidia-current NVreg_RegistryDwordsPerDevice="pci=0000:01:00.0;A=1"
"""
PARTED = """\
version: v1
mig-configs:
  balanced:
    - &all {devices: all, mig-enabled: false}
    - device-filter: ["0x20B010DE", "0x20B010DE:0x134F10DE"]
      <<: *all
      mig-enabled: true
      mig-devices: {"1g.5gb": 2, 1c.2g.10gb: 2, "3g.20gb": 1}
"""


def host_files(server):
    """The first line of each names its kind."""
    mapping = f"id=10de:26b9,iommugroup=3,node=pve,path={GPU1}"
    guest = f"hostpci0: 01:00\nhostpci1: mapping=a,mdev=b\nargs: -device vfio-pci,host={NIC}\n[PENDING]"
    yield "proxmox\n" + "".join(proxmox({100: guest}, {"a": [mapping]}).values())
    argument = f"<qemu:arg value='vfio-pci,host={NIC}'/>"
    yield "libvirt\n" + "".join(libvirt(hostdev(GPU0), hostdev(GPU1, "no"), argument).values())
    yield f"stored\nmanaged\t{GPU0}\t100\t0\nmapping\t{GPU0}\t10de:26b9\t3\nnvidia-5\t1\tL4-1Q\n7 : L4\n"
    for kind, host, path in [
        ("grub", "arch", "/etc/default/grub"),
        ("drop-in", "debian", "/etc/default/grub"),
        ("first-line", "proxmox", "/etc/kernel/cmdline"),
        ("cmdline", "systemd-boot", "/etc/kernel/cmdline"),
        ("kernelstub", "pop", "/etc/kernelstub/configuration"),
        ("entry", "rhel", "/boot/loader/entries/rescue.conf"),
    ]:
        for options in [
            "quiet",
            "iommu=pt pci=realloc,noaer $GRUB_CMDLINE_LINUX_DEFAULT $kernelopts -- single",
        ]:
            yield f"{kind}\n" + settings(host, "6.12.0", options)[path]
    yield 'grub\nexport GRUB_CMDLINE_LINUX=iommu=pt\nGRUB_CMDLINE_LINUX_DEFAULT+=" a \\\n pci=noaer"\n'
    yield "modprobe\n" + MODULE_FILE
    yield "mounts\n" + MOUNTS
    yield "iomem\n" + server.read("/proc/iomem") + "\n    80000000-802fffff : BOOTFB\n"
    attributes = {"Above4GDecoding": "Disabled", "Sriov": True, "AdminPassword": "a", "SerialNumber": None}
    resource = {"@odata.id": "/redfish/v1/Systems/1/Bios", "Attributes": attributes}
    for export in [resource, attributes, [{"Bios": resource}]]:
        yield "redfish\nHTTP/1.1 200 OK\n\n" + json.dumps(export, indent=1)


def documents():
    """The first line of each names its kind. Requests are planned for the sample bundle."""
    for kind, pattern in [
        ("request", "plan-*"),
        ("request", "state-*"),
        ("profile", "*profile-*"),
        ("measurements", "measurements-*"),
        ("probe", "probe-*"),
        ("report", "report-*"),
    ]:
        yield from (f"{kind}\n{path.read_text()}" for path in SAMPLES.glob(pattern))
    yield from (f"request\n{path.read_text()}" for path in PROJECT.glob("examples/*.yaml"))
    source = ["--from", SAMPLES / "bundle-1.tar.gz"]
    yield from ("request\n" + run("state", *source, *form).out for form in ([], ["--format", "json"]))
    yield "request\n" + desired(firmware=[{"setting": "Above 4G Decoding", "value": "Enabled"}])
    yield from ("request\n" + desired(**sections).replace(GEFORCE, GPU1) for sections in CHANGES)
    yield "report\n" + run("check", *source, "--format", "json").out
    yield "profile\n" + desired(
        devices=[{"role": "gpu"}] * 2,
        floors={"gpu0": {"to_host": 20, "gpu1": 25.5}, "all_reduce": {"rate": 9, "ranks": 2, "size": "64M"}},
        severities={"link-width": "fail"},
        mig=[{"gpus": ["gpu0"], "instances": ["3g.20gb@4", "2x1g.5gb"]}],
        application={"questions": [{"prompt": "Which planet?", "expect": "Mercury"}]},
    )
    yield "parted\n" + PARTED
    instance = {"ProfileID": 2, "Placement": {"Start": 0}, "ComputeInstances": [{"ProfileID": 1}]}
    device = {"UUID": "GPU-0", "MigMode": 1, "GpuInstances": [instance]}
    yield "parted\n" + json.dumps({"Version": "v1", "MigState": {"Devices": [device]}})
    hook = {"command": "true", "args": ["-c"], "envs": {"A": "b"}, "workdir": "/"}
    yield "parted\n" + json.dumps({"version": "v1", "hooks": {"apply-start": [hook]}})


def archives():
    """Parts of a bundle, small enough to mutate quickly. The target adds their checksums."""
    with tarfile.open(SAMPLES / "bundle-1.tar.gz") as bundle:
        files = {entry.name.split("/", 1)[1]: bundle.extractfile(entry).read() for entry in bundle}
    parts = ["/nvml/", "/proc/", "/dev/", "/class/", *(f":0{bus}:00.0/" for bus in range(5))]
    for number, part in enumerate(parts):
        packed = io.BytesIO()
        form = [tarfile.USTAR_FORMAT, tarfile.PAX_FORMAT, tarfile.GNU_FORMAT][number % 3]
        with tarfile.open(fileobj=packed, mode="w", format=form) as archive:
            chosen = [name for name in files if part in name or name.endswith(("json", "devices/.list"))]
            for name in [*chosen, f"attachments/{'long' * 30}/note"]:
                entry = tarfile.TarInfo(name)
                entry.size = len(files.get(name, b""))
                archive.addfile(entry, io.BytesIO(files.get(name, b"")))
        yield packed.getvalue()


def records(server):
    for sections in CHANGES:
        server.apply(**sections)
    server.run("persist", "--yes")
    server.rollback()
    return [path.read_bytes() for path in server.root.glob("var/lib/gpuvet/**/??????.json")]


def seeds(scratch):
    def make(name, description):
        gpusim.generate(description, scratch / name)
        return Machine(scratch / name)

    pair, faulty, small = make("pair", PAIR), make("faulty", FAULTY), make("small", SMALL)
    forms = ["-nnvvv", "-vv", "-PPv", "-Pv", "-nntv", "-Dk", "-nxxx"]
    errors = sample("kernel-errors.log")
    reports = [path.read_text() for path in SAMPLES.glob("text/nvidia-smi*")]
    report = bug_report(pair, sample("nvidia-smi-q.txt"))
    return {
        "config-space": [path.read_bytes() for path in scratch.glob("*/sys/bus/pci/devices/*/config")],
        "lspci": [
            *(server.lspci(form) for server in (pair, faulty) for form in forms),
            *(path.read_text() for path in SAMPLES.glob("text/lspci-*")),
        ],
        "kernel-log": [
            errors,
            faulty.read("/dev/kmsg"),
            pair.dmesg() + errors,
            "[rank0]: CUDA error: 803\nvfio 0000:01:00.0: group 1 is not viable\nTest failed!\n",
            "".join(f"May 06 17:46:08 box kernel: {line}" for line in errors.splitlines(True)),
        ],
        "nvidia-smi": [*reports, *(pair.lspci("-nnPPk") + text for text in reports)],
        "bug-report": [
            report,
            gzip.compress(report.encode()),
            bug_report(faulty),
            report[:3000].encode("utf-16"),
        ],
        "other-tools": [path.read_text() for path in SAMPLES.glob("text/tool-*")],
        "tar": archives(),
        "event-stream": [sample("chat-stream.txt"), 'error: {"message": "full"}\n\n'],
        "journal": [(SAMPLES / "change-1.json").read_bytes(), *records(Server(small))],
        "host-files": host_files(pair),
        "documents": documents(),
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for target, inputs in seeds(Path(scratch)).items():
            folder = Path(sys.argv[1], target)
            folder.mkdir(parents=True, exist_ok=True)
            for number, seed in enumerate(inputs):
                (folder / f"seed-{number}").write_bytes(seed.encode() if isinstance(seed, str) else seed)
