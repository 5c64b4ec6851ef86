// TensorFlow, JAX, TensorRT, Triton, CUDA's own libraries and its compiler.
#include "model/messages/programs.hpp"

namespace gpuvet::messages {
namespace {

constexpr Message k_library_rows[] = {
    {.id = "tensorflow-libraries",
     .pattern = "Cannot dlopen some GPU libraries|Skipping registering GPU devices",
     .layer = Layer::libraries,
     .brief = "TensorFlow lacks CUDA's libraries",
     .cause = "TensorFlow cannot load the CUDA libraries of its version, and leaves the GPUs unused.",
     .next =
         "Run `pip install 'tensorflow[and-cuda]'`. TF_CPP_MAX_VLOG_LEVEL=3 shows which library is missing.",
     .source = "TensorFlow",
     .follows = "toolkit-missing libcuda-missing"},
    {.id = "tensorflow-no-driver",
     .pattern = "Could not find cuda drivers on your machine|kernel driver does not appear to be running on "
                "this host",
     .layer = Layer::libraries,
     .weight = Weight::warn,
     .brief = "TensorFlow found no CUDA",
     .cause = "TensorFlow found no CUDA runtime or driver when it started.",
     .next = "Run `nvidia-smi`, and see whether `tf.config.list_physical_devices('GPU')` is empty.",
     .source = "TensorFlow",
     .is_wrapper = true},
    {.id = "tensorflow-memory",
     .pattern = "OOM when allocating tensor|ran out of memory trying to allocate|RESOURCE_EXHAUSTED: Out of "
                "memory|Dst tensor is not initialized",
     .unless = "this is not a failure",
     .layer = Layer::application,
     .brief = "GPU memory ran out",
     .cause = "TensorFlow or JAX ran out of the device's memory.",
     .next = "Use a smaller batch. Both take most of the memory at the start, so stop other processes on the "
             "GPU.",
     .source = "TensorFlow"},
    {.id = "tensorflow-cudnn",
     .pattern = "Failed to get convolution algorithm|DNN library is not found|DNN library initialization "
                "failed|Could not create cudnn handle|Unable to find a valid cuDNN algorithm|unable to find "
                "an engine to execute this computation",
     .layer = Layer::libraries,
     .brief = "cuDNN did not start",
     .cause = "cuDNN could not start or run, because GPU memory is full or its version does not fit.",
     .next = "Check free memory with `nvidia-smi`, and take other copies of cuDNN out of LD_LIBRARY_PATH.",
     .source = "TensorFlow",
     .is_wrapper = true},
    {.id = "xla-toolkit",
     .pattern = "libdevice not found at|Can't find libdevice directory|Couldn't invoke ptxas|Couldn't find a "
                "suitable version of ptxas|No PTX compilation provider is available",
     .layer = Layer::libraries,
     .brief = "XLA lacks CUDA's compiler",
     .cause = "XLA cannot find ptxas or libdevice, which belong to CUDA's compiler.",
     .next = "Install nvcc, and set XLA_FLAGS=--xla_gpu_cuda_data_dir to the toolkit's folder.",
     .source = "TensorFlow"},
    {.id = "xla-jit",
     .pattern = "TensorFlow was not built with CUDA kernel binaries compatible|is older than the ptxas CUDA "
                "version|older than the PTX compiler version",
     .layer = Layer::libraries,
     .weight = Weight::warn,
     .brief = "kernels will compile slowly",
     .cause = "The framework does not match this GPU or driver, so its kernels compile slowly at the start.",
     .next = "Upgrade whichever the line names as older.",
     .source = "TensorFlow"},
    {.id = "tensorflow-cpu-notice",
     .pattern = "This TensorFlow binary is optimized|oneDNN custom operations are on|computation placer "
                "already registered",
     .layer = Layer::libraries,
     .weight = Weight::silent,
     .source = "TensorFlow"},
    {.id = "jax-cpu-build",
     .pattern = "a CUDA-enabled jaxlib is not installed|No GPU/TPU found, falling back to CPU",
     .layer = Layer::libraries,
     .weight = Weight::warn,
     .brief = "JAX runs on the CPU",
     .cause = "JAX has no working CUDA plugin, and runs on the CPU.",
     .next = "Run `pip install -U 'jax[cuda12]'`, or the extra for your CUDA version.",
     .source = "JAX"},
    {.id = "jax-backend",
     .pattern = "Unable to initialize backend 'cuda'|Unable to initialize backend 'gpu'|Jax plugin "
                "configuration error|Outdated cu*installation found|no supported devices found for platform "
                "CUDA|Unknown backend gpu|Unknown backend: 'gpu' requested|Unknown backend cuda",
     .unless = "has no attribute|Could not find registered platform",
     .layer = Layer::libraries,
     .brief = "JAX cannot start CUDA",
     .cause = "JAX could not start its CUDA backend.",
     .next =
         "Run `nvidia-smi`. Unset LD_LIBRARY_PATH, so that JAX loads the CUDA libraries that pip installed.",
     .source = "JAX",
     .is_wrapper = true},
    {.id = "cublas-unsupported",
     .pattern = "CUBLAS_STATUS_NOT_SUPPORTED|CUBLAS_STATUS_ARCH_MISMATCH|CUBLAS_STATUS_INVALID_VALUE|CUDNN_"
                "STATUS_NOT_SUPPORTED*|CUDNN_STATUS_ARCH_MISMATCH|CUDNN_STATUS_BAD_PARAM*",
     .unless = "Plan failed with",
     .layer = Layer::application,
     .brief = "library refuses these arguments",
     .cause = "cuBLAS or cuDNN refuses this data type, shape or layout on this GPU.",
     .next = "Check that the GPU has the data type, and that LD_LIBRARY_PATH holds no other version of the "
             "library.",
     .source = "cuBLAS, cuDNN, cuFFT, cuSOLVER"},
    {.id = "cufft-failed",
     .pattern = "CUFFT_INTERNAL_ERROR|CUFFT_EXEC_FAILED|CUFFT_ALLOC_FAILED|CUSOLVER_STATUS_INTERNAL_ERROR|"
                "CUSOLVER_STATUS_EXECUTION_FAILED|CUSPARSE_STATUS_INTERNAL_ERROR|CUDNN_STATUS_MAPPING_ERROR|"
                "CUBLAS_STATUS_MAPPING_ERROR|CURAND_STATUS_LAUNCH_FAILURE",
     .layer = Layer::libraries,
     .brief = "a CUDA library failed",
     .cause = "A CUDA library failed, usually for want of GPU memory, or because it is older than the GPU.",
     .next = "Check free memory, and use a build for a newer CUDA. CUDA_LAUNCH_BLOCKING=1 shows an earlier "
             "error.",
     .source = "cuBLAS, cuDNN, cuFFT, cuSOLVER",
     .is_wrapper = true},
    {.id = "cudnn-sublibrary",
     .pattern = "CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED|Unable to load any of {libcudnn*|Could not load "
                "library libcudnn*|Library libcublas*is not found or cannot be loaded",
     .layer = Layer::libraries,
     .brief = "cuDNN or cuBLAS cannot load",
     .cause = "A part of cuDNN or cuBLAS is missing, or belongs to another version.",
     .next = "Install the major version that the line names, and put only that copy in LD_LIBRARY_PATH.",
     .source = "cuBLAS, cuDNN, cuFFT, cuSOLVER"},
    {.id = "nvcc-missing",
     .pattern =
         "nvcc: command not found|Command 'nvcc' not found|nvcc: not found|command not found: nvcc|CUDA_HOME "
         "environment variable is not set|CUDA_HOME does not exist|No CMAKE_CUDA_COMPILER could be found|No "
         "such file or directory*bin/nvcc|cuda_runtime.h: No such file|cuda.h: No such file",
     .layer = Layer::libraries,
     .brief = "CUDA toolkit not found",
     .cause = "The CUDA toolkit, which the driver does not include, is not installed or not on the path.",
     .next = "Install it, set CUDA_HOME, and add its bin folder to PATH. In a container, use a devel image.",
     .source = "nvcc"},
    {.id = "nvcc-host-compiler",
     .pattern = "unsupported GNU version|unsupported clang version",
     .layer = Layer::libraries,
     .brief = "compiler too new for nvcc",
     .cause = "The host's compiler is newer than this CUDA toolkit supports.",
     .next = "Give nvcc an older one with `-ccbin`, or upgrade the toolkit.",
     .source = "nvcc"},
    {.id = "ptxas-old",
     .pattern = "is not defined for option 'gpu-name'|invalid value for --gpu-architecture|Unsupported "
                ".version*current version is|Unknown CUDA arch",
     .layer = Layer::libraries,
     .brief = "CUDA's compiler is too old",
     .cause = "CUDA's compiler does not know this GPU's architecture or this version of PTX.",
     .next = "Use a toolkit, or a build of the framework, for a CUDA version that supports the GPU.",
     .source = "nvcc"},
    {.id = "triton-resources",
     .pattern = "out of resource: shared memory",
     .layer = Layer::application,
     .brief = "kernel needs more shared memory",
     .cause = "A Triton kernel needs more shared memory than this GPU has in one block.",
     .next = "Lower its block sizes or num_stages, or choose another attention backend.",
     .source = "Triton"},
    {.id = "triton-compiler",
     .pattern = "Failed to find C compiler|cannot find -lcuda",
     .layer = Layer::libraries,
     .brief = "cannot build against the driver",
     .cause = "A C compiler, or libcuda.so to link against, is missing.",
     .next = "Install gcc and Python's headers, and add the toolkit's lib64/stubs to LIBRARY_PATH.",
     .source = "Triton"},
    {.id = "triton-no-gpu",
     .pattern = "0 active drivers ([])|No CUDA runtime is found, using CUDA_HOME|Setting accelerator to CPU. "
                "If you have GPU|CUDA is not available. Disabling",
     .layer = Layer::libraries,
     .weight = Weight::warn,
     .brief = "framework sees no GPU",
     .cause = "PyTorch sees no GPU, which is normal only while an image is built.",
     .next = "Run `nvidia-smi`, and check that `torch.version.cuda` is set.",
     .source = "Triton",
     .is_wrapper = true},
    {.id = "kernel-old-gpu",
     .pattern =
         "type fp8e4nv not supported in this architecture|requires .target sm_*or higher|which is too old to "
         "be supported by the triton GPU compiler|No operator found for `memory_efficient_attention*|Current "
         "CUDA Device does not support bfloat16|CUDA GPU is too old",
     .layer = Layer::application,
     .brief = "no kernel for this GPU",
     .cause = "The kernel or data type that the job asks for is not available for this GPU.",
     .next = "Use float16 or another backend, or a build made for this GPU.",
     .source = "Triton"},
    {.id = "tensorrt-engine",
     .pattern = "engine plan file is generated on an incompatible device|engine plan file is not compatible "
                "with this version of TensorRT|Serialization assertion*failed",
     .layer = Layer::libraries,
     .brief = "engine was built elsewhere",
     .cause = "The TensorRT engine was built for another GPU or version, or its file is damaged.",
     .next = "Build it again on this GPU with this version of TensorRT.",
     .source = "TensorRT"},
    {.id = "tensorrt-gpu",
     .pattern = "Unsupported SM: 0x*|Target GPU SM*is not supported by this TensorRT release",
     .layer = Layer::libraries,
     .brief = "TensorRT does not support GPU",
     .cause = "This release of TensorRT does not support the GPU's architecture.",
     .next = "Choose a release whose support matrix lists the GPU.",
     .source = "TensorRT"},
    {.id = "onnx-provider",
     .pattern = "Failed to create CUDAExecutionProvider|Specified provider 'CUDAExecutionProvider' is not in "
                "available|Failed to load library*libonnxruntime_providers_cuda*",
     .layer = Layer::libraries,
     .brief = "ONNX Runtime cannot use CUDA",
     .cause = "ONNX Runtime cannot load its CUDA provider.",
     .next = "Install only onnxruntime-gpu, with the major versions of CUDA and cuDNN that it was built for.",
     .source = "ONNX Runtime",
     .is_wrapper = true},
};

} // namespace

Messages library_messages() {
  return k_library_rows;
}

} // namespace gpuvet::messages
