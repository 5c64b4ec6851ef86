#pragma once

#include "gates/runtime/rules.hpp"

namespace gpuvet::runtime {

// Says so when saved results take the place of the tests.
void note_stand_in(const Results& results, Findings& findings);

} // namespace gpuvet::runtime
