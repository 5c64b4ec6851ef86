#pragma once

#include "cli/command.hpp"

namespace gpuvet::cli {

// `probe`.
std::vector<Command> probe_commands();

} // namespace gpuvet::cli
