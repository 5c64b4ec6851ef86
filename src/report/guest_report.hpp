#pragma once

#include "base/json.hpp"
#include "gates/platform/readiness.hpp"
#include "handout/guests.hpp"
#include "model/guests.hpp"
#include "report/text/terminal.hpp"

// Whether devices can go to guests, as `handout` and `topo --groups` show it.
namespace gpuvet {

// What stands in the way of these guests under any hypervisor, and what else their operator should know.
std::vector<std::string> guest_notes(const Node& node, const Guests& guests);
platform::Condition::State worst_guest_condition(const Node& node, const Guests& guests);
// For one card, every condition. Then the notes.
void put_guest_conditions(Page& page, const Node& node, const Guests& guests);
Json guest_conditions_json(const Node& node, const Relatives& relatives, const pci::Function& device);

// The groups that have a GPU, a NIC, a drive, a VF or a guest's device, or all if the style is verbose.
std::string groups_text(const Node& node, Style style);
Json groups_json(const Node& node);

} // namespace gpuvet
