"""Passthrough under a real kernel: QEMU inside the lab's guest is given a VF of the emulated NVMe drive."""

from lab import run_in_lab

VFS = ["0000:05:00.1", "0000:05:00.2"]
SCRIPT = """
rm -rf /.dockerenv /run/.containerenv /run/systemd/container /run/secrets # This guest is no container.
modprobe -a nvme vfio-pci vfio_iommu_type1
until [[ -e /sys/bus/pci/devices/0000:05:00.0/driver ]]; do sleep 0.2; done
cat >/tmp/vfs.yaml <<END
version: 1
sriov: [{device: "0000:05:00.0", vfs: 2, vf_driver: vfio-pci}]
END
step apply gpuvet apply -f /tmp/vfs.yaml --yes --accept virtual-machine,no-recovery-console
step groups gpuvet topo --groups --format json
step check gpuvet check --gpu 1b36:0005 --passthrough 0000:05:00.1 --format json
step first gpuvet handout 0000:05:00.0 --vfs 1 --for qemu
# The inner guest stays paused, and holds its VF during the second handout.
mkfifo /tmp/monitor
step qemu qemu-system-x86_64 -machine q35 -accel tcg,tb-size=8 -m 32 -S -nodefaults -display none \\
  -monitor stdio $(</lab/out/first.out) </tmp/monitor &
exec 3>/tmp/monitor
echo 'info qtree' >&3
until [[ -e /lab/out/qemu.code ]] || grep -qs main-system-bus /lab/out/qemu.out; do sleep 0.2; done
step second gpuvet handout 0000:05:00.0 --vfs all --for qemu
echo quit >&3
wait
"""


def test_qemu_takes_the_printed_arguments_for_a_vf(tmp_path):
    steps = run_in_lab(tmp_path, SCRIPT)
    assert steps["apply"].code == 0, steps["apply"]
    assert steps["check"].one("vfio-ready")["subjects"] == VFS[:1]
    states = {
        device["bdf"]: device["state"]
        for group in steps["groups"].json["groups"]
        for device in group["endpoints"]
    }
    assert [states[device] for device in ("0000:05:00.0", *VFS)] == ["blocked", "ok", "ok"]

    assert steps["qemu"].code == 0 and f'host = "{VFS[0]}"' in steps["qemu"].out, steps["qemu"]
    assert f"host={VFS[1]}" in steps["second"].out and VFS[0] not in steps["second"].out, steps["second"]
