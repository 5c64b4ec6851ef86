#pragma once

#include "cli/command.hpp"

namespace gpuvet::cli {

// `collect`, `diff` and `profile capture`.
std::vector<Command> evidence_commands();

Command collect_command();
Command diff_command();
Command capture_command();

} // namespace gpuvet::cli
