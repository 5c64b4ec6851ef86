# Captured from a SIMULATED machine.
# A gpuvet hardware profile, for `gpuvet check --profile`. Whatever you delete is not checked.
version: 1
name: sample
revision: "1.0"  # of the hardware
review_by: 2999-01-01
pinned: true  # true: tied to one node's serials, UUIDs and addresses

owners:  # who to call when a gate fails
  platform: ops
  driver: ops
  runtime: ops
  application: ops

host:
  board: "Simulated Systems SIM-1"
  board_revision: "1.0"
  model: "Simulated Systems GPU Server"
  serial: SIMSYS0001

# On other versions the profile is stale, which is a warning.
versions:
  bios: "2.1 01/15/2025"
  driver: "570.133.20"
  kernel: "6.8.0-60-generic"

# position is the root bus, then each device.function on the way down. width and generation are the
# path's narrowest; acs is each port's control word from the root down.
devices:
  # NVIDIA L40S
  - {role: gpu, id: "10de:26b9", slot: "1", position: "0000:00/01.0/00.0", address: "0000:01:00.0",
     acs: [0x001d], generation: 4, width: 16, bars: {0: 16MiB, 1: 64GiB, 3: 32MiB},
     driver: nvidia, iommu: translated, vbios: "95.02.66.00.02",
     serial: "2837947541261", uuid: GPU-f2ec7182-e48b-446f-8c55-61c8401a1a1c}
  - {role: gpu, id: "10de:26b9", slot: "2", position: "0000:00/02.0/00.0", address: "0000:02:00.0",
     acs: [0x001d], generation: 4, width: 16, bars: {0: 16MiB, 1: 64GiB, 3: 32MiB},
     driver: nvidia, iommu: translated, vbios: "95.02.66.00.02",
     serial: "8907790696724", uuid: GPU-9d70e85b-8492-4648-b52d-356e1ff0317a}
  - {role: nic, id: "8086:1533", position: "0000:00/03.0/00.0", address: "0000:03:00.0",
     generation: 1, width: 1,
     mac: "02:3d:cd:c5:7b:49"}
  - {role: nvme, id: "144d:a80a", position: "0000:00/04.0/00.0", address: "0000:04:00.0",
     generation: 4, width: 4,
     serial: SIMDAFC1ECD2BB}

cuda_devices: 2

# Every pair within a group must have P2P. gpuN counts the GPUs above.
p2p:
  - [gpu0, gpu1]

# A waiver turns a finding into a note until it expires. These warnings stood at capture:
waivers:
#  - {finding: acs-redirect, reason: say why, expires: 2999-01-01}
#  - {finding: iommu-translated, reason: say why, expires: 2999-01-01}
  - {finding: iommu-translated, reason: no P2P is used, expires: 2999-01-01}
