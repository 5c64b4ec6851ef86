// CUDA's errors in a running program, and those of the libraries above it.
#include "model/messages/programs.hpp"

namespace gpuvet::messages {
namespace {

constexpr Message k_cuda_run_rows[] = {
    {.id = "cuda-2",
     .pattern = "cudaErrorMemoryAllocation|CUDA_ERROR_OUT_OF_MEMORY|cuda*out of "
                "memory|torch.OutOfMemoryError|Failed to CUDA calloc|Failed to CUDA "
                "malloc|CUBLAS_STATUS_ALLOC_FAILED|CUDNN_STATUS_ALLOC_FAILED|unable to allocate "
                "CUDA*buffer|failed to allocate CUDA*buffer|Cuda API error detected*(0x2)",
     .layer = Layer::application,
     .brief = "GPU memory ran out",
     .cause = "The GPU's memory ran out, which is no fault of the hardware.",
     .next = "`nvidia-smi` shows whether another process holds memory. Otherwise lower the batch size, the "
             "context length or the share of the model on this GPU.",
     .source = "cuda driver_types.h and cuda.h"},
    {.id = "cuda-214",
     .pattern = "cudaErrorECCUncorrectable|CUDA_ERROR_ECC_UNCORRECTABLE|uncorrectable ECC error "
                "encountered|Cuda API error detected*(0xd6)",
     .layer = Layer::hardware,
     .brief = "uncorrectable ECC error",
     .cause = "The job met an uncorrectable error in GPU memory.",
     .next = "`nvidia-smi -q -d ECC,ROW_REMAPPER` names the GPU. Stop its work and reset it with `sudo "
             "nvidia-smi -r -i N`; if remapping failed or the error returns, have it replaced.",
     .source = "cuda driver_types.h and cuda.h",
     .follows = "xid ecc-uncorrectable row-remap-failed row-remap-pending"},
    {.id = "cuda-217",
     .pattern = "cudaErrorPeerAccessUnsupported|CUDA_ERROR_PEER_ACCESS_UNSUPPORTED|peer access is not "
                "supported between these two devices|Cuda API error detected*(0xd9)",
     .layer = Layer::application,
     .brief = "no P2P between these GPUs",
     .cause = "The program needs P2P between two GPUs to which the driver offers none.",
     .next = "`nvidia-smi topo -p2p r` gives the reason for each pair. Until that changes, set "
             "NCCL_P2P_DISABLE=1, and give vLLM --disable-custom-all-reduce.",
     .source = "cuda driver_types.h and cuda.h",
     .follows = "p2p-unavailable"},
    {.id = "cuda-220",
     .pattern =
         "cudaErrorNvlinkUncorrectable|CUDA_ERROR_NVLINK_UNCORRECTABLE|uncorrectable NVLink error detected",
     .layer = Layer::hardware,
     .brief = "uncorrectable NVLink error",
     .cause = "An NVLink had an uncorrectable error during the job.",
     .next = "`sudo gpuvet check` names the GPU from its Xid or SXid. Reset all GPUs and NVSwitches; if it "
             "returns, have the bridge or the board examined.",
     .source = "cuda driver_types.h and cuda.h",
     .follows = "xid sxid nvlink-down gpu-lost"},
    {.id = "cuda-226",
     .pattern = "cudaErrorContained|CUDA_ERROR_CONTAINED|Invalid access of peer GPU memory over nvlink",
     .layer = Layer::hardware,
     .brief = "peer access or hardware error",
     .cause = "The GPU contained an error, from a bad access to a peer over NVLink or from the hardware.",
     .next = "Run `sudo gpuvet check` on every node of the job: Xid 74, 94, 145 or 149 means hardware. With "
             "none, a peer probably exited first or freed its memory.",
     .source = "cuda driver_types.h and cuda.h",
     .follows = "gpu-lost xid aer-errors gpu-needs-reset ecc-uncorrectable nvml-15 nvml-16 nvrm-needs-reset "
                "nvrm-gpu-lost nvrm-gsp-hung uvm-fatal sxid nvlink-down"},
    {.id = "cuda-401",
     .pattern = "cudaErrorIllegalState|CUDA_ERROR_ILLEGAL_STATE|the operation cannot be performed in the "
                "present state",
     .unless = "nvls.cc|NVLS",
     .layer = Layer::driver,
     .brief = "CUDA in the wrong state",
     .cause = "CUDA refused a call in its present state; under NCCL on an NVSwitch machine, that is "
              "multicast which Fabric Manager cannot set up.",
     .next = "If NCCL_NVLS_ENABLE=0 avoids it, stop nvidia-fabricmanager, reset the GPUs with `sudo "
             "nvidia-smi -r` and start it again.",
     .source = "cuda driver_types.h and cuda.h",
     .follows = "nccl-nvls fabric-not-ready"},
    {.id = "cuda-205",
     .pattern = "cudaErrorMapBufferObjectFailed|CUDA_ERROR_MAP_FAILED|mapping of buffer object failed",
     .layer = Layer::driver,
     .brief = "peer memory cannot be mapped",
     .cause = "The driver could not map another GPU's or process's memory, as when BAR1 is too small or P2P "
              "is forced.",
     .next = "`nvidia-smi -q -d MEMORY` shows BAR1, and `sudo gpuvet check` the rest. NCCL_P2P_DISABLE=1 "
             "avoids the mapping.",
     .source = "cuda driver_types.h and cuda.h",
     .follows = "bar1-small bar1-full p2p-forced"},
    {.id = "cuda-700",
     .pattern = "cudaErrorIllegalAddress|CUDA_ERROR_ILLEGAL_ADDRESS|an illegal memory access was "
                "encountered|hipErrorIllegalAddress|Cuda API error detected*(0x2bc)",
     .layer = Layer::application,
     .brief = "kernel used a bad address",
     .cause = "A GPU kernel used a bad address, which is nearly always a bug in the program.",
     .next = "Run it with CUDA_LAUNCH_BLOCKING=1 or under `compute-sanitizer`. Suspect the machine only if "
             "different programs fail on one GPU, or only with P2P: then run `sudo gpuvet check --active`.",
     .source = "cuda driver_types.h and cuda.h",
     .follows = "gpu-lost iommu-fault p2p-data"},
    {.id = "cuda-701",
     .pattern = "cudaErrorLaunchOutOfResources|CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES|too many resources "
                "requested for launch",
     .layer = Layer::application,
     .brief = "kernel too large for GPU",
     .cause = "A kernel asks for more registers or shared memory than this GPU has for one block.",
     .next = "Use smaller blocks, or a build that is tuned for this GPU.",
     .source = "cuda driver_types.h and cuda.h"},
    {.id = "cuda-702",
     .pattern = "cudaErrorLaunchTimeout|CUDA_ERROR_LAUNCH_TIMEOUT|the launch timed out and was terminated",
     .layer = Layer::driver,
     .brief = "watchdog ended a kernel",
     .cause = "The driver's watchdog ended a kernel, as it does on a GPU that drives a display.",
     .next = "`nvidia-smi -q | grep Display` shows whether it does. Move the display to another GPU, or look "
             "for Xid 8 or 109 with `sudo gpuvet check`.",
     .source = "cuda driver_types.h and cuda.h",
     .follows = "gpu-lost xid aer-errors gpu-needs-reset ecc-uncorrectable nvml-15 nvml-16 nvrm-needs-reset "
                "nvrm-gpu-lost nvrm-gsp-hung uvm-fatal"},
    {.id = "cuda-704",
     .pattern = "cudaErrorPeerAccessAlreadyEnabled|CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED|peer access is "
                "already enabled|Cuda API error detected*(0x2c0)|cudaDeviceEnablePeerAccess returned (0x32)",
     .layer = Layer::application,
     .weight = Weight::note,
     .brief = "peer access enabled twice",
     .cause = "The program enabled peer access twice, which does no harm.",
     .next = "Nothing on the machine needs a change.",
     .source = "cuda driver_types.h and cuda.h"},
    {.id = "cuda-710",
     .pattern =
         "cudaErrorAssert|CUDA_ERROR_ASSERT|device-side assert triggered|Cuda API error detected*(0x2c6)",
     .layer = Layer::application,
     .brief = "assertion in a kernel",
     .cause = "An assertion in the program's own kernel failed, most often on an index that is out of range.",
     .next =
         "Run it with CUDA_LAUNCH_BLOCKING=1, and check token ids and labels against their tables' sizes.",
     .source = "cuda driver_types.h and cuda.h"},
    {.id = "cuda-711",
     .pattern = "cudaErrorTooManyPeers|CUDA_ERROR_TOO_MANY_PEERS|peer mapping resources exhausted",
     .layer = Layer::application,
     .brief = "more than eight P2P peers",
     .cause = "Without an NVSwitch, a GPU can have at most eight peers.",
     .next = "Give each process at most nine GPUs with CUDA_VISIBLE_DEVICES, or set NCCL_P2P_DISABLE=1.",
     .source = "cuda driver_types.h and cuda.h"},
    {.id = "cuda-714",
     .pattern = "cudaErrorHardwareStackError|CUDA_ERROR_HARDWARE_STACK_ERROR|hardware stack error",
     .layer = Layer::application,
     .brief = "kernel overran its stack",
     .cause = "A GPU kernel overran or damaged its stack, which is a bug in the program despite the name.",
     .next = "Run it under `compute-sanitizer`.",
     .source = "cuda driver_types.h and cuda.h"},
    {.id = "cuda-715",
     .pattern =
         "cudaErrorIllegalInstruction|CUDA_ERROR_ILLEGAL_INSTRUCTION|an illegal instruction was encountered",
     .layer = Layer::application,
     .brief = "kernel hit an illegal instruction",
     .cause = "A GPU kernel met an illegal instruction, from a bug or a build for another GPU.",
     .next = "Run it on another GPU of the same model. If only one fails, remove any overclock and run `sudo "
             "gpuvet check --active`.",
     .source = "cuda driver_types.h and cuda.h",
     .follows = "gpu-lost"},
    {.id = "cuda-716",
     .pattern = "cudaErrorMisalignedAddress|CUDA_ERROR_MISALIGNED_ADDRESS|cuda*misaligned address",
     .layer = Layer::application,
     .brief = "kernel used a misaligned address",
     .cause = "A GPU kernel used a misaligned address, which is a bug in the program.",
     .next = "Run it under `compute-sanitizer`.",
     .source = "cuda driver_types.h and cuda.h"},
    {.id = "cuda-718",
     .pattern = "cudaErrorInvalidPc|CUDA_ERROR_INVALID_PC|invalid program counter",
     .layer = Layer::application,
     .brief = "kernel jumped out of bounds",
     .cause = "A GPU kernel jumped outside its code, which is a bug in the program.",
     .next = "Run it under `compute-sanitizer`.",
     .source = "cuda driver_types.h and cuda.h"},
    {.id = "cuda-719",
     .pattern = "cudaErrorLaunchFailure|CUDA_ERROR_LAUNCH_FAILED|unspecified launch "
                "failure|hipErrorLaunchFailure|Cuda API error detected*(0x2cf)",
     .layer = Layer::application,
     .brief = "kernel died on the GPU",
     .cause = "A kernel died on the GPU, from a bug in the program or because the GPU failed under it.",
     .next = "The kernel's log tells which, so run `sudo gpuvet check`: Xid 13, 31 or 43 means the program, "
             "and Xid 48, 62, 79 or 119 the machine.",
     .source = "cuda driver_types.h and cuda.h",
     .follows = "gpu-lost xid aer-errors gpu-needs-reset ecc-uncorrectable nvml-15 nvml-16 nvrm-needs-reset "
                "nvrm-gpu-lost nvrm-gsp-hung uvm-fatal iommu-fault"},
    {.id = "cuda-call",
     .pattern =
         "CUDA error:|Cuda failure|CUDA runtime error|CUDA driver error|CUDA error at |Unexpected error from "
         "cudaGetDeviceCount|failed to initialize CUDA|ggml-cuda.cu*CUDA error|failed call to cuInit",
     .unless = "no error|cudaSuccess",
     .layer = Layer::application,
     .brief = "a CUDA call failed",
     .cause = "A CUDA call failed, and the text does not show why.",
     .next = "Run the program with CUDA_LAUNCH_BLOCKING=1, and `sudo gpuvet check` on the machine.",
     .source = "pytorch c10/cuda/CUDAException.cpp, llama.cpp ggml-cuda.cu",
     .is_wrapper = true},
    {.id = "cuda-success",
     .pattern = "error: no error",
     .layer = Layer::application,
     .weight = Weight::silent,
     .source = "cuda driver_types.h"},
    {.id = "cuda-advice",
     .pattern = "CUDA kernel errors might be asynchronously reported|to enable device-side assertions",
     .layer = Layer::application,
     .weight = Weight::silent,
     .source = "pytorch c10/cuda/CUDAException.cpp"},
    {.id = "sample-notice",
     .pattern = "CANNOT Access Peer Device|In case a device doesn't have P2P access",
     .layer = Layer::application,
     .weight = Weight::silent,
     .source = "cuda-samples p2pBandwidthLatencyTest.cu"},
    {.id = "cublas-init",
     .pattern = "CUBLAS_STATUS_NOT_INITIALIZED|CUDNN_STATUS_NOT_INITIALIZED|CUSOLVER_STATUS_NOT_INITIALIZED",
     .layer = Layer::libraries,
     .brief = "math library did not start",
     .cause = "cuBLAS or cuDNN could not start, for want of GPU memory or because its version does not fit.",
     .next = "Check the free memory with `nvidia-smi`, then try with LD_LIBRARY_PATH unset, so that the "
             "program's own libraries are used.",
     .source = "cublas_api.h, cudnn.h",
     .is_wrapper = true},
    {.id = "cublas-run",
     .pattern = "CUBLAS_STATUS_EXECUTION_FAILED|CUBLAS_STATUS_INTERNAL_ERROR|CUDNN_STATUS_EXECUTION_FAILED*|"
                "CUDNN_STATUS_INTERNAL_ERROR*",
     .layer = Layer::application,
     .brief = "math library call failed",
     .cause =
         "A cuBLAS or cuDNN call failed, most often after an earlier kernel's fault or for want of memory.",
     .next = "Run it with CUDA_LAUNCH_BLOCKING=1, and look for an Xid with `sudo gpuvet check`.",
     .source = "cublas_api.h, cudnn.h",
     .is_wrapper = true},
    {.id = "cudnn-version",
     .pattern = "cuDNN version "
                "incompatibility|CUDNN_STATUS_VERSION_MISMATCH|CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH|"
                "Loaded runtime CuDNN library*but source was compiled with",
     .layer = Layer::libraries,
     .brief = "wrong cuDNN was loaded",
     .cause = "The cuDNN that was loaded is not the one that the program was built with.",
     .next = "Take the other copy off LD_LIBRARY_PATH.",
     .source = "pytorch torch/backends/cudnn, cudnn.h"},
    {.id = "libcuda-missing",
     .pattern = "libcuda.so*cannot open shared object file|libcuda.so cannot found|Found no NVIDIA driver on "
                "your system|The NVIDIA Driver was not detected|Cannot load libcuda.so*|NCCL WARN Failed to "
                "find CUDA library",
     .layer = Layer::libraries,
     .brief = "driver's libcuda is missing",
     .cause = "The driver's CUDA library is not there for this program.",
     .next = "Start a container with `--gpus all` and `compute` in NVIDIA_DRIVER_CAPABILITIES. On a host, "
             "install the driver's compute libraries; `ldconfig -p | grep libcuda` must then show them.",
     .source = "glibc elf/dl-load.c",
     .follows = "driver-unbound no-gpu",
     .same_as = "cuda-missing"},
    {.id = "toolkit-missing",
     .pattern = "libcudart.so*cannot open shared object file|libcublas*cannot open shared object "
                "file|libcudnn*cannot open shared object file|libnccl.so*cannot open shared object "
                "file|libcusparse*cannot open shared object file|libnvrtc*cannot open shared object "
                "file|libcufft*cannot open shared object file|libcurand*cannot open shared object "
                "file|libcusolver*cannot open shared object file|libcupti*cannot open shared object "
                "file|libnvJitLink*cannot open shared object file|libnvToolsExt*cannot open shared object "
                "file|libnvshmem*cannot open shared object file",
     .unless = "NCCL INFO",
     .layer = Layer::libraries,
     .brief = "CUDA toolkit library missing",
     .cause = "A library of the CUDA toolkit is missing in the version that the program was built with.",
     .next = "Install the version in the file's name, or a build of the program for the one that is "
             "installed. The driver is not at fault.",
     .source = "glibc elf/dl-load.c"},
    {.id = "toolkit-symbol",
     .pattern = "undefined symbol: nccl*|undefined symbol: __nvJitLink*|undefined symbol: cuda*|undefined "
                "symbol: cublas*|libcuda.so*undefined symbol",
     .unless = "NCCL INFO",
     .layer = Layer::libraries,
     .brief = "mixed CUDA library versions",
     .cause = "The program loaded an older NCCL or CUDA library than it was built with.",
     .next = "`LD_DEBUG=libs` shows which copy is found. Take it off LD_LIBRARY_PATH, or reinstall the "
             "matching package.",
     .source = "glibc elf/dl-load.c"},
    {.id = "profiler-denied",
     .pattern = "ERR_NVGPUCTRPERM|CUPTI_ERROR_INSUFFICIENT_PRIVILEGES",
     .layer = Layer::driver,
     .brief = "GPU counters need root",
     .cause = "The driver lets only administrators read the GPU's performance counters.",
     .next = "Profile as root, or load nvidia with NVreg_RestrictProfilingToAdminUsers=0.",
     .source = "cupti_result.h"},
};

} // namespace

Messages cuda_run_messages() {
  return k_cuda_run_rows;
}

} // namespace gpuvet::messages
