#include "cli/commands.hpp"

#include "base/text.hpp"
#include "cli/check_command.hpp"
#include "cli/probe_commands.hpp"

#include <algorithm>

namespace gpuvet::cli {
namespace {

std::vector<Command> evidence_commands() {
  return {collect_command(), diff_command(), {"profile", "Work with hardware profiles"}, capture_command()};
}

constexpr std::pair<std::string_view, std::string_view> k_jobs[] = {
    {"Find the cause", "check demo topo route bars explain"},
    {"Keep and compare evidence", "collect diff profile fleet"},
    {"Test under load", "p2p nccl probe"},
    {"Share GPUs", "mig handout exec"},
    {"Change a machine", "state plan apply confirm rollback history persist"},
};

} // namespace

std::string_view job_of(std::string_view name) {
  const auto* const job = std::ranges::find_if(
      k_jobs, [&](const auto& row) { return std::ranges::count(split_words(row.second), name) != 0; });
  return job == std::end(k_jobs) ? "Help" : job->first;
}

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
