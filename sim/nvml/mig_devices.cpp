// The MIG mode, MIG devices, and the processes on a GPU.

#include "nvml/mig_handles.hpp"

#include <cstring>
#include <filesystem>
#include <fstream>
#include <utility>

namespace gpusim::mig {
namespace {

constexpr unsigned k_no_instance = 0xffffffff;

bool has_open_node(const Gpu& gpu) {
  namespace fs = std::filesystem;
  const fs::path node = "/dev/nvidia" + std::to_string(gpu.minor_number);
  std::error_code ignored;
  for (const auto& process : fs::directory_iterator(root() + "/proc", ignored)) {
    for (const auto& descriptor : fs::directory_iterator(process.path() / "fd", ignored)) {
      if (fs::read_symlink(descriptor, ignored) == node) {
        return true;
      }
    }
  }
  return false;
}

// Only Ampere needs a reset, which any client that has the GPU open prevents.
Status activation(const Gpu& gpu, const State& now) {
  std::string modeset;
  std::ifstream(root() + "/sys/module/nvidia_drm/parameters/modeset") >> modeset;
  if (!now.instances.empty() || modeset == "Y" ||
      std::ranges::count(processes(), gpu.uuid, &Process::device) != 0 ||
      (table(gpu).ampere && has_open_node(gpu))) {
    return Status::in_use;
  }
  if (!table(gpu).ampere) {
    return Status::success;
  }
  // nvml.h promises RESET_REQUIRED to a guest. NVIDIA's MIG guide shows that it gets NOT_SUPPORTED.
  if (!table(gpu).can_reset) {
    return Status::not_supported;
  }
  return std::filesystem::exists(root() + "/sim/mig/needs-reset") ? Status::reset_required : Status::success;
}

template <typename Body>
Status with_mig_device(std::string_view function, Device device, const Body& body) {
  return with_either(function, device, [&](const Gpu& gpu, const Compute* compute) {
    return compute != nullptr ? body(gpu, *compute) : Status::not_supported;
  });
}

// The first releases of 535 added a field to the entries of version 3, and later ones took it out again.
std::size_t entry_size(std::string_view function) {
  const bool is_wide = function.ends_with("_v3") && driver_release() >= std::pair(535, 43) &&
                       driver_release() < std::pair(535, 98);
  return sizeof(ProcessInfo) + (is_wide ? sizeof(unsigned long long) : 0);
}

Status answer_processes(std::string_view function, unsigned* count, ProcessInfo* out,
                        const std::vector<ProcessInfo>& found) {
  if (count == nullptr || (out == nullptr && *count != 0)) {
    return Status::invalid_argument;
  }
  if (std::exchange(*count, static_cast<unsigned>(found.size())) < found.size()) {
    return Status::insufficient_size;
  }
  for (std::size_t i = 0; i < found.size(); ++i) {
    std::memcpy(reinterpret_cast<char*>(out) + i * entry_size(function), &found[i], sizeof(ProcessInfo));
  }
  return Status::success;
}

Status compute_processes(std::string_view function, Device device, unsigned* count, ProcessInfo* out) {
  return with_either(function, device, [&](const Gpu& gpu, const Compute* only) {
    const auto lock = lock_threads();
    const bool partitioned = enabled(gpu);
    if (partitioned && only == nullptr && !table(gpu).privileged) {
      return Status::no_permission;
    }
    std::vector<ProcessInfo> found;
    for (const Process& process : processes()) {
      const Compute* compute =
          partitioned ? find(state(gpu).computes, process.device, &Compute::uuid) : nullptr;
      if (compute != nullptr && (only == nullptr || only->serial == compute->serial)) {
        found.push_back({process.pid, process.memory, compute->instance_id, compute->id});
      } else if (only == nullptr && process.device == gpu.uuid) {
        found.push_back({process.pid, process.memory, k_no_instance, k_no_instance});
      }
    }
    return answer_processes(function, count, out, found);
  });
}

Status graphics_processes(std::string_view function, Device device, unsigned* count, ProcessInfo* out) {
  return with_either(function, device,
                     [&](const Gpu&, const Compute*) { return answer_processes(function, count, out, {}); });
}

} // namespace

GPUSIM_EXPORT Status nvmlDeviceGetMigMode(Device device, unsigned* current, unsigned* pending) {
  return with_board(__func__, device, {}, [&](const Gpu& gpu) {
    const State& now = state(gpu);
    return answer(current, now.current) == Status::success ? answer(pending, now.pending)
                                                           : Status::invalid_argument;
  });
}

GPUSIM_EXPORT Status nvmlDeviceSetMigMode(Device device, unsigned mode, Status* activated) {
  return with_board(__func__, device, {.privilege = true}, [&](const Gpu& gpu) {
    if (mode > k_mig_enabled || activated == nullptr) {
      return Status::invalid_argument;
    }
    return change(gpu, [&](State& now) {
      now.pending = mode == k_mig_enabled;
      *activated = now.pending == now.current ? Status::success : activation(gpu, now);
      now.current = *activated == Status::success ? now.pending : now.current;
      return Status::success;
    });
  });
}

GPUSIM_EXPORT Status nvmlDeviceGetMaxMigDeviceCount(Device device, unsigned* out) {
  return with_gpu(__func__, device, [&](const Gpu& gpu) {
    const auto lock = lock_threads();
    return answer(
        out, enabled(gpu) ? std::ranges::max_element(table(gpu).profiles, {}, &Profile::slices)->slices : 0);
  });
}

GPUSIM_EXPORT Status nvmlDeviceGetMigDeviceHandleByIndex(Device device, unsigned index, Device* out) {
  return with_board(__func__, device, {.mode = true}, [&](const Gpu& gpu) {
    const Compute* compute = find(state(gpu).computes, index, &Compute::index);
    return compute != nullptr ? answer(out, device_handle(gpu, *compute)) : Status::not_found;
  });
}

GPUSIM_EXPORT Status nvmlDeviceGetGpuInstanceId(Device device, unsigned* out) {
  return with_mig_device(
      __func__, device, [&](const Gpu&, const Compute& compute) { return answer(out, compute.instance_id); });
}

GPUSIM_EXPORT Status nvmlDeviceGetComputeInstanceId(Device device, unsigned* out) {
  return with_mig_device(__func__, device,
                         [&](const Gpu&, const Compute& compute) { return answer(out, compute.id); });
}

GPUSIM_EXPORT Status nvmlDeviceGetAttributes_v2(Device device, MigDeviceAttributes* out) {
  return with_mig_device(__func__, device, [&](const Gpu& gpu, const Compute& compute) {
    const unsigned profile_id = find(state(gpu).instances, compute.instance_id, &Instance::id)->profile_id;
    const Profile& outer = *find(table(gpu).profiles, profile_id, &Profile::id);
    const Profile& inner =
        *find(table(gpu).compute_profiles.at(profile_id), compute.profile_id, &Profile::id);
    return answer(
        out, MigDeviceAttributes{inner.sms, outer.engines, outer.slices, inner.slices, outer.memory_mib});
  });
}

GPUSIM_EXPORT Status nvmlDeviceGetComputeRunningProcesses_v2(Device device, unsigned* count,
                                                             ProcessInfo* out) {
  return compute_processes(__func__, device, count, out);
}

GPUSIM_EXPORT Status nvmlDeviceGetComputeRunningProcesses_v3(Device device, unsigned* count,
                                                             ProcessInfo* out) {
  return compute_processes(__func__, device, count, out);
}

GPUSIM_EXPORT Status nvmlDeviceGetGraphicsRunningProcesses_v2(Device device, unsigned* count,
                                                              ProcessInfo* out) {
  return graphics_processes(__func__, device, count, out);
}

GPUSIM_EXPORT Status nvmlDeviceGetGraphicsRunningProcesses_v3(Device device, unsigned* count,
                                                              ProcessInfo* out) {
  return graphics_processes(__func__, device, count, out);
}

} // namespace gpusim::mig
