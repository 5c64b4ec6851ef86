#include "cli/mig_commands.hpp"

namespace gpuvet::cli {

std::vector<Command> mig_commands() {
  return {};
}

} // namespace gpuvet::cli
