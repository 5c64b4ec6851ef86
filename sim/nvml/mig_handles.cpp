#include "nvml/mig_handles.hpp"

#include <set>

namespace gpusim::mig {
namespace {

std::set<const void*>& handles() {
  static std::set<const void*> given;
  return given;
}

} // namespace

void* handle_for(const Reference& reference) {
  static std::set<Reference> references;
  const Reference* stored = &*references.insert(reference).first;
  handles().insert(stored);
  return const_cast<Reference*>(stored);
}

const Reference* reference_of(const void* handle, Level level) {
  const auto* reference = handles().contains(handle) ? static_cast<const Reference*>(handle) : nullptr;
  return reference != nullptr && reference->level == level ? reference : nullptr;
}

Status find_device(std::string_view uuid, Device* out) {
  const auto lock = lock_threads();
  for (const Gpu& gpu : server().gpus) {
    if (!enabled(gpu)) {
      continue;
    }
    for (const Compute& compute : state(gpu).computes) {
      const auto old_form =
          "MIG-" + gpu.uuid + "/" + std::to_string(compute.instance_id) + "/" + std::to_string(compute.id);
      if (uuid == compute.uuid || uuid == old_form) {
        return answer(out, device_handle(gpu, compute));
      }
    }
  }
  return Status::not_found;
}

std::vector<unsigned> free_starts(const Profile& profile, const std::vector<Profile>& profiles,
                                  const std::vector<Instance>& others) {
  std::vector<unsigned> free = profile.starts;
  for (const Instance& other : others) {
    const unsigned end = other.start + find(profiles, other.profile_id, &Profile::id)->size;
    std::erase_if(free, [&](unsigned start) { return start < end && other.start < start + profile.size; });
  }
  return free;
}

} // namespace gpusim::mig
