#pragma once

#include "cli/command.hpp"
#include "gates/application/rules.hpp"

namespace gpuvet::cli {

// `probe`.
std::vector<Command> probe_commands();

// --url and what goes with it. The gate also reads --timeout and --profile, which the command must declare.
Options application_options();

// Finds what is wrong with those options and their files, and starts nothing. Without --url, it refuses
// them. With --serve, the address must be free.
Result<> check_application_options(const Arguments& arguments);

// Probes --url, with progress on stderr. With --serve, each call starts and stops the server, unless
// the GPU tests in `node` advise against that. Only unusable options and an interruption are errors; a bad
// server is a result.
Result<application::ProbeResult> probe_server(const Arguments& arguments, const Node& node);

} // namespace gpuvet::cli
