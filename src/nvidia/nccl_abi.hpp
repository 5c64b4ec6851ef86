#pragma once

#include "nvidia/cuda_abi.hpp"

// The part of NCCL's binary interface that gpuvet calls. scripts/check-cuda compares it with nccl.h.
namespace gpuvet::nccl {

constexpr const char* k_library = "libnccl.so.2";

enum class Status : unsigned { success = 0, cuda_error = 1, invalid_argument = 4, invalid_usage = 5 };
enum class DataType : unsigned { uint32 = 3 };
enum class Operation : unsigned { sum = 0 };

using Communicator = struct OpaqueCommunicator*;

// Tells the ranks of one job where to meet.
struct UniqueId {
  char bytes[128];
};

} // namespace gpuvet::nccl

// X(result, symbol, parameter types...). NCCL 2.3 has them all.
#define GPUVET_NCCL_FUNCTIONS(X)                                                                             \
  X(const char*, ncclGetErrorString, Status)                                                                 \
  X(Status, ncclGetVersion, int*)                                                                            \
  X(Status, ncclGetUniqueId, UniqueId*)                                                                      \
  X(Status, ncclCommInitRank, Communicator*, int, UniqueId, int)                                             \
  X(Status, ncclAllReduce, const void*, void*, std::size_t, DataType, Operation, Communicator,               \
    gpuvet::cuda::Stream)
