#pragma once

#include "base/result.hpp"
#include "mig/layout.hpp"

// Requests, turned into whole GPU instances and checked against the limits that hold wherever they are
// placed.
namespace gpuvet::mig {

struct Wish {
  const Profile* profile = nullptr;
  std::optional<int> start;
  std::vector<int> compute;

  auto operator<=>(const Wish&) const = default;
};

using Wishes = std::vector<Wish>;

// Every way to deal the requested compute instances out to GPU instances, those with the fewest first.
// A name or a start that the GPU does not offer is `invalid`.
Result<std::vector<Wishes>> wishes_for(const Profiles& profiles, const Layout& present,
                                       const Requests& requests);

// The compute profiles of a GPU instance: the driver's, where `present` has such an instance. The driver
// lists them only for an instance that exists, so they are otherwise predicted from the pattern of known
// boards.
Profiles compute_profiles_for(const Profile& profile, const Layout& present);

// Why these instances cannot exist together: a count, the media engines, the slices or the memory.
std::optional<std::string> broken_limit(const Profiles& profiles, const Wishes& wishes);

// For wishes within the limits, why no arrangement exists.
std::string no_arrangement(const Profiles& profiles, Wishes wishes);

} // namespace gpuvet::mig
