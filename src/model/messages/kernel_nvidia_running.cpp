#include "model/messages/kernel_rows.hpp"

// NVIDIA's modules once a GPU has started.
namespace gpuvet::messages {
namespace {

constexpr Message k_kernel_nvidia_running[] = {
    {.id = "nvidia-lock-wait",
     .pattern =
         "os_acquire_rwlock_write+*[nvidia]|os_acquire_rwlock_read+*[nvidia]|os_acquire_mutex+*[nvidia]|"
         "os_acquire_semaphore+*[nvidia]",
     .unless = "? os_acquire", // The kernel marks a stale frame so.
     .weight = Weight::warn,
     .brief = "a task hung in NVIDIA's module",
     .cause = "The kernel traced a task that waited for a lock of NVIDIA's module, so the driver was stuck.",
     .next = "Look above it in `dmesg` for an Xid, which names the GPU. If `nvidia-smi` hangs too, reboot.",
     .source = "open-gpu-kernel-modules kernel-open/nvidia/os-interface.c",
     .follows = "driver-hang gpu-lost xid"},
    {.id = "nvrm-gpu-lost",
     .pattern = "NV_ERR_GPU_IS_LOST",
     .layer = Layer::hardware,
     .brief = "GPU stopped answering",
     .cause = "NVIDIA's driver has lost a GPU from the bus.",
     .next = "Check the power, cable and cooling of the GPU that stopped answering, then power the machine "
             "off and on.",
     .on_board = k_board_advice,
     .source = "open-gpu-kernel-modules nvstatuscodes.h",
     .follows = "gpu-lost bar-unassigned rminit-gpu-lost"},
    {.id = "nvrm-gsp-hung",
     .pattern = "Rate limiting GSP RPC error prints|GSP-RM unresponsive|GSP core unresponsive|GSP-CrashCat "
                "Report|Received signal from GSP that PMU has halted|NVRM:*waiting for RPC response from "
                "GSP|NVRM:*GspMsgQueueSendCommand failed|Received signal from GSP to trigger bugcheck",
     .layer = Layer::firmware,
     .brief = "GSP firmware stopped answering",
     .cause = "A GPU's GSP firmware has crashed or stopped answering.",
     .next = "Run `nvidia-smi -r`, or power the machine off and on. If it recurs, try another driver "
             "release, then have the card examined.",
     .source = "open-gpu-kernel-modules kernel_gsp.c",
     .follows = "xid gpu-lost nvrm-gpu-lost rminit-gpu-lost driver-error"},
    {.id = "nvrm-gsp-heartbeat",
     .pattern = "GSP RM heartbeat timed out|LibOS heartbeat timed out",
     .layer = Layer::firmware,
     .weight = Weight::warn,
     .brief = "GSP firmware missed its heartbeat",
     .cause = "A GPU's GSP firmware missed its heartbeat, which also happens harmlessly when a GPU wakes "
              "from sleep.",
     .next = "It matters only beside Xid 119 or 120: look with `dmesg | grep Xid`. If so, reset the GPU and "
             "try another driver release.",
     .source = "open-gpu-kernel-modules kernel_gsp.c",
     .follows = "xid gpu-lost nvrm-gsp-hung",
     .if_working = Weight::note},
    {.id = "nvrm-needs-reset",
     .pattern = "NVRM:*NV_ERR_RESET_REQUIRED",
     .layer = Layer::driver,
     .brief = "GPU needs a reset",
     .cause = "The driver refuses work on a GPU until it has been reset.",
     .next = "Find the fault with `dmesg | grep -m5 Xid`. Stop the GPU's users and run `nvidia-smi -r`, or "
             "reboot.",
     .source = "open-gpu-kernel-modules nvstatuscodes.h",
     .follows = "xid gpu-lost driver-error nvrm-gsp-hung"},
    {.id = "nvrm-watchdog",
     .pattern = "RC watchdog: GPU is probably locked",
     .layer = Layer::driver,
     .weight = Weight::warn,
     .brief = "GPU stopped making progress",
     .cause = "The driver's watchdog saw a GPU make no progress for seconds.",
     .next = "Look for the Xid beside it with `dmesg | grep Xid`. If it recurs under different programs, "
             "check power and cooling, and try another driver release.",
     .source = "open-gpu-kernel-modules kernel_rc_watchdog_callback.c",
     .follows = "xid gpu-lost nvrm-gsp-hung"},
    {.id = "nvrm-crash-dump",
     .pattern = "A GPU crash dump has been created",
     .layer = Layer::driver,
     .weight = Weight::warn,
     .brief = "driver saved a crash dump",
     .cause = "A GPU crashed, and the driver has kept a dump of it.",
     .next = "Run `nvidia-bug-report.sh` before the module is unloaded. `dmesg | grep Xid` names the fault.",
     .source = "open-gpu-kernel-modules osapi.c",
     .follows = "xid gpu-lost driver-error",
     .is_wrapper = true},
    {.id = "nvrm-reset-failed",
     .pattern = "Timeout polling GPU back on bus|Timeout GPU not back on the bus after|NVRM:*PCI FLR might "
                "have failed",
     .layer = Layer::hardware,
     .brief = "GPU not back after reset",
     .cause = "A GPU did not come back after the driver reset it.",
     .next = "Power the machine off and on. If it recurs, update the BIOS and the GPU's firmware.",
     .source = "open-gpu-kernel-modules kernel_bif_gh100.c",
     .follows = "gpu-lost"},
    {.id = "nvrm-out-of-memory",
     .pattern = "NVRM:*NV_ERR_NO_MEMORY",
     .layer = Layer::application,
     .weight = Weight::note,
     .brief = "an allocation was refused",
     .cause = "A program asked for more GPU or pinned memory than was free; the hardware is not suspect.",
     .next = "Use a smaller batch or model. `nvidia-smi` and `free -h` show who holds the memory.",
     .source = "open-gpu-kernel-modules nvstatuscodes.h",
     .if_working = Weight::silent},
    {.id = "nvrm-bar1-full",
     .pattern = "no space for BAR1 mappings|NVRM:*can't alloc VA space for mapping",
     .layer = Layer::driver,
     .weight = Weight::warn,
     .brief = "BAR1 ran out of space",
     .cause = "A mapping of GPU memory failed because BAR1 was full.",
     .next = "Compare its size and use in `nvidia-smi -q -d MEMORY`. Turn on Resizable BAR in the BIOS, or "
             "register less memory for RDMA.",
     .source = "open-gpu-kernel-modules p2p.c",
     .follows = "bar1-full bar1-small"},
    {.id = "nvrm-dma-map",
     .pattern =
         "Failed to create a DMA mapping|Failed to DMA map MMIO range|NVRM:*IOMMU mapping failed from GPU*",
     .layer = Layer::kernel,
     .weight = Weight::warn,
     .brief = "a DMA mapping failed",
     .cause = "The kernel could not map memory for a GPU's DMA.",
     .next = "If `dmesg | grep swiotlb` says that the buffer is full, raise swiotlb= or turn memory "
             "encryption off. Otherwise boot with iommu=pt.",
     .source = "open-gpu-kernel-modules nv-dma.c",
     .follows = "swiotlb-full"},
    {.id = "nvrm-dmabuf-route",
     .pattern = "topology not supported for mapping type FORCE_PCIE|PCI topology not supported for "
                "dma-buf|failed to map dynamic attachment with no P2P support",
     .layer = Layer::kernel,
     .weight = Weight::warn,
     .brief = "no P2P route for dma-buf",
     .cause = "A device could not attach to GPU memory, because their PCI route does not allow P2P.",
     .next = "Choose a NIC under the GPU's own switch; `nvidia-smi topo -m` shows it as PIX or PXB.",
     .source = "open-gpu-kernel-modules nv-dmabuf.c"},
    {.id = "nvrm-nvlink-detect",
     .pattern = "Failed to update Rx Detect Link mask|NVRM:*Getting peer*postRxDetLinkMask failed",
     .layer = Layer::hardware,
     .brief = "NVLink detection failed",
     .cause = "The driver could not find out which of a GPU's NVLinks are connected.",
     .next = "Reboot. If it recurs, read `nvidia-smi nvlink -s` and Fabric Manager's log, and have the board "
             "examined.",
     .source = "open-gpu-kernel-modules kernel_nvlink.c",
     .follows = "xid gpu-lost nvlink-down"},
    {.id = "nvrm-nvlink-degraded",
     .pattern = "marked Degraded. Error originated on linkId|Failed to recover from uncontained NVLINK "
                "error|Failed to change ALI Links to active|NVRM:*Failed to activate link*",
     .layer = Layer::hardware,
     .brief = "NVLink did not train",
     .cause = "An NVLink failed to train or to recover, and its GPU goes on without it.",
     .next = "Run `nvidia-smi nvlink -s`, then reset all GPUs or reboot. If the same link fails again, "
             "reseat the bridge or have the board examined.",
     .on_board = "Run `nvidia-smi nvlink -s`, then reset all GPUs or reboot. If the same link fails again, "
                 "have the board examined.",
     .source = "open-gpu-kernel-modules kernel_nvlinkstate.c",
     .follows = "xid gpu-lost nvlink-down"},
    {.id = "nvrm-no-fabric",
     .pattern = "NVRM:*doesn't have a fabric address|NVRM:*Fabric Probe "
                "failed|NVRM:*NV_ERR_FABRIC_MANAGER_NOT_PRESENT|NVRM:*NV_ERR_NVLINK_FABRIC_NOT_READY",
     .layer = Layer::driver,
     .weight = Weight::warn,
     .brief = "GPU has not joined fabric",
     .cause = "A GPU was used before it had joined the NVLink fabric.",
     .next = "Run `systemctl status nvidia-fabricmanager`; its version must equal the driver's. `nvidia-smi "
             "-q | grep -A2 Fabric` should say Completed and Success.",
     .source = "open-gpu-kernel-modules kernel_nvlink.c",
     .follows = "fabric-not-ready",
     .if_working = Weight::note},
    {.id = "nvrm-fabric-stale",
     .pattern = "NVRM:*NV_ERR_FABRIC_STATE_OUT_OF_SYNC|NVRM:*NV_ERR_NVLINK_FABRIC_FAILURE",
     .layer = Layer::driver,
     .brief = "NVLink fabric out of step",
     .cause = "A GPU's view of the NVLink fabric no longer agrees with Fabric Manager's.",
     .next = "Stop all GPU work and Fabric Manager, run `nvidia-smi -r`, and start Fabric Manager again.",
     .source = "open-gpu-kernel-modules nvstatuscodes.h",
     .follows = "fabric-not-ready xid"},
    {.id = "nvswitch-version",
     .pattern = "nvidia-nvswitch: Version mismatch",
     .layer = Layer::driver,
     .brief = "Fabric Manager's version differs",
     .cause = "Fabric Manager or the NSCQ library differs in version from NVIDIA's module.",
     .next = "Install both at exactly the version in /proc/driver/nvidia/version, then run `systemctl "
             "restart nvidia-fabricmanager`.",
     .source = "open-gpu-kernel-modules linux_nvswitch.c",
     .if_working = Weight::note},
    {.id = "nvswitch-start",
     .pattern = "nvidia-nvswitch*: Failed to initialize device|nvidia-nvswitch*Failed during device post "
                "init|nvidia-nvswitch*: Failed to enable PCI device|nvidia-nvswitch*: Failed to map BAR0 "
                "region|nvidia-nvswitch*: Failed to request memory regions|nvidia-nvswitch*: Failed to "
                "initialize interrupt",
     .layer = Layer::hardware,
     .brief = "an NVSwitch did not start",
     .cause = "The driver failed to start an NVSwitch, so the NVLink fabric is incomplete.",
     .next = "Check in `lspci -vv -d 10de:` that each bridge device answers and has its Region. Remove the "
             "machine's power for a minute; if it recurs, have the board examined.",
     .source = "open-gpu-kernel-modules linux_nvswitch.c",
     .follows = "bar-unassigned device-lost"},
    {.id = "nvswitch-interrupts",
     .pattern =
         "nvidia-nvswitch*Interrupts disabled to avoid a storm|nvidia-nvswitch: unrecoverable error in ISR",
     .layer = Layer::hardware,
     .brief = "NVSwitch flooded with errors",
     .cause =
         "An NVSwitch raised errors that the driver could not clear, and it has stopped listening to it.",
     .next = "Find them with `dmesg | grep SXid`. Reset all GPUs and NVSwitches, or reboot; if it recurs, "
             "have the board examined.",
     .source = "open-gpu-kernel-modules linux_nvswitch.c",
     .follows = "driver-error"},
    {.id = "uvm-fatal",
     .pattern = "Encountered a global fatal error|uvm encountered global fatal error",
     .layer = Layer::driver,
     .brief = "unified memory driver stopped",
     .cause = "NVIDIA's unified memory module met a fatal error, and refuses CUDA on every GPU although "
              "nvidia-smi may work.",
     .next = "Find the fault with `dmesg | grep -m5 Xid`. Stop all CUDA programs and run `rmmod nvidia_uvm "
             "&& modprobe nvidia_uvm`, or reboot.",
     .source = "open-gpu-kernel-modules uvm_global.c",
     .follows = "xid gpu-lost",
     .if_working = Weight::fail},
    {.id = "nvrm-oops",
     .pattern =
         "RIP: 0010:_nv*[nvidia]|RIP: 0010:nv*[nvidia]|RIP: 0010:os_*[nvidia]|RIP: 0010:rm*[nvidia]|RIP: "
         "0010:k*[nvidia]|RIP: 0010:gpu*[nvidia]|RIP: 0010:* [nvidia_uvm]|RIP: 0010:* [nvidia_modeset]",
     .layer = Layer::driver,
     .brief = "kernel trace in NVIDIA's module",
     .cause = "The kernel crashed, locked up or warned inside NVIDIA's module.",
     .next = "`sudo dmesg | grep -B12 'RIP: 0010'` says which. After BUG or Oops, reboot, and try another "
             "driver version; a WARNING alone does no harm.",
     .source = "linux arch/x86/kernel/dumpstack.c",
     .follows = "xid gpu-lost"},
    {.id = "uvm-start",
     .pattern = "uvm_global_init() failed|uvm init failed|UVM is not supported in legacy virtualization mode",
     .layer = Layer::driver,
     .brief = "unified memory did not start",
     .cause = "NVIDIA's unified memory module did not start, and CUDA needs it.",
     .next = "Check that `modinfo -F version nvidia nvidia_uvm` gives one version, then run `modprobe "
             "nvidia_uvm`. On a vGPU, enable unified memory in its profile.",
     .source = "open-gpu-kernel-modules uvm.c"},
    {.id = "nvrm-excluded",
     .pattern = "open() not permitted for excluded",
     .layer = Layer::driver,
     .weight = Weight::note,
     .brief = "GPU is excluded on purpose",
     .cause = "The module's options exclude this GPU, so no program can open it.",
     .next =
         "To use it again, remove its UUID from NVreg_ExcludedGpus in /etc/modprobe.d and reload the module.",
     .source = "open-gpu-kernel-modules nv.c"},
    {.id = "nvrm-api-mismatch",
     .pattern = "NVRM: API mismatch",
     .layer = Layer::driver,
     .brief = "module and libraries differ",
     .cause = "A program's NVIDIA libraries differ in version from the loaded module.",
     .next = "Reboot if the driver was upgraded, and rebuild the initramfs if the old module returns. In a "
             "container, remove the libraries of another driver version from the image. `cat "
             "/proc/driver/nvidia/version` shows the module's.",
     .source = "open-gpu-kernel-modules osapi.c",
     .follows = "driver-version"},
    {.id = "nvidia-parts-differ",
     .pattern = "Version mismatch: nvidia.ko|Version mismatch: nvidia-modeset.ko",
     .layer = Layer::driver,
     .brief = "NVIDIA's modules differ in version",
     .cause = "NVIDIA's kernel modules come from different driver releases.",
     .next = "Compare `modinfo -F version nvidia nvidia_modeset nvidia_drm`, remove the older installation, "
             "rebuild the initramfs and reboot.",
     .source = "open-gpu-kernel-modules nvidia-modeset-linux.c"},
    {.id = "nvrm-still-in-use",
     .pattern = "with non-zero usage count",
     .layer = Layer::driver,
     .weight = Weight::warn,
     .brief = "unbind waits for GPU's users",
     .cause = "The GPU was unbound or removed while programs still had it open.",
     .next = "An unbind is waiting for the GPU's users, and may never return. End those that `fuser -v "
             "/dev/nvidia*` lists; if it stays, reboot.",
     .source = "open-gpu-kernel-modules nv-pci.c",
     .follows = "gpu-lost"},
};

} // namespace

Messages kernel_nvidia_running_rows() {
  return k_kernel_nvidia_running;
}

} // namespace gpuvet::messages
