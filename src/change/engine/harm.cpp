#include "change/engine/harm.hpp"

#include "base/units.hpp"
#include "change/plan/kind.hpp"
#include "compare/diff.hpp"

#include <algorithm>
#include <set>

namespace gpuvet::change {
namespace {

using pci::Function;

// Which devices the steps change on purpose, and in what.
class Intent {
public:
  explicit Intent(const Steps& steps) {
    for (const Step& step : lasting_steps(steps)) {
      if (step.kind == "driver" && step.after.at("driver").is_null()) {
        m_changes.emplace("left unbound", step.target.address);
      }
    }
    for (const Step& step : steps) {
      if (step.target.vf || find_step_kind(step.kind)->replaces_vfs) {
        m_with_vfs.insert(step.target.address);
      }
      if (!step.target.vf) {
        m_changes.emplace(step.kind, step.target.address);
      }
    }
  }

  bool changes(const std::string& kind, const Function& function) const {
    return m_changes.contains({kind, function.address.str()});
  }

  bool changes_vf(const Function& function) const {
    return function.physical_function && m_with_vfs.contains(function.physical_function->str());
  }

private:
  std::set<std::pair<std::string, std::string>> m_changes;
  std::set<std::string> m_with_vfs;
};

// Groups are compared by their members, since numbers are reused.
std::string group_roll(const Node& node, const Function& function) {
  std::vector<std::string> members;
  for (const auto& [address, other] : node.tree.functions) {
    if (function.iommu_group && other.iommu_group == function.iommu_group && !other.physical_function) {
      members.push_back(address.str());
    }
  }
  return members.empty() ? "none" : join(members, " ");
}

bool group_is_retyped(const Node& node, const Function& function, const Intent& intent) {
  return std::ranges::any_of(node.tree.functions, [&](const auto& entry) {
    return entry.second.iommu_group == function.iommu_group && intent.changes("iommu-domain", entry.second);
  });
}

void compare_function(const Node& before, const Node& after, const Function& was, const Function& is,
                      const Intent& intent, std::vector<std::string>& found) {
  const auto differs = [&](std::string_view what, const std::string& old, const std::string& now) {
    if (old != now) {
      found.push_back(fmt::format("{}: {} changed from {} to {}", is.address, what, old, now));
    }
  };
  const auto or_none = [](const std::string& text) { return text.empty() ? "none" : text; };
  if (is.reads_all_ones && !was.reads_all_ones) {
    found.push_back(fmt::format("{} has fallen off the bus", is.address));
    return;
  }
  differs("its id", was.id().value_or(pci::DeviceId{}).str(), is.id().value_or(pci::DeviceId{}).str());
  // While the machine boots, drivers bind by themselves; only taking a device for a guest is harm then.
  if (!intent.changes("driver", is) && (!was.driver.value_or("").empty() || is.passed_through())) {
    differs("its driver", or_none(was.driver.value_or("")), or_none(is.driver.value_or("")));
  }
  differs("its IOMMU group", group_roll(before, was), group_roll(after, is));
  if (was.iommu_type != is.iommu_type && !group_is_retyped(after, is, intent)) {
    differs("its IOMMU domain", or_none(was.iommu_type), or_none(is.iommu_type));
  }
  for (const pci::Bar& bar : was.bars) {
    const pci::Bar* now = is.bar(bar.index);
    if (bar.start && (now == nullptr || !now->start)) {
      found.push_back(fmt::format("{}: BAR {} has lost its address", is.address, bar.index));
    } else if (bar.start && now->size < bar.size && !intent.changes("bar-size", is)) {
      differs(fmt::format("BAR {}", bar.index), format_size(*bar.size), format_size(now->size.value_or(0)));
    }
  }
  if (was.link && is.link && is.link->width < was.link->width) {
    differs("its link", fmt::format("x{}", was.link->width), fmt::format("x{}", is.link->width));
  }
}

// The properties that `diff` knows and compare_function does not, by id, each with the kind of step that
// changes it on purpose, if there is one.
constexpr std::pair<std::string_view, const char*> k_guarded_properties[] = {
    {"acs_control", "acs"},
    {"target_generation", "link-speed"},
    {"vfs", "sriov-vfs"},
    {"max_payload", ""},
    {"vbios", ""}};

bool is_unasked(const Difference& difference, const Node& after, const Intent& intent) {
  const Function* function = difference.address ? after.tree.find(*difference.address) : nullptr;
  return function != nullptr && std::ranges::any_of(k_guarded_properties, [&](const auto& guarded) {
           return guarded.first == difference.id && !intent.changes(guarded.second, *function);
         });
}

std::string fault_key(const Node& node, const Finding& finding, const pci::Address* subject) {
  const Function* function = subject != nullptr ? node.tree.find(*subject) : nullptr;
  return function != nullptr ? fault_key_of(finding.id, device_target(node, *function)) : finding.id;
}

bool is_fault(const Finding& finding) {
  return finding.severity == Severity::fail || finding.severity == Severity::unknown;
}

} // namespace

std::vector<std::string> side_effects(const Node& before, const Node& after, const Steps& steps) {
  const Intent intent(steps);
  std::vector<std::string> found;
  for (const auto& [address, was] : before.tree.functions) {
    const Function* is = after.tree.find(address);
    if (intent.changes_vf(was)) {
      continue;
    }
    if (is == nullptr) {
      found.push_back(fmt::format("{} has gone", before.label(was)));
    } else {
      compare_function(before, after, was, *is, intent, found);
    }
  }
  for (const auto& [address, is] : after.tree.functions) {
    if (before.tree.find(address) == nullptr && !intent.changes_vf(is)) {
      found.push_back(fmt::format("{} has appeared", after.label(is)));
    }
  }
  for (const Difference& difference : diff_nodes(before, after).differences) {
    if (is_unasked(difference, after, intent)) {
      found.push_back(fmt::format("{}: its {} changed from {} to {}", *difference.address,
                                  difference.property, difference.before, difference.after));
    }
  }
  return found;
}

std::vector<std::string> new_errors(const Node& before, const Node& after) {
  std::vector<std::string> found;
  for (const auto& [address, is] : after.tree.functions) {
    const Function* was = before.tree.find(address);
    if (was == nullptr || !was->errors || !is.errors) {
      continue;
    }
    const auto old = was->errors->fatal + was->errors->nonfatal;
    if (const auto now = is.errors->fatal + is.errors->nonfatal; now > old) {
      found.push_back(fmt::format("{}: {}", address, count_of(now - old, "new uncorrectable bus error")));
    }
  }
  if (!before.log) {
    return found;
  }
  for (const auto kind : {LogEvent::Kind::xid, LogEvent::Kind::sxid, LogEvent::Kind::fell_off_bus,
                          LogEvent::Kind::aer_uncorrectable}) {
    // The log drops its oldest lines, so a count alone could hide a new one.
    std::multiset<std::string> seen;
    for (const LogEvent* event : before.events(kind)) {
      if (!event->overwritten) {
        seen.insert(event->line);
      }
    }
    for (const LogEvent* event : after.events(kind)) {
      if (!event->overwritten && seen.extract(event->line).empty()) {
        found.push_back("new in the kernel log: " + event->line);
      }
    }
  }
  return found;
}

std::string fault_key_of(const std::string& finding_id, const Target& subject) {
  return fmt::format("{} {}", finding_id, subject.key());
}

std::vector<std::string> fault_keys(const Node& node, const Verdict& verdict) {
  std::vector<std::string> keys;
  // A failure keeps a check that was not seen from having a finding, until the change cures it.
  if (std::ranges::count(verdict.checks(), Status::unknown, &CheckResult::status) != 0) {
    keys.emplace_back("evidence-missing");
  }
  for (const Finding& finding : verdict.findings()) {
    if (is_fault(finding) && finding.subjects.empty()) {
      keys.push_back(finding.id);
    }
    for (const pci::Address& subject : is_fault(finding) ? finding.subjects : std::vector<pci::Address>{}) {
      keys.push_back(fault_key(node, finding, &subject));
    }
  }
  return keys;
}

std::vector<std::string> new_faults(const Node& node, const Verdict& verdict,
                                    const std::vector<std::string>& known, const Steps& steps) {
  const Intent intent(steps);
  std::vector<std::string> found;
  for (const Finding& finding : verdict.findings()) {
    const auto is_excused = [&](const pci::Address* subject) {
      const Function* function = subject != nullptr ? node.tree.find(*subject) : nullptr;
      const bool asked_for = finding.id == "driver-unbound" && function != nullptr &&
                             (intent.changes("left unbound", *function) || intent.changes_vf(*function));
      return asked_for || std::ranges::count(known, fault_key(node, finding, subject)) != 0;
    };
    const bool excused = finding.subjects.empty()
                             ? is_excused(nullptr)
                             : std::ranges::all_of(finding.subjects,
                                                   [&](const auto& subject) { return is_excused(&subject); });
    if (is_fault(finding) && !excused) {
      found.push_back(
          fmt::format("the {} gate found {}: {}", to_string(finding.gate), finding.id, finding.summary));
    }
  }
  return found;
}

} // namespace gpuvet::change
