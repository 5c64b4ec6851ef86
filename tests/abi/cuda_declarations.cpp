// Compiles only if gpuvet's CUDA and NCCL declarations agree with NVIDIA's headers. scripts/check-cuda does
// so.

#include "counterpart.hpp"
#include "nvidia/nccl_abi.hpp"

#include <string_view>

#include <cuda.h>
#include <cudaTypedefs.h>
#include <nccl.h>

// The header now points these names at their second versions. The driver still exports the first, whose types
// cudaTypedefs.h keeps.
#undef cuDeviceGetUuid
#undef cuEventElapsedTime
std::remove_pointer_t<PFN_cuDeviceGetUuid_v9020> cuDeviceGetUuid;
std::remove_pointer_t<PFN_cuEventElapsedTime_v2000> cuEventElapsedTime;

namespace gpuvet {

SAME_TYPE(cuda::Status, CUresult);
SAME_TYPE(cuda::Attribute, CUdevice_attribute);
SAME_TYPE(cuda::PeerAttribute, CUdevice_P2PAttribute);
SAME_TYPE(cuda::Context, CUcontext);
SAME_TYPE(cuda::Stream, CUstream);
SAME_TYPE(cuda::Event, CUevent);
SAME_TYPE(cuda::Module, CUmodule);
SAME_TYPE(cuda::Kernel, CUfunction);
SAME_TYPE(cuda::Uuid, CUuuid);
SAME_TYPE(nccl::Status, ncclResult_t);
SAME_TYPE(nccl::DataType, ncclDataType_t);
SAME_TYPE(nccl::Operation, ncclRedOp_t);
SAME_TYPE(nccl::Communicator, ncclComm_t);
SAME_TYPE(nccl::UniqueId, ncclUniqueId);

namespace cuda {

#define SAME_FUNCTION(symbol, ...)                                                                           \
  static_assert(std::is_same_v<Theirs<Status(__VA_ARGS__)>, decltype(::symbol)>);
GPUVET_CUDA_FUNCTIONS(SAME_FUNCTION)
#undef SAME_FUNCTION

// A name that the header redirects would load an older interface than the one that was just compared.
#define SPELLING(symbol) #symbol
#define NOT_REDIRECTED(symbol, ...) static_assert(std::string_view(#symbol) == SPELLING(symbol));
GPUVET_CUDA_FUNCTIONS(NOT_REDIRECTED)

SAME_VALUE(Status::success, CUDA_SUCCESS);
SAME_VALUE(Status::invalid_value, CUDA_ERROR_INVALID_VALUE);
SAME_VALUE(Status::out_of_memory, CUDA_ERROR_OUT_OF_MEMORY);
SAME_VALUE(Status::not_initialized, CUDA_ERROR_NOT_INITIALIZED);
SAME_VALUE(Status::stub_library, CUDA_ERROR_STUB_LIBRARY);
SAME_VALUE(Status::device_unavailable, CUDA_ERROR_DEVICE_UNAVAILABLE);
SAME_VALUE(Status::no_device, CUDA_ERROR_NO_DEVICE);
SAME_VALUE(Status::invalid_device, CUDA_ERROR_INVALID_DEVICE);
SAME_VALUE(Status::invalid_context, CUDA_ERROR_INVALID_CONTEXT);
SAME_VALUE(Status::map_failed, CUDA_ERROR_MAP_FAILED);
SAME_VALUE(Status::ecc_uncorrectable, CUDA_ERROR_ECC_UNCORRECTABLE);
SAME_VALUE(Status::peer_unsupported, CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
SAME_VALUE(Status::invalid_ptx, CUDA_ERROR_INVALID_PTX);
SAME_VALUE(Status::jit_missing, CUDA_ERROR_JIT_COMPILER_NOT_FOUND);
SAME_VALUE(Status::jit_disabled, CUDA_ERROR_JIT_COMPILATION_DISABLED);
SAME_VALUE(Status::invalid_handle, CUDA_ERROR_INVALID_HANDLE);
SAME_VALUE(Status::not_found, CUDA_ERROR_NOT_FOUND);
SAME_VALUE(Status::not_ready, CUDA_ERROR_NOT_READY);
SAME_VALUE(Status::illegal_address, CUDA_ERROR_ILLEGAL_ADDRESS);
SAME_VALUE(Status::peer_already_enabled, CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
SAME_VALUE(Status::peer_not_enabled, CUDA_ERROR_PEER_ACCESS_NOT_ENABLED);
SAME_VALUE(Status::too_many_peers, CUDA_ERROR_TOO_MANY_PEERS);
SAME_VALUE(Status::system_not_ready, CUDA_ERROR_SYSTEM_NOT_READY);
SAME_VALUE(Status::driver_mismatch, CUDA_ERROR_SYSTEM_DRIVER_MISMATCH);
SAME_VALUE(Status::compat_unsupported, CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE);
SAME_VALUE(Status::unknown, CUDA_ERROR_UNKNOWN);
SAME_VALUE(Attribute::multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
SAME_VALUE(Attribute::compute_mode, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE);
SAME_VALUE(k_compute_prohibited, CU_COMPUTEMODE_PROHIBITED);
SAME_VALUE(Attribute::unified_addressing, CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING);
SAME_VALUE(PeerAttribute::native_atomics, CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED);
SAME_VALUE(k_stream_non_blocking, CU_STREAM_NON_BLOCKING);
SAME_VALUE(k_host_portable, CU_MEMHOSTALLOC_PORTABLE);
SAME_VALUE(k_host_mapped, CU_MEMHOSTALLOC_DEVICEMAP);

} // namespace cuda

namespace nccl {

#define SAME_FUNCTION(result, symbol, ...)                                                                   \
  static_assert(std::is_same_v<Theirs<result(__VA_ARGS__)>, decltype(::symbol)>);
GPUVET_NCCL_FUNCTIONS(SAME_FUNCTION)

SAME_VALUE(Status::success, ncclSuccess);
SAME_VALUE(Status::cuda_error, ncclUnhandledCudaError);
SAME_VALUE(Status::invalid_argument, ncclInvalidArgument);
SAME_VALUE(Status::invalid_usage, ncclInvalidUsage);
SAME_VALUE(DataType::uint32, ncclUint32);
SAME_VALUE(Operation::sum, ncclSum);

} // namespace nccl

} // namespace gpuvet
