#pragma once

#include "fleet/analysis.hpp"

namespace gpuvet {

// The field `profile` of a fleet's document, which is null without one.
Json fleet_profile_json(const fleet::Analysis& analysis);

} // namespace gpuvet
