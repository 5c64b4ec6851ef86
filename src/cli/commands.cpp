#include "base/text.hpp"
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

#include <algorithm>

namespace gpuvet::cli {

std::vector<Command> commands_for(std::string_view first_word) {
  const auto is_other = [&](const Command& command) { return before(command.name, " ") != first_word; };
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
    auto more = group();
    if (!std::ranges::all_of(more, is_other)) {
      std::erase_if(more, is_other);
      return more;
    }
    std::ranges::move(more, std::back_inserter(commands));
  }
  return commands;
}

std::vector<Command> all_commands() {
  return commands_for("");
}

} // namespace gpuvet::cli
