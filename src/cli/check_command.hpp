#pragma once

#include "cli/command.hpp"
#include "gates/profile/profile.hpp"

namespace gpuvet::cli {

// `check` and `demo`.
std::vector<Command> check_commands();

// The gates that need no GPU traffic and no server, and drift from the persisted state.
Verdict judge_node(const Node& node, const std::optional<Profile>& profile);
Exit exit_of(const Verdict& verdict, bool strict);

} // namespace gpuvet::cli
