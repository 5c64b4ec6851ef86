#pragma once

#include "cli/command.hpp"

namespace gpuvet::cli {

// `topo`, `route`, `bars` and `explain`.
std::vector<Command> view_commands();

} // namespace gpuvet::cli
