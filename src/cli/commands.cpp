#include "cli/active_commands.hpp"
#include "cli/change_commands.hpp"
#include "cli/check_command.hpp"
#include "cli/command.hpp"
#include "cli/evidence_commands.hpp"
#include "cli/fleet_command.hpp"
#include "cli/manual.hpp"
#include "cli/mig_commands.hpp"
#include "cli/probe_commands.hpp"
#include "cli/view_commands.hpp"

namespace gpuvet::cli {

std::vector<Command> all_commands() {
  std::vector<Command> commands;
  for (const auto group : {
           check_commands,
           view_commands,
           evidence_commands,
           active_commands,
           probe_commands,
           mig_commands,
           change_commands,
           fleet_commands,
           manual_commands,
       }) {
    const auto more = group();
    commands.insert(commands.end(), more.begin(), more.end());
  }
  return commands;
}

} // namespace gpuvet::cli
