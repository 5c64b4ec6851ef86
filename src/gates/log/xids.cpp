#include "gates/driver/rules.hpp"
#include "gates/log/codes.hpp"
#include "gates/log/rules.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

using logs::Origin;

// The events of one finding, by their number.
struct CodeGroup {
  std::set<pci::Address> devices;
  std::map<int, std::map<std::optional<pci::Address>, logs::Tally>> tallies;

  void add(int number, const LogEvent& event) {
    tallies[number][event.device].add(event);
    if (event.device) {
      devices.insert(*event.device);
    }
  }
};

struct CodeCount {
  int number = 0;
  Severity severity = Severity::info;
  std::size_t count = 0;
  const LogEvent* shown = nullptr;
};

// The worst first. A request for recovery follows the error that led to it.
std::vector<CodeCount> count_codes(const CodeGroup& group,
                                   Severity (*severity_of)(int, std::optional<bool>)) {
  std::vector<CodeCount> counts;
  counts.reserve(group.tallies.size());
  for (const auto& [number, by_device] : group.tallies) {
    CodeCount& total = counts.emplace_back(number);
    for (const auto& [device, tally] : by_device) {
      const Severity severity = severity_of(number, tally.shown->fatal);
      total.count += tally.count();
      total.shown = total.shown == nullptr || severity > total.severity ? tally.shown : total.shown;
      total.severity = std::max(total.severity, severity);
    }
  }
  std::ranges::stable_sort(counts, std::greater{}, [](const CodeCount& code) {
    return std::pair(code.number != logs::k_xid_recovery, code.severity);
  });
  return counts;
}

// Fills in all but the advice. `word` is "Xid" or "SXid".
Finding coded_finding(const CodeGroup& group, const std::vector<CodeCount>& counts, std::string_view word,
                      logs::ErrorCode (*code_of)(int)) {
  constexpr std::size_t most_lines = 8;
  Finding finding{
      .id = to_lower(word),
      .severity = std::ranges::max(counts, {}, &CodeCount::severity).severity,
      .subjects = {group.devices.begin(), group.devices.end()},
      .expected = fmt::format("no {} since boot", word),
      .brief = fmt::format("{} {} {}", word, counts.front().number, code_of(counts.front().number).name)};
  std::vector<std::string> named;
  std::vector<std::string> counted;
  for (const auto& [number, severity, count, shown] : counts) {
    const bool is_fatal = shown->fatal == true && severity == Severity::fail;
    named.push_back(fmt::format("{} ({}{})", number, code_of(number).name, is_fatal ? ", fatal" : ""));
    counted.push_back(fmt::format("{} {}: {}", word, number, count_of(count, "time")));
    // A waiver for the harmless form of an error must not cover the fatal one.
    const bool has_two_forms = code_of(number).action != logs::Action::reset;
    finding.codes[fmt::format("{}{}", number, is_fatal && has_two_forms ? "-fatal" : "")] = count;
    if (finding.evidence.size() < most_lines) {
      finding.evidence.push_back("log: " + shown->line);
    }
  }
  finding.summary = fmt::format("{} {}", word, join_some(named));
  counted.resize(std::min(counted.size(), most_lines));
  finding.observed = join(counted, "; ");
  return finding;
}

Finding xid_finding(const Node& node, Origin origin, const CodeGroup& group) {
  constexpr int bad_address = 31;
  const auto counts = count_codes(group, logs::xid_severity);
  Finding finding = coded_finding(group, counts, "Xid", logs::xid_code);
  const auto gpus = logs::device_names(node, group.devices, "a GPU");
  const bool is_implied =
      std::ranges::all_of(counts, [](const CodeCount& code) { return code.shown->secondary; });
  finding.summary = is_implied ? fmt::format("The driver ended jobs on {} because of an earlier {}, {}.",
                                             gpus, finding.summary, logs::origin_phrase(origin))
                               : fmt::format("This boot's log has {} on {}, {}.", finding.summary, gpus,
                                             logs::origin_phrase(origin));
  logs::ErrorCode code = logs::xid_code(counts.front().number);
  if (code.action < logs::Action::reset &&
      (finding.severity == Severity::fail || (is_implied && code.action == logs::Action::reset_if_fatal))) {
    code.action = logs::Action::reset;
  } else if (code.action == logs::Action::reset_if_fatal && counts.front().shown->fatal == false) {
    code.action = logs::Action::watch;
  }
  if (counts.back().number == logs::k_xid_recovery &&
      counts.back().shown->cause == LogEvent::Cause::needs_reboot) {
    code.action = std::max(code.action, logs::Action::reboot);
  }
  finding.advice = logs::xid_advice(code, false);
  finding.board_advice = logs::xid_advice(code, true);
  if (origin == Origin::bus) {
    finding.follows = {"aer-errors"};
  } else if (origin == Origin::memory) {
    finding.follows = {"row-remap-failed", "sram-worn-out", "memory-unrepairable"};
  } else if (group.tallies.contains(bad_address)) {
    finding.follows = {"iommu-fault"};
    for (std::string* advice : {&finding.advice, &finding.board_advice}) {
      *advice += " Xid 31 during P2P can be a bad peer mapping.";
    }
  }
  return finding;
}

// With its address, the platform gate reports it.
void report_unnamed_lost_gpu(const Node& node, Findings& findings) {
  const auto events = node.events(LogEvent::Kind::fell_off_bus);
  if (events.empty() ||
      std::ranges::any_of(events, [](const LogEvent* event) { return event->device.has_value(); })) {
    return;
  }
  constexpr int off_the_bus = 79;
  findings.push_back({.id = "gpu-lost",
                      .severity = Severity::fail,
                      .summary = "A GPU has fallen off the bus; the log does not give its address.",
                      .expected = "the GPU answers",
                      .observed = "only this boot's kernel log shows it",
                      .evidence = {"log: " + events.front()->line},
                      .advice = logs::xid_advice(logs::xid_code(off_the_bus), false),
                      .board_advice = logs::xid_advice(logs::xid_code(off_the_bus), true),
                      .brief = "fell off the bus"});
}

} // namespace

void driver::check_xids(const Facts& facts, Findings& findings) {
  const Node& node = facts.node;
  report_unnamed_lost_gpu(node, findings);
  std::map<Origin, CodeGroup> groups;
  std::map<std::optional<pci::Address>, const LogEvent*> last_recovery;
  std::map<std::optional<pci::Address>, Origin> last_origin;
  for (const LogEvent* event : node.events(LogEvent::Kind::xid)) {
    const pci::Function* gpu = event->device ? node.tree.find(*event->device) : nullptr;
    if (gpu != nullptr && gpu->role == pci::Role::gpu && gpu->lost) {
      continue;
    }
    const int number = logs::xid_behind(*event);
    const Origin origin = logs::xid_code(number).origin;
    if (origin == Origin::recovery) {
      last_recovery[event->device] = event;
      continue;
    }
    groups[origin].add(number, *event);
    if (origin != Origin::application && origin != Origin::notice) {
      last_origin[event->device] = origin;
    }
  }
  // Only a GPU's last request for recovery still holds, and it belongs with the error that led to it.
  for (const auto& [device, event] : last_recovery) {
    if (event->cause != LogEvent::Cause::recovered) {
      groups[last_origin.try_emplace(device, Origin::recovery).first->second].add(logs::k_xid_recovery,
                                                                                  *event);
    }
  }
  for (const auto& [origin, group] : groups) {
    findings.push_back(xid_finding(node, origin, group));
  }
}

void logs::check_sxids(const Facts& facts, Findings& findings) {
  const Node& node = facts.node;
  CodeGroup group;
  for (const LogEvent* event : node.events(LogEvent::Kind::sxid)) {
    group.add(event->number, *event);
  }
  // Fabric Manager repeats what the kernel's log has.
  const CodeGroup in_kernel_log = group;
  for (const LogEvent& event : node.fabric_errors) {
    const auto known = in_kernel_log.tallies.find(event.number);
    if (known == in_kernel_log.tallies.end() || !known->second.contains(event.device) ||
        known->second.at(event.device).shown->fatal != event.fatal) {
      group.add(event.number, event);
    }
  }
  if (group.tallies.empty()) {
    return;
  }
  Finding finding = coded_finding(group, count_codes(group, sxid_severity), "SXid", sxid_code);
  finding.summary =
      fmt::format("{} logged {}.",
                  group.devices.empty() ? "An NVSwitch" : "NVSwitch " + device_names(node, group.devices, ""),
                  finding.summary);
  finding.advice = sxid_advice(finding.severity);
  findings.push_back(std::move(finding));
}

Coverage logs::covers_sxids(const Facts& facts) {
  if (facts.seen.device_list && !has_nvswitch(facts.node)) {
    return Coverage::not_applicable;
  }
  return facts.seen.whole_log ? Coverage::seen : Coverage::not_seen;
}

} // namespace gpuvet
