#pragma once

#include "nvidia/nvml.hpp"

#include <optional>
#include <vector>

namespace gpuvet::nvml {

// A profile of either level, from whichever version of its struct the driver has.
struct MigProfile {
  unsigned index = 0; // What the profile is asked for by.
  unsigned id = 0;    // What every other call takes. Index 0 is the smallest profile, and id 0 the largest.
  unsigned slices = 0;
  unsigned limit = 0;
  unsigned sms = 0;
  EngineCounts engines{};
  unsigned long long memory_mib = 0; // Only GPU instances have memory.
  std::string name;                  // Without "MIG ". Empty while MIG is off, and from old drivers.
  std::optional<bool> p2p;
  std::optional<bool> graphics;
};

// NVML's MIG interface. A change of mode may reset the GPU, after which every handle must be found again.
class Mig {
public:
  explicit Mig(const Nvml& nvml) : m_nvml(nvml), m_api(nvml.m_api) {}

  // A GPU, or a MIG device.
  Result<Device> find(const std::string& uuid) const;
  // The N of /dev/nvidiaN.
  Result<unsigned> minor_number(Device gpu) const;
  // Compute and graphics processes of a GPU or a MIG device, each once.
  Result<std::vector<ProcessInfo>> processes(Device device) const;

  // The value is the activation status. With any but success, the mode stays pending until a reset.
  Result<Status> set_mode(Device gpu, bool enabled) const;

  Result<std::vector<MigProfile>> profiles(Device gpu) const;
  Result<std::vector<GpuPlacement>> placements(Device gpu, unsigned profile_id) const;
  Result<unsigned> remaining(Device gpu, unsigned profile_id) const;
  // With no placement, the driver picks one.
  Result<GpuInstance> create(Device gpu, unsigned profile_id, std::optional<GpuPlacement> placement) const;
  Result<std::vector<GpuInstance>> instances(Device gpu, const MigProfile& profile) const;
  Result<GpuInstanceInfo> info(GpuInstance instance) const;
  // Its compute instances must be gone.
  Result<> destroy(GpuInstance instance) const;

  // The same, one level down.
  Result<std::vector<MigProfile>> profiles(GpuInstance instance) const;
  Result<std::vector<ComputePlacement>> placements(GpuInstance instance, unsigned profile_id) const;
  Result<unsigned> remaining(GpuInstance instance, unsigned profile_id) const;
  Result<ComputeInstance> create(GpuInstance instance, unsigned profile_id,
                                 std::optional<ComputePlacement> placement) const;
  Result<std::vector<ComputeInstance>> instances(GpuInstance instance, const MigProfile& profile) const;
  Result<ComputeInstanceInfo> info(ComputeInstance compute) const;
  Result<> destroy(ComputeInstance compute) const;

  // A MIG device is a compute instance as CUDA sees it. These calls need no privilege.
  Result<unsigned> max_devices(Device gpu) const;
  // Indices have holes, which are `absent`.
  Result<Device> device(Device gpu, unsigned index) const;
  Result<unsigned> instance_id(Device device) const;
  Result<unsigned> compute_id(Device device) const;
  Result<MigDeviceAttributes> attributes(Device device) const;

private:
  template <typename T, typename Signature, typename... Args>
  Result<std::vector<T>> list(unsigned room, const Function<Signature>& function, Args... args) const;
  template <typename Signature>
  Result<std::vector<ProcessInfo>> running(const Function<Signature>& function, Device device) const;

  const Nvml& m_nvml;
  const Functions& m_api;
};

} // namespace gpuvet::nvml
