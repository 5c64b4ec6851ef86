#pragma once

#include "cli/command.hpp"
#include "evidence/collect.hpp"
#include "input/decode.hpp"

namespace gpuvet::cli {

// The options of every command that reads this machine: --gpu, --timeout and --wake.
Options machine_options();
// Those, and --from.
Options source_options();
Option redact_option();

Result<CollectOptions> collect_options(const Arguments& arguments);
// The files given with --from, or else this machine, of which the driver is asked only what a verdict needs.
Result<Snapshot> load_snapshot(const Arguments& arguments);
// The same, with all that the driver tells.
Result<Node> load_node(const Arguments& arguments);

} // namespace gpuvet::cli
