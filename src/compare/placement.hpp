#pragma once

#include "model/node.hpp"

namespace gpuvet {

// What tells one device from another across boots and machines. Empty is unknown.
struct Placement {
  pci::Role role = pci::Role::other;
  std::optional<pci::DeviceId> id;
  std::string name;
  std::optional<pci::Address> address;
  std::string position; // "0000:40/01.1/00.0": the root bus, then each device and function on the way down
  std::string slot;
  std::map<std::string, std::string> identity; // uuid, serial, mac, pcie_serial
};

Placement placement_of(const Node& node, const pci::Function& function);

// GPUs, NICs, drives and NVSwitches.
bool is_tracked(pci::Role role);
std::optional<pci::Role> tracked_role_named(std::string_view name);

// For each of `before`, the index of the same device in `after`. Bus numbers decide last, since adding or
// removing one device renumbers others.
std::vector<std::optional<std::size_t>> match_devices(const std::vector<Placement>& before,
                                                      const std::vector<Placement>& after);

// Whether the node would show the device if it had it. A listing may have been cut after any function.
bool would_list(const Node& node, const Placement& device);

// "nic 15b3:1021 at 0000:07:00.0 (slot 5)"
std::string describe(const Placement& placement);

// The narrowest width and the lowest top speed on the way to the CPU, which an idle link does not change.
struct PathLimits {
  std::optional<int> width;
  std::optional<int> generation;
};

PathLimits path_limits(const pci::Tree& tree, const pci::Function& function);

} // namespace gpuvet
