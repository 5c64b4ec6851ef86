#include "cli/change_commands.hpp"

namespace gpuvet::cli {

std::vector<Command> change_commands() {
  return {};
}

} // namespace gpuvet::cli
