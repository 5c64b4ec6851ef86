#pragma once

#include "cli/command.hpp"
#include "model/gate.hpp"

namespace gpuvet::cli {

Command history_command();

// The argument ID, if it was given.
Result<std::optional<int>> chosen_id(const Arguments& arguments);

Option owner_option();
// From --owner, and for the other gates from --profile.
Result<std::map<Gate, std::string>> gate_owners(const Arguments& arguments);

} // namespace gpuvet::cli
