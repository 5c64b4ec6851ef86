#pragma once

#include "base/result.hpp"
#include "mig/layout.hpp"

namespace gpuvet::mig {

// The layout that meets the requests and keeps the most of `present`: first busy compute instances, then the
// others, then GPU instances. Among equals, it leaves the most room.
// The error is `invalid` for what the GPU does not offer, and `failed`, with the reason, when nothing fits.
Result<Layout> solve(const Profiles& profiles, const Layout& present, const Requests& requests);

// Starts for the compute instances that leave theirs open, given the profiles of their GPU instance.
Result<std::vector<Compute>> place_compute(const Profiles& compute_profiles, std::vector<Compute> wanted);

// The compute profile that is asked for, or else the one of that size with the most SMs. Null with none.
const Profile* compute_profile_for(const Profiles& compute_profiles, const Compute& compute);

// How many more instances of a profile could join a layout.
int still_fit(const Profiles& profiles, const Layout& layout, const Profile& profile);

} // namespace gpuvet::mig
