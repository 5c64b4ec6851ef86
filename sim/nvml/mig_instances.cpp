// GPU instances.

#include "nvml/mig_handles.hpp"

namespace gpusim::mig {
namespace {

constexpr Needs k_management{.mode = true, .privilege = true};

// The nvml.h of driver 530 still wants MIG on for profiles and placements.
bool lists_only_in_mig_mode() {
  return driver_release().first <= 530;
}

template <typename Body>
Status with_indexed_profile(std::string_view function, Device device, Needs needs, unsigned index,
                            const Body& body) {
  return with_board(function, device, needs, [&](const Gpu& gpu) {
    if (const Profile* profile = find(table(gpu).profiles, index, &Profile::index)) {
      return body(*profile);
    }
    return index < k_gpu_profile_count ? Status::not_supported : Status::invalid_argument;
  });
}

template <typename Body>
Status with_profile(std::string_view function, Device device, Needs needs, unsigned id, const Body& body) {
  return with_board(function, device, needs, [&](const Gpu& gpu) {
    const Profile* profile = find(table(gpu).profiles, id, &Profile::id);
    return profile != nullptr ? body(gpu, *profile) : Status::invalid_argument;
  });
}

// Besides a place, an instance needs media engines, of which the largest profile has them all.
unsigned capacity(const Table& board, const State& now, const Profile& profile) {
  auto most = static_cast<unsigned>(free_starts(profile, board.profiles, now.instances).size());
  most = std::min(most, profile.limit - static_cast<unsigned>(std::ranges::count(now.instances, profile.id,
                                                                                 &Instance::profile_id)));
  const Profile& whole = *std::ranges::max_element(board.profiles, {}, &Profile::slices);
  for (const auto engine :
       {&EngineCounts::decoders, &EngineCounts::encoders, &EngineCounts::jpeg, &EngineCounts::ofa}) {
    unsigned left = whole.engines.*engine;
    for (const Instance& instance : now.instances) {
      left -= std::min(left, find(board.profiles, instance.profile_id, &Profile::id)->engines.*engine);
    }
    most = profile.engines.*engine == 0 ? most : std::min(most, left / profile.engines.*engine);
  }
  return most;
}

Status create_instance(const Gpu& gpu, const Profile& profile, const GpuPlacement* placement,
                       GpuInstance* out) {
  return change(gpu, [&](State& now) {
    Instance instance{++now.last_serial, unused(now.instances, &Instance::id, 1), profile.id};
    const auto free = capacity(table(gpu), now, profile) > 0
                          ? free_starts(profile, table(gpu).profiles, now.instances)
                          : std::vector<unsigned>{};
    const Status status = choose_start(profile, free, placement, instance.start);
    now.instances.push_back(instance);
    return status == Status::success ? answer(out, instance_handle(gpu, instance)) : status;
  });
}

} // namespace

GPUSIM_EXPORT Status nvmlDeviceGetGpuInstanceProfileInfo(Device device, unsigned index, GpuProfileV1* out) {
  return with_indexed_profile(__func__, device, {.mode = lists_only_in_mig_mode()}, index,
                              [&](const Profile& profile) { return answer_profile(out, profile); });
}

GPUSIM_EXPORT Status nvmlDeviceGetGpuInstanceProfileInfoV(Device device, unsigned index, GpuProfileV2* out) {
  return with_indexed_profile(__func__, device, {.mode = true}, index, [&](const Profile& profile) {
    return answer_versioned<GpuProfileV3>(out, profile);
  });
}

GPUSIM_EXPORT Status nvmlDeviceGetGpuInstancePossiblePlacements_v2(Device device, unsigned id,
                                                                   GpuPlacement* out, unsigned* count) {
  const Needs needs{.mode = lists_only_in_mig_mode(), .privilege = true};
  return with_profile(__func__, device, needs, id, [&](const Gpu&, const Profile& profile) {
    return answer_placements(out, count, profile);
  });
}

GPUSIM_EXPORT Status nvmlDeviceGetGpuInstanceRemainingCapacity(Device device, unsigned id, unsigned* out) {
  return with_profile(__func__, device, k_management, id, [&](const Gpu& gpu, const Profile& profile) {
    return answer(out, capacity(table(gpu), state(gpu), profile));
  });
}

GPUSIM_EXPORT Status nvmlDeviceCreateGpuInstance(Device device, unsigned id, GpuInstance* out) {
  return with_profile(__func__, device, k_management, id, [&](const Gpu& gpu, const Profile& profile) {
    return create_instance(gpu, profile, nullptr, out);
  });
}

GPUSIM_EXPORT Status nvmlDeviceCreateGpuInstanceWithPlacement(Device device, unsigned id,
                                                              const GpuPlacement* placement,
                                                              GpuInstance* out) {
  return with_profile(__func__, device, k_management, id, [&](const Gpu& gpu, const Profile& profile) {
    return placement != nullptr ? create_instance(gpu, profile, placement, out) : Status::invalid_argument;
  });
}

GPUSIM_EXPORT Status nvmlDeviceGetGpuInstances(Device device, unsigned id, GpuInstance* out,
                                               unsigned* count) {
  return with_profile(__func__, device, k_management, id, [&](const Gpu& gpu, const Profile&) {
    if (out == nullptr) {
      return Status::invalid_argument;
    }
    unsigned found = 0;
    for (const Instance& instance : state(gpu).instances) {
      if (instance.profile_id == id) {
        out[found++] = instance_handle(gpu, instance);
      }
    }
    return answer(count, found);
  });
}

GPUSIM_EXPORT Status nvmlGpuInstanceGetInfo(GpuInstance handle, GpuInstanceInfo* out) {
  return with_instance(__func__, handle, [&](const Gpu& gpu, const Instance& instance) {
    const unsigned size = find(table(gpu).profiles, instance.profile_id, &Profile::id)->size;
    return answer(out,
                  GpuInstanceInfo{handle_of(gpu), instance.id, instance.profile_id, {instance.start, size}});
  });
}

GPUSIM_EXPORT Status nvmlGpuInstanceDestroy(GpuInstance handle) {
  return with_instance(__func__, handle, [&](const Gpu& gpu, const Instance& instance) {
    return change(gpu, [&](State& now) {
      std::erase_if(now.instances, [&](const Instance& other) { return other.serial == instance.serial; });
      return find(now.computes, instance.id, &Compute::instance_id) != nullptr ? Status::in_use
                                                                               : Status::success;
    });
  });
}

} // namespace gpusim::mig
