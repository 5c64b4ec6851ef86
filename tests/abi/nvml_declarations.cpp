// Compiles only if gpuvet's NVML declarations agree with NVIDIA's header. scripts/check-abi compiles it.

#include "counterpart.hpp"
#include "model/gpu_health.hpp"
#include "nvidia/nvml_activity.hpp"
#include "nvidia/nvml_health_abi.hpp"
#include "nvidia/nvml_mig_abi.hpp"

#include <algorithm>

#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

namespace gpuvet {

using namespace nvml;

SAME_TYPE(Device, nvmlDevice_t);
SAME_TYPE(Status, nvmlReturn_t);
SAME_TYPE(Switch, nvmlEnableState_t);
SAME_TYPE(LinkPeer, nvmlIntNvLinkDeviceType_t);
SAME_TYPE(FabricState, nvmlGpuFabricState_t);
SAME_TYPE(P2pCapability, nvmlGpuP2PCapsIndex_t);
SAME_TYPE(P2pStatus, nvmlGpuP2PStatus_t);
SAME_TYPE(PciInfo, nvmlPciInfo_t);
SAME_TYPE(Memory, nvmlMemory_t);
SAME_TYPE(Bar1Memory, nvmlBAR1Memory_t);
SAME_TYPE(FabricInfo, nvmlGpuFabricInfo_t);
SAME_TYPE(FabricInfoV2, nvmlGpuFabricInfo_v2_t);
SAME_TYPE(Field, unsigned);
SAME_TYPE(ValueType, nvmlValueType_t);
SAME_TYPE(Sensor, nvmlTemperatureSensors_t);
SAME_TYPE(Threshold, nvmlTemperatureThresholds_t);
SAME_TYPE(ComputeSetting, nvmlComputeMode_t);
SAME_TYPE(Value, nvmlValue_t);
SAME_TYPE(FieldValue, nvmlFieldValue_t);
SAME_TYPE(SramErrors, nvmlEccSramErrorStatus_t);
SAME_TYPE(RepairStatus, nvmlRepairStatus_t);
SAME_TYPE(UnrepairableMemory, nvmlUnrepairableMemoryStatus_v1_t);
SAME_TYPE(Margin, nvmlMarginTemperature_t);
SAME_TYPE(GpuInstance, nvmlGpuInstance_t);
SAME_TYPE(ComputeInstance, nvmlComputeInstance_t);
SAME_TYPE(GpuPlacement, nvmlGpuInstancePlacement_t);
SAME_TYPE(ComputePlacement, nvmlComputeInstancePlacement_t);
SAME_TYPE(GpuProfileV1, nvmlGpuInstanceProfileInfo_t);
SAME_TYPE(GpuProfileV2, nvmlGpuInstanceProfileInfo_v2_t);
SAME_TYPE(GpuProfileV3, nvmlGpuInstanceProfileInfo_v3_t);
SAME_TYPE(ComputeProfileV1, nvmlComputeInstanceProfileInfo_t);
SAME_TYPE(ComputeProfileV2, nvmlComputeInstanceProfileInfo_v2_t);
SAME_TYPE(ComputeProfileV3, nvmlComputeInstanceProfileInfo_v3_t);
SAME_TYPE(GpuInstanceInfo, nvmlGpuInstanceInfo_t);
SAME_TYPE(ComputeInstanceInfo, nvmlComputeInstanceInfo_t);
SAME_TYPE(MigDeviceAttributes, nvmlDeviceAttributes_t);
SAME_TYPE(ProcessInfo, nvmlProcessInfo_t);

SAME_FIELD(PciInfo, short_bus_id, busIdLegacy);
SAME_FIELD(PciInfo, domain, domain);
SAME_FIELD(PciInfo, bus, bus);
SAME_FIELD(PciInfo, device, device);
SAME_FIELD(PciInfo, id, pciDeviceId);
SAME_FIELD(PciInfo, subsystem_id, pciSubSystemId);
SAME_FIELD(PciInfo, bus_id, busId);
SAME_FIELD(Memory, total, total);
SAME_FIELD(Memory, free, free);
SAME_FIELD(Memory, used, used);
SAME_FIELD(Bar1Memory, total, bar1Total);
SAME_FIELD(Bar1Memory, free, bar1Free);
SAME_FIELD(Bar1Memory, used, bar1Used);
SAME_FIELD(FabricInfo, cluster_uuid, clusterUuid);
SAME_FIELD(FabricInfo, status, status);
SAME_FIELD(FabricInfo, clique, cliqueId);
SAME_FIELD(FabricInfo, state, state);
SAME_FIELD(FabricInfoV2, version, version);
SAME_FIELD(FabricInfoV2, cluster_uuid, clusterUuid);
SAME_FIELD(FabricInfoV2, status, status);
SAME_FIELD(FabricInfoV2, clique, cliqueId);
SAME_FIELD(FabricInfoV2, state, state);
SAME_FIELD(FabricInfoV2, health, healthMask);
SAME_FIELD(Value, f64, dVal);
SAME_FIELD(Value, i32, siVal);
SAME_FIELD(Value, u32, uiVal);
SAME_FIELD(Value, u64, ullVal);
SAME_FIELD(Value, u16, usVal);
SAME_FIELD(FieldValue, id, fieldId);
SAME_FIELD(FieldValue, scope, scopeId);
SAME_FIELD(FieldValue, type, valueType);
SAME_FIELD(FieldValue, status, nvmlReturn);
SAME_FIELD(FieldValue, value, value);
SAME_FIELD(SramErrors, version, version);
SAME_FIELD(SramErrors, parity, volatileUncParity);
SAME_FIELD(SramErrors, secded, volatileUncSecDed);
SAME_FIELD(SramErrors, threshold_exceeded, bThresholdExceeded);
SAME_FIELD(RepairStatus, version, version);
SAME_FIELD(RepairStatus, channel_pending, bChannelRepairPending);
SAME_FIELD(RepairStatus, tpc_pending, bTpcRepairPending);
SAME_FIELD(UnrepairableMemory, flag, bUnrepairableMemory);
SAME_FIELD(Margin, version, version);
SAME_FIELD(Margin, degrees, marginTemperature);

#define SAME_ENGINE(Ours, field, their_field)                                                                \
  static_assert(offsetof(Ours, engines.field) == offsetof(Theirs<Ours>, their_field));                       \
  static_assert(std::is_same_v<decltype(EngineCounts::field), decltype(Theirs<Ours>::their_field)>)
#define SAME_SHARED_ENGINES(Ours)                                                                            \
  SAME_ENGINE(Ours, copy, sharedCopyEngineCount);                                                            \
  SAME_ENGINE(Ours, decoders, sharedDecoderCount);                                                           \
  SAME_ENGINE(Ours, encoders, sharedEncoderCount);                                                           \
  SAME_ENGINE(Ours, jpeg, sharedJpegCount);                                                                  \
  SAME_ENGINE(Ours, ofa, sharedOfaCount)
#define SAME_PROFILE(Ours)                                                                                   \
  SAME_FIELD(Ours, id, id);                                                                                  \
  SAME_FIELD(Ours, slices, sliceCount);                                                                      \
  SAME_FIELD(Ours, limit, instanceCount);                                                                    \
  SAME_FIELD(Ours, sms, multiprocessorCount)
#define SAME_GPU_PROFILE(Ours)                                                                               \
  SAME_PROFILE(Ours);                                                                                        \
  SAME_FIELD(Ours, memory_mib, memorySizeMB);                                                                \
  SAME_ENGINE(Ours, copy, copyEngineCount);                                                                  \
  SAME_ENGINE(Ours, decoders, decoderCount);                                                                 \
  SAME_ENGINE(Ours, encoders, encoderCount);                                                                 \
  SAME_ENGINE(Ours, jpeg, jpegCount);                                                                        \
  SAME_ENGINE(Ours, ofa, ofaCount)
#define SAME_COMPUTE_PROFILE(Ours)                                                                           \
  SAME_PROFILE(Ours);                                                                                        \
  SAME_SHARED_ENGINES(Ours)

SAME_GPU_PROFILE(GpuProfileV1);
SAME_GPU_PROFILE(GpuProfileV2);
SAME_GPU_PROFILE(GpuProfileV3);
SAME_COMPUTE_PROFILE(ComputeProfileV1);
SAME_COMPUTE_PROFILE(ComputeProfileV2);
SAME_COMPUTE_PROFILE(ComputeProfileV3);
SAME_SHARED_ENGINES(MigDeviceAttributes);
SAME_FIELD(GpuProfileV1, p2p, isP2pSupported);
SAME_FIELD(GpuProfileV2, version, version);
SAME_FIELD(GpuProfileV2, p2p, isP2pSupported);
SAME_FIELD(GpuProfileV2, name, name);
SAME_FIELD(GpuProfileV3, version, version);
SAME_FIELD(GpuProfileV3, name, name);
SAME_FIELD(GpuProfileV3, capabilities, capabilities);
SAME_FIELD(ComputeProfileV2, version, version);
SAME_FIELD(ComputeProfileV2, name, name);
SAME_FIELD(ComputeProfileV3, version, version);
SAME_FIELD(ComputeProfileV3, name, name);
SAME_FIELD(ComputeProfileV3, capabilities, capabilities);
SAME_FIELD(GpuPlacement, start, start);
SAME_FIELD(GpuPlacement, size, size);
SAME_FIELD(ComputePlacement, start, start);
SAME_FIELD(ComputePlacement, size, size);
SAME_FIELD(GpuInstanceInfo, gpu, device);
SAME_FIELD(GpuInstanceInfo, id, id);
SAME_FIELD(GpuInstanceInfo, profile_id, profileId);
SAME_FIELD(GpuInstanceInfo, placement, placement);
SAME_FIELD(ComputeInstanceInfo, gpu, device);
SAME_FIELD(ComputeInstanceInfo, instance, gpuInstance);
SAME_FIELD(ComputeInstanceInfo, id, id);
SAME_FIELD(ComputeInstanceInfo, profile_id, profileId);
SAME_FIELD(ComputeInstanceInfo, placement, placement);
SAME_FIELD(MigDeviceAttributes, sms, multiprocessorCount);
SAME_FIELD(MigDeviceAttributes, instance_slices, gpuInstanceSliceCount);
SAME_FIELD(MigDeviceAttributes, compute_slices, computeInstanceSliceCount);
SAME_FIELD(MigDeviceAttributes, memory_mib, memorySizeMB);
SAME_FIELD(ProcessInfo, pid, pid);
SAME_FIELD(ProcessInfo, memory, usedGpuMemory);
SAME_FIELD(ProcessInfo, instance_id, gpuInstanceId);
SAME_FIELD(ProcessInfo, compute_id, computeInstanceId);

static_assert(k_gpu_profile_count == NVML_GPU_INSTANCE_PROFILE_COUNT);
static_assert(k_compute_profile_count == NVML_COMPUTE_INSTANCE_PROFILE_COUNT);
static_assert(k_shared_engines == NVML_COMPUTE_INSTANCE_ENGINE_PROFILE_SHARED);
static_assert(k_gpu_profile_p2p == NVML_GPU_INSTANCE_PROFILE_CAPS_P2P);
static_assert(k_gpu_profile_graphics == NVML_GPU_INSTANCE_PROFILE_CAPS_GFX);
static_assert(k_compute_profile_graphics == NVML_COMPUTE_INSTANCE_PROFILE_CAPS_GFX);
static_assert(struct_version<GpuProfileV2>(2) == nvmlGpuInstanceProfileInfo_v2);
static_assert(struct_version<GpuProfileV3>(3) == nvmlGpuInstanceProfileInfo_v3);
static_assert(struct_version<ComputeProfileV2>(2) == nvmlComputeInstanceProfileInfo_v2);
static_assert(struct_version<ComputeProfileV3>(3) == nvmlComputeInstanceProfileInfo_v3);
static_assert(k_usual_nvlinks <= NVML_NVLINK_MAX_LINKS && k_max_nvlinks >= NVML_NVLINK_MAX_LINKS);
static_assert(k_mig_enabled == NVML_DEVICE_MIG_ENABLE);
static_assert(k_text_size ==
              std::max({NVML_DEVICE_NAME_V2_BUFFER_SIZE, NVML_DEVICE_UUID_V2_BUFFER_SIZE,
                        NVML_DEVICE_SERIAL_BUFFER_SIZE, NVML_DEVICE_VBIOS_VERSION_BUFFER_SIZE,
                        NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE, NVML_SYSTEM_NVML_VERSION_BUFFER_SIZE}));
static_assert(struct_version<FabricInfoV2>(2) == nvmlGpuFabricInfo_v2);

static_assert(std::is_same_v<Theirs<ThrottleReasons>, decltype(nvmlDeviceGetCurrentClocksEventReasons)>);
static_assert(std::is_same_v<Theirs<ThrottleReasons>, decltype(nvmlDeviceGetCurrentClocksThrottleReasons)>);
static_assert(std::is_same_v<Theirs<Status(Device, unsigned*, nvmlProcessInfo_t*)>,
                             decltype(nvmlDeviceGetComputeRunningProcesses_v3)>);
SAME_VALUE(Throttle::hardware_slowdown, nvmlClocksThrottleReasonHwSlowdown);
SAME_VALUE(Throttle::software_thermal, nvmlClocksEventReasonSwThermalSlowdown);
SAME_VALUE(Throttle::hardware_thermal, nvmlClocksThrottleReasonHwThermalSlowdown);
SAME_VALUE(Throttle::power_brake, nvmlClocksThrottleReasonHwPowerBrakeSlowdown);
SAME_VALUE(Sensor::gpu, NVML_TEMPERATURE_GPU);
SAME_VALUE(ComputeMode::shared, NVML_COMPUTEMODE_DEFAULT);
SAME_VALUE(ComputeMode::exclusive_thread, NVML_COMPUTEMODE_EXCLUSIVE_THREAD);
SAME_VALUE(ComputeMode::prohibited, NVML_COMPUTEMODE_PROHIBITED);
SAME_VALUE(ComputeMode::exclusive_process, NVML_COMPUTEMODE_EXCLUSIVE_PROCESS);
SAME_VALUE(Recovery::none, NVML_GPU_RECOVERY_ACTION_NONE);
SAME_VALUE(Recovery::reset, NVML_GPU_RECOVERY_ACTION_GPU_RESET);
SAME_VALUE(Recovery::reboot, NVML_GPU_RECOVERY_ACTION_NODE_REBOOT);
SAME_VALUE(Recovery::drain_p2p, NVML_GPU_RECOVERY_ACTION_DRAIN_P2P);
SAME_VALUE(Recovery::drain_and_reset, NVML_GPU_RECOVERY_ACTION_DRAIN_AND_RESET);
static_assert(struct_version<SramErrors>(1) == nvmlEccSramErrorStatus_v1);
static_assert(struct_version<RepairStatus>(1) == nvmlRepairStatus_v1);
static_assert(struct_version<Margin>(1) == nvmlMarginTemperature_v1);

void check_values(Field value) {
  switch (value) {
    SAME_CASE(Field::ecc_enabled, NVML_FI_DEV_ECC_CURRENT);
    SAME_CASE(Field::single_bit_errors, NVML_FI_DEV_ECC_SBE_VOL_TOTAL);
    SAME_CASE(Field::double_bit_errors, NVML_FI_DEV_ECC_DBE_VOL_TOTAL);
    SAME_CASE(Field::retired_single_bit, NVML_FI_DEV_RETIRED_SBE);
    SAME_CASE(Field::retired_double_bit, NVML_FI_DEV_RETIRED_DBE);
    SAME_CASE(Field::retirement_pending, NVML_FI_DEV_RETIRED_PENDING);
    SAME_CASE(Field::memory_temperature, NVML_FI_DEV_MEMORY_TEMP);
    SAME_CASE(Field::remapped_uncorrectable, NVML_FI_DEV_REMAPPED_UNC);
    SAME_CASE(Field::remap_pending, NVML_FI_DEV_REMAPPED_PENDING);
    SAME_CASE(Field::remap_failed, NVML_FI_DEV_REMAPPED_FAILURE);
    SAME_CASE(Field::link_replays, NVML_FI_DEV_NVLINK_ERROR_DL_REPLAY);
    SAME_CASE(Field::link_recoveries, NVML_FI_DEV_NVLINK_ERROR_DL_RECOVERY);
    SAME_CASE(Field::link_crc_errors, NVML_FI_DEV_NVLINK_ERROR_DL_CRC);
    SAME_CASE(Field::power_draw, NVML_FI_DEV_POWER_INSTANT);
    SAME_CASE(Field::default_power_limit, NVML_FI_DEV_POWER_DEFAULT_LIMIT);
    SAME_CASE(Field::power_limit, NVML_FI_DEV_POWER_CURRENT_LIMIT);
    SAME_CASE(Field::slowdown_margin, NVML_FI_DEV_TEMPERATURE_SLOWDOWN_TLIMIT);
    SAME_CASE(Field::operating_margin, NVML_FI_DEV_TEMPERATURE_GPU_MAX_TLIMIT);
    SAME_CASE(Field::link_integrity_errors, NVML_FI_DEV_NVLINK_COUNT_LOCAL_LINK_INTEGRITY_ERRORS);
    SAME_CASE(Field::link_successful_recoveries, NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_SUCCESSFUL_EVENTS);
    SAME_CASE(Field::link_failed_recoveries, NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_FAILED_EVENTS);
    SAME_CASE(Field::link_symbol_errors, NVML_FI_DEV_NVLINK_COUNT_SYMBOL_ERRORS);
    SAME_CASE(Field::links_to_switch, NVML_FI_DEV_NVSWITCH_CONNECTED_LINK_COUNT);
    SAME_CASE(Field::reset_required, NVML_FI_DEV_RESET_STATUS);
    SAME_CASE(Field::drain_and_reset, NVML_FI_DEV_DRAIN_AND_RESET_STATUS);
    SAME_CASE(Field::recovery_action, NVML_FI_DEV_GET_GPU_RECOVERY_ACTION);
  }
}

void check_values(ValueType value) {
  switch (value) {
    SAME_CASE(ValueType::f64, NVML_VALUE_TYPE_DOUBLE);
    SAME_CASE(ValueType::u32, NVML_VALUE_TYPE_UNSIGNED_INT);
    SAME_CASE(ValueType::ulong, NVML_VALUE_TYPE_UNSIGNED_LONG);
    SAME_CASE(ValueType::u64, NVML_VALUE_TYPE_UNSIGNED_LONG_LONG);
    SAME_CASE(ValueType::i64, NVML_VALUE_TYPE_SIGNED_LONG_LONG);
    SAME_CASE(ValueType::i32, NVML_VALUE_TYPE_SIGNED_INT);
    SAME_CASE(ValueType::u16, NVML_VALUE_TYPE_UNSIGNED_SHORT);
  }
}

void check_values(Threshold value) {
  switch (value) {
    SAME_CASE(Threshold::slowdown, NVML_TEMPERATURE_THRESHOLD_SLOWDOWN);
    SAME_CASE(Threshold::memory, NVML_TEMPERATURE_THRESHOLD_MEM_MAX);
    SAME_CASE(Threshold::operating, NVML_TEMPERATURE_THRESHOLD_GPU_MAX);
  }
}

void check_values(FabricHealth value) {
  switch (value) {
    SAME_CASE(FabricHealth::bandwidth_degraded, NVML_GPU_FABRIC_HEALTH_MASK_SHIFT_DEGRADED_BW);
    SAME_CASE(FabricHealth::route_recovering, NVML_GPU_FABRIC_HEALTH_MASK_SHIFT_ROUTE_RECOVERY);
    SAME_CASE(FabricHealth::route_unhealthy, NVML_GPU_FABRIC_HEALTH_MASK_SHIFT_ROUTE_UNHEALTHY);
    SAME_CASE(FabricHealth::access_timed_out, NVML_GPU_FABRIC_HEALTH_MASK_SHIFT_ACCESS_TIMEOUT_RECOVERY);
    SAME_CASE(FabricHealth::configuration, NVML_GPU_FABRIC_HEALTH_MASK_SHIFT_INCORRECT_CONFIGURATION);
  }
}

void check_values(Status value) {
  switch (value) {
    SAME_CASE(Status::success, NVML_SUCCESS);
    SAME_CASE(Status::uninitialized, NVML_ERROR_UNINITIALIZED);
    SAME_CASE(Status::invalid_argument, NVML_ERROR_INVALID_ARGUMENT);
    SAME_CASE(Status::not_supported, NVML_ERROR_NOT_SUPPORTED);
    SAME_CASE(Status::no_permission, NVML_ERROR_NO_PERMISSION);
    SAME_CASE(Status::not_found, NVML_ERROR_NOT_FOUND);
    SAME_CASE(Status::insufficient_size, NVML_ERROR_INSUFFICIENT_SIZE);
    SAME_CASE(Status::driver_not_loaded, NVML_ERROR_DRIVER_NOT_LOADED);
    SAME_CASE(Status::timeout, NVML_ERROR_TIMEOUT);
    SAME_CASE(Status::function_not_found, NVML_ERROR_FUNCTION_NOT_FOUND);
    SAME_CASE(Status::corrupted_inforom, NVML_ERROR_CORRUPTED_INFOROM);
    SAME_CASE(Status::gpu_lost, NVML_ERROR_GPU_IS_LOST);
    SAME_CASE(Status::reset_required, NVML_ERROR_RESET_REQUIRED);
    SAME_CASE(Status::operating_system, NVML_ERROR_OPERATING_SYSTEM);
    SAME_CASE(Status::library_mismatch, NVML_ERROR_LIB_RM_VERSION_MISMATCH);
    SAME_CASE(Status::in_use, NVML_ERROR_IN_USE);
    SAME_CASE(Status::insufficient_resources, NVML_ERROR_INSUFFICIENT_RESOURCES);
    SAME_CASE(Status::struct_version_mismatch, NVML_ERROR_ARGUMENT_VERSION_MISMATCH);
    SAME_CASE(Status::unknown, NVML_ERROR_UNKNOWN);
  }
}

void check_values(Switch value) {
  switch (value) {
    SAME_CASE(Switch::off, NVML_FEATURE_DISABLED);
    SAME_CASE(Switch::on, NVML_FEATURE_ENABLED);
  }
}

void check_values(LinkPeer value) {
  switch (value) {
    SAME_CASE(LinkPeer::gpu, NVML_NVLINK_DEVICE_TYPE_GPU);
    SAME_CASE(LinkPeer::ibm_npu, NVML_NVLINK_DEVICE_TYPE_IBMNPU);
    SAME_CASE(LinkPeer::nvswitch, NVML_NVLINK_DEVICE_TYPE_SWITCH);
    SAME_CASE(LinkPeer::unknown, NVML_NVLINK_DEVICE_TYPE_UNKNOWN);
  }
}

void check_values(FabricState value) {
  switch (value) {
    SAME_CASE(FabricState::not_supported, NVML_GPU_FABRIC_STATE_NOT_SUPPORTED);
    SAME_CASE(FabricState::not_started, NVML_GPU_FABRIC_STATE_NOT_STARTED);
    SAME_CASE(FabricState::in_progress, NVML_GPU_FABRIC_STATE_IN_PROGRESS);
    SAME_CASE(FabricState::completed, NVML_GPU_FABRIC_STATE_COMPLETED);
  }
}

void check_values(P2pCapability value) {
  switch (value) {
    SAME_CASE(P2pCapability::read, NVML_P2P_CAPS_INDEX_READ);
    SAME_CASE(P2pCapability::write, NVML_P2P_CAPS_INDEX_WRITE);
    SAME_CASE(P2pCapability::nvlink, NVML_P2P_CAPS_INDEX_NVLINK);
    SAME_CASE(P2pCapability::atomics, NVML_P2P_CAPS_INDEX_ATOMICS);
    SAME_CASE(P2pCapability::pci, NVML_P2P_CAPS_INDEX_PCI);
  }
}

void check_values(P2pStatus value) {
  switch (value) {
    SAME_CASE(P2pStatus::ok, NVML_P2P_STATUS_OK);
    SAME_CASE(P2pStatus::chipset_not_supported, NVML_P2P_STATUS_CHIPSET_NOT_SUPPORTED);
    SAME_CASE(P2pStatus::gpu_not_supported, NVML_P2P_STATUS_GPU_NOT_SUPPORTED);
    SAME_CASE(P2pStatus::topology_not_supported, NVML_P2P_STATUS_IOH_TOPOLOGY_NOT_SUPPORTED);
    SAME_CASE(P2pStatus::disabled_by_registry, NVML_P2P_STATUS_DISABLED_BY_REGKEY);
    SAME_CASE(P2pStatus::not_supported, NVML_P2P_STATUS_NOT_SUPPORTED);
    SAME_CASE(P2pStatus::unknown, NVML_P2P_STATUS_UNKNOWN);
  }
}

template <typename Ours, typename Nvidias>
constexpr bool k_same_signature = std::is_same_v<Theirs<Ours>, Nvidias>;

// The header names only the newest version of this struct, whose first field tells the driver which it is.
template <>
constexpr bool
    k_same_signature<Status(Device, FabricInfoV2*), nvmlReturn_t(nvmlDevice_t, nvmlGpuFabricInfoV_t*)> = true;

#define SAME_SIGNATURE(result, symbol, ...)                                                                  \
  static_assert(k_same_signature<result(__VA_ARGS__), decltype(::symbol)>, #symbol);
GPUVET_NVML_FUNCTIONS(SAME_SIGNATURE)
GPUVET_NVML_HEALTH_FUNCTIONS(SAME_SIGNATURE)
GPUVET_NVML_MIG_FUNCTIONS(SAME_SIGNATURE)

} // namespace gpuvet
