#pragma once

#include "gates/finding.hpp"
#include "node/node.hpp"

namespace gpuvet {

// Runs the gates that need no GPU traffic.
Verdict check_node(const Node& node);

} // namespace gpuvet
