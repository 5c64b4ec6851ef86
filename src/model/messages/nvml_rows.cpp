// NVML's errors, as nvidia-smi, DCGM and the bindings print them.
#include "model/messages/programs.hpp"

namespace gpuvet::messages {
namespace {

constexpr Message k_nvml_rows[] = {
    {.id = "nvml",
     .pattern = "nvml error |nvml error:|NVML*error code |NVML*return code|nvmlInit returned|nvmlInit_v2 "
                "err:|nvmlInit failed|nvmlInit_v2 failed|nvml vram init failure|Failed to initialize NVML",
     .layer = Layer::driver,
     .source = "nvml.h",
     .is_numbered = true},
    {.id = "nvml-1",
     .pattern = "NVML_ERROR_UNINITIALIZED|NVMLError_Uninitialized",
     .layer = Layer::application,
     .brief = "NVML was not started",
     .cause = "The program used NVML before it had started it, or after that had failed.",
     .next = "Look for an earlier error from nvmlInit, and run `nvidia-smi` in the same place.",
     .source = "nvml.h",
     .follows = "nvml-9 nvml-12 nvml-18 nvml-cgroup"},
    {.id = "nvml-3",
     .pattern = "NVML_ERROR_NOT_SUPPORTED|NVMLError_NotSupported",
     .layer = Layer::application,
     .weight = Weight::note,
     .brief = "GPU lacks that query",
     .cause = "This GPU or its mode does not offer what the program asked NVML for, which is no fault.",
     .next = "The program must do without the value; GeForce cards, MIG instances and vGPUs lack many.",
     .source = "nvml.h"},
    {.id = "nvml-4",
     .pattern = "NVML_ERROR_NO_PERMISSION|NVMLError_NoPermission|NVML*Insufficient Permissions",
     .layer = Layer::container,
     .weight = Weight::warn,
     .brief = "no permission for the GPU",
     .cause = "The process may not open the GPU's device files, or asked for something that needs root.",
     .next = "`ls -lZ /dev/nvidia*` shows their group and SELinux label. Join the group, or let the "
             "container use devices with `setsebool -P container_use_devices on`. Under MIG, ask about the "
             "instance and not its GPU.",
     .source = "nvml.h"},
    {.id = "smi-nameless-process",
     .pattern = " C   Unknown Error*MiB| G   Unknown Error*MiB",
     .layer = Layer::application,
     .weight = Weight::note,
     .brief = "a process without a name",
     .cause = "nvidia-smi cannot read the name of a process that holds GPU memory; it has exited, or is in "
              "another container.",
     .next = "`sudo fuser -v /dev/nvidia*` lists what still holds the GPU. End that to free the memory.",
     .source = "nvidia-smi"},
    {.id = "nvml-6",
     .pattern = "NVML_ERROR_NOT_FOUND|NVMLError_NotFound",
     .layer = Layer::driver,
     .brief = "NVML finds no such GPU",
     .cause = "NVML has no GPU with the UUID, address or index that was asked for.",
     .next = "Compare it with `nvidia-smi -L`; the UUIDs of MIG devices change when they are made again.",
     .source = "nvml.h",
     .follows = "gpu-lost gpu-unlisted"},
    {.id = "nvml-8",
     .pattern = "NVML_ERROR_INSUFFICIENT_POWER|NVMLError_InsufficientPower|Insufficient External Power",
     .layer = Layer::hardware,
     .brief = "GPU power cable missing",
     .cause = "A GPU's power cables are not all attached.",
     .next = "Power off, and seat every power connector of the card. A data-centre card needs the CPU-style "
             "8-pin cable or a 16-pin cable of the right rating.",
     .on_board = k_board_advice,
     .source = "nvml.h",
     .explains = "gpu-unlisted driver-error"},
    {.id = "nvml-9",
     .pattern =
         "NVML_ERROR_DRIVER_NOT_LOADED|NVMLError_DriverNotLoaded|NVML*Driver Not "
         "Loaded|nvml*ERROR_DRIVER_NOT_LOADED|communicate with the NVIDIA driver|NVIDIA driver is not loaded",
     .layer = Layer::driver,
     .brief = "NVIDIA module not loaded",
     .cause = "NVIDIA's kernel module is not loaded, or has taken no GPU.",
     .next = "`sudo modprobe nvidia` says why: no module for this kernel (see `dkms status`), a key that "
             "Secure Boot rejects, or nouveau or vfio-pci holding the GPU.",
     .source = "nvml.h",
     .follows =
         "driver-unbound gpu-lost bar-unassigned driver-version no-gpu modprobe-not-found modprobe-key "
         "modprobe-format modprobe-no-device dkms-build dkms-headers module-rejected nvrm-api-mismatch",
     .cases = {{{When::driver_answers, Weight::warn}}},
     .same_as = "driver-error"},
    {.id = "nvml-10",
     .pattern = "NVML_ERROR_TIMEOUT|NVMLError_Timeout",
     .layer = Layer::driver,
     .brief = "NVML timed out",
     .cause = "The driver did not answer NVML in time.",
     .next = "Look for Xid 119 or 120 with `sudo gpuvet check`, and reset that GPU.",
     .source = "nvml.h",
     .follows = "xid driver-hang"},
    {.id = "nvml-11",
     .pattern = "NVML_ERROR_IRQ_ISSUE|NVMLError_IrqIssue|Interrupt Request Issue",
     .layer = Layer::kernel,
     .brief = "GPU interrupts do not arrive",
     .cause = "The driver receives no interrupts from a GPU.",
     .next = "Remove pci=nomsi, noapic or NVreg_EnableMSI=0, and update the BIOS. `grep nvidia "
             "/proc/interrupts` must count upwards.",
     .source = "nvml.h"},
    {.id = "nvml-12",
     .pattern = "NVML_ERROR_LIBRARY_NOT_FOUND|NVMLError_LibraryNotFound|NVML Shared Library Not "
                "Found|nvml*ERROR_LIBRARY_NOT_FOUND|libnvidia-ml.so*cannot open shared object file|find "
                "libnvidia-ml.so library|Failed to open libnvidia-ml.so|could not load NVML library",
     .layer = Layer::libraries,
     .brief = "driver's NVML library missing",
     .cause = "The driver's libnvidia-ml.so.1 is not there for this program.",
     .next = "If `nvidia-smi` works on the host, the container was not started by NVIDIA's runtime: run "
             "`sudo nvidia-ctk runtime configure`, and use `--gpus all` or the `nvidia` RuntimeClass. "
             "Otherwise install the driver's utilities.",
     .source = "nvml.h"},
    {.id = "nvml-13",
     .pattern = "NVML_ERROR_FUNCTION_NOT_FOUND|NVMLError_FunctionNotFound|undefined symbol: "
                "nvml*|NVML*Function Not Found",
     .layer = Layer::libraries,
     .brief = "driver lacks an NVML function",
     .cause = "The program calls an NVML function that this driver does not have.",
     .next = "Upgrade the driver, or install the program or nvidia-ml-py in a version as old as the driver.",
     .source = "nvml.h"},
    {.id = "nvml-14",
     .pattern = "NVML_ERROR_CORRUPTED_INFOROM|NVMLError_CorruptedInforom|infoROM is corrupted|Corrupted "
                "infoROM|A corrupt InfoROM has been detected",
     .layer = Layer::firmware,
     .weight = Weight::warn,
     .brief = "GPU's InfoROM is corrupt",
     .cause = "A GPU's InfoROM is corrupt, so its record of ECC errors cannot be trusted.",
     .next = "Power the machine off and on. If it stays, ask the vendor to reflash or replace the card.",
     .source = "nvml.h",
     .same_as = "inforom-corrupt"},
    {.id = "nvml-15",
     .pattern = "NVML_ERROR_GPU_IS_LOST|NVMLError_GpuIsLost|GPU is lost",
     .layer = Layer::hardware,
     .brief = "GPU fell off the bus",
     .cause = "A GPU no longer answers on the bus.",
     .next = "`sudo gpuvet check` names it. Check its power, cooling and seating, then power the machine off "
             "and on.",
     .on_board =
         "`sudo gpuvet check` names it. Power the machine off and on. If it recurs, read the BMC's log "
         "and have the board examined.",
     .source = "nvml.h",
     .same_as = "gpu-lost gpu-unlisted"},
    {.id = "nvml-16",
     .pattern = "NVML_ERROR_RESET_REQUIRED|NVMLError_ResetRequired|GPU requires reset|GPU requires restart",
     .layer = Layer::hardware,
     .brief = "GPU needs a reset",
     .cause = "A GPU has had a fault, and does no work until it is reset.",
     .next = "`sudo gpuvet check` shows the Xid behind it. Stop the GPU's work and run `sudo nvidia-smi -r "
             "-i N`, or reboot.",
     .source = "nvml.h",
     .follows = "xid nvrm-needs-reset",
     .same_as = "gpu-needs-reset gpu-needs-reboot"},
    {.id = "nvml-17",
     .pattern =
         "NVML_ERROR_OPERATING_SYSTEM|NVMLError_OperatingSystem|GPU access blocked by the operating system",
     .layer = Layer::container,
     .brief = "GPU blocked by the system",
     .cause = "A device cgroup or WSL blocks this process from the GPU.",
     .next = "Ask the scheduler or the container runtime for a GPU. Under WSL, update the Windows driver and "
             "install none inside Linux.",
     .source = "nvml.h"},
    {.id = "nvml-18",
     .pattern = "NVML_ERROR_LIB_RM_VERSION_MISMATCH|NVMLError_LibRmVersionMismatch|Driver/library version "
                "mismatch|RM has detected an NVML/RM version mismatch|nvml*ERROR_LIB_RM_VERSION_MISMATCH",
     .layer = Layer::libraries,
     .brief = "driver and library versions differ",
     .cause = "NVIDIA's libraries and its loaded kernel module come from different drivers, as after an "
              "upgrade without a reboot.",
     .next = "Reboot. If it stays, compare `cat /proc/driver/nvidia/version` with `modinfo -F version "
             "nvidia`, rebuild the initramfs and remove the other installation.",
     .source = "nvml.h",
     .cases = {{{When::driver_answers, Weight::warn}}},
     .same_as = "driver-version"},
    {.id = "nvml-19",
     .pattern = "NVML_ERROR_IN_USE|NVMLError_InUse|In use by another client|is currently in use by another "
                "process|currently being used by one or more other processes|ERROR_IN_USE",
     .layer = Layer::driver,
     .brief = "GPU held by another process",
     .cause =
         "The GPU cannot be reset or repartitioned while a process holds it, and monitoring agents count.",
     .next = "`sudo fuser -v /dev/nvidia*` lists the holders. Stop them (DCGM, exporters, nvsm, "
             "nvidia-persistenced, the display manager) and unload nvidia_drm, or reboot.",
     .source = "nvml.h"},
    {.id = "nvml-20",
     .pattern = "NVML_ERROR_MEMORY|NVMLError_Memory|NVML*Insufficient Memory",
     .layer = Layer::driver,
     .brief = "NVML found no memory",
     .cause = "The driver could not allocate memory for NVML.",
     .next = "Check `free -h`, and the memory limit of the container or job.",
     .source = "nvml.h"},
    {.id = "nvml-22",
     .pattern = "NVML_ERROR_VGPU_ECC_NOT_SUPPORTED|NVMLError_VgpuEccNotSupported|vGPU not supported with ECC "
                "Enabled",
     .layer = Layer::hypervisor,
     .brief = "vGPU needs ECC off",
     .cause = "This vGPU type does not run while ECC is on.",
     .next = "Run `sudo nvidia-smi -e 0` on the host, and reboot.",
     .source = "nvml.h"},
    {.id = "nvml-23",
     .pattern = "NVML_ERROR_INSUFFICIENT_RESOURCES|NVMLError_InsufficientResources|ERROR_INSUFFICIENT_"
                "RESOURCES|instance*Insufficient Resources",
     .layer = Layer::driver,
     .brief = "no room for MIG instance",
     .cause = "The GPU has no free slices in a place where that MIG profile fits.",
     .next = "`gpuvet mig list` shows what is free. Destroy instances, or create the largest ones first.",
     .source = "nvml.h"},
    {.id = "nvml-25",
     .pattern = "NVML_ERROR_ARGUMENT_VERSION_MISMATCH|NVMLError_ArgumentVersionMismatch",
     .layer = Layer::libraries,
     .brief = "NVML structure version differs",
     .cause = "The program and the driver use different versions of an NVML structure.",
     .next = "Use a release of the program or of nvidia-ml-py that matches the driver's branch.",
     .source = "nvml.h"},
    {.id = "nvml-27",
     .pattern = "NVML_ERROR_NOT_READY|NVMLError_NotReady|System is not in ready state",
     .layer = Layer::driver,
     .brief = "GPU is not ready",
     .cause = "The GPU is not ready for work, because its fabric or its confidential-computing state is not "
              "set up.",
     .next = "Check `systemctl status nvidia-fabricmanager`. In a confidential guest, attest the GPU and run "
             "`nvidia-smi conf-compute -srs 1`.",
     .source = "nvml.h",
     .follows = "fabric-not-ready"},
    {.id = "nvml-28",
     .pattern = "NVML_ERROR_GPU_NOT_FOUND|NVMLError_GpuNotFound",
     .layer = Layer::driver,
     .brief = "NVML finds no GPU",
     .cause = "The driver is loaded, and has started no GPU.",
     .next = "Run `sudo gpuvet check`, which reads the reason from the kernel's log.",
     .source = "nvml.h",
     .follows = "driver-unbound gpu-lost bar-unassigned driver-version no-gpu modprobe-not-found "
                "modprobe-key modprobe-format modprobe-no-device dkms-build dkms-headers module-rejected "
                "nvrm-api-mismatch driver-error"},
    {.id = "nvml-30",
     .pattern = "NVML_ERROR_RESET_TYPE_NOT_SUPPORTED|Resetting GPU is not supported|could not be reset*Not "
                "Supported",
     .layer = Layer::driver,
     .brief = "GPU cannot be reset here",
     .cause = "This GPU cannot be reset alone or from here, as in a guest or with NVLink peers.",
     .next = "Reset all GPUs together with `sudo nvidia-smi -r`, or reboot.",
     .source = "nvml.h"},
    {.id = "nvml-cgroup",
     .pattern = "Failed to initialize NVML: Unknown Error|nvmlInit*failed: Unknown Error|nvml init failed: "
                "Unknown Error",
     .layer = Layer::container,
     .brief = "container lost its GPU devices",
     .cause = "NVML may not open the GPU's devices, as when `systemctl daemon-reload` drops them from a "
              "running container's cgroup.",
     .next = "Restart the container. To keep the devices, request them through CDI or with --device, or use "
             "the cgroupfs driver. If it never worked, set `no-cgroups = false` in "
             "/etc/nvidia-container-runtime/config.toml. If nvidia-smi fails on the host too, run `sudo "
             "gpuvet check` there.",
     .source = "nvml.h, nvidia-container-toolkit's troubleshooting guide",
     .follows = "gpu-lost xid",
     .explains = "driver-error"},
    {.id = "nvml-999",
     .pattern = "NVML_ERROR_UNKNOWN|NVMLError_Unknown|nvml*Unknown Error",
     .layer = Layer::driver,
     .brief = "driver gave an unknown error",
     .cause = "The driver failed a request of NVML, most often because a GPU is lost or hung.",
     .next = "Run `sudo gpuvet check` on the host.",
     .source = "nvml.h",
     .is_wrapper = true,
     .same_as = "gpu-lost gpu-unlisted driver-error"},
    {.id = "nvml-torch",
     .pattern = "Can't initialize NVML",
     .layer = Layer::container,
     .weight = Weight::warn,
     .brief = "PyTorch cannot start NVML",
     .cause = "PyTorch could not start NVML, so the driver is missing, mismatched or hidden from it.",
     .next = "`nvidia-smi` in the same place gives the reason.",
     .source = "pytorch torch/cuda/__init__.py",
     .is_wrapper = true},
    {.id = "smi-missing",
     .pattern = "nvidia-smi: command not found|nvidia-smi: not found|Command 'nvidia-smi' not found|command "
                "not found: nvidia-smi|nvidia-smi*executable file not found",
     .layer = Layer::driver,
     .brief = "nvidia-smi is not installed",
     .cause = "nvidia-smi is not installed here.",
     .next = "On a host, install the driver's utilities. A container gets it from `--gpus all`, with "
             "`utility` in NVIDIA_DRIVER_CAPABILITIES.",
     .source = "bash, docker"},
    {.id = "persistenced-devices",
     .pattern = "Failed to query NVIDIA devices",
     .layer = Layer::driver,
     .brief = "persistence daemon finds no GPU",
     .cause =
         "nvidia-persistenced could not open the GPUs, so the module is not loaded or did not start them.",
     .next = "Run `sudo modprobe nvidia`, and then `sudo gpuvet check`.",
     .source = "nvidia-persistenced nvidia-persistenced.c",
     .follows = "driver-unbound gpu-lost bar-unassigned driver-version no-gpu modprobe-not-found "
                "modprobe-key modprobe-format modprobe-no-device dkms-build dkms-headers module-rejected "
                "nvrm-api-mismatch driver-error nvml-9",
     .cases = {{{When::driver_answers, Weight::warn}}}},
    {.id = "powerd-notice",
     .pattern = "nvidia-powerd",
     .layer = Layer::driver,
     .weight = Weight::silent,
     .source = "nvidia-powerd"},
};

} // namespace

Messages nvml_messages() {
  return k_nvml_rows;
}

} // namespace gpuvet::messages
