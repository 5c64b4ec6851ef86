#include "compare/diff.hpp"

#include <algorithm>
#include <array>

namespace gpuvet {
namespace {

// Nothing when either is unknown, or only one is a stand-in.
std::optional<bool> hosts_differ_in(const Node& before, const Node& after, std::string Host::* field) {
  const bool known =
      !(before.host.*field).empty() && !(after.host.*field).empty() && before.redacted == after.redacted;
  return known ? std::optional(before.host.*field != after.host.*field) : std::nullopt;
}

} // namespace

std::string_view to_string(Difference::Kind kind) {
  constexpr std::array names{"missing", "added", "moved", "changed", "error"};
  return names.at(static_cast<std::size_t>(kind));
}

std::string_view to_string(Weight weight) {
  constexpr std::array names{"low", "medium", "high"};
  return names.at(static_cast<std::size_t>(weight));
}

void Diff::compare(Difference difference, const std::optional<std::string>& before,
                   const std::optional<std::string>& after) {
  if (before.has_value() != after.has_value()) {
    not_compared.insert(difference.property);
  } else if (before != after) {
    difference.before = *before;
    difference.after = *after;
    differences.push_back(std::move(difference));
  }
}

Diff diff_nodes(const Node& before, const Node& after, const Alarms& alarms) {
  Diff diff;
  const auto other_boot = hosts_differ_in(before, after, &Host::boot_id);
  // A container has a name of its own.
  const bool only_renamed = other_boot == false && (before.host.in_container || after.host.in_container);
  diff.other_host = hosts_differ_in(before, after, &Host::serial) == true ||
                    (hosts_differ_in(before, after, &Host::name) == true && !only_renamed);
  diff.rebooted = diff.other_host ? std::nullopt : other_boot;
  diff_devices(before, after, diff);
  diff_driver(before, after, diff);
  diff_host(before, after, diff);
  diff_measurements(before, after, alarms, diff);
  diff_probes(before, after, alarms, diff);
  std::ranges::stable_sort(diff.differences, [](const Difference& a, const Difference& b) {
    return a.weight != b.weight ? a.weight > b.weight : a.kind < b.kind;
  });
  return diff;
}

} // namespace gpuvet
