#include "cli/active_commands.hpp"

namespace gpuvet::cli {

std::vector<Command> active_commands() {
  return {};
}

} // namespace gpuvet::cli
