#pragma once

#include "cli/command.hpp"

namespace gpuvet::cli {

// `mig`, `handout` and `exec`.
std::vector<Command> mig_commands();

} // namespace gpuvet::cli
