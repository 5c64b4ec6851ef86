#pragma once

#include "common/server.hpp"

#include <optional>
#include <string_view>

// Marks an entry point of a simulated library.
#define GPUSIM_EXPORT extern "C" __attribute__((visibility("default")))

namespace gpusim {

// Every entry point starts with this. It adds a line to ROOT/sim/calls, where that file exists, and acts out
// the call's fault: it hangs, crashes, or gives the status to fail with. A fault's name may omit a "_vN".
std::optional<unsigned> begin_call(std::string_view function, const Faults& faults = server().faults);

[[noreturn]] void hang();

} // namespace gpusim
