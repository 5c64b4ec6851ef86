// Results from earlier in this boot, for a machine whose GPUs must stay at work.
#pragma once

#include "cli/command.hpp"
#include "model/node.hpp"

namespace gpuvet::cli {

Option saved_runtime_option();

// Puts the results of --runtime into `node`. It refuses any that may not hold for the machine as it is now.
Result<> add_saved_runtime(Node& node, const Arguments& arguments);

} // namespace gpuvet::cli
