#pragma once

#include "evidence/evidence.hpp"

namespace gpuvet {

// The MIG modes and instances that the driver reports.
struct MigState {};

MigState decode_mig(const Evidence& evidence);

} // namespace gpuvet
