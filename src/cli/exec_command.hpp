#pragma once

#include "cli/command.hpp"

namespace gpuvet::cli {

// `exec`: runs a command on a MIG device that nothing else has.
Command exec_command();

} // namespace gpuvet::cli
