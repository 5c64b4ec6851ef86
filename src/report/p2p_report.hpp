#pragma once

#include "base/json.hpp"
#include "change/recipes/gain.hpp"
#include "model/nvidia_module.hpp"
#include "report/text/terminal.hpp"

namespace gpuvet {

// What a P2P recipe has brought, and how to use it.
std::string gain_text(const change::P2pGain& gain, Style style);
Json gain_json(const change::P2pGain& gain);

// Null when the input shows no module.
Json module_json(const NvidiaModule& known);

} // namespace gpuvet
