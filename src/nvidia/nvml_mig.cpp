#include "nvidia/nvml_mig.hpp"

#include <algorithm>

namespace gpuvet::nvml {
namespace {

// The listing calls are not told the size of the buffer, and the A30 is said to understate its counts.
constexpr unsigned k_spare_room = 64;
constexpr unsigned k_most_profiles = 256;

template <typename Info>
MigProfile profile_from(const Info& info) {
  MigProfile profile{
      .id = info.id, .slices = info.slices, .limit = info.limit, .sms = info.sms, .engines = info.engines};
  if constexpr (requires { info.memory_mib; }) {
    profile.memory_mib = info.memory_mib;
  }
  if constexpr (requires { info.name; }) {
    const auto name = text_in(info.name);
    profile.name = name.substr(name.starts_with("MIG ") ? 4 : 0);
  }
  if constexpr (requires { info.p2p; }) {
    profile.p2p = info.p2p != 0;
  } else if constexpr (std::is_same_v<Info, GpuProfileV3>) {
    profile.p2p = (info.capabilities & k_gpu_profile_p2p) != 0;
    profile.graphics = (info.capabilities & k_gpu_profile_graphics) != 0;
  } else if constexpr (std::is_same_v<Info, ComputeProfileV3>) {
    profile.graphics = (info.capabilities & k_compute_profile_graphics) != 0;
  }
  return profile;
}

// The versioned calls are declared with version 2, and take whatever the struct's first field names.
template <typename V3, typename V2, typename Call>
Result<MigProfile> newest_profile(const Call& call) {
  V3 third{.version = struct_version<V3>(3)};
  const auto outcome = call(reinterpret_cast<V2*>(&third));
  if (!failed_with(outcome, Status::invalid_argument) &&
      !failed_with(outcome, Status::struct_version_mismatch)) {
    TRY(outcome);
    return profile_from(third);
  }
  V2 second{.version = struct_version<V2>(2)};
  TRY(call(&second));
  return profile_from(second);
}

// Version 1 says which profiles there are: it alone is in every driver, and in newer ones answers with MIG
// off.
template <typename Plain, typename Versioned>
Result<std::vector<MigProfile>> walk_profiles(const Plain& plain, const Versioned& versioned) {
  std::vector<MigProfile> profiles;
  for (unsigned index = 0; index < k_most_profiles; ++index) {
    const auto first = plain(index);
    if (failed_with(first, Status::invalid_argument)) {
      break;
    }
    if (failed_with(first, Status::not_supported)) {
      continue;
    }
    const MigProfile unnamed = profile_from(TRY(first));
    const auto named = versioned(index);
    profiles.push_back(named.is(Error::Kind::absent) ? unnamed : TRY(named));
    profiles.back().index = index;
  }
  return profiles;
}

} // namespace

template <typename T, typename Signature, typename... Args>
Result<std::vector<T>> Mig::list(unsigned room, const Function<Signature>& function, Args... args) const {
  unsigned count = room + k_spare_room;
  std::vector<T> items(count);
  TRY(m_nvml.call(function, args..., items.data(), &count));
  items.resize(std::min<std::size_t>(count, items.size()));
  return items;
}

template <typename Signature>
Result<std::vector<ProcessInfo>> Mig::running(const Function<Signature>& function, Device device) const {
  std::vector<ProcessInfo> found;
  unsigned count = 0;
  Result<> outcome;
  for (int attempt = 0; attempt < 3; ++attempt) { // More can start between two calls.
    count += k_spare_room;
    found.resize(count);
    outcome = m_nvml.call(function, device, &count, found.data());
    if (!failed_with(outcome, Status::insufficient_size)) {
      break;
    }
  }
  TRY(outcome);
  found.resize(std::min<std::size_t>(count, found.size()));
  return found;
}

Result<Device> Mig::find(const std::string& uuid) const {
  return m_nvml.query<Device>(m_api.nvmlDeviceGetHandleByUUID, uuid.c_str());
}

Result<unsigned> Mig::minor_number(Device gpu) const {
  return m_nvml.query<unsigned>(m_api.nvmlDeviceGetMinorNumber, gpu);
}

Result<std::vector<ProcessInfo>> Mig::processes(Device device) const {
  // Drivers 535.43 to 535.86 write wider entries through version 3, and say so nowhere.
  const auto stable = [&](const auto& second, const auto& third) {
    return running(second.address != nullptr ? second : third, device);
  };
  auto all = TRY(
      stable(m_api.nvmlDeviceGetComputeRunningProcesses_v2, m_api.nvmlDeviceGetComputeRunningProcesses_v3));
  const auto graphics =
      stable(m_api.nvmlDeviceGetGraphicsRunningProcesses_v2, m_api.nvmlDeviceGetGraphicsRunningProcesses_v3);
  if (graphics.is(Error::Kind::absent)) {
    return all;
  }
  for (const ProcessInfo& process : TRY(graphics)) {
    if (std::ranges::count(all, process.pid, &ProcessInfo::pid) == 0) {
      all.push_back(process);
    }
  }
  return all;
}

Result<Status> Mig::set_mode(Device gpu, bool enabled) const {
  return m_nvml.query<Status>(m_api.nvmlDeviceSetMigMode, gpu, enabled ? k_mig_enabled : 0U);
}

Result<std::vector<MigProfile>> Mig::profiles(Device gpu) const {
  return walk_profiles(
      [&](unsigned index) {
        return m_nvml.query<GpuProfileV1>(m_api.nvmlDeviceGetGpuInstanceProfileInfo, gpu, index);
      },
      [&](unsigned index) {
        return newest_profile<GpuProfileV3, GpuProfileV2>([&](GpuProfileV2* info) {
          return m_nvml.call(m_api.nvmlDeviceGetGpuInstanceProfileInfoV, gpu, index, info);
        });
      });
}

Result<std::vector<GpuPlacement>> Mig::placements(Device gpu, unsigned profile_id) const {
  const auto& function = m_api.nvmlDeviceGetGpuInstancePossiblePlacements_v2;
  return list<GpuPlacement>(TRY(m_nvml.query<unsigned>(function, gpu, profile_id, nullptr)), function, gpu,
                            profile_id);
}

Result<unsigned> Mig::remaining(Device gpu, unsigned profile_id) const {
  return m_nvml.query<unsigned>(m_api.nvmlDeviceGetGpuInstanceRemainingCapacity, gpu, profile_id);
}

Result<GpuInstance> Mig::create(Device gpu, unsigned profile_id,
                                std::optional<GpuPlacement> placement) const {
  return placement ? m_nvml.query<GpuInstance>(m_api.nvmlDeviceCreateGpuInstanceWithPlacement, gpu,
                                               profile_id, &*placement)
                   : m_nvml.query<GpuInstance>(m_api.nvmlDeviceCreateGpuInstance, gpu, profile_id);
}

Result<std::vector<GpuInstance>> Mig::instances(Device gpu, const MigProfile& profile) const {
  return list<GpuInstance>(profile.limit, m_api.nvmlDeviceGetGpuInstances, gpu, profile.id);
}

Result<GpuInstanceInfo> Mig::info(GpuInstance instance) const {
  return m_nvml.query<GpuInstanceInfo>(m_api.nvmlGpuInstanceGetInfo, instance);
}

Result<> Mig::destroy(GpuInstance instance) const {
  return m_nvml.call(m_api.nvmlGpuInstanceDestroy, instance);
}

Result<std::vector<MigProfile>> Mig::profiles(GpuInstance instance) const {
  return walk_profiles(
      [&](unsigned index) {
        return m_nvml.query<ComputeProfileV1>(m_api.nvmlGpuInstanceGetComputeInstanceProfileInfo, instance,
                                              index, k_shared_engines);
      },
      [&](unsigned index) {
        return newest_profile<ComputeProfileV3, ComputeProfileV2>([&](ComputeProfileV2* info) {
          return m_nvml.call(m_api.nvmlGpuInstanceGetComputeInstanceProfileInfoV, instance, index,
                             k_shared_engines, info);
        });
      });
}

Result<std::vector<ComputePlacement>> Mig::placements(GpuInstance instance, unsigned profile_id) const {
  const auto& function = m_api.nvmlGpuInstanceGetComputeInstancePossiblePlacements;
  return list<ComputePlacement>(TRY(m_nvml.query<unsigned>(function, instance, profile_id, nullptr)),
                                function, instance, profile_id);
}

Result<unsigned> Mig::remaining(GpuInstance instance, unsigned profile_id) const {
  return m_nvml.query<unsigned>(m_api.nvmlGpuInstanceGetComputeInstanceRemainingCapacity, instance,
                                profile_id);
}

Result<ComputeInstance> Mig::create(GpuInstance instance, unsigned profile_id,
                                    std::optional<ComputePlacement> placement) const {
  return placement ? m_nvml.query<ComputeInstance>(m_api.nvmlGpuInstanceCreateComputeInstanceWithPlacement,
                                                   instance, profile_id, &*placement)
                   : m_nvml.query<ComputeInstance>(m_api.nvmlGpuInstanceCreateComputeInstance, instance,
                                                   profile_id);
}

Result<std::vector<ComputeInstance>> Mig::instances(GpuInstance instance, const MigProfile& profile) const {
  return list<ComputeInstance>(profile.limit, m_api.nvmlGpuInstanceGetComputeInstances, instance, profile.id);
}

Result<ComputeInstanceInfo> Mig::info(ComputeInstance compute) const {
  return m_nvml.query<ComputeInstanceInfo>(m_api.nvmlComputeInstanceGetInfo_v2, compute);
}

Result<> Mig::destroy(ComputeInstance compute) const {
  return m_nvml.call(m_api.nvmlComputeInstanceDestroy, compute);
}

Result<unsigned> Mig::max_devices(Device gpu) const {
  return m_nvml.query<unsigned>(m_api.nvmlDeviceGetMaxMigDeviceCount, gpu);
}

Result<Device> Mig::device(Device gpu, unsigned index) const {
  auto found = m_nvml.query<Device>(m_api.nvmlDeviceGetMigDeviceHandleByIndex, gpu, index);
  if (failed_with(found, Status::not_found)) {
    found.error().kind = Error::Kind::absent;
  }
  return found;
}

Result<unsigned> Mig::instance_id(Device device) const {
  return m_nvml.query<unsigned>(m_api.nvmlDeviceGetGpuInstanceId, device);
}

Result<unsigned> Mig::compute_id(Device device) const {
  return m_nvml.query<unsigned>(m_api.nvmlDeviceGetComputeInstanceId, device);
}

Result<MigDeviceAttributes> Mig::attributes(Device device) const {
  return m_nvml.query<MigDeviceAttributes>(m_api.nvmlDeviceGetAttributes_v2, device);
}

} // namespace gpuvet::nvml
