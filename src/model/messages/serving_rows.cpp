// PyTorch's extensions, Ray, Ollama, and the libraries and tools of AMD and Intel.
#include "model/messages/programs.hpp"

namespace gpuvet::messages {
namespace {

constexpr Message k_serving_rows[] = {
    {.id = "extension-toolkit",
     .pattern = "does not match the version torch was compiled with|were compiled with different CUDA "
                "versions|compiled with different CUDA major versions|does not match the version used to "
                "compile Pytorch binaries",
     .unless = "APIs are compatible",
     .layer = Layer::libraries,
     .brief = "CUDA versions differ",
     .cause = "PyTorch and an extension, or the installed toolkit, use different versions of CUDA.",
     .next = "Compare `nvcc --version` with `torch.version.cuda`, and install builds that agree.",
     .source = "DeepSpeed, bitsandbytes, PyTorch"},
    {.id = "extension-abi",
     .pattern =
         "undefined symbol: _ZN3c10*|undefined symbol: _ZN2at*|undefined symbol: _ZN5torch*|undefined "
         "symbol: _ZNK3c10*|xFormers can't load C++/CUDA extensions|operator torchvision::nms does not exist",
     .layer = Layer::libraries,
     .brief = "extension built for another PyTorch",
     .cause = "An extension was built for another version of PyTorch.",
     .next = "Install its build for this version, or rebuild it with `pip install --no-build-isolation "
             "--no-cache-dir`.",
     .source = "DeepSpeed, bitsandbytes, PyTorch"},
    {.id = "extension-build",
     .pattern = "Error building extension '*|Ninja is required to load C++ extensions",
     .layer = Layer::libraries,
     .brief = "extension did not compile",
     .cause = "A PyTorch extension failed to compile.",
     .next = "Read the compiler's first error above, and check that ninja and nvcc are installed.",
     .source = "DeepSpeed, bitsandbytes, PyTorch",
     .is_wrapper = true},
    {.id = "bitsandbytes-setup",
     .pattern = "CUDA Setup failed despite GPU being available|bitsandbytes was compiled without GPU "
                "support|Could not find the bitsandbytes CUDA binary",
     .layer = Layer::libraries,
     .brief = "bitsandbytes cannot use CUDA",
     .cause = "bitsandbytes has no library for this version of CUDA, or cannot load it.",
     .next = "Upgrade it, and run `python -m bitsandbytes`.",
     .source = "DeepSpeed, bitsandbytes, PyTorch"},
    {.id = "torch-devices",
     .pattern = "Expected all tensors to be on the same device|Input type*and weight type*should be the same",
     .layer = Layer::application,
     .brief = "tensors are on different devices",
     .cause = "The job mixes tensors of different devices or types, which is no fault of the machine.",
     .next = "Move the model and its inputs to one device with `.to()`.",
     .source = "DeepSpeed, bitsandbytes, PyTorch"},
    {.id = "torch-allocation",
     .pattern = "Allocation on device*would exceed allowed memory|cupy.cuda.memory.OutOfMemoryError|Out of "
                "memory allocating*bytes (allocated so far",
     .layer = Layer::application,
     .brief = "GPU memory ran out",
     .cause = "The job asked for more GPU memory than is free.",
     .next = "Use a smaller batch, image or model, and look in `nvidia-smi` for other processes.",
     .source = "DeepSpeed, bitsandbytes, PyTorch"},
    {.id = "ray-no-gpu",
     .pattern = "No available node types can fulfill resource request*GPU|resource request cannot be "
                "scheduled right now*GPU|placement group*cannot be scheduled*GPU",
     .layer = Layer::container,
     .weight = Weight::warn,
     .brief = "Ray has no free GPU",
     .cause = "Ray has no node with as many free GPUs as the task asks for.",
     .next = "Compare the request with `ray status`, and check that each worker sees its GPUs.",
     .source = "Ray"},
    {.id = "ray-memory",
     .pattern = "killed due to the node running low on memory|killed due to memory pressure (OOM)",
     .layer = Layer::container,
     .brief = "host memory ran out",
     .cause = "Ray killed a worker because the host's memory ran low.",
     .next = "Run fewer tasks at once, or give the node more memory.",
     .source = "Ray"},
    {.id = "ollama-cpu",
     .pattern = "msg=\"no GPU detected\"|inference compute*library=cpu|failure during GPU discovery|no "
                "nvidia devices detected by library|GPU discovery watchdog timed out",
     .layer = Layer::libraries,
     .weight = Weight::warn,
     .brief = "Ollama found no GPU",
     .cause = "Ollama found no usable GPU, and runs on the CPU.",
     .next = "Run `nvidia-smi` or `rocminfo` as its user, and start it with OLLAMA_DEBUG=1.",
     .source = "Ollama",
     .is_wrapper = true},
    {.id = "ollama-vram",
     .pattern = "gpu VRAM usage didn't recover within timeout",
     .layer = Layer::application,
     .weight = Weight::note,
     .brief = "GPU memory was freed late",
     .cause = "Ollama did not see a model's memory become free in time, and went on.",
     .next = "If models then load onto the CPU, look in `nvidia-smi` for other processes.",
     .source = "Ollama"},
    {.id = "amd-smi-no-gpu",
     .pattern = "No AMD GPUs specified|Unable to detect any GPU devices, check "
                "amdgpu|AMDSMI_STATUS_DRIVER_NOT_LOADED|RSMI_STATUS_INIT_ERROR|rsmi_init() failed|No AMD GPU "
                "processors found",
     .layer = Layer::driver,
     .brief = "AMD's tools find no GPU",
     .cause = "AMD's management library finds no GPU that amdgpu has started.",
     .next = "Read `sudo dmesg | grep amdgpu`. A container needs /dev/kfd and /dev/dri.",
     .source = "amd-smi, rocm-smi, MIOpen",
     .follows = "rocm-no-module"},
    {.id = "amd-smi-denied",
     .pattern = "AMDSMI_STATUS_NO_PERM|RSMI_STATUS_PERMISSION",
     .layer = Layer::application,
     .brief = "AMD's tool lacks permission",
     .cause = "The user may not make this request of an AMD GPU.",
     .next = "Join the groups render and video, and use sudo to change a setting.",
     .source = "amd-smi, rocm-smi, MIOpen"},
    {.id = "rocm-libraries",
     .pattern = "libamdhip64.so*cannot open shared object file|libhsa-runtime64.so*cannot open shared object "
                "file|librocblas.so*cannot open shared object file|libhipblas*cannot open shared object "
                "file|libMIOpen.so*cannot open shared object file|librccl.so*cannot open shared object file",
     .layer = Layer::libraries,
     .brief = "a ROCm library is missing",
     .cause = "A ROCm library is not installed in the version that the program needs, or is not on the path.",
     .next = "Install that version of ROCm, and add /opt/rocm/lib to the loader's path.",
     .source = "amd-smi, rocm-smi, MIOpen"},
    {.id = "miopen-failed",
     .pattern = "miopenStatusUnknownError|miopenStatusInternalError|HIPBLAS_STATUS_INTERNAL_ERROR|rocblas_"
                "status_internal_error",
     .layer = Layer::libraries,
     .brief = "a ROCm library failed",
     .cause = "MIOpen or rocBLAS failed, often over an unwritable cache or an unsupported GPU.",
     .next = "Point MIOPEN_USER_DB_PATH at an empty, writable folder, and check that ROCm supports the GPU.",
     .source = "amd-smi, rocm-smi, MIOpen",
     .is_wrapper = true},
    {.id = "xpu-no-device",
     .pattern = "zeInit error|LevelZeroInitializationException|Level Zero Initialization "
                "Error|libze_loader.so*cannot open shared object file",
     .layer = Layer::libraries,
     .brief = "Level Zero did not start",
     .cause = "Level Zero is missing, or finds no Intel GPU that it can open.",
     .next = "Install its loader and Intel's compute runtime, join the group render, and run `sycl-ls`.",
     .source = "xpu-smi"},
    {.id = "xpu-survivability",
     .pattern = "ZE_RESULT_ERROR_SURVIVABILITY_MODE_DETECTED",
     .layer = Layer::firmware,
     .weight = Weight::warn,
     .brief = "GPU reports survivability mode",
     .cause = "Level Zero reports that the GPU's firmware is in its recovery mode.",
     .next = "If `sudo dmesg` says so too, flash the firmware. Otherwise upgrade xpu-smi and the compute "
             "runtime.",
     .source = "xpu-smi"},
};

} // namespace

Messages serving_messages() {
  return k_serving_rows;
}

} // namespace gpuvet::messages
