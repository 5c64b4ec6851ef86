#pragma once

#include "node/active/results.hpp"

namespace gpuvet::active {

// Takes the version, transports, diagnostics and warnings from what NCCL prints. False for any other line.
bool read_nccl_log_line(std::string_view line, NcclRun& run);

} // namespace gpuvet::active
