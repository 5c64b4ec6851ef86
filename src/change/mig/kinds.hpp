#pragma once

#include "change/kind.hpp"

namespace gpuvet::change {

// The `mig` section and its steps.
std::vector<Kind> mig_kinds();

} // namespace gpuvet::change
