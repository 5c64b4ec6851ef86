#pragma once

#include "cli/command.hpp"

namespace gpuvet::cli {

// `state`, `plan`, `apply` and the other commands that change a machine.
std::vector<Command> change_commands();

} // namespace gpuvet::cli
