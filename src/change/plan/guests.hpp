#pragma once

#include "change/plan/plan.hpp"
#include "gates/finding.hpp"

namespace gpuvet::change {

// Notes each guest that the steps take a device from, and each resource mapping that they may outdate.
void note_guests(const Node& node, Plan& plan);

// Adds to a desired state what removes the obstacles of a vfio-not-ready. The IOMMU goes on only at boot.
void fix_passthrough(const Node& node, const Finding& finding, Json& state, PlanOptions& options);

} // namespace gpuvet::change
