// An NVML client that knows only NVIDIA's header. scripts/check-abi runs it on nvml_client.yaml.

#include <cstdio>
#include <string_view>

#include <nvml.h>

namespace {

using namespace std::literals;

int failures = 0;

void expect(bool holds, int line, const char* condition) {
  if (!holds) {
    std::fprintf(stderr, "nvml_client.cpp:%d: expected %s\n", line, condition);
    ++failures;
  }
}

#define EXPECT(condition) expect(condition, __LINE__, #condition)
#define EXPECT_OK(call) expect((call) == NVML_SUCCESS, __LINE__, #call " to succeed")

nvmlDevice_t gpu(unsigned index) {
  nvmlDevice_t device = nullptr;
  EXPECT_OK(nvmlDeviceGetHandleByIndex(index, &device));
  return device;
}

void check_sessions_are_counted() {
  unsigned count = 0;
  EXPECT(nvmlDeviceGetCount(&count) == NVML_ERROR_UNINITIALIZED);
  EXPECT_OK(nvmlInit());
  EXPECT_OK(nvmlInit());
  EXPECT_OK(nvmlShutdown());
  EXPECT_OK(nvmlDeviceGetCount(&count));
  EXPECT(count == 4);
  EXPECT_OK(nvmlShutdown());
  EXPECT(nvmlDeviceGetCount(&count) == NVML_ERROR_UNINITIALIZED);
}

void check_lookups() {
  nvmlDevice_t found = nullptr;
  EXPECT(nvmlDeviceGetHandleByUUID("GPU-first", &found) == NVML_SUCCESS && found == gpu(0));
  EXPECT(nvmlDeviceGetHandleByIndex(3, &found) == NVML_ERROR_GPU_IS_LOST);
  EXPECT(nvmlDeviceGetHandleByIndex(4, &found) == NVML_ERROR_INVALID_ARGUMENT);
  unsigned width = 0;
  EXPECT(nvmlDeviceGetMaxPcieLinkWidth(reinterpret_cast<nvmlDevice_t>(&width), &width) ==
         NVML_ERROR_INVALID_ARGUMENT);
  EXPECT(nvmlDeviceGetMaxPcieLinkWidth(gpu(2), nullptr) == NVML_ERROR_INVALID_ARGUMENT);
}

void check_text() {
  char text[sizeof "GPU-first"];
  EXPECT(nvmlDeviceGetUUID(gpu(0), text, sizeof text - 1) == NVML_ERROR_INSUFFICIENT_SIZE);
  EXPECT(nvmlDeviceGetUUID(gpu(0), text, sizeof text) == NVML_SUCCESS && text == "GPU-first"sv);
  EXPECT(nvmlDeviceGetSerial(gpu(2), text, sizeof text) == NVML_ERROR_NOT_SUPPORTED);
  EXPECT(nvmlErrorString(NVML_ERROR_GPU_IS_LOST) == "GPU is lost"sv);
}

void check_pci() {
  nvmlPciInfo_t pci{};
  EXPECT_OK(nvmlDeviceGetPciInfo_v3(gpu(0), &pci));
  EXPECT(pci.busIdLegacy == "0000:03:00.0"sv && pci.pciDeviceId == 0x233010de);
  EXPECT(pci.busId == "00000000:03:00.0"sv && pci.bus == 3);
  unsigned width = 0;
  EXPECT(nvmlDeviceGetMaxPcieLinkWidth(gpu(0), &width) == NVML_SUCCESS && width == 16);
}

void check_memory() {
  nvmlBAR1Memory_t bar1{};
  EXPECT_OK(nvmlDeviceGetBAR1MemoryInfo(gpu(0), &bar1));
  EXPECT(bar1.bar1Total == 128ULL << 30 && bar1.bar1Used == 1 << 20);
  nvmlMemory_t memory{};
  EXPECT_OK(nvmlDeviceGetMemoryInfo(gpu(0), &memory));
  EXPECT(memory.total == 81559ULL << 20 && memory.total == memory.free + memory.used);
}

void check_links() {
  nvmlEnableState_t state{};
  EXPECT(nvmlDeviceGetNvLinkState(gpu(0), 0, &state) == NVML_SUCCESS && state == NVML_FEATURE_ENABLED);
  EXPECT(nvmlDeviceGetNvLinkState(gpu(0), 1, &state) == NVML_SUCCESS && state == NVML_FEATURE_DISABLED);
  EXPECT(nvmlDeviceGetNvLinkState(gpu(0), NVML_NVLINK_MAX_LINKS, &state) == NVML_ERROR_INVALID_ARGUMENT);
  EXPECT(nvmlDeviceGetNvLinkState(gpu(2), 0, &state) == NVML_ERROR_NOT_SUPPORTED);

  nvmlGpuFabricInfoV_t fabric{};
  fabric.version = nvmlGpuFabricInfo_v2;
  EXPECT_OK(nvmlDeviceGetGpuFabricInfoV(gpu(0), &fabric));
  EXPECT(fabric.state == NVML_GPU_FABRIC_STATE_COMPLETED);

  nvmlGpuP2PStatus_t status{};
  EXPECT_OK(nvmlDeviceGetP2PStatus(gpu(0), gpu(1), NVML_P2P_CAPS_INDEX_NVLINK, &status));
  EXPECT(status == NVML_P2P_STATUS_OK);
  EXPECT_OK(nvmlDeviceGetP2PStatus(gpu(2), gpu(0), NVML_P2P_CAPS_INDEX_READ, &status));
  EXPECT(status == NVML_P2P_STATUS_CHIPSET_NOT_SUPPORTED);
}

void check_mig_device(nvmlDevice_t parent, nvmlGpuInstance_t instance) {
  nvmlComputeInstanceProfileInfo_v2_t profile{};
  profile.version = nvmlComputeInstanceProfileInfo_v2;
  EXPECT_OK(nvmlGpuInstanceGetComputeInstanceProfileInfoV(instance, NVML_COMPUTE_INSTANCE_PROFILE_2_SLICE,
                                                          NVML_COMPUTE_INSTANCE_ENGINE_PROFILE_SHARED,
                                                          &profile));
  EXPECT(profile.name == "MIG 2c.3g.40gb"sv);
  nvmlComputeInstance_t compute = nullptr;
  EXPECT_OK(nvmlGpuInstanceCreateComputeInstance(instance, profile.id, &compute));
  EXPECT(nvmlGpuInstanceCreateComputeInstance(instance, profile.id, &compute) ==
         NVML_ERROR_INSUFFICIENT_RESOURCES);
  EXPECT(nvmlGpuInstanceDestroy(instance) == NVML_ERROR_IN_USE);

  nvmlDevice_t device = nullptr;
  nvmlDeviceAttributes_t attributes{};
  EXPECT(nvmlDeviceGetMigDeviceHandleByIndex(parent, 1, &device) == NVML_ERROR_NOT_FOUND);
  EXPECT_OK(nvmlDeviceGetMigDeviceHandleByIndex(parent, 0, &device));
  EXPECT(nvmlDeviceGetAttributes(device, &attributes) == NVML_SUCCESS && attributes.memorySizeMB == 40448);
  EXPECT_OK(nvmlComputeInstanceDestroy(compute));
  EXPECT(nvmlDeviceGetAttributes(device, &attributes) == NVML_ERROR_INVALID_ARGUMENT);
}

void check_mig() {
  nvmlReturn_t activation = NVML_ERROR_UNKNOWN;
  nvmlGpuInstanceProfileInfo_v3_t profile{};
  profile.version = nvmlGpuInstanceProfileInfo_v3;
  const auto read_profile = [&] {
    return nvmlDeviceGetGpuInstanceProfileInfoV(gpu(1), NVML_GPU_INSTANCE_PROFILE_3_SLICE,
                                                reinterpret_cast<nvmlGpuInstanceProfileInfo_v2_t*>(&profile));
  };
  EXPECT(read_profile() == NVML_ERROR_NOT_SUPPORTED);
  EXPECT(nvmlDeviceSetMigMode(gpu(2), NVML_DEVICE_MIG_ENABLE, &activation) == NVML_ERROR_NOT_SUPPORTED);
  EXPECT(nvmlDeviceSetMigMode(gpu(1), NVML_DEVICE_MIG_ENABLE, &activation) == NVML_SUCCESS &&
         activation == NVML_SUCCESS);
  EXPECT(read_profile() == NVML_SUCCESS && profile.id == 9 && profile.name == "MIG 3g.40gb"sv);

  nvmlGpuInstance_t instance = nullptr;
  nvmlGpuInstancePlacement_t placement{2, 4};
  EXPECT(nvmlDeviceCreateGpuInstanceWithPlacement(gpu(1), profile.id, &placement, &instance) ==
         NVML_ERROR_INVALID_ARGUMENT);
  placement.start = 4;
  EXPECT_OK(nvmlDeviceCreateGpuInstanceWithPlacement(gpu(1), profile.id, &placement, &instance));
  check_mig_device(gpu(1), instance);
  EXPECT_OK(nvmlGpuInstanceDestroy(instance));
  EXPECT(nvmlGpuInstanceDestroy(instance) == NVML_ERROR_INVALID_ARGUMENT);
}

} // namespace

int main() {
  check_sessions_are_counted();
  EXPECT_OK(nvmlInit_v2());
  check_lookups();
  check_text();
  check_pci();
  check_memory();
  check_links();
  check_mig();
  EXPECT_OK(nvmlShutdown());
  return failures == 0 ? 0 : 1;
}
