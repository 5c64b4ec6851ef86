#include "nvidia/nvml_activity.hpp"

#include "nvidia/library.hpp"

namespace gpuvet::nvml {

Result<Activity> Activity::load(const Root& root) {
  const auto library = TRY(Library::load(root, k_library));
  Activity activity;
  for (const char* name :
       {"nvmlDeviceGetComputeRunningProcesses_v3", "nvmlDeviceGetComputeRunningProcesses_v2",
        "nvmlDeviceGetComputeRunningProcesses"}) {
    if (activity.m_processes == nullptr) {
      library.find(name, activity.m_processes);
    }
  }
  library.find("nvmlDeviceGetCurrentClocksEventReasons", activity.m_throttle_reasons);
  if (activity.m_throttle_reasons == nullptr) {
    library.find("nvmlDeviceGetCurrentClocksThrottleReasons", activity.m_throttle_reasons);
  }
  return activity;
}

std::optional<unsigned> Activity::compute_processes(Device gpu) const {
  unsigned count = 0;
  const Status status =
      m_processes != nullptr ? m_processes(gpu, &count, nullptr) : Status::function_not_found;
  if (status == Status::insufficient_size) {
    return std::max(count, 1U);
  }
  return status == Status::success ? std::optional(count) : std::nullopt;
}

std::vector<std::string> Activity::throttling(Device gpu) const {
  unsigned long long bits = 0;
  if (m_throttle_reasons == nullptr || m_throttle_reasons(gpu, &bits) != Status::success) {
    return {};
  }
  std::vector<std::string> reasons;
  for (const auto& [reason, name] : {std::pair{Throttle::hardware_slowdown, "hardware slowdown"},
                                     {Throttle::software_thermal, "thermal slowdown by the driver"},
                                     {Throttle::hardware_thermal, "thermal slowdown in hardware"},
                                     {Throttle::power_brake, "power brake"}}) {
    if ((bits & static_cast<unsigned long long>(reason)) != 0) {
      reasons.emplace_back(name);
    }
  }
  return reasons;
}

} // namespace gpuvet::nvml
