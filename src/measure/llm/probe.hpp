#pragma once

#include "base/units.hpp"
#include "measure/llm/endpoint.hpp"
#include "model/probe/run.hpp"

#include <functional>

namespace gpuvet::probe {

struct ProbePlan {
  Endpoint endpoint;
  std::string model; // empty for the only one that is served
  Workload workload;
  Deployment deployment;
  Duration wait{};    // for the server to become ready
  Duration timeout{}; // for each request
  // A size that the operator has asked for is not cut down to the model's context.
  bool long_words_stated = false;
  bool max_tokens_stated = false;
  std::vector<std::string> secrets; // besides the API key, and masked like it
  std::function<bool()> has_ended;  // for a server that gpuvet started, which is then not waited for
};

// Whether some server has the address already. A gateway with nothing behind it does not count.
bool is_address_taken(const ProbePlan& plan);

// Runs in a worker, so it always returns. Whatever went wrong is part of the run, and the API key is not.
Run run_probe(const ProbePlan& plan, const std::function<void(std::string_view)>& progress);

} // namespace gpuvet::probe
