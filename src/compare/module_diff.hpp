#pragma once

#include "compare/diff.hpp"

namespace gpuvet {

// What tells two builds of NVIDIA's module apart where their version and kind do not.
void diff_module_builds(const Node& before, const Node& after, Diff& diff);

} // namespace gpuvet
