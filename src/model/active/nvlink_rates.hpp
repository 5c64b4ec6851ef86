#pragma once

#include "model/active/results.hpp"
#include "model/pairs.hpp"

namespace gpuvet::active {

// Of a pair that uses NVLink. Its ceiling is the number of links times the rate of one.
RouteFacts nvlink_route(const Pair& pair);

} // namespace gpuvet::active
