#include "cli/probe_commands.hpp"

namespace gpuvet::cli {

std::vector<Command> probe_commands() {
  return {};
}

} // namespace gpuvet::cli
