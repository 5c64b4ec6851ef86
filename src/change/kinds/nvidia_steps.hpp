#pragma once

#include "change/kind.hpp"

namespace gpuvet::change {

// `nvidia-module` unloads or loads the driver, and `nvidia-options` awaits what the next load brings. Options
// go by their names in /proc/driver/nvidia/params, and a step's detail lists those that it reads.
std::vector<StepKind> nvidia_step_kinds();

// The loaded modules that stand on NVIDIA's, and that itself, in the order of unloading.
std::vector<std::string> nvidia_module_stack(const Node& node);

// One option shows in the driver's list under another name than it is set by.
std::string listed_name(const std::string& option);
std::string option_name(const std::string& listed);

} // namespace gpuvet::change
