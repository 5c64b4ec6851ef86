#pragma once

#include "cli/command.hpp"
#include "gates/finding.hpp"

namespace gpuvet::cli {

// `check` and `demo`.
std::vector<Command> check_commands();

Exit exit_of(const Verdict& verdict, bool strict);

} // namespace gpuvet::cli
