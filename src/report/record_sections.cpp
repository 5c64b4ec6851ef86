#include "change/plan/kind.hpp"
#include "change/plan/summary.hpp"
#include "model/privacy/credentials.hpp"
#include "report/rate_cells.hpp"
#include "report/record_report.hpp"

#include <filesystem>

namespace gpuvet {
namespace {

using change::Dossier;
using change::Exhibit;
using change::Inspection;
using change::Moment;

// The record leaves the machine, and people paste anything into a reason.
std::string fit_for_ticket(std::string_view text) {
  constexpr std::size_t longest = 1000;
  return shorten(without_credentials(text), longest);
}

std::string file_url(const std::string& path) {
  std::error_code error;
  std::string url = "file://";
  for (const char c : std::filesystem::absolute(path, error).string()) {
    url += is_alphanumeric(c) || contains("/-._", {&c, 1})
               ? std::string(1, c)
               : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return url;
}

class RecordWriter {
public:
  explicit RecordWriter(const Dossier& dossier)
      : m_dossier(dossier), m_was_reverted(dossier.at(Moment::reverted) != nullptr) {}

  std::vector<RecordSection> sections() const {
    std::vector<RecordSection> all{values(),   gates(), findings(), pairs(),  workloads(),
                                   versions(), boots(), events(),   bundles()};
    std::erase_if(all, [](const RecordSection& section) { return section.table.size() < 2; });
    return all;
  }

private:
  // `first`, then a cell for each moment that there was, then `last`.
  Row across(Row first, const std::function<Cell(Moment)>& cell, const Row& last = {}) const {
    for (const Moment moment : change::k_moments) {
      if (moment != Moment::reverted || m_was_reverted) {
        first.push_back(cell(moment));
      }
    }
    first.insert(first.end(), last.begin(), last.end());
    return first;
  }

  Row heading(Row first, const Row& last = {}) const {
    constexpr std::array titles{"Before", "After", "Reverted"};
    return across(std::move(first), [&](Moment it) { return titles.at(static_cast<std::size_t>(it)); }, last);
  }

  Row rates(Row first, const auto& subject, const Cell& last, const probe::Metric* metric = nullptr) const {
    const std::array all{subject.before, subject.after, subject.reverted};
    return across(std::move(first),
                  [&](Moment it) { return rate_cell(all.at(static_cast<std::size_t>(it)), metric); }, {last});
  }

  RecordSection values() const {
    const change::Record& record = m_dossier.record;
    RecordSection section{"values", "Values", {{"Setting", "Of", "From", "To", "Progress"}}};
    const auto add = [&](const change::Steps& steps, std::string_view prefix) {
      for (const change::Step& step : steps) {
        const auto show = [&](const Json& value) {
          return value.is_null() ? "unknown" : fit_for_ticket(show_value(step, value));
        };
        section.table.push_back({fmt::format("{}{}", prefix, step.kind), fit_for_ticket(step.target.str()),
                                 show(step.before), show(step.after),
                                 Cell(to_string(step.progress), step.error.empty() ? Ink::plain : Ink::red)});
        // How a step that a person took was verified.
        if (const auto proof = step.detail.find("proof"); proof != step.detail.end() && proof->is_string()) {
          section.notes.push_back(fit_for_ticket(proof->get<std::string>()));
        }
      }
    };
    add(record.steps, "");
    add(record.undo, "undo: ");
    return section;
  }

  RecordSection gates() const {
    const auto& owners = m_dossier.record.owners;
    RecordSection section{"gates", "Gates", {heading({"Gate", "Owner"})}};
    for (const Gate gate : k_gates) {
      const Cell owner =
          owners.contains(gate) ? Cell(fit_for_ticket(owners.at(gate))) : Cell("not named", Ink::dim);
      section.table.push_back(across({to_string(gate), owner}, [&](Moment moment) {
        const Inspection* judged = m_dossier.judged(moment, gate);
        // An earlier release did not journal every gate that it ran.
        const auto* absence = m_dossier.record.inspections.empty() ? "no record" : "not run";
        return judged != nullptr ? status_cell(judged->gates.at(gate)) : Cell(absence, Ink::dim);
      }));
    }
    for (const Exhibit& exhibit : m_dossier.exhibits) {
      for (const std::string& remark : exhibit.inspection.remarks) {
        add_unless_listed(section.notes, fmt::format("{}: {}", to_string(exhibit.inspection.moment),
                                                     fit_for_ticket(remark)));
      }
    }
    return section;
  }

  static Cell status_cell(Status status) { return {to_string(status), ink_of(status)}; }

  Cell finding_cell(const change::Alarm& alarm, Moment moment) const {
    const Inspection* judged = m_dossier.judged(moment, alarm.gate);
    // An earlier release journalled gates without their findings.
    if (judged == nullptr || (judged->alarms.empty() && judged->gates.at(alarm.gate) != Status::pass)) {
      return {"-", Ink::dim};
    }
    const auto found = std::ranges::find(judged->alarms, alarm.id, &change::Alarm::id);
    return found == judged->alarms.end() ? Cell("absent", Ink::green)
                                         : Cell(to_string(found->severity), ink_of(found->severity));
  }

  RecordSection findings() const {
    RecordSection section{"findings", "Findings", {heading({"Finding"}, {"Summary, as first seen"})}};
    std::vector<std::string> listed;
    for (const Exhibit& exhibit : m_dossier.exhibits) {
      for (const change::Alarm& alarm : exhibit.inspection.alarms) {
        if (std::ranges::count(listed, alarm.id) == 0) {
          listed.push_back(alarm.id);
          section.table.push_back(across({alarm.id},
                                         [&](Moment moment) { return finding_cell(alarm, moment); },
                                         {fit_for_ticket(alarm.summary)}));
        }
      }
    }
    return section;
  }

  RecordSection pairs() const {
    RecordSection section{"pairs", "Pairs of GPUs", {heading({"Role", "Route", "Pairs"}, {"Change"})}};
    section.details = {heading({"Role", "Route", "Pair"}, {"Change"})};
    for (const auto& [role, members] : m_dossier.effects.pairs) {
      for (const RouteGroup& group : by_route(members)) {
        const auto names =
            group.pairs.size() > 2 ? std::to_string(group.pairs.size()) : join(group.pairs, ", ");
        section.table.push_back(rates({to_string(role), group.route, names}, group, movement_cell(group)));
      }
      for (const PairRates& pair : members) {
        section.details.push_back(
            rates({to_string(role), pair.route, pair.name}, pair,
                  movement_cell(pair.before, pair.after, movement(pair.before, pair.after))));
      }
    }
    section.notes.push_back(fmt::format(
        "Each figure is the median rate of the copy engine, with the range of the samples if they differ. A "
        "pair "
        "has moved when its ranges do not overlap and its medians differ by over {:g}%. The change should "
        "move "
        "the affected pairs, and not the controls.{}",
        100 * k_rate_noise,
        m_dossier.effects.pairs.at(change::PairRole::touched).empty()
            ? ""
            : " A touched pair shares a changed port or GPU and keeps its route, so it counts as neither."));
    return section;
  }

  RecordSection workloads() const {
    RecordSection section{"workloads", "Workloads", {heading({"Figure"}, {"Change"})}};
    for (const change::WorkloadRates& it : m_dossier.effects.workloads) {
      section.table.push_back(
          rates({it.name}, it, movement_cell(it.before, it.after, it.moved_to(it.after)), it.metric));
    }
    return section;
  }

  RecordSection versions() const {
    RecordSection section{"versions", "Versions", {heading({"Of"})}};
    for (const change::VersionRow& row : change::k_versions) {
      const auto value_at = [&](Moment moment) {
        const Exhibit* exhibit = m_dossier.at(moment);
        return exhibit != nullptr && exhibit->inspection.versions.contains(row.name)
                   ? exhibit->inspection.versions.at(row.name)
                   : "-";
      };
      if (value_at(Moment::before) != "-" || value_at(Moment::after) != "-") {
        section.table.push_back(across({row.label}, [&](Moment moment) {
          const auto value = value_at(moment);
          return Cell(value, value == value_at(Moment::before) || value == "-" ? Ink::plain : Ink::yellow);
        }));
      }
    }
    return section;
  }

  RecordSection boots() const {
    RecordSection section{"boots", "Boots", {{"Inspected", "At", "Boot", "Boot id", "Gates"}}};
    std::vector<std::string> ids;
    for (const Exhibit& exhibit : m_dossier.exhibits) {
      const Inspection& it = exhibit.inspection;
      if (it.boot_id.empty()) {
        continue;
      }
      add_unless_listed(ids, it.boot_id);
      Status worst = Status::skipped;
      for (const auto& [gate, status] : it.gates) {
        worst = std::max(worst, status);
      }
      section.table.push_back({to_string(it.moment), it.time.empty() ? "-" : it.time,
                               std::to_string(std::ranges::find(ids, it.boot_id) - ids.begin() + 1),
                               it.boot_id, status_cell(worst)});
    }
    section.notes.push_back(ids.size() == 1 ? "No reboot lies between these inspections."
                                            : fmt::format("These inspections span {} boots.", ids.size()));
    return section;
  }

  RecordSection events() const {
    RecordSection section{"events", "Events", {{"When", "Who", "What"}}};
    for (const change::Event& event : m_dossier.record.events) {
      section.table.push_back({event.time, fit_for_ticket(event.who), fit_for_ticket(event.what)});
    }
    return section;
  }

  RecordSection bundles() const {
    RecordSection section{"bundles", "Bundles", {{"File", "Taken", "SHA-256"}}};
    for (const Exhibit& exhibit : m_dossier.exhibits) {
      if (!exhibit.path.empty()) {
        section.table.push_back(
            {exhibit.path, to_string(exhibit.inspection.moment),
             exhibit.node ? Cell(exhibit.sha256, Ink::dim) : Cell(exhibit.trouble, Ink::red)});
        section.links.push_back(exhibit.node ? file_url(exhibit.path) : "");
      }
    }
    section.notes.emplace_back(
        "They hold the evidence and every measurement. The diff command compares any two.");
    return section;
  }

  const Dossier& m_dossier;
  bool m_was_reverted;
};

} // namespace

std::string record_title(const Dossier& dossier) {
  const auto named = std::ranges::find_if(
      dossier.exhibits, [](const Exhibit& exhibit) { return !exhibit.inspection.host.empty(); });
  return fmt::format("Change {}{}: {}", dossier.record.id,
                     named == dossier.exhibits.end() ? "" : " on " + named->inspection.host,
                     to_string(dossier.record.standing));
}

std::vector<std::pair<std::string_view, std::string>> record_facts(const Dossier& dossier) {
  const change::Record& record = dossier.record;
  std::vector<std::pair<std::string_view, std::string>> facts{
      {"Reason", record.reason.empty() ? "none was given" : record.reason},
      {"Changes", summary_of(record.steps)},
      {"Made by", record.events.empty()
                      ? ""
                      : fmt::format("{} at {}", record.events.front().who, record.events.front().time)},
      {"Accepted", join(record.accepted, ", ")},
      {"Confirm by", record.deadline ? format_time(*record.deadline) : ""}};
  for (const std::string& problem : record.problems) {
    facts.emplace_back("Problem", problem);
  }
  std::erase_if(facts, [](const auto& fact) { return fact.second.empty(); });
  for (auto& fact : facts) {
    fact.second = fit_for_ticket(fact.second);
  }
  return facts;
}

std::vector<RecordSection> record_sections(const Dossier& dossier) {
  return RecordWriter(dossier).sections();
}

Ink ink_of(change::Conclusion::Kind kind) {
  constexpr std::array inks{Ink::bold, Ink::bold, Ink::yellow, Ink::magenta};
  return inks.at(static_cast<std::size_t>(kind));
}

} // namespace gpuvet
