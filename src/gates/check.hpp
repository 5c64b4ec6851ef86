#pragma once

#include "gates/finding.hpp"
#include "gates/profile/profile.hpp"

namespace gpuvet {

// Runs the gates that need no GPU traffic, and judges the results of any that the node holds.
Verdict check_node(const Node& node, const std::optional<Profile>& profile = std::nullopt);

// With `strict`, a warning fails too.
bool fails(const Verdict& verdict, bool strict);

} // namespace gpuvet
