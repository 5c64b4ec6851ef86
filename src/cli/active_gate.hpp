#pragma once

#include "cli/command.hpp"
#include "gates/finding.hpp"
#include "measure/gpu/run.hpp"

namespace gpuvet::cli {

// --only, --size and --deadline. A command that runs the tests declares --yes itself.
Options gpu_test_options();
Option nccl_library_option();
// Those, and --soak: all that steers the runtime gate.
Options active_options();

// For a command where the tests are optional: --active, --yes and those. The check refuses them without
// --active.
Options active_gate_options();
Result<> check_active_options(const Arguments& arguments);

// Runs the tests of `check --active` on this machine, stores their results in `node`, and gives the runtime
// gate's findings. `node` must have been read just before. It honours --yes and active_options() where
// `arguments` has them; without --yes it asks at the terminal before a test that could crash the machine.
Result<Findings> run_active_gate(Node& node, const Arguments& arguments);

// The same for any choice of tests, with no verdict.
Result<active::Results> measure_gpus(const Node& node, const Arguments& arguments, active::TestPlan request);

} // namespace gpuvet::cli
