#pragma once

#include "compare/profile.hpp"
#include "fleet/analysis.hpp"

namespace gpuvet::fleet {

// Gives a finding to each node that lacks what its peers have: GPUs or, under a profile, tests.
void compare_with_peers(Census& census, const std::optional<Profile>& profile);

} // namespace gpuvet::fleet
