// People reboot before they collect, and a fault that a reboot has cleared tends to come back.

#include "gates/log/codes.hpp"
#include "gates/log/rules.hpp"

#include <algorithm>

namespace gpuvet::logs {
namespace {

struct PastCode {
  std::string code;  // for waivers
  std::string title; // "Xid 79"
  std::string_view name;
};

// Nothing for an error that needed no reset.
std::optional<PastCode> past_code(const LogEvent& event, const Relevance& relevance) {
  using Kind = LogEvent::Kind;
  constexpr int off_the_bus = 79;
  if (event.kind == Kind::aer_uncorrectable) {
    return relevance.of(event.device) == Relevance::Answer::no
               ? std::nullopt
               : std::optional(PastCode{"aer-fatal", "AER", "fatal PCIe error"});
  }
  const int number = event.kind == Kind::fell_off_bus ? off_the_bus : xid_behind(event);
  const bool is_sxid = event.kind == Kind::sxid;
  if ((is_sxid ? sxid_severity : xid_severity)(number, event.fatal) != Severity::fail ||
      event.cause == LogEvent::Cause::recovered || (is_sxid && event.secondary && !event.fatal)) {
    return std::nullopt;
  }
  return PastCode{std::to_string(number), fmt::format("{} {}", is_sxid ? "SXid" : "Xid", number),
                  (is_sxid ? sxid_code : xid_code)(number).name};
}

std::string how_often(std::size_t count) {
  return count == 1 ? "once" : count_of(count, "time");
}

struct Period {
  std::optional<PastFault::Time> first;
  std::optional<PastFault::Time> last;

  void add(const PastFault& fault) {
    if (!fault.first.text.empty()) {
      first = first && first->order <= fault.first.order ? first : fault.first;
      last = last && last->order > fault.last.order ? last : fault.last;
    }
  }

  std::string str() const {
    if (!first) {
      return "";
    }
    return first->text == last->text ? ", at " + first->text
                                     : fmt::format(", from {} to {}", first->text, last->text);
  }
};

struct PastGroup {
  PastCode code;
  std::map<std::optional<pci::Address>, std::pair<Tally, Period>> by_device;
  std::size_t count = 0;
};

// The most frequent first.
std::vector<PastGroup> group_past_faults(const Facts& facts, bool before_rescan, Period& period) {
  const Relevance relevance(facts);
  std::map<std::string, PastGroup> by_code;
  for (const PastFault& fault : facts.node.history.faults) {
    const auto code = fault.before_rescan == before_rescan ? past_code(fault.event, relevance) : std::nullopt;
    if (code) {
      auto& [tally, own] = by_code.try_emplace(code->code, *code).first->second.by_device[fault.event.device];
      tally.add(fault.event, fault.count);
      own.add(fault);
      period.add(fault);
    }
  }
  if (by_code.size() > 1) { // The request for recovery says nothing that its cause does not.
    by_code.erase(std::to_string(k_xid_recovery));
  }
  std::vector<PastGroup> groups;
  groups.reserve(by_code.size());
  for (auto& [code, group] : by_code) {
    for (const auto& [device, seen] : group.by_device) {
      group.count += seen.first.count();
    }
    groups.push_back(std::move(group));
  }
  std::ranges::stable_sort(groups, std::greater{}, &PastGroup::count);
  return groups;
}

void report_past_faults(const Facts& facts, bool before_rescan, Findings& findings) {
  constexpr std::size_t most_lines = 8;
  Period period;
  const auto groups = group_past_faults(facts, before_rescan, period);
  if (groups.empty()) {
    return;
  }
  Finding finding{.id = "earlier-fault",
                  .expected = "no recent hardware fault",
                  .brief = fmt::format("earlier {} {}", groups.front().code.title, groups.front().code.name),
                  .follows = {"gpu-lost"}};
  std::set<pci::Address> devices;
  std::vector<std::string> named;
  std::size_t total = 0;
  for (const auto& [code, by_device, count] : groups) {
    named.push_back(fmt::format("{} ({}) {}", code.title, code.name, how_often(count)));
    finding.codes[code.code] = count;
    total += count;
    for (const auto& [device, seen] : by_device) {
      if (device) {
        devices.insert(*device);
      }
      if (finding.evidence.size() < most_lines) {
        finding.evidence.push_back(fmt::format("log, {}{}: {}", how_often(seen.first.count()),
                                               seen.second.str(), seen.first.shown->line));
      }
    }
  }
  finding.subjects = {devices.begin(), devices.end()};
  finding.summary =
      fmt::format("Before {}, {} had {}{}.", before_rescan ? "a rescan of the bus" : "the last restart",
                  device_names(facts.node, devices, "a device"), join_some(named), period.str());
  finding.observed = count_of(total, "fault") + period.str();
  const std::string test = "Test the machine under load with `sudo gpuvet check --active`, since a restart "
                           "clears such a fault but not its cause. If it comes back, ";
  finding.advice = test + "check the card's cooling, power and riser, then have it examined.";
  finding.board_advice = test + "read the BMC's log and have the board examined.";
  findings.push_back(std::move(finding));
}

} // namespace

void check_history(const Facts& facts, Findings& findings) {
  if (!facts.node.history.faults.empty()) {
    report_past_faults(facts, true, findings);
    report_past_faults(facts, false, findings);
  }
  if (const auto& journal = facts.node.history.journal; journal.is(Error::Kind::failed)) {
    findings.push_back(
        {.id = "evidence-missing",
         .severity = Severity::unknown,
         .summary = "Could not see all of the recent boots, so an earlier fault may be hidden.",
         .expected = "the kernel's messages of the last seven days",
         .observed = "not seen",
         .evidence = {journal.error().message},
         .advice = "Allow more time, as in `sudo gpuvet check --timeout 2m`. `journalctl _TRANSPORT=kernel "
                   "--since -7d` shows what fills the journal."});
  }
}

Coverage covers_history(const Facts& facts) {
  const History& history = facts.node.history;
  if (facts.seen.collected && !history.journal.is(Error::Kind::absent)) {
    return history.journal ? Coverage::seen : Coverage::not_seen;
  }
  return history.faults.empty() ? Coverage::not_applicable : Coverage::seen;
}

} // namespace gpuvet::logs
