#include "gates/messages/rules.hpp"

#include "gates/coverage.hpp"
#include "gates/messages/meaning.hpp"
#include "model/active/results.hpp"
#include "model/messages/programs.hpp"

#include <algorithm>

namespace gpuvet::messages {
namespace {

// The sightings of one row that mean the same, and those that follow from them.
struct Report {
  const Message* row = nullptr;
  Meaning meaning;
  std::vector<const Sighting*> own;
  std::vector<const Sighting*> consequences;
  bool is_folded = false;

  bool from_kernel() const { return own.front()->from_kernel; }
  std::vector<pci::Address> devices() const {
    std::set<pci::Address> named;
    for (const Sighting* sighting : own) {
      if (sighting->device) {
        named.insert(*sighting->device);
      }
    }
    return {named.begin(), named.end()};
  }
};

bool lists_id(std::string_view ids, std::string_view id) {
  return std::ranges::count(split_words(ids), id) != 0;
}

std::vector<Report> reports_of(const Facts& facts) {
  std::vector<Report> reports;
  const auto add_all = [&](const Sightings& sightings) {
    for (const Sighting& sighting : sightings.list) {
      const Meaning meaning = meaning_of(facts, sighting);
      if (meaning.weight == Weight::silent) {
        continue;
      }
      auto same = std::ranges::find_if(reports, [&](const Report& other) {
        return other.row == sighting.row && other.meaning == meaning;
      });
      if (same == reports.end()) {
        same = reports.insert(same, {sighting.row, meaning});
      }
      same->own.push_back(&sighting);
    }
  };
  if (facts.node.log) {
    add_all(facts.node.log->messages);
  }
  add_all(facts.node.output.messages);
  return reports;
}

// The runtime gate names the cause of some failed runs, and of the others says only that they failed.
bool has_unexplained_run(const Node& node) {
  const auto& results = node.measurements.active;
  return results && std::ranges::none_of(results->nccl,
                                         [](const active::NcclRun& run) { return run.fault.has_value(); });
}

void drop_repeats(const Facts& facts, const Verdict& verdict, std::vector<Report>& reports) {
  std::set<std::string_view> present;
  for (const Report& report : reports) {
    present.insert(report.row->id);
  }
  for (const Finding& finding : verdict.findings()) {
    present.insert(finding.id);
  }
  std::erase_if(reports, [&](const Report& report) {
    return std::ranges::any_of(split_words(report.row->same_as), [&](std::string_view id) {
      const bool says_less = id == "nccl-error" && !report.row->is_wrapper && has_unexplained_run(facts.node);
      return present.contains(id) && !says_less;
    });
  });
}

// A program's message never explains the kernel's. A warning explains a failure only where a program's own
// row names it, and then it has stopped something.
bool can_explain(const Report& cause, const Report& effect) {
  const auto causes = cause.devices();
  const auto is_named = [&](const pci::Address& device) {
    return std::ranges::any_of(causes, [&](const pci::Address& other) { return other.same_device(device); });
  };
  const bool may_be_lighter = !effect.from_kernel() && !effect.row->is_wrapper && !cause.meaning.is_past;
  return &cause != &effect && !cause.is_folded && cause.meaning.weight >= Weight::warn &&
         (may_be_lighter || cause.meaning.weight >= effect.meaning.weight) &&
         (cause.from_kernel() || !effect.from_kernel()) &&
         (causes.empty() || std::ranges::all_of(effect.devices(), is_named));
}

void fold_where(std::vector<Report>& reports, auto is_cause_of) {
  // Backwards, so that of two wrappers the earlier one stays.
  for (auto effect = reports.rbegin(); effect != reports.rend(); ++effect) {
    const auto cause = std::ranges::find_if(reports, [&](const Report& other) {
      return !effect->is_folded && is_cause_of(*other.row, *effect->row) && can_explain(other, *effect);
    });
    if (cause != reports.end()) {
      cause->consequences.insert(cause->consequences.begin(), effect->consequences.begin(),
                                 effect->consequences.end());
      cause->consequences.insert(cause->consequences.begin(), effect->own.begin(), effect->own.end());
      cause->meaning.weight = std::max(cause->meaning.weight, effect->meaning.weight);
      effect->is_folded = true;
    }
  }
}

void fold_reports(std::vector<Report>& reports) {
  fold_where(reports,
             [](const Message& cause, const Message& effect) { return lists_id(effect.follows, cause.id); });
  fold_where(reports, [](const Message& cause, const Message& effect) {
    return effect.is_wrapper && !cause.is_wrapper;
  });
  fold_where(reports, [](const Message& /*cause*/, const Message& effect) { return effect.is_wrapper; });
  std::erase_if(reports, [](const Report& report) { return report.is_folded; });
}

std::string with_device_names(const Node& node, const Report& report) {
  const auto devices = report.devices();
  std::vector<std::string> names;
  names.reserve(devices.size());
  for (const pci::Address& address : devices) {
    const pci::Function* function = node.tree.find(address);
    names.push_back(function != nullptr ? node.label(*function) : address.str());
  }
  return fmt::format("{}{}{}{}", join_some(names), names.empty() ? "" : ": ", report.meaning.cause,
                     report.meaning.is_past ? " That is from earlier in this boot, and it works now." : "");
}

Finding message_finding(const Facts& facts, const Report& report) {
  constexpr std::array severities{Severity::info, Severity::info, Severity::warn, Severity::fail};
  constexpr std::size_t most_lines = 4;
  const Message& row = *report.row;
  const bool is_driver_error = std::ranges::any_of(report.own, &Sighting::is_driver_error) ||
                               std::ranges::any_of(report.consequences, &Sighting::is_driver_error);
  Finding finding{.id = is_driver_error ? "driver-error" : fmt::format("{}-message", to_string(row.layer)),
                  .severity = severities.at(static_cast<std::size_t>(report.meaning.weight)),
                  .subjects = report.devices(),
                  .summary = with_device_names(facts.node, report),
                  .expected = report.meaning.weight == Weight::note ? "nothing else, since it is harmless"
                                                                    : "no such message",
                  .advice = std::string(report.meaning.next),
                  .board_advice = std::string(report.meaning.next == row.next ? row.on_board : ""),
                  .brief = std::string(row.brief)};
  for (const auto* sightings : {&report.own, &report.consequences}) {
    const std::size_t limit = finding.evidence.size() + most_lines;
    for (const Sighting* sighting : *sightings) {
      finding.codes[std::string(sighting->row->id)] += sighting->count;
      if (finding.evidence.size() < limit) {
        finding.evidence.push_back(
            fmt::format("{}: {}", sighting->from_kernel ? "log" : "output", sighting->line));
      }
    }
  }
  finding.observed = fmt::format("{} in {}", row.id, count_of(finding.codes[std::string(row.id)], "line"));
  if (report.from_kernel() && report.meaning.weight == Weight::note && facts.seen.whole_log) {
    finding.cause = Finding::Cause::routine;
  }
  if (report.meaning.because != When::never) {
    finding.observed += fmt::format("; {}", in_words(report.meaning.because));
  }
  for (const auto id : split_words(row.follows)) {
    finding.follows.emplace_back(id);
  }
  return finding;
}

Gate gate_of(const Finding& finding, Layer layer) {
  if (finding.id == "driver-error" || layer == Layer::driver) {
    return Gate::driver;
  }
  return layer < Layer::driver ? Gate::platform : Gate::runtime;
}

// Lets the findings that show only a symptom fold under the message, and a wrapper under whatever failed.
void relate(const Facts& facts, const Report& report, Finding& finding, Verdict& verdict) {
  const bool ended_job = !report.from_kernel() && report.meaning.weight == Weight::fail;
  const bool explains_run = !report.row->is_wrapper && has_unexplained_run(facts.node);
  verdict.reword([&](Finding& other) {
    if (finding.severity == Severity::fail &&
        (lists_id(report.row->explains, other.id) || (explains_run && other.id == "nccl-error"))) {
      other.follows.push_back(finding.id);
    } else if (ended_job && report.row->is_wrapper && other.severity == Severity::fail) {
      finding.follows.push_back(other.id);
    }
  });
}

} // namespace

void check_messages(const Facts& facts, Verdict& verdict) {
  verdict.add(Gate::platform, "messages", {}, covers::whole_log(facts));
  auto reports = reports_of(facts);
  drop_repeats(facts, verdict, reports);
  fold_reports(reports);
  for (const Report& report : reports) {
    Finding finding = message_finding(facts, report);
    relate(facts, report, finding, verdict);
    // A harmless line must not pass a gate that nothing was checked for.
    Gate gate = gate_of(finding, report.row->layer);
    gate =
        finding.severity == Severity::info && verdict.status(gate) == Status::skipped ? Gate::platform : gate;
    verdict.add(gate, "messages", {std::move(finding)});
  }
}

void check_unread_failures(const Facts& facts, Verdict& verdict) {
  const Output& output = facts.node.output;
  // Beside a failure that was understood, they are its traceback.
  if (output.unread.empty() || verdict.status() == Status::fail) {
    const bool has_text = !facts.seen.collected || output.unread_count != 0;
    verdict.add(Gate::platform, "unread-failures", {},
                has_text && output.unread.empty() ? Coverage::seen : Coverage::not_applicable);
    return;
  }
  Finding finding{.id = "unread-failure",
                  .severity = Severity::unknown,
                  .summary = fmt::format("The text holds \"{}\", a failure that gpuvet does not know.",
                                         output.unread.front()),
                  .expected = "no failure, or a known one",
                  .observed = fmt::format("{} with a word of failure", count_of(output.unread_count, "line")),
                  .advice = "Read the quoted lines yourself, and leave them out if they do not matter. `sudo "
                            "gpuvet check --active` "
                            "on the machine shows whether it is at fault.",
                  .brief = "unknown failure in the text"};
  for (const std::string& line : output.unread) {
    finding.evidence.push_back("output: " + line);
  }
  verdict.add(Gate::platform, "unread-failures", {std::move(finding)});
}

} // namespace gpuvet::messages
