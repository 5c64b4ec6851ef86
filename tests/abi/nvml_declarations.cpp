// Compiles only if gpuvet's NVML declarations agree with NVIDIA's header. scripts/check-abi compiles it.

#include "nvml/exports.hpp"

#include <algorithm>
#include <cstddef>
#include <type_traits>

#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

namespace gpuvet::nvml {

// NVIDIA's name for one of our types. One that is not listed stays as it is, and so matches no signature.
template <typename T>
struct Counterpart : std::type_identity<T> {};
template <typename T>
using Theirs = typename Counterpart<T>::type;
template <typename T>
struct Counterpart<T*> : std::type_identity<Theirs<T>*> {};
template <typename Result, typename... Parameters>
struct Counterpart<Result(Parameters...)> : std::type_identity<Theirs<Result>(Theirs<Parameters>...)> {};

#define SAME_TYPE(Ours, Nvidias)                                                                             \
  template <>                                                                                                \
  struct Counterpart<Ours> : std::type_identity<Nvidias> {};                                                 \
  static_assert(sizeof(Ours) == sizeof(Nvidias) && alignof(Ours) == alignof(Nvidias))

SAME_TYPE(Device, nvmlDevice_t);
SAME_TYPE(Status, nvmlReturn_t);
SAME_TYPE(Switch, nvmlEnableState_t);
SAME_TYPE(LinkPeer, nvmlIntNvLinkDeviceType_t);
SAME_TYPE(FabricState, nvmlGpuFabricState_t);
SAME_TYPE(P2pCapability, nvmlGpuP2PCapsIndex_t);
SAME_TYPE(P2pStatus, nvmlGpuP2PStatus_t);
SAME_TYPE(TopologyLevel, nvmlGpuTopologyLevel_t);
SAME_TYPE(PciInfo, nvmlPciInfo_t);
SAME_TYPE(Memory, nvmlMemory_t);
SAME_TYPE(MemoryV2, nvmlMemory_v2_t);
SAME_TYPE(Bar1Memory, nvmlBAR1Memory_t);
SAME_TYPE(FabricInfo, nvmlGpuFabricInfo_t);
SAME_TYPE(FabricInfoV2, nvmlGpuFabricInfo_v2_t);
SAME_TYPE(FabricInfoV3, nvmlGpuFabricInfo_v3_t);

#define SAME_FIELD(Ours, field, their_field)                                                                 \
  static_assert(offsetof(Ours, field) == offsetof(Theirs<Ours>, their_field));                               \
  static_assert(std::is_same_v<Theirs<decltype(Ours::field)>, decltype(Theirs<Ours>::their_field)>)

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
SAME_FIELD(MemoryV2, version, version);
SAME_FIELD(MemoryV2, total, total);
SAME_FIELD(MemoryV2, reserved, reserved);
SAME_FIELD(MemoryV2, free, free);
SAME_FIELD(MemoryV2, used, used);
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
SAME_FIELD(FabricInfoV3, health_summary, healthSummary);

static_assert(k_max_nvlinks == NVML_NVLINK_MAX_LINKS);
static_assert(k_mig_enabled == NVML_DEVICE_MIG_ENABLE);
static_assert(k_text_size ==
              std::max({NVML_DEVICE_NAME_V2_BUFFER_SIZE, NVML_DEVICE_UUID_V2_BUFFER_SIZE,
                        NVML_DEVICE_SERIAL_BUFFER_SIZE, NVML_DEVICE_VBIOS_VERSION_BUFFER_SIZE,
                        NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE, NVML_SYSTEM_NVML_VERSION_BUFFER_SIZE}));
static_assert(struct_version<MemoryV2>(2) == nvmlMemory_v2);
static_assert(struct_version<FabricInfoV2>(2) == nvmlGpuFabricInfo_v2);
static_assert(struct_version<FabricInfoV3>(3) == nvmlGpuFabricInfo_v3);

// The values are checked in switches, so that the compiler names any that is left out.
#define SAME_VALUE(ours, theirs)                                                                             \
  case ours: static_assert(static_cast<unsigned>(ours) == (theirs)); break

void check_values(Status value) {
  switch (value) {
    SAME_VALUE(Status::success, NVML_SUCCESS);
    SAME_VALUE(Status::uninitialized, NVML_ERROR_UNINITIALIZED);
    SAME_VALUE(Status::invalid_argument, NVML_ERROR_INVALID_ARGUMENT);
    SAME_VALUE(Status::not_supported, NVML_ERROR_NOT_SUPPORTED);
    SAME_VALUE(Status::no_permission, NVML_ERROR_NO_PERMISSION);
    SAME_VALUE(Status::not_found, NVML_ERROR_NOT_FOUND);
    SAME_VALUE(Status::insufficient_size, NVML_ERROR_INSUFFICIENT_SIZE);
    SAME_VALUE(Status::driver_not_loaded, NVML_ERROR_DRIVER_NOT_LOADED);
    SAME_VALUE(Status::timeout, NVML_ERROR_TIMEOUT);
    SAME_VALUE(Status::function_not_found, NVML_ERROR_FUNCTION_NOT_FOUND);
    SAME_VALUE(Status::gpu_lost, NVML_ERROR_GPU_IS_LOST);
    SAME_VALUE(Status::reset_required, NVML_ERROR_RESET_REQUIRED);
    SAME_VALUE(Status::operating_system, NVML_ERROR_OPERATING_SYSTEM);
    SAME_VALUE(Status::library_mismatch, NVML_ERROR_LIB_RM_VERSION_MISMATCH);
    SAME_VALUE(Status::in_use, NVML_ERROR_IN_USE);
    SAME_VALUE(Status::struct_version_mismatch, NVML_ERROR_ARGUMENT_VERSION_MISMATCH);
    SAME_VALUE(Status::unknown, NVML_ERROR_UNKNOWN);
  }
}

void check_values(Switch value) {
  switch (value) {
    SAME_VALUE(Switch::off, NVML_FEATURE_DISABLED);
    SAME_VALUE(Switch::on, NVML_FEATURE_ENABLED);
  }
}

void check_values(LinkPeer value) {
  switch (value) {
    SAME_VALUE(LinkPeer::gpu, NVML_NVLINK_DEVICE_TYPE_GPU);
    SAME_VALUE(LinkPeer::ibm_npu, NVML_NVLINK_DEVICE_TYPE_IBMNPU);
    SAME_VALUE(LinkPeer::nvswitch, NVML_NVLINK_DEVICE_TYPE_SWITCH);
    SAME_VALUE(LinkPeer::unknown, NVML_NVLINK_DEVICE_TYPE_UNKNOWN);
  }
}

void check_values(FabricState value) {
  switch (value) {
    SAME_VALUE(FabricState::not_supported, NVML_GPU_FABRIC_STATE_NOT_SUPPORTED);
    SAME_VALUE(FabricState::not_started, NVML_GPU_FABRIC_STATE_NOT_STARTED);
    SAME_VALUE(FabricState::in_progress, NVML_GPU_FABRIC_STATE_IN_PROGRESS);
    SAME_VALUE(FabricState::completed, NVML_GPU_FABRIC_STATE_COMPLETED);
  }
}

void check_values(P2pCapability value) {
  switch (value) {
    SAME_VALUE(P2pCapability::read, NVML_P2P_CAPS_INDEX_READ);
    SAME_VALUE(P2pCapability::write, NVML_P2P_CAPS_INDEX_WRITE);
    SAME_VALUE(P2pCapability::nvlink, NVML_P2P_CAPS_INDEX_NVLINK);
    SAME_VALUE(P2pCapability::atomics, NVML_P2P_CAPS_INDEX_ATOMICS);
    SAME_VALUE(P2pCapability::pci, NVML_P2P_CAPS_INDEX_PCI);
  }
}

void check_values(P2pStatus value) {
  switch (value) {
    SAME_VALUE(P2pStatus::ok, NVML_P2P_STATUS_OK);
    SAME_VALUE(P2pStatus::chipset_not_supported, NVML_P2P_STATUS_CHIPSET_NOT_SUPPORTED);
    SAME_VALUE(P2pStatus::gpu_not_supported, NVML_P2P_STATUS_GPU_NOT_SUPPORTED);
    SAME_VALUE(P2pStatus::topology_not_supported, NVML_P2P_STATUS_IOH_TOPOLOGY_NOT_SUPPORTED);
    SAME_VALUE(P2pStatus::disabled_by_registry, NVML_P2P_STATUS_DISABLED_BY_REGKEY);
    SAME_VALUE(P2pStatus::not_supported, NVML_P2P_STATUS_NOT_SUPPORTED);
    SAME_VALUE(P2pStatus::unknown, NVML_P2P_STATUS_UNKNOWN);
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
GPUSIM_NVML_FUNCTIONS(SAME_SIGNATURE)

} // namespace gpuvet::nvml
