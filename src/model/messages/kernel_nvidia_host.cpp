// NVIDIA's module and what it needs of the host, in the wordings of old branches too.
#include "model/messages/kernel_rows.hpp"

namespace gpuvet::messages {
namespace {

constexpr Message k_kernel_nvidia_host[] = {
    {.id = "nvrm-module-init",
     .pattern = "NVRM: rm_init_rm() failed|NVRM: failed to initialize module|NVRM: failed to initialize "
                "procfs|NVRM: failed to register character device|NVRM: register_chrdev_region() "
                "failed|NVRM: nv-cap-drv init failed",
     .layer = Layer::driver,
     .brief = "NVIDIA's module could not load",
     .cause = "NVIDIA's module could not register with the kernel, most often because parts of an earlier "
              "one are left.",
     .next = "Check with `lsmod | grep nvidia` that no part is loaded, and load it again. If it still fails, "
             "reboot.",
     .source = "open-gpu-kernel-modules kernel-open/nvidia/nv.c",
     .follows =
         "nvrm-no-gpu nvrm-none-probed nvrm-probe-failed nvrm-probe-skipped nvrm-legacy nvrm-unsupported",
     .is_wrapper = true,
     .if_working = Weight::silent,
     .same_as = "nvrm-bound-vfio"},
    {.id = "nvrm-channel-offline",
     .pattern = "NVRM:*PCI channel for the device is offline|NVRM:*but it still appears unreachable|NVRM: A "
                "fatal error was detected",
     .layer = Layer::hardware,
     .brief = "GPU cut off after a bus error",
     .cause = "The platform cut a GPU off after a fatal error on its link.",
     .next = "Reboot. If it recurs, reseat the card and read the event log of the BMC.",
     .on_board = k_board_advice,
     .source = "open-gpu-kernel-modules kernel-open/nvidia/nv.c",
     .follows = "gpu-lost aer-errors"},
    {.id = "nvrm-unbind-locked",
     .pattern = "Open failed as GPU is locked for unbind operation",
     .layer = Layer::hypervisor,
     .weight = Weight::warn,
     .brief = "GPU is locked for unbinding",
     .cause = "A program could not open a GPU, because a tool such as sriov-manage has locked it in order to "
              "unbind it.",
     .next = "Let that tool finish. If it has died, write 0 to /proc/driver/nvidia/gpus/ADDRESS/unbindLock.",
     .source = "open-gpu-kernel-modules kernel-open/nvidia/nv.c",
     .if_working = Weight::note},
    {.id = "nvrm-suspend-failed",
     .pattern = "nv_pmops_suspend*returns -*|nv_pmops_freeze*returns -*|NVRM:*Please change the system "
                "suspend configuration to s2idle",
     .layer = Layer::driver,
     .weight = Weight::warn,
     .brief = "GPU could not be suspended",
     .cause = "NVIDIA's driver failed a suspend, so the machine stayed awake.",
     .next = "Enable the services nvidia-suspend and nvidia-resume, and give NVreg_TemporaryFilePath room "
             "for the GPU's memory. On a server, run `systemctl mask sleep.target`.",
     .source = "open-gpu-kernel-modules dynamic-power.c",
     .follows = "nvrm-suspend",
     .if_working = Weight::note},
    {.id = "nvrm-resume-failed",
     .pattern = "NVRM:*Failed to re-init RPC infrastructure on resume|NVRM:*RPC to restore host hibernation "
                "data failed",
     .layer = Layer::driver,
     .brief = "GPU did not resume",
     .cause = "A GPU did not come back after a suspend.",
     .next = "Reboot, and keep a server from sleeping with `systemctl mask sleep.target`.",
     .source = "open-gpu-kernel-modules src/nvidia/src/kernel/gpu/gpu.c"},
    {.id = "nvrm-gsp-slow",
     .pattern = "GSP-RM is slow",
     .layer = Layer::firmware,
     .weight = Weight::warn,
     .brief = "GSP firmware answered late",
     .cause = "A GPU's GSP firmware took seconds to answer the driver.",
     .next = "Look for Xid 119 or 120 with `dmesg | grep Xid`. If it recurs, try a newer driver.",
     .source = "open-gpu-kernel-modules kernel_gsp.c",
     .follows = "xid nvrm-gsp-hung driver-error",
     .if_working = Weight::note},
    {.id = "nvrm-numa-cpuset",
     .pattern = "not set in current->mems_allowed",
     .layer = Layer::container,
     .weight = Weight::warn,
     .brief = "cpuset lacks the GPU's memory",
     .cause = "The GPU's memory is a NUMA node that the calling process may not use.",
     .next = "Add the GPU's nodes to cpuset.mems of the container or service.",
     .source = "open-gpu-kernel-modules kernel-open/nvidia/os-interface.c",
     .if_working = Weight::note},
    {.id = "nvrm-sva",
     .pattern = "Enabling SMMU SVA feature failed|NVRM:*IOMMU SVA bind failed",
     .layer = Layer::kernel,
     .brief = "SMMU shares no addresses",
     .cause = "The kernel cannot share address spaces with the GPU, which a Grace system needs.",
     .next = "Boot the vendor's kernel, or one with CONFIG_ARM_SMMU_V3_SVA, and leave the SMMU on.",
     .source = "open-gpu-kernel-modules kernel-open/nvidia/nv-pci.c"},
    {.id = "nvrm-pin-unaligned",
     .pattern = "Invalid argument in nv_p2p_get_pages",
     .layer = Layer::application,
     .weight = Weight::warn,
     .brief = "unaligned GPU memory for RDMA",
     .cause = "A driver asked to pin GPU memory that is not aligned to 64 KiB.",
     .next = "Align the address and the length, or update the module that asks, such as gdrdrv or "
             "nvidia-peermem.",
     .source = "open-gpu-kernel-modules kernel-open/nvidia/nv-p2p.c",
     .if_working = Weight::note},
    {.id = "nvrm-vga-console",
     .pattern = "not currently configured to drive a VGA console",
     .layer = Layer::driver,
     .weight = Weight::note,
     .brief = "console is not in text mode",
     .cause = "An older driver notes that the console is a framebuffer, which is harmless for compute.",
     .next = "Nothing to do, unless the display is corrupt.",
     .source = "NVIDIA's closed module",
     .if_working = Weight::silent},
    {.id = "nvrm-acpi",
     .pattern = "NVRM: failed to register with the ACPI subsystem",
     .layer = Layer::driver,
     .weight = Weight::note,
     .brief = "no ACPI events for the driver",
     .cause = "NVIDIA's driver gets no ACPI events, which matters only for a laptop's keys and power source.",
     .next = "Nothing to do on a server.",
     .source = "open-gpu-kernel-modules kernel-open/nvidia/nv.c",
     .if_working = Weight::silent},
    {.id = "nvrm-imex-channel",
     .pattern = "nv-caps-imex channel0 created",
     .layer = Layer::driver,
     .weight = Weight::note,
     .brief = "default IMEX channel made",
     .cause = "The module made IMEX channel 0 for all users, as its option asks.",
     .next = "Nothing to do, unless users must not share GPU memory across nodes.",
     .source = "open-gpu-kernel-modules kernel-open/nvidia/nv-caps-imex.c",
     .if_working = Weight::silent},
};

} // namespace

Messages kernel_nvidia_host_rows() {
  return k_kernel_nvidia_host;
}

} // namespace gpuvet::messages
