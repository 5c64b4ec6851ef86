#pragma once

#include "nvml/entry.hpp"
#include "nvml/mig_state.hpp"

#include <algorithm>

// Handles of instances and MIG devices, and the checks that the MIG entry points share.
namespace gpusim::mig {

enum class Level { instance, compute, device };

struct Reference {
  Level level;
  const Gpu* gpu;
  unsigned serial;

  auto operator<=>(const Reference&) const = default;
};

void* handle_for(const Reference& reference);
// Null for anything that handle_for did not give for this level.
const Reference* reference_of(const void* handle, Level level);

inline GpuInstance instance_handle(const Gpu& gpu, const Instance& instance) {
  return static_cast<GpuInstance>(handle_for({Level::instance, &gpu, instance.serial}));
}

inline ComputeInstance compute_handle(const Gpu& gpu, const Compute& compute) {
  return static_cast<ComputeInstance>(handle_for({Level::compute, &gpu, compute.serial}));
}

inline Device device_handle(const Gpu& gpu, const Compute& compute) {
  return static_cast<Device>(handle_for({Level::device, &gpu, compute.serial}));
}

// Takes both "MIG-<uuid>" and "MIG-GPU-<uuid>/<instance>/<compute>".
Status find_device(std::string_view uuid, Device* out);

struct Needs {
  bool mode = false;
  bool privilege = false;
};

template <typename Body>
Status with_board(std::string_view function, Device device, Needs needs, const Body& body) {
  return with_gpu(function, device, [&](const Gpu& gpu) {
    const auto lock = lock_threads();
    if (!gpu.mig || (needs.mode && !enabled(gpu))) {
      return Status::not_supported;
    }
    return needs.privilege && !table(gpu).privileged ? Status::no_permission : body(gpu);
  });
}

// `items` is the part of the state that the handle refers to.
template <typename Items, typename Body>
Status visit(const void* handle, Level level, Items State::* items, const Body& body) {
  const auto lock = lock_threads();
  const Reference* reference = reference_of(handle, level);
  const auto* item = reference != nullptr
                         ? find(state(*reference->gpu).*items, reference->serial, &Instance::serial)
                         : nullptr;
  // The copy outlives a change of the state.
  return item != nullptr ? body(*reference->gpu, typename Items::value_type(*item))
                         : Status::invalid_argument;
}

template <typename Body>
Status with_instance(std::string_view function, GpuInstance handle, const Body& body) {
  return with_session(function, [&] { return visit(handle, Level::instance, &State::instances, body); });
}

template <typename Body>
Status with_compute(std::string_view function, ComputeInstance handle, const Body& body) {
  return with_session(function, [&] { return visit(handle, Level::compute, &State::computes, body); });
}

// For a GPU, with a null compute instance, or for a MIG device.
template <typename Body>
Status with_either(std::string_view function, Device device, const Body& body) {
  return with_session(function, [&] {
    if (gpu_of(device) != nullptr) {
      return visit_gpu(device, [&](const Gpu& gpu) { return body(gpu, nullptr); });
    }
    return visit(device, Level::device, &State::computes,
                 [&](const Gpu& gpu, const Compute& compute) { return body(gpu, &compute); });
  });
}

// Fills whichever fields this version of a profile's struct has. A versioned one keeps its version.
template <typename Info>
Status answer_profile(Info* out, const Profile& profile) {
  if (out == nullptr) {
    return Status::invalid_argument;
  }
  Info info{.id = profile.id,
            .slices = profile.slices,
            .limit = profile.limit,
            .sms = profile.sms,
            .engines = profile.engines};
  if constexpr (requires { info.memory_mib; }) {
    info.memory_mib = profile.memory_mib;
  }
  if constexpr (requires { info.version; }) {
    info.version = out->version;
    ("MIG " + profile.name).copy(info.name, sizeof info.name - 1);
  }
  if constexpr (requires { info.capabilities; }) {
    constexpr unsigned k_bit =
        std::is_same_v<Info, GpuProfileV3> ? k_gpu_profile_graphics : k_compute_profile_graphics;
    info.capabilities = profile.name.ends_with("+gfx") ? k_bit : 0;
  }
  *out = info;
  return Status::success;
}

// Version 3 came with the drivers of CUDA 12.3.
template <typename V3, typename V2>
Status answer_versioned(V2* out, const Profile& profile) {
  if (out != nullptr && out->version == struct_version<V3>(3) && server().cuda_version >= 12030) {
    return answer_profile(reinterpret_cast<V3*>(out), profile);
  }
  return out != nullptr && out->version == struct_version<V2>(2) ? answer_profile(out, profile)
                                                                 : Status::invalid_argument;
}

template <typename Placement>
Status answer_placements(Placement* out, unsigned* count, const Profile& profile) {
  if (out != nullptr && count != nullptr) {
    for (const unsigned start : profile.starts) {
      *out++ = {start, profile.size};
    }
  }
  return answer(count, profile.starts.size());
}

// The starts of `profile` that `others` leave free. In these tables, no two starts of a profile overlap.
std::vector<unsigned> free_starts(const Profile& profile, const std::vector<Profile>& profiles,
                                  const std::vector<Instance>& others);

// Picks the start for a new instance: the one that was asked for, or else the last free one.
template <typename Placement>
Status choose_start(const Profile& profile, const std::vector<unsigned>& free, const Placement* asked,
                    unsigned& start) {
  if (asked != nullptr &&
      (asked->size != profile.size || std::ranges::count(profile.starts, asked->start) == 0)) {
    return Status::invalid_argument;
  }
  if (free.empty() || (asked != nullptr && std::ranges::count(free, asked->start) == 0)) {
    return Status::insufficient_resources;
  }
  start = asked != nullptr ? asked->start : free.back();
  return Status::success;
}

// The lowest number from `first` on that no item has.
template <typename Items, typename Field>
unsigned unused(const Items& items, Field field, unsigned first) {
  while (find(items, first, field) != nullptr) {
    ++first;
  }
  return first;
}

} // namespace gpusim::mig
