#pragma once

#include "gates/catalogue.hpp"
#include "gates/rule.hpp"

namespace gpuvet::driver {

// The command that turns P2P on for GeForce and CMP cards, and proves it.
constexpr std::string_view k_p2p_fix = "`sudo gpuvet apply --fix p2p-unavailable`";

// A patch shows in no name or option. It shows in P2P over PCIe on cards that get none from NVIDIA's module.
bool has_p2p_patch(const Driver& driver);

// Whether the machine is as `apply --fix p2p-unavailable` proved it: the same module, cards and keys, and
// no translation.
bool is_p2p_verified(const Facts& facts);
// The cards in their slots and the registry keys, as one text that can be compared.
std::string p2p_setup(const Node& node, const ModuleOptions& options);

Coverage covers_module(const Facts& facts);
void check_module(const Facts& facts, Findings& findings);

// With the stop conditions of the P2P recipes.
std::span<const Topic> module_topics();

} // namespace gpuvet::driver
