#pragma once

#include "change/engine/engine.hpp"
#include "report/text/terminal.hpp"

namespace gpuvet {

// The summary and the risks. Empty once a step has been taken.
std::string plan_opening(const change::Plan& plan, Style style);
// The steps, notes and stops, as they are shown before a change.
std::string plan_text(const change::Plan& plan, Style style);
// How a command ended, and what to do next.
std::string outcome_text(const change::Outcome& outcome, bool simulated, Style style);
std::string outcome_json(const change::Outcome& outcome, bool simulated);

std::string state_text(const Json& state, bool simulated);
std::string state_json(const Json& state, bool simulated);

// One line for each record, or all of each when the style is verbose.
std::string history_text(const std::vector<change::Record>& records, Style style);
std::string history_json(const std::vector<change::Record>& records, bool simulated);

} // namespace gpuvet
