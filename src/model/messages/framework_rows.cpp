// What PyTorch and the model servers add to the errors below them.
#include "model/messages/programs.hpp"

namespace gpuvet::messages {
namespace {

constexpr Message k_framework_rows[] = {
    {.id = "torch-watchdog",
     .pattern = "Watchdog caught collective operation timeout|ran for*milliseconds before timing out|Some "
                "NCCL operations have failed or timed out|NCCL communicator was aborted|Timeout at NCCL "
                "work|Received a dump signal due to a collective timeout|failed to pass monitoredBarrier in",
     .layer = Layer::application,
     .brief = "a collective timed out",
     .cause = "A collective timed out because a rank never joined it, which is more often the job's doing "
              "than the machine's.",
     .next = "If it follows a checkpoint, evaluation or data loading, one rank was slow or took another "
             "branch: raise the timeout, and find it with `py-spy dump`. If the very first collective hangs "
             "and NCCL_P2P_DISABLE=1 cures it, run `sudo gpuvet check`, for ACS and the IOMMU.",
     .source = "pytorch ProcessGroupNCCL.cpp",
     .follows = "acs-redirect iommu-fault iommu-translated guest-rdma p2p-data",
     .is_wrapper = true},
    {.id = "torch-heartbeat",
     .pattern = "watchdog got stuck for|Heartbeat monitor timed out",
     .layer = Layer::application,
     .brief = "NCCL watchdog got stuck",
     .cause = "PyTorch's watchdog itself hung, in a CUDA call or on Python's lock.",
     .next = "Look for an Xid with `sudo gpuvet check`. With none, take a `py-spy dump`, or raise "
             "TORCH_NCCL_HEARTBEAT_TIMEOUT_SEC.",
     .source = "pytorch ProcessGroupNCCL.cpp",
     .is_wrapper = true},
    {.id = "torch-nccl",
     .pattern = "NCCL error in:|DistBackendError|watchdog thread terminated with exception|RuntimeError: "
                "NCCL error|we are taking the entire process down",
     .layer = Layer::application,
     .brief = "NCCL failed under PyTorch",
     .cause = "NCCL failed, and the text does not show why.",
     .next = "Run the job with NCCL_DEBUG=WARN, and paste the first warning.",
     .source = "pytorch ProcessGroupNCCL.cpp",
     .follows = "acs-redirect iommu-fault iommu-translated guest-rdma p2p-data",
     .is_wrapper = true,
     .same_as = "nccl-error"},
    {.id = "torch-child",
     .pattern =
         "ChildFailedError|failed (exitcode: *local_rank|ProcessExitedException|ProcessRaisedException",
     .layer = Layer::application,
     .brief = "a worker process failed",
     .cause = "A worker failed, and torchrun ended the others.",
     .next = "Paste that worker's own error, which comes earlier.",
     .source = "pytorch torch/distributed/elastic",
     .is_wrapper = true},
    {.id = "torch-killed",
     .pattern =
         "failed (exitcode: -9|Signal 9 (SIGKILL) received|terminated with signal SIGKILL|Detected*oom-kill "
         "event*|Detected*oom_kill event*|worker*is killed by signal: Killed",
     .layer = Layer::container,
     .brief = "killed, probably for host memory",
     .cause = "A process was killed from outside, most often because the host's or the job's memory ran out.",
     .next = "`sudo dmesg | grep -i oom` confirms it. Raise the memory limit, or load less at once.",
     .source = "pytorch torch/distributed/elastic"},
    {.id = "torch-shm",
     .pattern = "insufficient shared memory (shm)|is killed by signal: Bus error|unable to write to file "
                "</torch_*|Signal 7 (SIGBUS) received|failed (exitcode: -7",
     .layer = Layer::container,
     .brief = "/dev/shm is too small",
     .cause = "A process died on shared memory, which points to a /dev/shm that is too small.",
     .next = "`df -h /dev/shm` shows the room. Give a container `--shm-size` or `--ipc=host`.",
     .source = "pytorch torch/csrc/DataLoader.cpp"},
    {.id = "torch-port",
     .pattern = "The server socket has failed to listen on any local network address|server socket has "
                "failed to bind*Address already in use|RuntimeError: Address already in use",
     .layer = Layer::application,
     .brief = "rendezvous port is taken",
     .cause = "Another process already listens on the job's rendezvous port.",
     .next = "End the earlier run, which `ss -ltnp` shows, or choose another --master_port.",
     .source = "pytorch torch/csrc/distributed/c10d/socket.cpp"},
    {.id = "torch-rendezvous",
     .pattern = "The client socket has timed out after|The client socket has failed to connect to any "
                "network address|RendezvousConnectionError|RendezvousTimeoutError|Timed out after*waiting "
                "for clients|Timed out initializing process group in store based barrier|RuntimeError: "
                "Socket Timeout|RuntimeError: connect() timed out",
     .layer = Layer::network,
     .brief = "ranks did not all meet",
     .cause = "Not every rank reached the job's rendezvous in time.",
     .next = "Check that all nodes started, with the same MASTER_ADDR, port and world size, and that `nc -z "
             "ADDR PORT` works from each.",
     .source = "pytorch torch/csrc/distributed/c10d/socket.cpp"},
    {.id = "torch-store",
     .pattern = "retrieving ncclUniqueId from|DistStoreError|DistNetworkError|Failed to check the \"should "
                "dump\" flag on TCPStore|[c10d] recvValue failed|[c10d] sendBytes failed",
     .layer = Layer::application,
     .brief = "rank 0 stopped answering",
     .cause = "The ranks lost the store that rank 0 keeps, so that rank died or is far behind.",
     .next = "Read the output of rank 0.",
     .source = "pytorch torch/csrc/distributed/c10d/socket.cpp",
     .is_wrapper = true},
    {.id = "torch-ipv6",
     .pattern = "socket cannot be initialized*Address family not supported|The hostname of the client socket "
                "cannot be retrieved|The client socket has failed to connect to*errno: 99",
     .layer = Layer::network,
     .weight = Weight::silent,
     .source = "pytorch torch/csrc/distributed/c10d/socket.cpp"},
    {.id = "torch-mismatch",
     .pattern = "Detected mismatch between collectives on ranks|DDP expects same model across all "
                "ranks|Expected to have finished reduction in the prior iteration",
     .layer = Layer::application,
     .brief = "ranks run different collectives",
     .cause = "The ranks do not run the same collectives, which is a bug in the job.",
     .next = "Run it with TORCH_DISTRIBUTED_DEBUG=DETAIL, and look for a branch that only some ranks take.",
     .source = "pytorch ProcessGroupWrapper.cpp, reducer.cpp"},
    {.id = "torch-fork",
     .pattern = "Cannot re-initialize CUDA in forked subprocess",
     .layer = Layer::application,
     .brief = "forked after using CUDA",
     .cause = "The program forked after it had used CUDA.",
     .next = "Use the `spawn` start method; for vLLM, set VLLM_WORKER_MULTIPROC_METHOD=spawn.",
     .source = "pytorch torch/cuda/__init__.py"},
    {.id = "torch-cpu-build",
     .pattern = "Torch not compiled with CUDA enabled|Distributed package doesn't have NCCL built in",
     .layer = Layer::libraries,
     .brief = "PyTorch built without CUDA",
     .cause = "This build of PyTorch has no GPU support.",
     .next = "Install a CUDA or ROCm build; `python -c 'import torch; print(torch.version.cuda)'` shows "
             "which it is.",
     .source = "pytorch torch/cuda/__init__.py"},
    {.id = "torch-no-gpu",
     .pattern = "ProcessGroupNCCL is only supported with GPUs|but torch.cuda.is_available() is False|Failed "
                "to infer device type",
     .layer = Layer::driver,
     .brief = "the program sees no GPU",
     .cause = "The program sees no GPU.",
     .next = "Run `nvidia-smi -L` in the same place, and `sudo gpuvet check` on the host.",
     .source = "pytorch torch/cuda/__init__.py",
     .is_wrapper = true},
    {.id = "torch-device-count",
     .pattern = "device >= 0 && device < num_gpus",
     .layer = Layer::application,
     .brief = "GPU count changed after import",
     .cause = "PyTorch counted more GPUs than CUDA then offered.",
     .next = "Set CUDA_VISIBLE_DEVICES before torch is imported. Under MIG, name one instance in it.",
     .source = "pytorch aten/src/ATen/cuda/CUDAContext.cpp"},
    {.id = "torch-nvml-assert",
     .pattern = "NVML_SUCCESS == r INTERNAL ASSERT FAILED",
     .layer = Layer::application,
     .brief = "GPU memory ran out",
     .cause = "GPU memory ran out, and PyTorch failed while asking NVML who holds it, as it does on a MIG "
              "instance.",
     .next = "Use less memory, or a larger instance.",
     .source = "pytorch c10/cuda/CUDACachingAllocator.cpp"},
    {.id = "torch-toolkit",
     .pattern = "The detected CUDA version*mismatches the version|Unsupported gpu architecture",
     .layer = Layer::libraries,
     .brief = "toolkit does not fit the build",
     .cause = "The installed CUDA toolkit does not fit PyTorch's version or this GPU.",
     .next = "Point CUDA_HOME at a toolkit of the version in `torch.version.cuda`.",
     .source = "pytorch torch/utils/cpp_extension.py"},
    {.id = "torch-exit-notice",
     .pattern = "process group has NOT been destroyed|destroy_process_group() was not called|to perform "
                "barrier as devices used by this process are currently unknown|To enable traceback see",
     .layer = Layer::application,
     .weight = Weight::silent,
     .source = "pytorch ProcessGroupNCCL.cpp"},
    {.id = "vllm-kv-cache",
     .pattern = "No available memory for the cache blocks|larger than the maximum number of tokens that can "
                "be stored in KV cache|larger than the available KV cache memory|Not enough memory. Please "
                "try to increase",
     .layer = Layer::application,
     .brief = "no room for KV cache",
     .cause = "The model's weights leave too little GPU memory for its KV cache.",
     .next = "Lower the context length, raise --gpu-memory-utilization or --mem-fraction-static, or spread "
             "the model over more GPUs.",
     .source = "vllm v1/core/kv_cache_utils.py, sglang model_runner.py"},
    {.id = "vllm-memory-taken",
     .pattern = "is less than desired GPU memory utilization|The memory capacity is unbalanced|Error in "
                "memory profiling",
     .layer = Layer::application,
     .brief = "another process holds GPU memory",
     .cause = "Another process holds part of the GPU memory that the server wants.",
     .next = "`nvidia-smi` lists it. End it, or lower the server's share of memory.",
     .source = "vllm v1/worker/gpu_worker.py, sglang model_runner.py"},
    {.id = "vllm-no-p2p",
     .pattern = "Custom allreduce is disabled because your platform lacks GPU P2P",
     .layer = Layer::driver,
     .weight = Weight::note,
     .brief = "server runs without P2P",
     .cause = "The server found no working P2P between its GPUs, and uses NCCL instead.",
     .next = "That is normal on GeForce cards. Elsewhere, `gpuvet p2p` names the pair and the reason.",
     .source = "vllm custom_all_reduce.py",
     .follows = "acs-redirect iommu-fault iommu-translated guest-rdma p2p-data p2p-unavailable"},
    {.id = "vllm-pcie-only",
     .pattern = "Custom allreduce is disabled because it's not supported on more than two PCIe-only GPUs",
     .layer = Layer::application,
     .weight = Weight::note,
     .brief = "no custom all-reduce on PCIe",
     .cause = "The server's own all-reduce needs NVLink for more than two GPUs, so it uses NCCL, which is "
              "harmless.",
     .next = "--disable-custom-all-reduce silences it.",
     .source = "vllm custom_all_reduce.py"},
    {.id = "vllm-all-reduce",
     .pattern = "Failed: Cuda error*custom_all_reduce*",
     .unless = "out of memory",
     .layer = Layer::driver,
     .brief = "custom all-reduce failed",
     .cause = "The server's own all-reduce could not share memory between the GPUs.",
     .next = "Start it with --disable-custom-all-reduce, or without `expandable_segments`. `gpuvet p2p` "
             "tests the pairs.",
     .source = "vllm csrc/custom_all_reduce.cuh",
     .follows = "acs-redirect iommu-fault iommu-translated guest-rdma p2p-data"},
    {.id = "vllm-too-few-gpus",
     .pattern = "is larger than the number of available GPUs|required GPUs exceeds the total number of "
                "available|must be divisible by tensor parallel size",
     .layer = Layer::application,
     .brief = "parallel size does not fit",
     .cause = "The server's parallel size does not fit the GPUs that it sees, or the model.",
     .next = "Compare --tensor-parallel-size with `nvidia-smi -L` in the same container; it must also divide "
             "the model's attention heads.",
     .source = "vllm config, executor",
     .follows = "gpu-lost gpu-unlisted"},
    {.id = "vllm-old-gpu",
     .pattern = "Bfloat16 is only supported on GPUs with compute capability|is not supported for the current "
                "GPU*Minimum capability|FlashAttention only supports Ampere GPUs or newer",
     .layer = Layer::application,
     .brief = "GPU too old for format",
     .cause = "This GPU's architecture lacks the number format or the kernel that the model needs.",
     .next = "Use --dtype half, or another quantisation or attention backend.",
     .source = "vllm platforms/cuda.py, flash-attention flash_api.cpp"},
    {.id = "vllm-stalled",
     .pattern = "No available shared memory broadcast block found in",
     .layer = Layer::application,
     .weight = Weight::warn,
     .brief = "a server worker is stalled",
     .cause = "A worker of the server has not answered for a minute, because it compiles or hangs.",
     .next = "If the GPUs stay at 100% and NCCL_P2P_DISABLE=1 cures it, run `sudo gpuvet check`, for ACS and "
             "the IOMMU.",
     .source = "vllm shm_broadcast.py",
     .follows = "acs-redirect iommu-fault iommu-translated guest-rdma p2p-data",
     .is_wrapper = true},
    {.id = "vllm-engine",
     .pattern =
         "Engine core initialization failed|EngineDeadError|AsyncEngineDeadError|EngineCore failed to "
         "start|EngineCore encountered a fatal error|WorkerProc failed to start|WorkerProc initialization "
         "failed|Engine process failed to start|Worker proc*died unexpectedly|Engine iteration timed "
         "out|Scheduler hit an exception|Received sigquit from a child process|Watchdog timeout "
         "(self.watchdog_timeout*|Capture cuda graph failed|Worker VllmWorkerProcess pid*died|RPC call to "
         "execute_model timed out|RPC call to sample_tokens timed out",
     .layer = Layer::application,
     .brief = "the server's engine died",
     .cause = "The model server's engine died, and the text does not show why.",
     .next = "Paste the worker's own error, which comes earlier, and run `sudo gpuvet check`.",
     .source = "vllm v1/engine, sglang scheduler.py",
     .is_wrapper = true},
    {.id = "llama-runner",
     .pattern = "llama runner process has terminated|llama runner process no longer running|timed out "
                "waiting for llama runner to start|model runner has unexpectedly stopped",
     .layer = Layer::application,
     .brief = "Ollama's runner died",
     .cause = "Ollama's runner died, and the text does not show why.",
     .next = "Paste the lines before it from `journalctl -u ollama`.",
     .source = "ollama llm/server.go",
     .is_wrapper = true},
    {.id = "llama-no-gpu",
     .pattern =
         "no compatible GPUs were discovered|no usable GPU found|not compiled with GPU offload support",
     .layer = Layer::driver,
     .weight = Weight::warn,
     .brief = "server fell back to CPU",
     .cause = "The server found no GPU that it can use, and runs on the processor.",
     .next = "Run `nvidia-smi -L` or `rocminfo` as its user and in its container, and check that the build "
             "has GPU support.",
     .source = "ollama discover/gpu.go, llama.cpp common/arg.cpp",
     .is_wrapper = true},
    {.id = "llama-host-memory",
     .pattern = "model requires more system memory",
     .layer = Layer::application,
     .brief = "model larger than memory",
     .cause = "The model does not fit in the free memory of the GPUs and the host.",
     .next = "Choose a smaller model or quantisation, or a shorter context.",
     .source = "ollama llm/server.go"},
    {.id = "burn-wrong-results",
     .pattern = "GPU 0: FAULTY|GPU 1: FAULTY|GPU 2: FAULTY|GPU 3: FAULTY|GPU 4: FAULTY|GPU 5: FAULTY|GPU 6: "
                "FAULTY|GPU 7: FAULTY|proc'd:*errors:* (WARNING!)|GPU 8: FAULTY|GPU 9: FAULTY|GPU 10: "
                "FAULTY|GPU 11: FAULTY|GPU 12: FAULTY|GPU 13: FAULTY|GPU 14: FAULTY|GPU 15: FAULTY",
     .layer = Layer::hardware,
     .brief = "wrong results under load",
     .cause = "gpu-burn got wrong results from a GPU under load.",
     .next = "If every GPU is faulty, rebuild gpu-burn for this architecture and CUDA version. If one is, "
             "undo any overclock, check its cooling and power, and have it replaced if it stays so.",
     .source = "gpu-burn gpu_burn-drv.cpp",
     .follows = "xid gpu-hot ecc-uncorrectable"},
    {.id = "burn-died",
     .pattern = "No clients are alive|Failure during compute|Couldn't init a GPU test|Gflop/s)   "
                "errors:*(DIED!)|Gflop/s) errors:*(DIED!)",
     .layer = Layer::libraries,
     .brief = "gpu-burn's workers died",
     .cause = "gpu-burn's work on a GPU ended with an error, even if its last lines say OK.",
     .next = "Read the CUDA error above it, and look for an Xid with `sudo gpuvet check`.",
     .source = "gpu-burn gpu_burn-drv.cpp",
     .is_wrapper = true},
    {.id = "tensorflow-notice",
     .pattern = "successful NUMA node read from SysFS had negative value|Attempting to register factory for "
                "plugin|Could not find TensorRT",
     .layer = Layer::libraries,
     .weight = Weight::silent,
     .source = "tensorflow stream_executor"},
};

} // namespace

Messages framework_messages() {
  return k_framework_rows;
}

} // namespace gpuvet::messages
