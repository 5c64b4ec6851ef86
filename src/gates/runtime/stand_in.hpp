#pragma once

#include "gates/runtime/rules.hpp"

namespace gpuvet::runtime {

// Says so when saved results take the place of the tests, and what of the machine they leave out.
void note_stand_in(const Facts& facts, Findings& findings);

} // namespace gpuvet::runtime
