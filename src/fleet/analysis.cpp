#include "fleet/analysis.hpp"

#include <algorithm>
#include <set>

namespace gpuvet::fleet {
namespace {

constexpr std::size_t k_most_clues = 3;
constexpr std::size_t k_most_values = 3;

// For each trait, how many nodes have each value.
using ValueCounts = std::vector<std::map<std::string_view, std::size_t>>;

void count_values(const FleetGroup& group, ValueCounts& counts) {
  for (std::size_t trait = 0; trait < traits().size(); ++trait) {
    counts.at(trait)[group.fingerprint.values.at(trait).text] += group.members.size();
  }
}

std::vector<std::string> rename_repeated_hosts(Census& census) {
  std::map<std::string, int> uses;
  for (const auto& [fingerprint, members] : census.nodes) {
    for (const Member& member : members) {
      ++uses[member.name];
    }
  }
  std::set<std::string> repeated;
  for (auto& [fingerprint, members] : census.nodes) {
    for (Member& member : members) {
      if (!member.name.empty() && uses[member.name] > 1) {
        repeated.insert(member.name);
      }
      member.name = member.name.empty() || uses[member.name] > 1 ? member.path : member.name;
    }
  }
  return {repeated.begin(), repeated.end()};
}

std::vector<FleetGroup> groups_of(Census& census) {
  std::vector<FleetGroup> groups;
  groups.reserve(census.nodes.size());
  while (!census.nodes.empty()) {
    auto entry = census.nodes.extract(census.nodes.begin());
    std::ranges::sort(entry.mapped(), {}, &Member::name);
    groups.push_back({std::move(entry.key()), std::move(entry.mapped())});
  }
  // Of two groups of one size, the healthier stays in front, and so becomes the reference.
  std::ranges::stable_sort(groups, std::greater{},
                           [](const FleetGroup& group) { return group.members.size(); });
  std::map<std::string_view, std::size_t> largest_of_model;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    const std::size_t largest = largest_of_model.emplace(groups[i].fingerprint.model(), i).first->second;
    if (i != 0) {
      groups[i].reference = largest != i ? largest : 0;
    }
  }
  return groups;
}

// A clue is a value that all of the outlier's nodes have and most others are known to lack. Several values
// count only when no other node has any of them, since a few values cover a few nodes by chance.
std::optional<Clue> clue_in(std::size_t trait, const ValueCounts& inside, std::size_t nodes,
                            const ValueCounts& everywhere, std::size_t all_nodes) {
  const auto& values = inside.at(trait);
  if (values.contains("") || values.size() > k_most_values) {
    return std::nullopt;
  }
  Clue clue{.trait = trait};
  for (const auto& [value, count] : values) {
    clue.values.emplace_back(value);
    clue.others += everywhere.at(trait).at(value) - count;
  }
  const auto unknown = everywhere.at(trait).find("");
  const std::size_t known_others =
      all_nodes - nodes - (unknown == everywhere.at(trait).end() ? 0 : unknown->second);
  const bool tells =
      values.size() == 1 ? 2 * clue.others <= known_others : clue.others == 0 && nodes >= 2 * values.size();
  return tells && known_others != 0 ? std::optional(clue) : std::nullopt;
}

std::vector<Outlier> outliers_of(const std::vector<FleetGroup>& groups, std::size_t all_nodes) {
  ValueCounts everywhere(traits().size());
  std::map<std::pair<std::string_view, Severity>, std::vector<std::size_t>> holders;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    count_values(groups[i], everywhere);
    for (const auto& [id, severity] : groups[i].fingerprint.findings) {
      holders[{id, severity}].push_back(i);
    }
  }
  std::vector<Outlier> outliers;
  for (auto& [finding, indices] : holders) {
    Outlier outlier{std::string(finding.first), finding.second, std::move(indices)};
    ValueCounts inside(traits().size());
    for (const std::size_t index : outlier.groups) {
      outlier.nodes += groups[index].members.size();
      count_values(groups[index], inside);
    }
    for (std::size_t trait = 0; trait < traits().size(); ++trait) {
      if (auto clue = clue_in(trait, inside, outlier.nodes, everywhere, all_nodes)) {
        outlier.clues.push_back(std::move(*clue));
      }
    }
    std::ranges::stable_sort(outlier.clues, {},
                             [](const Clue& clue) { return std::pair{clue.others, clue.values.size()}; });
    outlier.clues.resize(std::min(outlier.clues.size(), k_most_clues));
    outliers.push_back(std::move(outlier));
  }
  std::ranges::stable_sort(outliers, std::greater{},
                           [](const Outlier& outlier) { return std::pair{outlier.severity, outlier.nodes}; });
  return outliers;
}

void add_odd_hardware(const std::vector<FleetGroup>& groups, std::size_t trait,
                      std::vector<HardwareOutlier>& odd_hardware) {
  // BARs and links depend on the GPU model, so only nodes with the same GPUs are compared.
  std::map<std::pair<std::string, std::string>, std::map<std::string, HardwareOutlier>> kinds;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    const Fingerprint& fingerprint = groups[i].fingerprint;
    if (const TraitValue& value = fingerprint.values.at(trait); value.is_whole) {
      const auto gpus = trait == k_gpus_trait ? "" : fingerprint.values.at(k_gpus_trait).text;
      HardwareOutlier& holders = kinds[{fingerprint.model(), gpus}][value.text];
      holders.groups.push_back(i);
      holders.nodes += groups[i].members.size();
    }
  }
  for (const auto& [kind, values] : kinds) {
    const auto usual =
        std::ranges::max_element(values, {}, [](const auto& entry) { return entry.second.nodes; });
    for (const auto& [value, holders] : values) {
      if (holders.nodes < usual->second.nodes) {
        odd_hardware.push_back(
            {trait, value, usual->first, holders.groups, holders.nodes, usual->second.nodes});
      }
    }
  }
}

} // namespace

std::vector<OddNode> Analysis::odd_nodes() const {
  std::vector<OddNode> odd;
  for (const FleetGroup& group : groups) {
    for (const Member& member : group.members) {
      if (group.fingerprint.status != Status::pass) {
        odd.push_back({&member, group.fingerprint.status});
      }
    }
  }
  std::ranges::sort(odd, [](const OddNode& a, const OddNode& b) {
    return std::tie(b.status, a.member->name) < std::tie(a.status, b.member->name);
  });
  return odd;
}

std::size_t Analysis::nodes_with_rates() const {
  std::size_t total = 0;
  for (const FleetGroup& group : groups) {
    total += static_cast<std::size_t>(std::ranges::count_if(group.members, &Member::has_rates));
  }
  return total;
}

std::size_t Analysis::count(Status status) const {
  std::size_t total = 0;
  for (const FleetGroup& group : groups) {
    total += group.fingerprint.status == status ? group.members.size() : 0;
  }
  return total;
}

Status Analysis::status() const {
  Status worst = unreadable.empty() ? Status::pass : Status::unknown;
  for (const FleetGroup& group : groups) {
    worst = std::max(worst, group.fingerprint.status);
  }
  return worst;
}

std::vector<std::string> Analysis::names(const std::vector<std::size_t>& of_groups) const {
  std::vector<std::string> all;
  for (const std::size_t index : of_groups) {
    std::ranges::transform(groups[index].members, std::back_inserter(all), &Member::name);
  }
  std::ranges::sort(all);
  return all;
}

Analysis analyse(Census census) {
  Analysis result{.simulated = census.simulated,
                  .unreadable = std::move(census.unreadable),
                  .profile = census.profile,
                  .untested = std::move(census.untested)};
  std::ranges::sort(result.unreadable, {}, &Unreadable::path);
  result.repeated_hosts = rename_repeated_hosts(census);
  result.groups = groups_of(census);
  for (const FleetGroup& group : result.groups) {
    result.nodes += group.members.size();
  }
  result.outliers = outliers_of(result.groups, result.nodes);
  for (std::size_t trait = 0; trait < traits().size(); ++trait) {
    if (trait == k_gpus_trait || traits()[trait].aspect == Aspect::hardware) {
      add_odd_hardware(result.groups, trait, result.odd_hardware);
    }
  }
  std::ranges::stable_sort(result.odd_hardware, {}, &HardwareOutlier::nodes);
  return result;
}

} // namespace gpuvet::fleet
