#pragma once

#include "fleet/summary.hpp"
#include "gates/profile/profile.hpp"

// `fleet --profile`
namespace gpuvet::fleet {

// Adds the node's alarms and rates to the summary of its report. Unless the report `was_held` against this
// very profile, that is done now, in place of any other profile, and the summary gets the new verdict.
Result<> hold_report(const Json& report, const Profile& profile, bool was_held, Summary& summary);

// Only its severities, and its waivers that are in date.
ProfileOutcome policy_of(const Profile& profile);

// Gives an alarm to each node whose rates are far below those of most nodes of its kind.
void compare_rates(std::vector<Summary>& nodes, const Profile& profile);

} // namespace gpuvet::fleet
