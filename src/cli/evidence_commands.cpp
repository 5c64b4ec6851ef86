#include "cli/evidence_commands.hpp"

namespace gpuvet::cli {

std::vector<Command> evidence_commands() {
  return {collect_command(), diff_command(), {"profile", "Work with hardware profiles"}, capture_command()};
}

} // namespace gpuvet::cli
