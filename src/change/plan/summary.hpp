// What a plan opens with.
#pragma once

#include "change/plan/plan.hpp"

namespace gpuvet::change {

// "acs of 0000:02:00.0, 0000:02:01.0 and 2 more"
std::string summary_of(const Steps& steps);
// What it changes, and when that takes effect. Empty for a plan with no steps.
std::string summary_of(const Plan& plan);
// Its stop conditions, and then what its steps disturb.
std::vector<std::string> risks_of(const Plan& plan);

} // namespace gpuvet::change
