#include "change/kinds/firmware/firmware.hpp"
#include "change/plan/kind.hpp"
#include "change/plan/summary.hpp"
#include "report/change_report.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

using change::Standing;

constexpr std::size_t k_step_indent = 5;

// These files are short, and most often come or go whole.
void put_file_diff(Page& page, const change::Step& step) {
  const auto old_text = text_in(step.before, "content");
  const auto new_text = text_in(step.after, "content");
  const auto old_lines = split_lines(old_text);
  const auto new_lines = split_lines(new_text);
  const auto [old_from, new_from] = std::ranges::mismatch(old_lines, new_lines);
  const auto [old_to, new_to] = std::mismatch(old_lines.rbegin(), std::make_reverse_iterator(old_from),
                                              new_lines.rbegin(), std::make_reverse_iterator(new_from));
  for (auto line = old_from; line != old_to.base(); ++line) {
    page.line({fmt::format("{:{}}- {}", "", k_step_indent, *line), Ink::red});
  }
  for (auto line = new_from; line != new_to.base(); ++line) {
    page.line({fmt::format("{:{}}+ {}", "", k_step_indent, *line), Ink::green});
  }
}

std::string step_remark(const change::Step& step) {
  const auto effect =
      step.effect == change::Effect::live ? "live" : fmt::format("needs a {}", to_string(step.effect));
  return step.progress == change::Progress::planned ? effect
                                                    : fmt::format("{}, {}", effect, to_string(step.progress));
}

void put_steps(Page& page, const change::Steps& steps) {
  int number = 0;
  for (const change::Step& step : steps) {
    page.paragraph(
        fmt::format("{} {}: {} [{}]", step.kind, step.target.str(), describe(step), step_remark(step)),
        {fmt::format("{:3}.", ++number), Ink::bold}, k_step_indent);
    if (!step.disturbs.empty()) {
      page.paragraph("disturbs: " + step.disturbs, {}, k_step_indent, Ink::dim);
    }
    if (!step.error.empty()) {
      page.paragraph(step.error, {}, k_step_indent, Ink::red);
    }
    if (step.kind == "file" && (page.style().verbose || !step.target.name.ends_with(".json"))) {
      put_file_diff(page, step);
    }
  }
}

std::string closing_words(const change::Outcome& outcome) {
  const auto& record = outcome.record;
  const auto name = record ? fmt::format("Change {}", record->id) : "The change";
  const auto deadline = record && record->deadline
                            ? fmt::format(" It is rolled back at {} unless `gpuvet confirm` comes first.",
                                          format_time(*record->deadline))
                            : "";
  if (record && change::firmware::has_steps(outcome.plan.steps) &&
      (outcome.standing == Standing::pending || outcome.standing == Standing::rollback_pending)) {
    return change::firmware::what_is_awaited(*record);
  }
  switch (outcome.standing) {
  case Standing::unchanged: return "Nothing to do.";
  case Standing::planned:
    return fmt::format("{} planned; nothing was changed.", count_of(outcome.plan.steps.size(), "step"));
  case Standing::refused:
    return record ? fmt::format("Refused; {} is still {}.{}", to_lower(name), to_string(record->standing),
                                deadline)
                  : "Refused; nothing was changed.";
  case Standing::unconfirmed: return fmt::format("{} is applied and verified.{}", name, deadline);
  case Standing::confirmed:
    return fmt::format("{} is applied and verified. `gpuvet rollback {}` undoes it.", name, record->id);
  case Standing::pending:
    return fmt::format(
        "PENDING, not applied: {} waits for a reset or reboot. Run `gpuvet confirm` after it.{}",
        to_lower(name), deadline);
  case Standing::rollback_pending:
    return fmt::format(
        "PENDING: {} is undone once the machine has been reset or rebooted. Run `gpuvet confirm` then.",
        to_lower(name));
  case Standing::rolled_back: return fmt::format("{} is rolled back: the earlier values are in place.", name);
  case Standing::abandoned: return fmt::format("{} is closed, and the machine is left as it is.", name);
  default:
    return "The machine is PARTLY CHANGED. Remove the cause, then run `gpuvet rollback`, which reads every "
           "value again. If that cannot work, `gpuvet rollback --abandon` closes the change.";
  }
}

bool has_measured(const change::Record& record) {
  return std::ranges::any_of(record.inspections, [](const change::Inspection& it) {
    return it.moment != change::Moment::before && std::ranges::any_of(it.gates, [](const auto& gate) {
             return gate.first >= Gate::runtime && gate.second != Status::skipped;
           });
  });
}

void put_record(Page& page, const change::Record& record) {
  constexpr std::size_t indent = 12;
  const auto field = [&](const char* name, const std::string& text) {
    if (!text.empty()) {
      page.paragraph(text, {fmt::format("  {}", name), Ink::dim}, indent);
    }
  };
  page.blank_line();
  page.line(
      {fmt::format("Change {}: {}, {}", record.id, record.command, to_string(record.standing)), Ink::bold});
  field("why", record.reason);
  for (const change::Event& event : record.events) {
    field("when", fmt::format("{}  {}  {}", event.time, event.who, event.what));
  }
  field("deadline", record.deadline ? format_time(*record.deadline) : "");
  field("accepted", join(record.accepted, ", "));
  std::vector<std::string> gates;
  for (const auto& gate : record.gates.items()) {
    gates.push_back(fmt::format("{} {}", gate.key(), replace_all(gate.value().dump(), "\"", "")));
  }
  field("gates", join(gates, ", "));
  for (const auto& problem : record.problems) {
    field("problem", problem);
  }
  for (const auto& path : record.evidence) {
    field("evidence", path);
  }
  put_steps(page, record.steps);
  if (!record.undo.empty()) {
    page.line("  Undone by:");
    put_steps(page, record.undo);
  }
}

} // namespace

std::string plan_opening(const change::Plan& plan, Style style) {
  constexpr std::size_t indent = 6;
  const auto is_planned = [](const change::Step& step) { return step.progress == change::Progress::planned; };
  if (plan.steps.empty() || !std::ranges::all_of(plan.steps, is_planned)) {
    return {};
  }
  Page page(style);
  page.paragraph(summary_of(plan), {}, 0, Ink::bold);
  for (const auto& risk : risks_of(plan)) {
    page.paragraph(risk, {"risk", Ink::yellow}, indent);
  }
  page.blank_line();
  return page.str();
}

std::string plan_text(const change::Plan& plan, Style style) {
  constexpr std::size_t indent = 6;
  Page page(style);
  put_steps(page, plan.steps);
  page.blank_line();
  for (const auto& note : plan.notes) {
    page.paragraph(note, {"note", Ink::dim}, indent);
  }
  for (const change::Stop& stop : plan.stops) {
    page.paragraph(fmt::format("{}: {}", stop.id, stop.message),
                   stop.is_judgement() ? Cell("ASK", Ink::yellow) : Cell("STOP", Ink::red), indent);
  }
  page.blank_line();
  return page.str();
}

std::string outcome_text(const change::Outcome& outcome, bool simulated, Style style) {
  Page page(style);
  for (const auto& problem : outcome.problems) {
    page.paragraph(problem, {"why", Ink::red}, 6);
  }
  page.paragraph(closing_words(outcome) + (simulated ? " (simulated machine)" : ""), {}, 0, Ink::bold);
  if (outcome.record && outcome.standing != Standing::planned && has_measured(*outcome.record)) {
    page.paragraph(fmt::format("`gpuvet history {}` compares the measurements.", outcome.record->id));
  }
  return page.str();
}

std::string state_text(const Json& state, bool simulated) {
  return (simulated ? "# This machine is simulated.\n" : "") + change::state_yaml(state);
}

std::string history_text(const std::vector<change::Record>& records, Style style) {
  Page page(style);
  std::vector<Row> rows{header_row({"ID", "WHEN", "WHO", "STATUS", "WHAT", "WHY"}, Ink::bold)};
  for (const change::Record& record : records) {
    if (style.verbose) {
      put_record(page, record);
      continue;
    }
    std::vector<std::string> kinds;
    for (const change::Step& step : record.steps) {
      add_unless_listed(kinds, step.kind);
    }
    const auto first = record.events.empty() ? change::Event{} : record.events.front();
    rows.push_back({std::to_string(record.id),
                    first.time,
                    first.who,
                    {to_string(record.standing), record.is_unsettled() ? Ink::red : Ink::plain},
                    fmt::format("{}: {}", record.command, join_some(kinds)),
                    record.reason});
  }
  if (records.empty()) {
    page.line("The journal holds no change.");
  } else if (!style.verbose) {
    page.table(rows);
    page.blank_line();
    page.line(
        {"`gpuvet history ID` shows the values, the gates and the conclusion of one change.", Ink::dim});
  }
  return page.str();
}

} // namespace gpuvet
