#pragma once

#include "measure/llm/probe.hpp"
#include "measure/llm/secrets.hpp"

namespace gpuvet::probe {

// A server that has the address already would be taken for the one that gpuvet starts.
Result<> check_address_free(const ProbePlan& plan);

// Starts the server, probes it, and stops it with all its children. With `control`, it does that again with
// P2P off. A signal that ends gpuvet takes effect only once the server has gone.
Result<Run> serve_and_probe(ServerCommand command, ProbePlan plan, bool control,
                            const std::function<void(std::string_view)>& progress);

} // namespace gpuvet::probe
