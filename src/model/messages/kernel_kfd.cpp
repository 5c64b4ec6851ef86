// amdgpu's compute queues and memory.
#include "model/messages/kernel_rows.hpp"

namespace gpuvet::messages {
namespace {

constexpr Message k_kernel_kfd[] = {
    {.id = "amdgpu-unrecoverable",
     .pattern = "MES might be in unrecoverable state|The cp might be in an unrecoverable state",
     .layer = Layer::firmware,
     .brief = "GPU hung and did not recover",
     .cause = "The GPU's scheduler hung, and the log shows no reset that brought it back.",
     .next = "Reset the GPU with `sudo amd-smi reset -G -g all`, or reboot. Then update the kernel or "
             "amdgpu-dkms, and its firmware with it.",
     .source = "linux kfd_device_queue_manager.c",
     .follows = "gpu-lost amdgpu-lost amdgpu-uncorrectable amdgpu-reset-failed"},
    {.id = "amdgpu-recovered",
     .pattern = "amdgpu*GPU reset(*) succeeded|GPU reset succeeded, trying to resume|amdgpu*device wedged, "
                "but recovered through reset",
     .layer = Layer::driver,
     .weight = Weight::warn,
     .brief = "amdgpu reset the GPU",
     .cause = "amdgpu reset the GPU, which works again and lost the work that was on it.",
     .next = "Run `dmesg | grep -B15 'GPU reset begin'` for the reason.",
     .source = "linux amdgpu_device.c",
     .follows = "amdgpu-ring-timeout amdgpu-scheduler amdgpu-unrecoverable amdgpu-uncorrectable "
                "amdgpu-reset-failed amdgpu-smu",
     .same_as = "amdgpu-reset"},
    {.id = "kfd-host-memory",
     .pattern = "SVM mapping failed, exceeds resident system memory limit",
     .layer = Layer::application,
     .weight = Weight::warn,
     .brief = "too much host memory mapped",
     .cause = "A program mapped more host memory to the GPU than amdgpu allows.",
     .next = "Load the model without mmap or use a smaller one, or set amdgpu.no_system_mem_limit=1.",
     .source = "linux kfd_svm.c",
     .if_working = Weight::note},
    {.id = "kfd-no-queue",
     .pattern = "No more SDMA queue to allocate|amdgpu*DQM create queue*failed",
     .layer = Layer::application,
     .weight = Weight::warn,
     .brief = "GPU has no free queue",
     .cause = "A program could not get a queue, because other processes hold all that the GPU has.",
     .next = "Run fewer processes on it, or set HSA_ENABLE_SDMA=0.",
     .source = "linux kfd_device_queue_manager.c",
     .follows = "amdgpu-scheduler amdgpu-unrecoverable",
     .if_working = Weight::note},
    {.id = "kfd-queue-evicted",
     .pattern = "Freeing queue vital buffer",
     .layer = Layer::application,
     .weight = Weight::note,
     .brief = "a queue outlived its buffer",
     .cause = "A program ended or freed a buffer while its queue still existed, which is harmless.",
     .next = "Nothing to do, unless a page fault or a reset follows.",
     .source = "linux kfd_svm.c",
     .if_working = Weight::silent,
     .same_as = "amdgpu-scheduler amdgpu-unrecoverable amdgpu-reset"},
    {.id = "amdgpu-atombios",
     .pattern = "amdgpu*atombios stuck in loop",
     .layer = Layer::hardware,
     .brief = "GPU did not answer its VBIOS",
     .cause = "The GPU did not answer its VBIOS's start-up code, as after a guest or a suspend has left it "
              "half reset.",
     .next = "Power the machine off and on. If it follows idle times, set amdgpu.runpm=0.",
     .source = "linux amdgpu atom.c",
     .follows = "amdgpu-lost gpu-lost"},
};

} // namespace

Messages kernel_kfd_rows() {
  return k_kernel_kfd;
}

} // namespace gpuvet::messages
