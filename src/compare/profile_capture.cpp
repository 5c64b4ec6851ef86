#include "compare/profile.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

// A profile holds numbers bare, and counts "no SR-IOV" as none.
std::string profile_text(const Property::Value& value, Property::Unit unit) {
  using enum Property::Unit;
  if (unit != count && unit != lanes && unit != generation) {
    return in_words(value, unit);
  }
  return std::holds_alternative<std::string>(value) ? "0" : in_words(value, count);
}

bool allows_p2p(const Node& node, const pci::Function& from, const pci::Function& to) {
  const DriverPair* pair = node.driver.pair_of(from.address, to.address);
  return pair != nullptr && pair->read == P2pStatus::ok && pair->write == P2pStatus::ok &&
         node.driver.gpu_at(from.address)->mig_enabled != true;
}

// Groups in which every pair has P2P, and which between them hold every such pair.
std::vector<std::vector<int>> p2p_groups(const Node& node) {
  const auto gpus = node.gpus();
  const auto count = static_cast<int>(gpus.size());
  const auto linked = [&](int a, int b) {
    return allows_p2p(node, *gpus[a], *gpus[b]) && allows_p2p(node, *gpus[b], *gpus[a]);
  };
  std::vector<std::vector<int>> groups;
  for (int a = 0; a < count; ++a) {
    for (int b = a + 1; b < count; ++b) {
      const auto holds_both = [&](const auto& group) {
        return std::ranges::count(group, a) + std::ranges::count(group, b) == 2;
      };
      if (!linked(a, b) || std::ranges::any_of(groups, holds_both)) {
        continue;
      }
      auto& group = groups.emplace_back(std::vector{a, b});
      for (int other = b + 1; other < count; ++other) {
        if (std::ranges::all_of(group, [&](int member) { return linked(member, other); })) {
          group.push_back(other);
        }
      }
    }
  }
  return groups;
}

} // namespace

Traits traits_of(const Node& node, const pci::Function& function) {
  Traits traits;
  for (const Property& row : properties()) {
    if (const auto value = row.profile_key.empty() ? std::nullopt : row.read(node, function)) {
      traits.emplace(row.profile_key, profile_text(*value, row.unit));
    }
  }
  return traits;
}

Profile capture_host(const Node& node, bool pinned) {
  const Host& host = node.host;
  Profile profile{.name = pinned && !host.name.empty() ? host.name : host.model,
                  .revision = host.board_revision,
                  .pinned = pinned,
                  .host = {{"model", host.model},
                           {"board", host.board},
                           {"board_revision", host.board_revision},
                           {"serial", pinned ? host.serial : ""}},
                  .versions = {{"bios", host.bios},
                               {"kernel", host.kernel},
                               {"driver", node.driver.module_version},
                               {"module", node.driver.nvidia_module.loaded.kind},
                               {"srcversion", node.driver.nvidia_module.loaded.srcversion}}};
  for (auto* values : {&profile.host, &profile.versions}) {
    std::erase_if(*values, [](const auto& entry) { return entry.second.empty(); });
  }
  if (node.driver.lists_all && std::ranges::none_of(node.driver.gpus, [](const auto& entry) {
        return entry.second.mig_enabled.value_or(false);
      })) {
    profile.cuda_devices = static_cast<int>(node.driver.gpus.size());
  }
  return profile;
}

Profile capture_profile(const Node& node, bool pinned) {
  Profile profile = capture_host(node, pinned);
  profile.min_versions = profile.versions;
  // Distributions mend old kernels, so a kernel's number says little.
  std::erase_if(profile.min_versions,
                [](const auto& entry) { return entry.first != "bios" && entry.first != "driver"; });
  profile.p2p = p2p_groups(node);
  profile.devices.emplace();
  for (const auto role : {pci::Role::gpu, pci::Role::nvswitch, pci::Role::nic, pci::Role::nvme}) {
    for (const pci::Function* function : node.tree.with_role(role)) {
      ProfileDevice& device = profile.devices->emplace_back(
          ProfileDevice{placement_of(node, *function), traits_of(node, *function)});
      if (!pinned) {
        device.placement.identity.clear();
      }
      // Defaults, and what does not bear on peer traffic, would only make the file long. A port that is not
      // up on a good node is spare.
      std::erase_if(device.traits, [&](const auto& trait) {
        const auto& [key, value] = trait;
        const Property& row = *find_property(&Property::profile_key, key);
        return value == "none" || value == "[]" || (value == "0" && row.unit == Property::Unit::count) ||
               (row.unit == Property::Unit::gigabits && !is_digit(value.front())) ||
               (row.scope == Property::Scope::peer && !is_peer(*function));
      });
    }
  }
  return profile;
}

} // namespace gpuvet
