#pragma once

#include <cstddef>

// The part of the CUDA driver's binary interface that gpuvet calls, so that building needs no toolkit.
// scripts/check-cuda compares all of it with NVIDIA's header: what is added here goes in tests/abi too.
namespace gpuvet::cuda {

constexpr const char* k_library = "libcuda.so.1";

enum class Status : unsigned {
  success = 0,
  invalid_value = 1,
  out_of_memory = 2,
  not_initialized = 3,
  stub_library = 34,
  device_unavailable = 46,
  no_device = 100,
  invalid_device = 101,
  invalid_context = 201,
  map_failed = 205,
  ecc_uncorrectable = 214,
  peer_unsupported = 217,
  invalid_ptx = 218,
  jit_missing = 221,
  jit_disabled = 223,
  invalid_handle = 400,
  not_found = 500,
  not_ready = 600,
  illegal_address = 700,
  peer_already_enabled = 704,
  peer_not_enabled = 705,
  too_many_peers = 711,
  system_not_ready = 802,
  driver_mismatch = 803,
  compat_unsupported = 804,
  unknown = 999,
};

enum class Attribute : unsigned { multiprocessors = 16, compute_mode = 20, unified_addressing = 41 };
enum class PeerAttribute : unsigned { native_atomics = 3 };

constexpr int k_compute_prohibited = 2;
constexpr unsigned k_stream_non_blocking = 1;
constexpr unsigned k_host_portable = 1;
constexpr unsigned k_host_mapped = 2;

using Device = int;
using Pointer = unsigned long long;
using Context = struct OpaqueContext*;
using Stream = struct OpaqueStream*;
using Event = struct OpaqueEvent*;
using Module = struct OpaqueModule*;
using Kernel = struct OpaqueKernel*;

struct Uuid {
  char bytes[16];
};

} // namespace gpuvet::cuda

// X(symbol, parameter types...); each returns a Status. The names are exact: without its suffix a memory call
// has the old 32-bit interface, and some other calls gain a parameter with one.
#define GPUVET_CUDA_FUNCTIONS(X)                                                                             \
  X(cuGetErrorName, Status, const char**)                                                                    \
  X(cuInit, unsigned)                                                                                        \
  X(cuDeviceGetCount, int*)                                                                                  \
  X(cuDeviceGet, Device*, int)                                                                               \
  X(cuDeviceGetName, char*, int, Device)                                                                     \
  X(cuDeviceGetUuid, Uuid*, Device)                                                                          \
  X(cuDeviceGetUuid_v2, Uuid*, Device)                                                                       \
  X(cuDeviceGetPCIBusId, char*, int, Device)                                                                 \
  X(cuDeviceGetAttribute, int*, Attribute, Device)                                                           \
  X(cuDeviceTotalMem_v2, std::size_t*, Device)                                                               \
  X(cuDeviceCanAccessPeer, int*, Device, Device)                                                             \
  X(cuDeviceGetP2PAttribute, int*, PeerAttribute, Device, Device)                                            \
  X(cuDevicePrimaryCtxRetain, Context*, Device)                                                              \
  X(cuCtxSetCurrent, Context)                                                                                \
  X(cuCtxEnablePeerAccess, Context, unsigned)                                                                \
  X(cuCtxDisablePeerAccess, Context)                                                                         \
  X(cuMemGetInfo_v2, std::size_t*, std::size_t*)                                                             \
  X(cuMemAlloc_v2, Pointer*, std::size_t)                                                                    \
  X(cuMemFree_v2, Pointer)                                                                                   \
  X(cuMemHostAlloc, void**, std::size_t, unsigned)                                                           \
  X(cuMemFreeHost, void*)                                                                                    \
  X(cuMemcpyAsync, Pointer, Pointer, std::size_t, Stream)                                                    \
  X(cuMemcpyPeerAsync, Pointer, Context, Pointer, Context, std::size_t, Stream)                              \
  X(cuStreamCreate, Stream*, unsigned)                                                                       \
  X(cuStreamSynchronize, Stream)                                                                             \
  X(cuEventCreate, Event*, unsigned)                                                                         \
  X(cuEventRecord, Event, Stream)                                                                            \
  X(cuEventElapsedTime, float*, Event, Event)                                                                \
  X(cuModuleLoadData, Module*, const void*)                                                                  \
  X(cuModuleGetFunction, Kernel*, Module, const char*)                                                       \
  X(cuLaunchKernel, Kernel, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Stream,    \
    void**, void**)
