#pragma once

#include "base/json.hpp"
#include "model/probe/run.hpp"

namespace gpuvet::probe {

// The document gpuvet.probe/1, without its verdict.
Json run_json(const Run& run);
Result<Run> parse_run(std::string_view text);

// Its field `launch`, in which the keeper of a server reports too.
Json launch_json(const Launch& launch);
Result<Launch> parse_launch(std::string_view text);

} // namespace gpuvet::probe
