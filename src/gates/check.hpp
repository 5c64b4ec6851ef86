#pragma once

#include "gates/finding.hpp"
#include "gates/profile/profile.hpp"

namespace gpuvet {

// Runs the gates that need no GPU traffic.
Verdict check_node(const Node& node, const std::optional<Profile>& profile = std::nullopt);

} // namespace gpuvet
