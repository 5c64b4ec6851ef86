#pragma once

#include "handout/each_device.hpp"
#include "report/text/terminal.hpp"

namespace gpuvet {

// How `exec --each` ended on each device.
std::string device_runs_text(const std::vector<DeviceRun>& runs, Style style);

} // namespace gpuvet
