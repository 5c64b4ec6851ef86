#pragma once

#include "change/engine/journal.hpp"
#include "change/kinds/firmware/settings.hpp"
#include "change/kinds/kinds.hpp"

// A firmware step is carried out by a person. gpuvet records it, and judges the boots that follow.
namespace gpuvet::change::firmware {

constexpr std::string_view k_kind = "firmware";

bool is_step(const Step& step);
// Then it has no others.
bool has_steps(const Steps& steps);
// Of a step's `before` or `after`. Empty when nothing showed it.
std::string value_in(const Json& value);

// An entry of the section.
Json entry(std::string_view setting, std::string_view value = k_enabled);
// Whether planning that entry would give no step.
bool is_met(const Node& node, std::string_view setting, std::string_view value = k_enabled);
// The one entry to try next against a finding, in a list; or null.
Json remedy(const Node& node, const Finding& finding);

// What the person is to do for these steps, and to have at hand.
std::vector<std::string> instructions(const Node& node, const Steps& steps);
// What a record that is pending, or whose rollback is, waits for.
std::string what_is_awaited(const Record& record);
// The ids of the boots that have passed, which the first step keeps.
std::vector<std::string> passed_boots(const Record& record);

// Tells the planners of the journal's firmware changes.
void recall_changes(const std::vector<Record>& records, Node& node);

} // namespace gpuvet::change::firmware
