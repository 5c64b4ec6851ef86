// Narrows a fix to what one pair of devices needs.
#pragma once

#include "change/plan/step.hpp"
#include "gates/finding.hpp"

namespace gpuvet::change {

// The two devices that `--between` names, as in "gpu0,gpu1". None for an empty text.
Result<pci::Functions> named_pair(const Node& node, std::string_view between);

// The finding with only those subjects that bear on the pair, or nothing when none does. With no pair it
// stays whole.
std::optional<Finding> narrowed_to(const Node& node, Finding finding, const pci::Functions& pair);

// Whether the steps change what bears on every pair, such as the driver's options or the firmware.
bool reaches_whole_machine(const Steps& steps);

} // namespace gpuvet::change
