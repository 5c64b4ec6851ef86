#pragma once

#include "gates/profile/profile.hpp"

namespace gpuvet {

// A least value, in the form of Traits, held against what was observed.
Expectation with_floor(Expectation entry, Property::Unit unit);

// One finding for each property and pair of values that is not met, however many devices share it.
Findings mismatch_findings(const std::vector<Expectation>& compared);

// Nothing while the profile is in date, and the node has the versions that it was made on.
std::optional<Finding> staleness_finding(const Profile& profile, const Observation& seen, Date date);

} // namespace gpuvet
