// The keeper is a process between gpuvet and a server. It adopts every orphan of the server, so none can slip
// away into a session of its own, and it outlives gpuvet, so the server is stopped even after a SIGKILL.
#pragma once

#include "base/descriptor.hpp"
#include "base/units.hpp"
#include "measure/llm/secrets.hpp"

namespace gpuvet::probe {

// Freeing the memory of a large model can keep a killed process in the driver for a long time.
constexpr Duration k_kill_wait{60'000};

struct Keeping {
  ServerCommand command;
  std::vector<std::string> secrets;
  Duration grace{}; // between SIGTERM and SIGKILL
};

struct Keeper {
  int pid = 0;
  // A byte sent here, or closing it, stops the server. A second byte cuts the grace short. The keeper answers
  // with its Launch as JSON, also when the server ends by itself, and then exits.
  Descriptor line;
};

Result<Keeper> start_keeper(const Keeping& keeping);

} // namespace gpuvet::probe
