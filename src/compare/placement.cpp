#include "compare/placement.hpp"

#include <algorithm>
#include <functional>

namespace gpuvet {
namespace {

using MatchKey = std::function<std::string(const Placement&)>;

// The indices of the devices that have a key and no partner yet, by model and key.
auto single_devices(const std::vector<Placement>& devices, const auto& paired, const MatchKey& key,
                    bool by_id) {
  std::map<std::string, std::vector<std::size_t>> groups;
  for (std::size_t i = 0; i < devices.size(); ++i) {
    const Placement& device = devices[i];
    if (const auto text = paired[i] ? "" : key(device); !text.empty()) {
      groups[(by_id && device.id ? device.id->str() : std::string(to_string(device.role))) + text].push_back(
          i);
    }
  }
  return groups;
}

// The functions of one card share its slot and serial number.
std::string with_function(const Placement& device, const std::string& text) {
  const char function = device.address            ? static_cast<char>('0' + device.address->function)
                        : device.position.empty() ? '0'
                                                  : device.position.back();
  return text.empty() ? text : fmt::format("{}.{}", to_lower(text), function);
}

} // namespace

bool is_tracked(pci::Role role) {
  return role == pci::Role::gpu || role == pci::Role::nic || role == pci::Role::nvme ||
         role == pci::Role::nvswitch;
}

std::optional<pci::Role> tracked_role_named(std::string_view name) {
  for (const auto role : {pci::Role::gpu, pci::Role::nic, pci::Role::nvme, pci::Role::nvswitch}) {
    if (to_string(role) == name) {
      return role;
    }
  }
  return std::nullopt;
}

Placement placement_of(const Node& node, const pci::Function& function) {
  Placement placement{.role = function.role,
                      .id = function.id(),
                      .name = function.name,
                      .address = function.address,
                      .slot = function.slot};
  auto path = node.tree.ancestors(function);
  path.insert(path.begin(), &function);
  if (const auto root = node.tree.root_bus(function)) {
    placement.position = root->str();
    for (auto hop = path.rbegin(); hop != path.rend(); ++hop) {
      placement.position += fmt::format("/{:02x}.{}", (*hop)->address.device, (*hop)->address.function);
    }
  }
  placement.slot = placement.slot.empty() ? pci::card_edge(node.tree, function).slot : placement.slot;
  placement.identity = {{"uuid", function.uuid},
                        {"serial", function.unit_serial},
                        {"mac", function.mac},
                        {"pcie_serial", function.serial}};
  std::erase_if(placement.identity, [](const auto& entry) { return entry.second.empty(); });
  return placement;
}

std::vector<std::optional<std::size_t>> match_devices(const std::vector<Placement>& before,
                                                      const std::vector<Placement>& after) {
  // Pasted text may name a device without its id.
  const auto has_id = [](const Placement& device) { return device.id || !is_tracked(device.role); };
  const bool by_id = std::ranges::all_of(before, has_id) && std::ranges::all_of(after, has_id);
  std::vector<std::optional<std::size_t>> matches(before.size());
  std::vector<bool> is_taken(after.size());
  // Pairs, in order, the devices of one model that are still single and share a key.
  const auto pair_by = [&](const MatchKey& key, bool only_if_unique = false) {
    auto later_groups = single_devices(after, is_taken, key, by_id);
    for (const auto& [text, earlier] : single_devices(before, matches, key, by_id)) {
      const auto& later = later_groups[text];
      const bool is_ambiguous = only_if_unique && earlier.size() + later.size() > 2;
      for (std::size_t i = 0; i < std::min(earlier.size(), later.size()) && !is_ambiguous; ++i) {
        matches[earlier[i]] = later[i];
        is_taken[later[i]] = true;
      }
    }
  };
  for (const char* kind : {"uuid", "serial", "mac", "pcie_serial"}) {
    const auto identity = [&](const Placement& device) {
      return with_function(device, device.identity.contains(kind) ? device.identity.at(kind) : "");
    };
    pair_by(identity, true);
  }
  pair_by([](const Placement& device) { return with_function(device, device.slot); }, true);
  pair_by([](const Placement& device) { return device.position; });
  pair_by(
      [](const Placement& device) { return std::string(gpuvet::after(device.position, "/").value_or("")); });
  pair_by([](const Placement& device) { return device.address ? device.address->str() : ""; });
  pair_by([](const Placement& device) {
    return device.id || is_tracked(device.role) ? with_function(device, "any") : "";
  });
  return matches;
}

bool would_list(const Node& node, const Placement& device) {
  if (node.inventory != Inventory::complete || node.inventory_confirmed) {
    return node.inventory == Inventory::complete;
  }
  // lspci lists in address order, so follow the device's way down for as long as the listing reaches.
  const pci::Address last = node.tree.functions.rbegin()->first;
  Scanner scanner(device.position);
  for (auto bus = pci::scan_bus(scanner); bus && scanner.skip("/");) {
    const auto address = pci::scan_slot(scanner, *bus);
    if (!address || *address > last) {
      return false;
    }
    const pci::Function* hop = node.tree.find(*address);
    if (hop == nullptr || scanner.done() ||
        (hop->faces_down() && hop->link && hop->link->generation != 0 && hop->link->width == 0)) {
      return true;
    }
    bus = hop->bridge ? std::optional(pci::Bus{bus->domain, hop->bridge->secondary}) : std::nullopt;
  }
  return device.address && *device.address <= last;
}

std::string describe(const Placement& placement) {
  const auto where = placement.address ? placement.address->str() : placement.position;
  return fmt::format("{} {}{}{}", placement.role == pci::Role::other ? "device" : to_string(placement.role),
                     placement.id ? placement.id->str() : placement.name, where.empty() ? "" : " at " + where,
                     placement.slot.empty() ? "" : fmt::format(" (slot {})", placement.slot));
}

PathLimits path_limits(const pci::Tree& tree, const pci::Function& function) {
  PathLimits limits;
  const auto links = pci::links_above(tree, function);
  if (links.empty() || links.front().device != pci::card_edge(tree, function).address ||
      !tree.root_bus(function)) {
    return limits;
  }
  for (const pci::Link& link : links) {
    limits.width = std::min(limits.width.value_or(link.width), link.width);
    if (link.achievable_generation != 0) {
      limits.generation =
          std::min(limits.generation.value_or(link.achievable_generation), link.achievable_generation);
    }
  }
  if (function.sight == pci::Sight::header) { // Without root, a port's target speed is hidden.
    limits.generation.reset();
  }
  return limits;
}

} // namespace gpuvet
