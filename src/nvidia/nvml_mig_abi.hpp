#pragma once

#include "nvidia/nvml_abi.hpp"

// NVML's binary interface for MIG and for processes. scripts/check-abi compares it with NVIDIA's header.
namespace gpuvet::nvml {

struct OpaqueGpuInstance;
using GpuInstance = OpaqueGpuInstance*;
struct OpaqueComputeInstance;
using ComputeInstance = OpaqueComputeInstance*;

// Later drivers know more profiles than these.
constexpr unsigned k_gpu_profile_count = 17;
constexpr unsigned k_compute_profile_count = 8;
constexpr unsigned k_shared_engines = 0;
constexpr unsigned k_gpu_profile_p2p = 1;
constexpr unsigned k_gpu_profile_graphics = 2;
constexpr unsigned k_compute_profile_graphics = 1;

// In memory units.
struct GpuPlacement {
  unsigned start;
  unsigned size;
};

// In compute slices.
struct ComputePlacement {
  unsigned start;
  unsigned size;
};

// Five fields that follow one another in every struct that has them.
struct EngineCounts {
  unsigned copy;
  unsigned decoders;
  unsigned encoders;
  unsigned jpeg;
  unsigned ofa;
};

struct GpuProfileV1 {
  unsigned id;
  unsigned p2p;
  unsigned slices;
  unsigned limit;
  unsigned sms;
  EngineCounts engines;
  unsigned long long memory_mib;
};

struct GpuProfileV2 {
  unsigned version;
  unsigned id;
  unsigned p2p;
  unsigned slices;
  unsigned limit;
  unsigned sms;
  EngineCounts engines;
  unsigned long long memory_mib;
  char name[k_text_size];
};

struct GpuProfileV3 {
  unsigned version;
  unsigned id;
  unsigned slices;
  unsigned limit;
  unsigned sms;
  EngineCounts engines;
  unsigned long long memory_mib;
  char name[k_text_size];
  unsigned capabilities;
};

struct ComputeProfileV1 {
  unsigned id;
  unsigned slices;
  unsigned limit;
  unsigned sms;
  EngineCounts engines;
};

struct ComputeProfileV2 {
  unsigned version;
  unsigned id;
  unsigned slices;
  unsigned limit;
  unsigned sms;
  EngineCounts engines;
  char name[k_text_size];
};

struct ComputeProfileV3 {
  unsigned version;
  unsigned id;
  unsigned slices;
  unsigned limit;
  unsigned sms;
  EngineCounts engines;
  char name[k_text_size];
  unsigned capabilities;
};

struct GpuInstanceInfo {
  Device gpu;
  unsigned id;
  unsigned profile_id;
  GpuPlacement placement;
};

struct ComputeInstanceInfo {
  Device gpu;
  GpuInstance instance;
  unsigned id;
  unsigned profile_id;
  ComputePlacement placement;
};

struct MigDeviceAttributes {
  unsigned sms;
  EngineCounts engines;
  unsigned instance_slices;
  unsigned compute_slices;
  unsigned long long memory_mib;
};

struct ProcessInfo {
  unsigned pid;
  unsigned long long memory; // All ones where it is not known.
  unsigned instance_id;
  unsigned compute_id;
};

} // namespace gpuvet::nvml

#define GPUVET_NVML_MIG_FUNCTIONS(X)                                                                         \
  X(Status, nvmlDeviceGetHandleByUUID, const char*, Device*)                                                 \
  X(Status, nvmlDeviceGetMinorNumber, Device, unsigned*)                                                     \
  X(Status, nvmlDeviceSetMigMode, Device, unsigned, Status*)                                                 \
  X(Status, nvmlDeviceGetGpuInstanceProfileInfo, Device, unsigned, GpuProfileV1*)                            \
  X(Status, nvmlDeviceGetGpuInstanceProfileInfoV, Device, unsigned, GpuProfileV2*)                           \
  X(Status, nvmlDeviceGetGpuInstancePossiblePlacements_v2, Device, unsigned, GpuPlacement*, unsigned*)       \
  X(Status, nvmlDeviceGetGpuInstanceRemainingCapacity, Device, unsigned, unsigned*)                          \
  X(Status, nvmlDeviceCreateGpuInstance, Device, unsigned, GpuInstance*)                                     \
  X(Status, nvmlDeviceCreateGpuInstanceWithPlacement, Device, unsigned, const GpuPlacement*, GpuInstance*)   \
  X(Status, nvmlDeviceGetGpuInstances, Device, unsigned, GpuInstance*, unsigned*)                            \
  X(Status, nvmlGpuInstanceGetInfo, GpuInstance, GpuInstanceInfo*)                                           \
  X(Status, nvmlGpuInstanceDestroy, GpuInstance)                                                             \
  X(Status, nvmlGpuInstanceGetComputeInstanceProfileInfo, GpuInstance, unsigned, unsigned,                   \
    ComputeProfileV1*)                                                                                       \
  X(Status, nvmlGpuInstanceGetComputeInstanceProfileInfoV, GpuInstance, unsigned, unsigned,                  \
    ComputeProfileV2*)                                                                                       \
  X(Status, nvmlGpuInstanceGetComputeInstancePossiblePlacements, GpuInstance, unsigned, ComputePlacement*,   \
    unsigned*)                                                                                               \
  X(Status, nvmlGpuInstanceGetComputeInstanceRemainingCapacity, GpuInstance, unsigned, unsigned*)            \
  X(Status, nvmlGpuInstanceCreateComputeInstance, GpuInstance, unsigned, ComputeInstance*)                   \
  X(Status, nvmlGpuInstanceCreateComputeInstanceWithPlacement, GpuInstance, unsigned,                        \
    const ComputePlacement*, ComputeInstance*)                                                               \
  X(Status, nvmlGpuInstanceGetComputeInstances, GpuInstance, unsigned, ComputeInstance*, unsigned*)          \
  X(Status, nvmlComputeInstanceGetInfo_v2, ComputeInstance, ComputeInstanceInfo*)                            \
  X(Status, nvmlComputeInstanceDestroy, ComputeInstance)                                                     \
  X(Status, nvmlDeviceGetMaxMigDeviceCount, Device, unsigned*)                                               \
  X(Status, nvmlDeviceGetMigDeviceHandleByIndex, Device, unsigned, Device*)                                  \
  X(Status, nvmlDeviceGetGpuInstanceId, Device, unsigned*)                                                   \
  X(Status, nvmlDeviceGetComputeInstanceId, Device, unsigned*)                                               \
  X(Status, nvmlDeviceGetAttributes_v2, Device, MigDeviceAttributes*)                                        \
  X(Status, nvmlDeviceGetComputeRunningProcesses_v2, Device, unsigned*, ProcessInfo*)                        \
  X(Status, nvmlDeviceGetComputeRunningProcesses_v3, Device, unsigned*, ProcessInfo*)                        \
  X(Status, nvmlDeviceGetGraphicsRunningProcesses_v2, Device, unsigned*, ProcessInfo*)                       \
  X(Status, nvmlDeviceGetGraphicsRunningProcesses_v3, Device, unsigned*, ProcessInfo*)
