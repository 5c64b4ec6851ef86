#pragma once

#include "cli/command.hpp"

namespace gpuvet::cli {

// `manual` and `completion`, which describe the command table itself.
std::vector<Command> manual_commands();

} // namespace gpuvet::cli
