#pragma once

#include "gates/rule.hpp"

namespace gpuvet {

// Gives a finding its `board_advice` where it concerns only GPUs on a baseboard, as SXM and OAM modules are.
void fit_advice_to_hardware(const Node& node, Verdict& verdict);

} // namespace gpuvet
