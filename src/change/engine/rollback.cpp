#include "change/engine/choice.hpp"
#include "change/engine/harm.hpp"
#include "change/engine/lock.hpp"
#include "change/engine/persist.hpp"
#include "change/engine/transaction.hpp"
#include "change/kinds/boot.hpp"
#include "change/kinds/firmware/firmware.hpp"
#include "change/plan/undo_plan.hpp"
#include "evidence/collect_settings.hpp"
#include "gates/check.hpp"
#include "gates/rule.hpp"

#include <algorithm>

namespace gpuvet::change {
namespace {

// Installing and restoring the persisted state only repeat a change, so it is that change which is meant.
const Record* to_roll_back(const Records& records) {
  const Record* unsettled = newest(records, std::mem_fn(&Record::is_unsettled));
  return unsettled != nullptr ? unsettled : newest(records, [](const Record& record) {
    return record.is_in_force() && record.command == "apply";
  });
}

// "change 3 (apply by ada (uid 0) at 2026-01-05T09:00:00Z: riser test), which is confirmed"
std::string introduction(const Record& record) {
  const Event first = record.events.empty() ? Event{} : record.events.front();
  return fmt::format("change {} ({} by {} at {}{}), which {}", record.id, record.command, first.who,
                     first.time, record.reason.empty() ? "" : ": " + record.reason,
                     record.is_unsettled() ? "did not finish"
                                           : fmt::format("is {}", to_string(record.standing)));
}

// A reboot in the middle of a rollback must not bring the change back. The driver's options go even before
// the persisted state, since they may be unsafe without what that restores.
Result<> undo_next_boot_first(const Node& node, const Record& record, Steps& steps) {
  const auto files = TRY(steps_to_forget(node, record));
  steps.insert(steps.begin(), files.begin(), files.end());
  std::ranges::stable_partition(steps,
                                [](const Step& step) { return step.target.name == paths::k_nvidia_drop_in; });
  return {};
}

Result<Plan> plan_rollback(const Node& node, const Record& record, const Records& records,
                           const Runner& runner) {
  Plan plan = TRY(UndoPlanner(node, record, records, runner).whole());
  plan.notes.insert(plan.notes.begin(), fmt::format("This undoes {}.", introduction(record)));
  if (plan.steps.empty() && plan.stops.empty()) {
    plan.notes.emplace_back("The machine already has the earlier values.");
  }
  if (firmware::has_steps(plan.steps) && record.standing != Standing::confirmed &&
      record.boot_id == node.host.boot_id) {
    plan.notes.push_back(fmt::format("The machine has not rebooted since. If the firmware is untouched, with "
                                     "nothing staged in the BMC, `gpuvet rollback {} --abandon` will do.",
                                     record.id));
  }
  Steps later;
  for (const Record& other : records) {
    std::ranges::copy_if(other.steps, std::back_inserter(later),
                         [&](const Step& step) { return other.id > record.id && step.may_have_written(); });
  }
  undo_activation(node, later, plan);
  TRY(undo_next_boot_first(node, record, plan.steps));
  return plan;
}

Outcome refused_rollback(Plan plan, const Record& record, std::string why) {
  Outcome outcome = refusal(std::move(plan), std::move(why));
  outcome.standing = record.is_unsettled() ? Standing::partly_changed : Standing::refused;
  outcome.record = record;
  return outcome;
}

Plan plan_the_rest(const Session& session, Transaction& transaction, const std::vector<std::string>& accepted,
                   const Steps& failed) {
  const auto now = read_for(session, transaction.record());
  if (!now) {
    return {.skipped = {{"evidence-missing", now.error().message}}};
  }
  const auto records = session.journal.read_all().value_or(std::vector<Record>{});
  const Record& record = transaction.record();
  Plan plan = UndoPlanner(now->node, record, records, transaction.runner()).possible(accepted, failed);
  // A persisted state that cannot be read does not hold a change that has only just been made.
  if (failed.empty()) {
    std::ignore = undo_next_boot_first(now->node, record, plan.steps);
  }
  return plan;
}

// Takes the steps of a rollback, and sets the record's standing by what then holds. After a step that fails
// it reads the machine again, and undoes what it safely can without that. The steps of this run come back.
Steps undo(const Session& session, Transaction& transaction, Plan plan,
           const std::vector<std::string>& accepted) {
  Record& record = transaction.record();
  record.standing = Standing::rolling_back;
  record.deadline.reset();
  // What an earlier attempt wrote stays on record, since it may have unbound a device in passing.
  std::erase_if(record.undo, [](const Step& step) { return !step.may_have_written(); });
  const auto earlier = std::ssize(record.undo);
  const auto of_this_run = [&] { return Steps(record.undo.begin() + earlier, record.undo.end()); };

  Steps failed;
  std::vector<std::string> problems;
  while (const auto step = transaction.take_undo_steps(plan.steps)) {
    problems.push_back(fmt::format("undoing {}: {}", step->name(), step->error));
    if (step->progress == Progress::in_doubt) {
      transaction.complain(problems);
      record.standing = Standing::partly_changed;
      return of_this_run();
    }
    failed.push_back(*step);
    plan = plan_the_rest(session, transaction, accepted, failed);
  }
  Steps lasting = lasting_steps(of_this_run());
  // What was only changed in passing need not hold. Any other step that failed is read like the rest.
  std::erase_if(
      lasting, [](const Step& step) { return !step.error.empty() && find_step_kind(step.kind)->in_passing; });
  auto left = transaction.shortfall(lasting);
  for (const Stop& stop : plan.skipped) {
    left.wrong.push_back(stop.message);
  }
  if (!left.wrong.empty()) {
    transaction.complain(problems);
    transaction.complain(left.wrong);
  }
  record.standing = !left.wrong.empty()     ? Standing::partly_changed
                    : !left.pending.empty() ? Standing::rollback_pending
                                            : Standing::rolled_back;
  return of_this_run();
}

Outcome carry_out_rollback(const Session& session, Transaction& transaction, const Node& before, Plan plan,
                           const std::vector<std::string>& accepted) {
  const Interruptions interruptions;
  Record& record = transaction.record();
  transaction.announce();
  plan.steps = undo(session, transaction, plan, accepted);
  if (firmware::has_steps(plan.steps)) {
    // The firmware is as it was until somebody has been at it, and `confirm` judges the next boot.
    record.boot_id = before.host.boot_id;
  } else if (const auto after = read_for(session, record); !after) {
    transaction.complain({after.error().message});
  } else if (!record.is_unsettled()) {
    if (record.standing == Standing::rolled_back) {
      std::ignore = transaction.attach("reverted", *after);
    }
    auto known = fault_keys(before, check_node(before));
    append(known, record.earlier_faults);
    transaction.complain(side_effects(before, after->node, plan.steps));
    transaction.complain(new_errors(before, after->node));
    transaction.complain(transaction.judge(after->node, known, plan.steps));
    record.boot_id = after->node.host.boot_id;
  }
  Outcome outcome = transaction.conclude(std::move(plan));
  outcome.changed = std::ranges::any_of(outcome.plan.steps, &Step::may_have_written);
  return outcome;
}

// Why a bare `rollback` cannot mean the newest change in force: a later `apply` came to nothing.
std::optional<std::string> later_attempt(const Session& session, const Records& records,
                                         const Record& chosen) {
  if (chosen.is_unsettled() || chosen.deadline) {
    return std::nullopt;
  }
  if (BeginMark(session.root).is_set()) {
    return "The last `apply` ended before it wrote anything, so it left nothing to undo.";
  }
  const Record* last = newest_apply(records);
  return last != nullptr && last->has_undone_itself()
             ? std::optional(
                   fmt::format("Change {} has rolled itself back, so it left nothing to undo.", last->id))
             : std::nullopt;
}

} // namespace

Result<Outcome> roll_back_locked(const Session& session, const Record& record, std::string_view why) {
  const auto records = TRY(session.journal.read_all());
  if (auto blocked = blocked_by_unfinished_change(session, record.is_unsettled() ? Records{} : records)) {
    blocked->record = blocked->record.value_or(record);
    return *blocked;
  }
  Transaction transaction(session, record);
  Node node = TRY(read_for(session, record)).node;
  Plan plan = TRY(plan_rollback(node, record, records, transaction.runner()));
  if (plan.is_refused()) {
    return refused_rollback(plan, record, *refusal_reason(plan, {}));
  }
  if (session.dry_run) {
    return Outcome{.standing = Standing::planned, .plan = plan, .changed = plan.writes(), .record = record};
  }
  auto accepted = session.accepted;
  if (plan.writes() && !session.approve(plan, accepted)) {
    return refused_rollback(std::move(plan), record, "not approved; answer yes, or pass --yes");
  }
  // The question may have waited for long.
  if (plan.writes() && !refusal_reason(plan, accepted)) {
    node = TRY(read_for(session, record)).node;
    const Plan shown = std::exchange(plan, TRY(plan_rollback(node, record, records, transaction.runner())));
    if (const auto stale = changed_steps(shown.steps, plan.steps)) {
      plan.stops.push_back(*stale);
    }
  }
  if (const auto open = refusal_reason(plan, accepted)) {
    return refused_rollback(std::move(plan), record, *open);
  }
  Record& undone = transaction.record();
  undone.log(fmt::format("{}{}", why, session.reason.empty() ? "" : ": " + session.reason));
  for (const Stop& stop : plan.stops) {
    undone.log(fmt::format("accepted {}: {}", stop.id, stop.message));
  }
  return carry_out_rollback(session, transaction, node, std::move(plan), accepted);
}

Result<Outcome> rollback(const Session& session, std::optional<int> id) {
  const auto lock = lock_machine(session.root);
  if (!lock) {
    return refusal({}, lock.error().message);
  }
  const auto record = TRY(choose(session, id, to_roll_back));
  if (!record) {
    return left_alone(record, "The journal holds no change that is in force.");
  }
  if (!record->is_in_force() && !record->is_unsettled()) {
    return left_alone(record,
                      fmt::format("Change {} is already {}.", record->id, to_string(record->standing)));
  }
  if (const auto why = id ? std::nullopt : later_attempt(session, TRY(session.journal.read_all()), *record)) {
    return left_alone(std::nullopt, fmt::format("{} Before it came {}. `gpuvet rollback {}` undoes that.",
                                                *why, introduction(*record), record->id));
  }
  auto outcome = roll_back_locked(session, *record, k_rollback_event);
  if (id && outcome && outcome->changed && !session.dry_run) {
    BeginMark(session.root).clear();
  }
  return outcome;
}

Result<Outcome> abandon(const Session& session, std::optional<int> id) {
  const auto lock = lock_machine(session.root);
  if (!lock) {
    return refusal({}, lock.error().message);
  }
  auto record = TRY(choose(session, id, to_roll_back));
  if (!record || (!id && record->standing == Standing::confirmed)) {
    return left_alone(record, "The journal holds no unfinished change.");
  }
  if (!record->is_in_force() && !record->is_unsettled() && record->standing != Standing::rollback_pending) {
    return left_alone(record,
                      fmt::format("Change {} is already {}.", record->id, to_string(record->standing)));
  }
  Plan plan{
      .notes = {fmt::format("This closes {}. It cannot be rolled back afterwards.", introduction(*record))}};
  if (is_persisted(session, *record)) {
    plan.notes.emplace_back(
        "It stays in the persisted state, and returns at every boot until `gpuvet persist --remove`.");
  }
  if (session.dry_run) {
    return Outcome{.standing = Standing::planned, .plan = plan, .record = record};
  }
  if (auto accepted = session.accepted; record->is_in_force() && !session.approve(plan, accepted)) {
    return refused_rollback(std::move(plan), *record, "not approved; answer yes, or pass --yes");
  }
  const bool was_unsettled = record->is_unsettled();
  record->standing = Standing::abandoned;
  record->deadline.reset();
  Transaction transaction(session, *record);
  if (was_unsettled) {
    transaction.announce();
  }
  return transaction.conclude(std::move(plan));
}

void undo_what_can_be(const Session& session, Transaction& transaction,
                      const std::vector<std::string>& accepted) {
  undo(session, transaction, plan_the_rest(session, transaction, accepted, {}), accepted);
}

} // namespace gpuvet::change
