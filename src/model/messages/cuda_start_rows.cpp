// CUDA's errors that keep a program from starting. The runtime and the driver API share their numbers.
#include "model/messages/programs.hpp"

namespace gpuvet::messages {
namespace {

constexpr Message k_cuda_start_rows[] = {
    {.id = "cuda",
     .pattern = "cuda error |cuda error:|cuda_error=|cuda failure|cuda runtime error|cuda driver "
                "error|cudaGetDeviceCount returned|cudaGetDeviceProperties returned|cudaGetDeviceCount "
                "failed|cuInit returned|cuInit failed|cuInit(0) returned|cuInit(0) failed|cuInit err:|cuda "
                "driver library init failure|cuda driver library failed to get device context|cudart init "
                "failure|cudaError_t =|cuda*error code |cuda*failed with error|cuda*failed with status|might "
                "have already set an error? Error|nvcuda init failure",
     .layer = Layer::libraries,
     .source = "cuda driver_types.h and cuda.h",
     .is_numbered = true},
    {.id = "cuda-3",
     .pattern = "cudaErrorInitializationError|CUDA_ERROR_NOT_INITIALIZED|cuda*initialization error|CUDA "
                "driver initialization failed|returned 3*initialization error",
     .unless = "nvidia-container-cli",
     .layer = Layer::driver,
     .brief = "CUDA could not initialise",
     .cause = "CUDA could not initialise in this process.",
     .next = "If a fresh `python -c 'import torch; torch.zeros(1).cuda()'` works, the program forked after "
             "it had used CUDA, and must spawn instead. Otherwise run `sudo gpuvet check` on the host, for a "
             "GPU that did not start, a stopped Fabric Manager or a missing nvidia_uvm.",
     .source = "cuda driver_types.h and cuda.h",
     .follows = "driver-unbound gpu-lost bar-unassigned driver-version no-gpu modprobe-not-found "
                "modprobe-key modprobe-format modprobe-no-device dkms-build dkms-headers module-rejected "
                "nvrm-api-mismatch xid fabric-not-ready",
     .cases = {{{When::mig_enabled, Weight::fail, "CUDA could not initialise on a GPU in MIG mode.",
                 "`nvidia-smi -L` must list a MIG device. Create one with `sudo nvidia-smi mig -cgi PROFILE "
                 "-C`, or turn MIG off with `sudo nvidia-smi -mig 0`."}}}},
    {.id = "cuda-4",
     .pattern = "cudaErrorCudartUnloading|CUDA_ERROR_DEINITIALIZED|driver shutting down",
     .layer = Layer::application,
     .weight = Weight::note,
     .brief = "CUDA call during exit",
     .cause = "The program called CUDA while it was exiting, which says nothing about the machine.",
     .next = "If the exit was not meant, look for an earlier error.",
     .source = "cuda driver_types.h and cuda.h"},
    {.id = "cuda-34",
     .pattern = "cudaErrorStubLibrary|CUDA_ERROR_STUB_LIBRARY|CUDA driver is a stub "
                "library|/stubs/libcuda.so: undefined symbol",
     .layer = Layer::libraries,
     .brief = "stub libcuda was loaded",
     .cause = "The program loaded the toolkit's stub of libcuda, which can run nothing.",
     .next = "Take the toolkit's `stubs` folder out of LD_LIBRARY_PATH and /etc/ld.so.conf.d. `ldconfig -p | "
             "grep libcuda` shows which copy is found.",
     .source = "cuda driver_types.h and cuda.h",
     .same_as = "cuda-stub"},
    {.id = "cuda-35",
     .pattern = "cudaErrorInsufficientDriver|driver version is insufficient for CUDA runtime version|The "
                "NVIDIA driver on your system is too old|Cuda API error detected*(0x23)|CUDA Driver version "
                "found is*Minimum requirement is|msg=\"NVIDIA driver too old",
     .layer = Layer::libraries,
     .brief = "driver too old for CUDA runtime",
     .cause = "The program was built for a newer CUDA than the driver supports, or finds no driver at all.",
     .next = "Compare the CUDA version in the header of `nvidia-smi` with the program's. Upgrade the driver, "
             "or install a build for the older CUDA. If nvidia-smi is missing in a container, start that "
             "with `--gpus all`.",
     .source = "cuda driver_types.h and cuda.h, ollama",
     .follows = "driver-unbound no-gpu"},
    {.id = "cuda-36",
     .pattern = "cudaErrorCallRequiresNewerDriver|CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER|API call is not "
                "supported in the installed CUDA driver",
     .layer = Layer::libraries,
     .brief = "call needs a newer driver",
     .cause = "The program uses a CUDA call that this driver is too old to have.",
     .next = "Upgrade the driver to the branch of the program's CUDA version, or install a build for the "
             "version in the header of `nvidia-smi`.",
     .source = "cuda driver_types.h and cuda.h"},
    {.id = "cuda-46",
     .pattern = "cudaErrorDevicesUnavailable|CUDA_ERROR_DEVICE_UNAVAILABLE|is/are busy or "
                "unavailable|devices are busy or unavailable|Cuda API error detected*(0x2e)",
     .layer = Layer::driver,
     .brief = "GPU busy or unavailable",
     .cause = "The GPU refuses a new CUDA context, most often because it is in exclusive compute mode and "
              "another process holds it.",
     .next = "`nvidia-smi -q -d COMPUTE,PIDS` shows the mode and the holder; `sudo nvidia-smi -c DEFAULT` "
             "lets processes share it. If the mode is Default, look for an Xid or a pending reset with `sudo "
             "gpuvet check`. A vGPU guest needs a licence and a C or Q profile.",
     .source = "cuda driver_types.h and cuda.h",
     .follows = "compute-prohibited gpu-lost xid aer-errors gpu-needs-reset ecc-uncorrectable nvml-15 "
                "nvml-16 nvrm-needs-reset nvrm-gpu-lost nvrm-gsp-hung uvm-fatal"},
    {.id = "cuda-100",
     .pattern =
         "cudaErrorNoDevice|CUDA_ERROR_NO_DEVICE|no CUDA-capable device is detected|No CUDA GPUs are "
         "available|Cuda API error detected*(0x64)|cudaGetDeviceCount returned 38|No CUDA capable GPUs found",
     .layer = Layer::driver,
     .brief = "CUDA finds no GPU",
     .cause = "CUDA finds no GPU that this process may use.",
     .next = "Run `nvidia-smi -L` where the program runs. If it lists GPUs, CUDA_VISIBLE_DEVICES is empty or "
             "wrong, or MIG is on with no instance. If it does so only on the host, the container or job was "
             "given none. Otherwise run `sudo gpuvet check`.",
     .source = "cuda driver_types.h and cuda.h",
     .follows = "driver-unbound gpu-lost bar-unassigned driver-version no-gpu modprobe-not-found "
                "modprobe-key modprobe-format modprobe-no-device dkms-build dkms-headers module-rejected "
                "nvrm-api-mismatch nvml-cgroup mig-empty mig-no-instances",
     .cases =
         {{{When::mig_enabled, Weight::fail,
            "CUDA finds no GPU, because in MIG mode it can use only instances.",
            "`nvidia-smi -L` must list a MIG device, and CUDA_VISIBLE_DEVICES must name it. Create one with "
            "`sudo nvidia-smi mig -cgi PROFILE -C`, or turn MIG off with `sudo nvidia-smi -mig 0`."},
           {When::driver_answers, Weight::fail,
            "The driver works, and the GPUs are hidden from this process.",
            "Check CUDA_VISIBLE_DEVICES, and that the container or job was given GPUs."},
           {When::on_vfio, Weight::fail, "CUDA finds no GPU, because vfio-pci holds it for a guest.",
            "Run the program in the guest, or bind the GPU to nvidia."}}}},
    {.id = "cuda-101",
     .pattern = "cudaErrorInvalidDevice|CUDA_ERROR_INVALID_DEVICE|invalid device ordinal|AssertionError: "
                "Invalid device id|Cuda API error detected*(0x65)",
     .layer = Layer::application,
     .brief = "no GPU with that index",
     .cause = "The program asked for a GPU index that it cannot see.",
     .next = "Indices count from 0 within CUDA_VISIBLE_DEVICES, so start no more local ranks than "
             "`nvidia-smi -L` lists. If that lists too few GPUs, or the error comes from counting them, run "
             "`sudo gpuvet check`.",
     .source = "cuda driver_types.h and cuda.h",
     .follows = "gpu-lost gpu-unlisted driver-unbound"},
    {.id = "cuda-102",
     .pattern = "cudaErrorDeviceNotLicensed|CUDA_ERROR_DEVICE_NOT_LICENSED|have valid Grid license",
     .layer = Layer::driver,
     .brief = "vGPU has no licence",
     .cause = "The virtual GPU has no licence, so CUDA refuses to run.",
     .next =
         "`nvidia-smi -q | grep -i license` shows the state, and `journalctl -u nvidia-gridd` the reason.",
     .source = "cuda driver_types.h and cuda.h"},
    {.id = "cuda-103",
     .pattern = "cudaErrorSoftwareValidityNotEstablished|cuda*integrity checks failed",
     .layer = Layer::libraries,
     .brief = "CUDA's self-check failed",
     .cause = "The CUDA runtime could not verify itself or the driver's library.",
     .next =
         "Reinstall the driver and the runtime, and remove any library that LD_PRELOAD puts before libcuda.",
     .source = "cuda driver_types.h and cuda.h"},
    {.id = "cuda-200",
     .pattern = "cudaErrorInvalidKernelImage|CUDA_ERROR_INVALID_IMAGE|CUDA_ERROR_INVALID_SOURCE|device "
                "kernel image is invalid",
     .layer = Layer::libraries,
     .brief = "kernel image does not load",
     .cause = "The driver cannot load the program's GPU code, which was built by a newer toolkit or for "
              "another GPU.",
     .next = "Compare the CUDA version in the header of `nvidia-smi` with the build's. Upgrade the driver or "
             "rebuild, and clear caches such as ~/.triton and ~/.nv.",
     .source = "cuda driver_types.h and cuda.h"},
    {.id = "cuda-209",
     .pattern = "cudaErrorNoKernelImageForDevice|CUDA_ERROR_NO_BINARY_FOR_GPU|no kernel image is available "
                "for execution|is not compatible with the current PyTorch installation|PyTorch no longer "
                "supports this GPU|Cuda API error detected*(0xd1)",
     .layer = Layer::libraries,
     .brief = "not built for this GPU",
     .cause = "The program holds no code for this GPU's architecture.",
     .next = "`nvidia-smi --query-gpu=compute_cap --format=csv` gives the architecture. Install a build that "
             "includes it, or rebuild with it in TORCH_CUDA_ARCH_LIST or CMAKE_CUDA_ARCHITECTURES.",
     .source = "cuda driver_types.h and cuda.h"},
    {.id = "cuda-98",
     .pattern = "cudaErrorInvalidDeviceFunction|invalid device function",
     .layer = Layer::libraries,
     .brief = "kernel missing for this GPU",
     .cause = "A kernel of the program was not compiled for this GPU's architecture.",
     .next = "Rebuild for the architecture that `nvidia-smi --query-gpu=compute_cap --format=csv` or "
             "`rocminfo` gives.",
     .source = "cuda driver_types.h and cuda.h"},
    {.id = "cuda-218",
     .pattern = "cudaErrorInvalidPtx|CUDA_ERROR_INVALID_PTX|a PTX JIT compilation failed",
     .layer = Layer::libraries,
     .brief = "PTX does not compile",
     .cause = "The driver could not compile the program's PTX for this GPU.",
     .next = "Rebuild for this GPU's architecture, or upgrade the driver to the toolkit's version.",
     .source = "cuda driver_types.h and cuda.h"},
    {.id = "cuda-221",
     .pattern =
         "cudaErrorJitCompilerNotFound|CUDA_ERROR_JIT_COMPILER_NOT_FOUND|PTX JIT compiler library not found",
     .layer = Layer::libraries,
     .brief = "PTX compiler library missing",
     .cause = "The driver's libnvidia-ptxjitcompiler is missing, or has another version than libcuda.",
     .next = "`ldconfig -p | grep ptxjit` must show the driver's version. Reinstall the driver's compute "
             "libraries.",
     .source = "cuda driver_types.h and cuda.h"},
    {.id = "cuda-222",
     .pattern = "cudaErrorUnsupportedPtxVersion|CUDA_ERROR_UNSUPPORTED_PTX_VERSION|PTX was compiled with an "
                "unsupported toolchain",
     .layer = Layer::libraries,
     .brief = "toolkit newer than the driver",
     .cause = "The program's PTX comes from a newer toolkit than the driver can compile.",
     .next = "Upgrade the driver, or build with the CUDA version in the header of `nvidia-smi`.",
     .source = "cuda driver_types.h and cuda.h"},
    {.id = "cuda-223",
     .pattern = "cudaErrorJitCompilationDisabled|CUDA_ERROR_JIT_COMPILATION_DISABLED|PTX JIT compilation was "
                "disabled",
     .layer = Layer::application,
     .brief = "PTX compilation is disabled",
     .cause = "The program needs its PTX compiled, and the environment forbids that.",
     .next = "Unset CUDA_DISABLE_PTX_JIT, or rebuild for this GPU.",
     .source = "cuda driver_types.h and cuda.h"},
    {.id = "cuda-304",
     .pattern = "cudaErrorOperatingSystem|CUDA_ERROR_OPERATING_SYSTEM|OS call failed or operation not "
                "supported on this OS",
     .layer = Layer::container,
     .brief = "system call refused to CUDA",
     .cause = "A system call that CUDA needs was refused, most often by a sandbox.",
     .next = "`strace -f -e status=failed` names the call. Look at seccomp, AppArmor or the unit's "
             "restrictions, then at `ulimit -l` and the size of /dev/shm.",
     .source = "cuda driver_types.h and cuda.h"},
    {.id = "cuda-800",
     .pattern = "cudaErrorNotPermitted|CUDA_ERROR_NOT_PERMITTED|CUDA error: operation not permitted|Cuda "
                "failure*operation not permitted",
     .unless = "capturing",
     .layer = Layer::container,
     .brief = "CUDA operation not permitted",
     .cause =
         "CUDA was denied an operation, by a device's permissions or because it was called from a callback.",
     .next = "Check that the process may open /dev/nvidia*, /dev/nvidia-caps and any IMEX channel.",
     .source = "cuda driver_types.h and cuda.h"},
    {.id = "cuda-801",
     .pattern = "cudaErrorNotSupported|CUDA_ERROR_NOT_SUPPORTED|CUDA error: operation not supported|Cuda "
                "failure*operation not supported|Error 801: operation not "
                "supported|cudaGetDeviceCount*operation not supported",
     .layer = Layer::driver,
     .brief = "CUDA feature not supported here",
     .cause = "This GPU or its mode lacks a feature that the program uses, as with unified or virtual memory "
              "on a vGPU, under MIG or in WSL.",
     .next = "`nvidia-smi -q` shows the virtualisation and MIG modes. Enable unified memory for the vGPU, or "
             "turn the feature off: NCCL_CUMEM_ENABLE=0, or no `expandable_segments` in PyTorch.",
     .source = "cuda driver_types.h and cuda.h"},
    {.id = "cuda-802",
     .pattern = "cudaErrorSystemNotReady|CUDA_ERROR_SYSTEM_NOT_READY|system not yet initialized|Cuda API "
                "error detected*(0x322)",
     .layer = Layer::driver,
     .brief = "NVLink fabric not ready",
     .cause = "CUDA cannot start (error 802), because Fabric Manager has not set up the NVSwitches.",
     .next = "Install Fabric Manager in exactly the driver's version, and run `sudo systemctl start "
             "nvidia-fabricmanager`; `journalctl -u nvidia-fabricmanager` says why it stopped. A guest needs "
             "the NVSwitches passed through, or a Fabric Manager on its host.",
     .source = "cuda driver_types.h and cuda.h",
     .follows = "fabric-not-ready fm-version fm-ib-modules",
     .same_as = "cuda-error"},
    {.id = "cuda-803",
     .pattern = "cudaErrorSystemDriverMismatch|CUDA_ERROR_SYSTEM_DRIVER_MISMATCH|unsupported display driver "
                "/ cuda driver combination|does not match DSO version|Cuda API error "
                "detected*(0x323)|version mismatch between driver and cuda driver library",
     .layer = Layer::libraries,
     .brief = "libcuda and module differ",
     .cause = "The libcuda that was loaded does not belong to the running kernel module, as when a "
              "cuda-compat package shadows the driver's library.",
     .next = "Compare `ldconfig -p | grep libcuda.so` with `cat /proc/driver/nvidia/version`. Take "
             "/usr/local/cuda/compat off the library path if the host's driver is the newer one; after a "
             "driver upgrade, reboot.",
     .source = "cuda driver_types.h and cuda.h, ollama",
     .follows = "driver-version nvml-18 nvrm-api-mismatch"},
    {.id = "cuda-804",
     .pattern = "cudaErrorCompatNotSupportedOnDevice|CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE|forward "
                "compatibility was attempted on non supported HW",
     .layer = Layer::libraries,
     .brief = "libcuda newer than the module",
     .cause = "libcuda is newer than the kernel module, and this GPU does not support forward compatibility.",
     .next = "If the driver has just been upgraded, reboot. Otherwise take the cuda-compat folder off the "
             "library path, and upgrade the driver or use an image with an older CUDA.",
     .source = "cuda driver_types.h and cuda.h",
     .follows = "driver-version nvml-18 nvrm-api-mismatch"},
    {.id = "cuda-805",
     .pattern = "cudaErrorMpsConnectionFailed|CUDA_ERROR_MPS_CONNECTION_FAILED|MPS client failed to connect",
     .layer = Layer::driver,
     .brief = "MPS daemon not reachable",
     .cause = "The program cannot reach the MPS daemon.",
     .next = "Start `nvidia-cuda-mps-control -d`, or unset CUDA_MPS_PIPE_DIRECTORY. A client needs the "
             "daemon's pipe folder, its IPC namespace and the server's user.",
     .source = "cuda driver_types.h and cuda.h"},
    {.id = "cuda-806",
     .pattern =
         "cudaErrorMpsRpcFailure|CUDA_ERROR_MPS_RPC_FAILURE|between the MPS server and the MPS client failed",
     .layer = Layer::driver,
     .brief = "MPS server stopped answering",
     .cause = "The MPS server stopped answering its client.",
     .next = "Read /var/log/nvidia-mps/server.log, then restart the daemon and its clients.",
     .source = "cuda driver_types.h and cuda.h"},
    {.id = "cuda-807",
     .pattern = "cudaErrorMpsServerNotReady|CUDA_ERROR_MPS_SERVER_NOT_READY|MPS server is not ready",
     .layer = Layer::driver,
     .brief = "MPS server is recovering",
     .cause = "The MPS server takes no clients while it recovers from another client's fault.",
     .next = "End the clients that `echo ps | nvidia-cuda-mps-control` lists, and try again.",
     .source = "cuda driver_types.h and cuda.h"},
    {.id = "cuda-808",
     .pattern = "cudaErrorMpsMaxClientsReached|CUDA_ERROR_MPS_MAX_CLIENTS_REACHED|required to create MPS "
                "client have been exhausted",
     .layer = Layer::application,
     .brief = "too many MPS clients",
     .cause = "The MPS server has as many clients as the GPU allows.",
     .next = "Run fewer processes on this GPU.",
     .source = "cuda driver_types.h and cuda.h"},
    {.id = "cuda-809",
     .pattern = "cudaErrorMpsMaxConnectionsReached|CUDA_ERROR_MPS_MAX_CONNECTIONS_REACHED|required to "
                "support device connections have been exhausted",
     .layer = Layer::application,
     .brief = "too many MPS connections",
     .cause = "The MPS clients have used up the GPU's connections.",
     .next = "Lower CUDA_DEVICE_MAX_CONNECTIONS, or run fewer clients.",
     .source = "cuda driver_types.h and cuda.h"},
    {.id = "cuda-810",
     .pattern =
         "cudaErrorMpsClientTerminated|CUDA_ERROR_MPS_CLIENT_TERMINATED|MPS client has been terminated",
     .layer = Layer::application,
     .brief = "MPS ended this client",
     .cause = "The MPS server ended this client on request.",
     .next = "/var/log/nvidia-mps/control.log shows the request. Start the program again.",
     .source = "cuda driver_types.h and cuda.h"},
    {.id = "cuda-999",
     .pattern = "cudaErrorUnknown|CUDA_ERROR_UNKNOWN|cuda*unknown error|999*: unknown error|Cuda API error "
                "detected*(0x3e7)|cudaGetDeviceCount returned 30|cuda runtime error (30)|unknown error "
                "initializing cuda driver library",
     .unless = "NVML",
     .layer = Layer::driver,
     .brief = "CUDA cannot use the driver",
     .cause = "CUDA met a driver that is in a bad state, most often a missing or stale nvidia_uvm module.",
     .next = "If nvidia-smi works, run `sudo modprobe -r nvidia_uvm; sudo nvidia-modprobe -u -c 0`, and give "
             "a container /dev/nvidia-uvm. If it happened in the middle of a job, look for an Xid with `sudo "
             "gpuvet check`.",
     .source = "cuda driver_types.h and cuda.h, ollama",
     .follows =
         "modprobe-alias driver-unbound gpu-lost bar-unassigned driver-version no-gpu modprobe-not-found "
         "modprobe-key modprobe-format modprobe-no-device dkms-build dkms-headers module-rejected "
         "nvrm-api-mismatch xid uvm-fatal uvm-start module-uvm-symbol nvrm-needs-reset"},
};

} // namespace

Messages cuda_start_messages() {
  return k_cuda_start_rows;
}

} // namespace gpuvet::messages
