#pragma once

#include "cli/command.hpp"

namespace gpuvet::cli {

std::vector<Command> fleet_commands();

} // namespace gpuvet::cli
