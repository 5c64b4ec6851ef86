#include "fleet/peers.hpp"

#include "base/text.hpp"
#include "fleet/acceptance.hpp"
#include "gates/profile/untested.hpp"
#include "gates/waivers.hpp"

#include <algorithm>

namespace gpuvet::fleet {
namespace {

// Where short nodes are more common than one for this many full ones, they were ordered so.
constexpr std::size_t k_full_per_short_node = 3;

// Moves each node for which `judge` has a finding into the group that it then belongs to.
template <typename Judge>
void add_peer_findings(Census& census, Judge judge) {
  decltype(census.nodes) regrouped;
  for (auto& [fingerprint, members] : census.nodes) {
    for (Member& member : members) {
      const std::optional<Finding> finding = judge(fingerprint, member);
      if (!finding) {
        regrouped[fingerprint].push_back(std::move(member));
        continue;
      }
      Fingerprint changed = fingerprint;
      changed.add(*finding);
      member.alarms.push_back(alarm_of(*finding));
      std::ranges::stable_sort(member.alarms, std::greater{}, &Alarm::severity);
      regrouped[std::move(changed)].push_back(std::move(member));
    }
  }
  census.nodes = std::move(regrouped);
}

Status gate_status(const Fingerprint& node, Gate gate) {
  return node.gates.at(static_cast<std::size_t>(gate));
}

struct GpuSet {
  std::string text;
  std::size_t nodes = 0;
};
using GpuSets = std::map<decltype(Fingerprint::gpus), GpuSet>;

// Guests of every size share one model name.
bool has_comparable_gpus(const Fingerprint& node) {
  return !node.model().empty() && !node.is_guest && node.values.at(k_gpus_trait).is_whole;
}

std::optional<Finding> fewer_gpus_finding(const Fingerprint& node, const GpuSets& of_model) {
  const auto usual = std::ranges::max_element(of_model, {}, [](const auto& set) { return set.second.nodes; });
  const GpuSet& own = of_model.at(node.gpus);
  const GpuSet& full = usual->second;
  const bool is_part = std::ranges::all_of(node.gpus, [&](const auto& kind) {
    return usual->first.contains(kind.first) && kind.second <= usual->first.at(kind.first);
  });
  if (!is_part || own.nodes >= full.nodes ||
      (own.nodes > 1 && k_full_per_short_node * own.nodes > full.nodes)) {
    return std::nullopt;
  }
  return Finding{.id = "fewer-gpus",
                 .summary = fmt::format("Its GPUs are {}, where {} nodes of its model have {}.", own.text,
                                        full.nodes, full.text),
                 .expected = full.text,
                 .observed = own.text};
}

void compare_gpu_counts(Census& census, const ProfileOutcome& policy) {
  std::map<std::string, GpuSets> models;
  for (const auto& [node, members] : census.nodes) {
    if (has_comparable_gpus(node)) {
      GpuSet& set = models[node.model()][node.gpus];
      set.text = node.values.at(k_gpus_trait).text;
      set.nodes += members.size();
    }
  }
  add_peer_findings(census, [&](const Fingerprint& node, const Member& /*member*/) {
    // An undecided platform gate may have seen only some of the devices.
    const bool can_tell = has_comparable_gpus(node) && gate_status(node, Gate::platform) != Status::unknown;
    auto finding = can_tell ? fewer_gpus_finding(node, models.at(node.model())) : std::nullopt;
    if (finding) {
      apply_profile_policy(policy, *finding);
    }
    return finding && is_alarm(*finding) ? finding : std::nullopt;
  });
}

bool was_tested(const Fingerprint& node, const Member& member, Gate gate) {
  return gate == Gate::runtime
             ? member.has_rates
             : gate_status(node, gate) != Status::skipped && !node.findings.contains(k_untested_id);
}

// Returns whether any node had the test.
bool compare_tests(Census& census, const UntestedPart& test) {
  std::size_t tested = 0;
  for (const auto& group : census.nodes) {
    tested += static_cast<std::size_t>(std::ranges::count_if(
        group.second, [&](const Member& member) { return was_tested(group.first, member, test.gate); }));
  }
  if (tested == 0) {
    return false;
  }
  add_peer_findings(census, [&](const Fingerprint& node, const Member& member) -> std::optional<Finding> {
    // A test that stopped has said why.
    if (was_tested(node, member, test.gate) || gate_status(node, test.gate) >= Status::unknown) {
      return std::nullopt;
    }
    return Finding{.id = k_untested_id,
                   .severity = Severity::unknown,
                   .summary = fmt::format("It has no {}, unlike {}. Check it again with {}.", test.what,
                                          count_of(tested, "other node"), test.option),
                   .expected = test.what,
                   .observed = "none",
                   .gate = test.gate};
  });
  return true;
}

bool lists_gpus(const Profile& profile) {
  return profile.devices && std::ranges::any_of(*profile.devices, [](const ProfileDevice& device) {
           return device.placement.role == pci::Role::gpu;
         });
}

} // namespace

void compare_with_peers(Census& census, const std::optional<Profile>& profile) {
  if (!profile) {
    compare_gpu_counts(census, {});
    return;
  }
  if (!lists_gpus(*profile)) {
    compare_gpu_counts(census, policy_of(*profile));
  }
  const bool ran_probe = profile->has_application &&
                         compare_tests(census, {Gate::application, "test of a model server", "--url"});
  const bool ran_tests = compare_tests(census, {Gate::runtime, "measured rates", "--active"});
  census.untested = untested_parts(*profile, ran_tests, ran_probe);
}

} // namespace gpuvet::fleet
