// Compute instances.

#include "nvml/mig_handles.hpp"

namespace gpusim::mig {
namespace {

const std::vector<Profile>& compute_profiles(const Gpu& gpu, const Instance& instance) {
  return table(gpu).compute_profiles.at(instance.profile_id);
}

std::vector<Instance> computes_in(const State& now, const Instance& instance) {
  std::vector<Instance> inside;
  for (const Compute& compute : now.computes) {
    if (compute.instance_id == instance.id) {
      inside.push_back({compute.serial, compute.id, compute.profile_id, compute.start});
    }
  }
  return inside;
}

template <typename Body>
Status with_indexed_compute_profile(std::string_view function, GpuInstance handle, unsigned index,
                                    unsigned engines, const Body& body) {
  return with_instance(function, handle, [&](const Gpu& gpu, const Instance& instance) {
    if (index >= k_compute_profile_count || engines != k_shared_engines) {
      return Status::invalid_argument;
    }
    const Profile* profile = find(compute_profiles(gpu, instance), index, &Profile::index);
    return profile != nullptr ? body(*profile) : Status::not_supported;
  });
}

template <typename Body>
Status with_compute_profile(std::string_view function, GpuInstance handle, unsigned id, const Body& body) {
  return with_instance(function, handle, [&](const Gpu& gpu, const Instance& instance) {
    const Profile* profile = find(compute_profiles(gpu, instance), id, &Profile::id);
    return profile != nullptr ? body(gpu, instance, *profile) : Status::not_supported;
  });
}

// Sources differ on whether a UUID comes back with its place. Here it never does, which is the harder case.
std::string new_uuid(const Gpu& gpu, unsigned serial) {
  const auto digits = std::to_string(serial);
  std::string uuid = "MIG" + gpu.uuid.substr(gpu.uuid.find('-'));
  return uuid.replace(std::max<std::size_t>(uuid.size(), 10) - 6, 6,
                      std::string(6 - digits.size(), '0') + digits);
}

Status create_compute(const Gpu& gpu, const Instance& instance, const Profile& profile,
                      const ComputePlacement* placement, ComputeInstance* out) {
  return change(gpu, [&](State& now) {
    const auto siblings = computes_in(now, instance);
    const unsigned serial = ++now.last_serial;
    Compute compute{{serial, unused(siblings, &Instance::id, 0), profile.id},
                    instance.id,
                    unused(now.computes, &Compute::index, 0),
                    new_uuid(gpu, serial),
                    profile.name,
                    profile.memory_mib << 20,
                    profile.sms};
    const Status status = choose_start(
        profile, free_starts(profile, compute_profiles(gpu, instance), siblings), placement, compute.start);
    now.computes.push_back(compute);
    return status == Status::success ? answer(out, compute_handle(gpu, compute)) : status;
  });
}

} // namespace

GPUSIM_EXPORT Status nvmlGpuInstanceGetComputeInstanceProfileInfo(GpuInstance handle, unsigned index,
                                                                  unsigned engines, ComputeProfileV1* out) {
  return with_indexed_compute_profile(__func__, handle, index, engines,
                                      [&](const Profile& profile) { return answer_profile(out, profile); });
}

GPUSIM_EXPORT Status nvmlGpuInstanceGetComputeInstanceProfileInfoV(GpuInstance handle, unsigned index,
                                                                   unsigned engines, ComputeProfileV2* out) {
  return with_indexed_compute_profile(__func__, handle, index, engines, [&](const Profile& profile) {
    return answer_versioned<ComputeProfileV3>(out, profile);
  });
}

GPUSIM_EXPORT Status nvmlGpuInstanceGetComputeInstancePossiblePlacements(GpuInstance handle, unsigned id,
                                                                         ComputePlacement* out,
                                                                         unsigned* count) {
  return with_compute_profile(__func__, handle, id, [&](const Gpu&, const Instance&, const Profile& profile) {
    return answer_placements(out, count, profile);
  });
}

GPUSIM_EXPORT Status nvmlGpuInstanceGetComputeInstanceRemainingCapacity(GpuInstance handle, unsigned id,
                                                                        unsigned* out) {
  return with_compute_profile(
      __func__, handle, id, [&](const Gpu& gpu, const Instance& instance, const Profile& profile) {
        return answer(
            out,
            free_starts(profile, compute_profiles(gpu, instance), computes_in(state(gpu), instance)).size());
      });
}

GPUSIM_EXPORT Status nvmlGpuInstanceCreateComputeInstance(GpuInstance handle, unsigned id,
                                                          ComputeInstance* out) {
  return with_compute_profile(__func__, handle, id,
                              [&](const Gpu& gpu, const Instance& instance, const Profile& profile) {
                                return create_compute(gpu, instance, profile, nullptr, out);
                              });
}

GPUSIM_EXPORT Status nvmlGpuInstanceCreateComputeInstanceWithPlacement(GpuInstance handle, unsigned id,
                                                                       const ComputePlacement* placement,
                                                                       ComputeInstance* out) {
  return with_compute_profile(
      __func__, handle, id, [&](const Gpu& gpu, const Instance& instance, const Profile& profile) {
        return placement != nullptr ? create_compute(gpu, instance, profile, placement, out)
                                    : Status::invalid_argument;
      });
}

GPUSIM_EXPORT Status nvmlGpuInstanceGetComputeInstances(GpuInstance handle, unsigned id, ComputeInstance* out,
                                                        unsigned* count) {
  return with_compute_profile(__func__, handle, id,
                              [&](const Gpu& gpu, const Instance& instance, const Profile&) {
                                if (out == nullptr) {
                                  return Status::invalid_argument;
                                }
                                unsigned found = 0;
                                for (const Compute& compute : state(gpu).computes) {
                                  if (compute.instance_id == instance.id && compute.profile_id == id) {
                                    out[found++] = compute_handle(gpu, compute);
                                  }
                                }
                                return answer(count, found);
                              });
}

GPUSIM_EXPORT Status nvmlComputeInstanceGetInfo_v2(ComputeInstance handle, ComputeInstanceInfo* out) {
  return with_compute(__func__, handle, [&](const Gpu& gpu, const Compute& compute) {
    const Instance& instance = *find(state(gpu).instances, compute.instance_id, &Instance::id);
    const unsigned size = find(compute_profiles(gpu, instance), compute.profile_id, &Profile::id)->size;
    return answer(out, ComputeInstanceInfo{handle_of(gpu),
                                           instance_handle(gpu, instance),
                                           compute.id,
                                           compute.profile_id,
                                           {compute.start, size}});
  });
}

GPUSIM_EXPORT Status nvmlComputeInstanceDestroy(ComputeInstance handle) {
  return with_compute(__func__, handle, [&](const Gpu& gpu, const Compute& compute) {
    return change(gpu, [&](State& now) {
      std::erase_if(now.computes, [&](const Compute& other) { return other.serial == compute.serial; });
      return std::ranges::count(processes(), compute.uuid, &Process::device) != 0 ? Status::in_use
                                                                                  : Status::success;
    });
  });
}

} // namespace gpusim::mig
