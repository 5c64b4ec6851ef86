// Turns P2P off for one server, and for nothing else on the machine.
#pragma once

#include "measure/llm/secrets.hpp"

namespace gpuvet::probe {

ServerCommand without_p2p(ServerCommand command);

// Whether every process below `ancestor` runs that way. A script or sudo may have undone it.
bool runs_without_p2p(int ancestor);

} // namespace gpuvet::probe
