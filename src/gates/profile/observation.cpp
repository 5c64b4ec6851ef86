#include "gates/profile/observation.hpp"

#include "gates/devices/rules.hpp"

namespace gpuvet {
namespace {

std::optional<std::string> gpudirect_in_words(const Node& node) {
  const Facts facts(node);
  Findings obstacles;
  devices::check_gpudirect(facts, obstacles);
  const Coverage coverage = devices::covers_gpudirect(facts);
  if (!obstacles.empty()) {
    return "not possible";
  }
  if (coverage == Coverage::not_seen) {
    return std::nullopt;
  }
  return coverage == Coverage::seen ? k_gpudirect_possible : "without an active port";
}

} // namespace

Observation observe(const Node& node) {
  Profile basics = capture_host(node, true);
  Observation seen{.host = std::move(basics.host),
                   .versions = std::move(basics.versions),
                   .boot = node.host.boot_id,
                   .redacted = node.redacted,
                   .listed = node.listed,
                   .whole = node.inventory == Inventory::complete && node.inventory_confirmed,
                   .functions = node.tree.functions.size(),
                   .cuda_devices = basics.cuda_devices,
                   .gpudirect_rdma = gpudirect_in_words(node),
                   .reaches = [&node](const Placement& device) { return would_list(node, device); }};
  for (const auto& [address, function] : node.tree.functions) {
    if (is_tracked(function.role)) {
      seen.devices.push_back({placement_of(node, function), node.short_name(function),
                              traits_of(node, function), function.lost});
    }
  }
  for (const auto& [ends, pair] : node.driver.pairs) {
    const auto from = node.driver.gpus.find(ends.first);
    const auto to = node.driver.gpus.find(ends.second);
    const auto& status = pair.read != P2pStatus::ok ? pair.read : pair.write;
    if (status && from != node.driver.gpus.end() && to != node.driver.gpus.end() && from->second.address &&
        to->second.address) {
      seen.p2p[{*from->second.address, *to->second.address}] = to_string(*status);
    }
  }
  return seen;
}

std::vector<const ObservedDevice*> match_profile(const Profile& profile, const Observation& seen) {
  if (!profile.devices) {
    return {};
  }
  return list_of(
      match_devices(list_of(*profile.devices, &ProfileDevice::placement),
                    list_of(seen.devices, &ObservedDevice::placement)),
      [&](const std::optional<std::size_t>& index) { return index ? &seen.devices[*index] : nullptr; });
}

std::vector<const ObservedDevice*> match_profile_gpus(const Profile& profile, const Observation& seen) {
  const auto matches = match_profile(profile, seen);
  std::vector<const ObservedDevice*> gpus;
  for (std::size_t i = 0; i < matches.size(); ++i) {
    if ((*profile.devices)[i].placement.role == pci::Role::gpu) {
      gpus.push_back(matches[i] != nullptr && !matches[i]->lost ? matches[i] : nullptr);
    }
  }
  return gpus;
}

std::set<std::pair<int, int>> required_pairs(const Profile& profile) {
  std::set<std::pair<int, int>> pairs;
  for (const auto& group : profile.p2p) {
    for (const int from : group) {
      for (const int to : group) {
        if (from != to) {
          pairs.emplace(from, to);
        }
      }
    }
  }
  return pairs;
}

} // namespace gpuvet
