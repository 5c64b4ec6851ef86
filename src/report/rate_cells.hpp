// Rates before and after, as `diff` and the record of a change show them.
#pragma once

#include "base/json.hpp"
#include "compare/movement.hpp"
#include "report/text/terminal.hpp"

namespace gpuvet {

// A rate in bytes, or else a figure of this metric. The range follows where it shows.
Cell rate_cell(const Rate& rate, const probe::Metric* metric = nullptr);
// "+100%, better"
Cell movement_cell(const Rate& before, const Rate& after, Movement way);
// "+100%, 22 better, 2 noise"
Cell movement_cell(const RouteGroup& group);

Json rate_json(const Rate& rate);
Json route_group_json(const RouteGroup& group);

} // namespace gpuvet
