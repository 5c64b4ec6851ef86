#pragma once

#include "change/plan/step.hpp"
#include "gates/finding.hpp"

namespace gpuvet::change {

// What differs between two readings, in the inventory and the IOMMU groups, that `steps` do not account for.
std::vector<std::string> side_effects(const Node& before, const Node& after, const Steps& steps);
// The uncorrectable bus errors and Xids that came between two readings.
std::vector<std::string> new_errors(const Node& before, const Node& after);

std::string fault_key_of(const std::string& finding_id, const Target& subject);
// One line for each subject of each finding that fails or is undecided, the same in any boot.
std::vector<std::string> fault_keys(const Node& node, const Verdict& verdict);
// The findings that fail or are undecided, and that neither `known` nor what `steps` asked for excuses.
std::vector<std::string> new_faults(const Node& node, const Verdict& verdict,
                                    const std::vector<std::string>& known, const Steps& steps);

} // namespace gpuvet::change
