#pragma once

#include "cli/command.hpp"

namespace gpuvet::cli {

// `p2p` and `nccl`.
std::vector<Command> active_commands();

} // namespace gpuvet::cli
