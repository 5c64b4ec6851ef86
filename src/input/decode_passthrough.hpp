#pragma once

#include "input/decode.hpp"

namespace gpuvet {

void decode_passthrough(const Evidence& evidence, Node& node);

// Reads what only a question about guests needs: who uses each device, and how each can be isolated and
// reset. A bundle has all that already, and pasted text never does.
void look_closer_for_guests(Snapshot& snapshot, const Root& root, Duration timeout);

} // namespace gpuvet
