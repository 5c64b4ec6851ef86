// The user-space libraries of AMD's and Intel's GPUs.
#include "model/messages/programs.hpp"

namespace gpuvet::messages {
namespace {

constexpr Message k_rocm_rows[] = {
    {.id = "hip-no-device",
     .pattern = "hipErrorNoDevice|no ROCm-capable device is detected|No HIP GPUs are available",
     .layer = Layer::driver,
     .brief = "ROCm finds no GPU",
     .cause = "ROCm finds no GPU that this process may use.",
     .next = "Run `rocminfo` in the same place. The user needs the render and video groups, and a container "
             "/dev/kfd and /dev/dri. If it fails for root too, run `sudo gpuvet check`.",
     .source = "ROCm clr hip_error.cpp",
     .follows = "driver-unbound bar-unassigned rocm-kfd-denied rocm-no-module amdgpu-start kfd-atomics "
                "kfd-not-added"},
    {.id = "hip-no-binary",
     .pattern =
         "hipErrorNoBinaryForGpu|Unable to find code object for all current devices|HIP error: invalid "
         "device function|ROCm error: invalid device function|rocBLAS error: Cannot "
         "read*TensileLibrary*|HSA_STATUS_ERROR_INVALID_ISA|amdgpu is not supported|no rocblas support for "
         "gfx target|HSA_STATUS_ERROR_INVALID_CODE_OBJECT|HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION",
     .layer = Layer::libraries,
     .brief = "not built for this AMD GPU",
     .cause = "The program or ROCm holds no code for this GPU's architecture.",
     .next =
         "`rocminfo | grep gfx` gives it. Install a build that includes it, or set HSA_OVERRIDE_GFX_VERSION "
         "to a close relative. Hide an integrated GPU with ROCR_VISIBLE_DEVICES.",
     .source = "ROCm clr hip_code_object.cpp, rocBLAS tensile_host.cpp, ollama"},
    {.id = "hip-memory",
     .pattern = "hipErrorOutOfMemory|HIP out of memory|HIP error: out of memory|ROCm error: out of memory",
     .layer = Layer::application,
     .brief = "GPU memory ran out",
     .cause = "The GPU's memory ran out, which is no fault of the hardware.",
     .next = "`amd-smi process` shows whether another process holds memory. Otherwise lower the batch size "
             "or the context length.",
     .source = "ROCm clr hip_error.cpp"},
    {.id = "hip-atomics",
     .pattern = "Pcie atomics not enabled|HIP error: the operation cannot be performed in the present "
                "state|hipErrorIllegalState",
     .layer = Layer::firmware,
     .brief = "PCIe atomics are missing",
     .cause = "The GPU's route to the processor lacks PCIe atomics, which ROCm needs for this kernel.",
     .next = "Move the card to a slot of the processor, not the chipset. `sudo lspci -vv | grep AtomicOps` "
             "shows each port; a guest's root port must offer them too.",
     .source = "ROCm clr rocvirtual.cpp",
     .follows = "pcie-atomics kfd-atomics amdgpu-atomics"},
    {.id = "hip-ipc",
     .pattern = "hipIpcGetMemHandle failed|hipIpcOpenMemHandle failed",
     .layer = Layer::driver,
     .brief = "AMD peer mapping failed",
     .cause = "ROCm could not share GPU memory between processes.",
     .next = "Set HSA_ENABLE_IPC_MODE_LEGACY=0 with the kernel's own amdgpu, boot with iommu=pt, and check "
             "that large BARs are on.",
     .source = "ROCm rccl src/transport/p2p.cc",
     .follows = "iommu-translated bar1-small"},
    {.id = "hip-call",
     .pattern = "ROCm error:|RuntimeError: HIP error|AcceleratorError: HIP error|NCCL WARN HIP failure",
     .layer = Layer::application,
     .brief = "a HIP call failed",
     .cause = "A HIP call failed, and the text does not show why.",
     .next = "Run the program with AMD_LOG_LEVEL=3, and `sudo gpuvet check` on the machine.",
     .source = "pytorch c10/hip, llama.cpp ggml-cuda.cu",
     .is_wrapper = true},
    {.id = "rocm-memory-fault",
     .pattern = "Memory access fault by GPU "
                "node*|HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION|HSA_STATUS_ERROR_MEMORY_FAULT",
     .layer = Layer::application,
     .brief = "kernel used a bad address",
     .cause =
         "A GPU kernel used a bad address, from a bug in the program or a wrong HSA_OVERRIDE_GFX_VERSION.",
     .next = "If it happens only with several GPUs, boot with iommu=pt and run `sudo gpuvet check`. "
             "Otherwise run it with AMD_SERIALIZE_KERNEL=3 to find the kernel.",
     .source = "ROCR-Runtime runtime.cpp",
     .follows = "iommu-fault iommu-translated"},
    {.id = "rocm-hang",
     .pattern = "HW Exception by GPU node*|HSA_STATUS_ERROR_FATAL",
     .layer = Layer::driver,
     .brief = "AMD GPU hung",
     .cause = "The GPU hung or was reset under the program.",
     .next = "`sudo gpuvet check` reads amdgpu's messages, which say whether memory, a ring or the firmware "
             "failed.",
     .source = "ROCR-Runtime runtime.cpp",
     .follows = "amdgpu-uncorrectable amdgpu-lost amdgpu-reset-failed amdgpu-ring-timeout amdgpu-reset"},
    {.id = "rocm-resources",
     .pattern = "HSA_STATUS_ERROR_OUT_OF_RESOURCES",
     .layer = Layer::driver,
     .brief = "ROCm could not get resources",
     .cause = "ROCm could not open the GPU or get memory and queues from it.",
     .next = "Check access to /dev/kfd and /dev/dri/renderD*, the GPU's free memory, and that amdgpu is as "
             "new as ROCm.",
     .source = "ROCR-Runtime hsa.cpp",
     .follows = "rocm-kfd-denied"},
    {.id = "rocm-kfd-denied",
     .pattern =
         "Unable to open /dev/kfd*Permission denied|Unable to open /dev/kfd*Operation not permitted|is not "
         "member of*group, the default DRM access group|kfd driver loaded but not accessible|permissions not "
         "set up properly*kfd|amdgpu devices detected but permission problems",
     .layer = Layer::container,
     .brief = "no access to /dev/kfd",
     .cause = "The user may not open /dev/kfd.",
     .next = "Run `sudo usermod -aG render,video $USER`, and log in again. A container needs those groups by "
             "number, with --group-add.",
     .source = "rocminfo rocminfo.cc, ollama"},
    {.id = "rocm-no-module",
     .pattern = "ROCk module is NOT loaded|ROCk module is NOT live|Unable to open /dev/kfd*No such "
                "file|amdgpu not found in modules|error gathering device information*/dev/kfd|kfd driver not "
                "loaded. If running in a container",
     .layer = Layer::driver,
     .brief = "amdgpu is not loaded",
     .cause = "The amdgpu module is not loaded, or has started no GPU.",
     .next = "Run `sudo modprobe amdgpu`, and check `dkms status`, nomodeset and any blacklist. A container "
             "needs --device /dev/kfd.",
     .source = "rocminfo rocminfo.cc, rocm_smi.py, ollama",
     .follows = "driver-unbound bar-unassigned"},
    {.id = "rocm-smi-no-readings",
     .pattern = "Expected integer value from monitor",
     .layer = Layer::driver,
     .weight = Weight::warn,
     .brief = "GPU's sensors do not answer",
     .cause = "rocm-smi gets no value from a GPU's sensors, as when the GPU has hung or is being reset.",
     .next = "`sudo dmesg | grep amdgpu` has the cause. Reset it with `sudo rocm-smi --gpureset -d N`, or "
             "reboot.",
     .source = "rocm_smi_lib src/rocm_smi.cc"},
    {.id = "rccl-iommu",
     .pattern =
         R"(Missing "iommu=pt" from kernel command line|Missing \"iommu=pt\" from kernel command line)",
     .layer = Layer::kernel,
     .weight = Weight::warn,
     .brief = "RCCL wants iommu=pt",
     .cause = "The kernel was booted without iommu=pt, and RCCL can hang when the IOMMU translates.",
     .next = "Add iommu=pt to the kernel's command line, and reboot.",
     .source = "ROCm rccl src/init.cc",
     .follows = "iommu-translated",
     .cases = {{{When::iommu_off, Weight::note,
                 "RCCL asks for iommu=pt, which is not needed while the IOMMU is off.",
                 "Nothing needs a change."}}}},
    {.id = "rccl-numa-balancing",
     .pattern = "NUMA auto balancing enabled",
     .layer = Layer::kernel,
     .weight = Weight::warn,
     .brief = "NUMA balancing is on",
     .cause = "The kernel's NUMA balancing moves pages under the GPUs, which slows RCCL.",
     .next = "Run `sudo sysctl kernel.numa_balancing=0`.",
     .source = "ROCm rccl src/init.cc"},
    {.id = "rccl-fine-grain",
     .pattern = "Missing \"HSA_FORCE_FINE_GRAIN_PCIE=1\"",
     .layer = Layer::libraries,
     .weight = Weight::warn,
     .brief = "RCCL wants fine-grained memory",
     .cause = "RCCL cannot use P2P over PCIe without fine-grained memory.",
     .next = "Set HSA_FORCE_FINE_GRAIN_PCIE=1 for the job.",
     .source = "ROCm rccl src/init.cc"},
    {.id = "level-zero-lost",
     .pattern =
         "ZE_RESULT_ERROR_DEVICE_LOST|UR_RESULT_ERROR_DEVICE_LOST|ZE_RESULT_ERROR_DEVICE_REQUIRES_RESET",
     .layer = Layer::driver,
     .brief = "Intel GPU hung or reset",
     .cause = "The Intel GPU hung or was reset under the program.",
     .next = "`sudo gpuvet check` reads the messages of i915 or xe.",
     .source = "level-zero ze_api.h",
     .follows = "intel-wedged intel-hang"},
    {.id = "level-zero-memory",
     .pattern = "ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY|UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY|XPU out of memory",
     .layer = Layer::application,
     .brief = "GPU memory ran out",
     .cause = "The GPU's memory ran out, which is no fault of the hardware.",
     .next = "Lower the batch size or the context length.",
     .source = "level-zero ze_api.h"},
    {.id = "level-zero-no-device",
     .pattern =
         "ZE_RESULT_ERROR_UNINITIALIZED|No device of requested type available|XPU device count is zero",
     .layer = Layer::driver,
     .brief = "no Intel GPU is usable",
     .cause = "Level Zero finds no Intel GPU that this process may use.",
     .next = "`sycl-ls` must list one. Install the compute runtime, join the render group, and turn on "
             "Resizable BAR.",
     .source = "level-zero ze_api.h, intel llvm sycl"},
};

} // namespace

Messages rocm_messages() {
  return k_rocm_rows;
}

} // namespace gpuvet::messages
