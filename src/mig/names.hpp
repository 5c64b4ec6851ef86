#pragma once

#include "base/result.hpp"
#include "mig/profile.hpp"

namespace gpuvet::mig {

// "[1c.]3g.20gb[+me]"
struct Name {
  std::optional<int> compute_slices;
  int slices = 0;
  std::string instance; // All but the compute part.
};

// Takes any case, and the "MIG " that nvidia-smi puts in front.
std::optional<Name> parse_name(std::string_view text);

// "1c.3g.20gb", or the instance's own name for a compute instance that fills it.
std::string device_name(std::string_view instance, int compute_slices);

// The name of a profile while MIG is off, when the driver gives none. NVIDIA's own tools derive it in this
// way.
std::string derived_name(const Profile& profile, std::uint64_t gpu_memory);

// The GPU-instance profile that a name or an id refers to. The error has the nearest names.
Result<const Profile*> find_profile(const Profiles& profiles, std::string_view name);

// The slices of the compute profile with this index in NVML.
std::optional<int> compute_slices_of(std::uint64_t index);

} // namespace gpuvet::mig
