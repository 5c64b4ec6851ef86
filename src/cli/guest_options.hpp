#pragma once

#include "cli/command.hpp"
#include "input/decode.hpp"

namespace gpuvet::cli {

// For `check`, and for the --fix of `plan` and `apply`.
Option passthrough_option();
// Marks the devices that it names, and reads what else their answer needs.
Result<> apply_passthrough_option(const Arguments& arguments, Snapshot& snapshot);

// As load_node, with all that a question about guests needs.
Result<Node> load_node_for_guests(const Arguments& arguments);

Command handout_command();

} // namespace gpuvet::cli
