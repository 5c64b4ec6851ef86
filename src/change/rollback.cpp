#include "change/harm.hpp"
#include "change/lock.hpp"
#include "change/persist.hpp"
#include "change/transaction.hpp"
#include "change/watchdog.hpp"
#include "evidence/collect_settings.hpp"
#include "gates/check.hpp"
#include "gates/rule.hpp"
#include "node/decode.hpp"

#include <algorithm>
#include <ranges>

namespace gpuvet::change {
namespace {

using Records = std::vector<Record>;

template <typename Predicate>
const Record* newest(const Records& records, Predicate suits) {
  const auto found = std::find_if(records.rbegin(), records.rend(), suits);
  return found == records.rend() ? nullptr : &*found;
}

// Installing and restoring the persisted state only repeat a change, so it is that change which is meant.
const Record* to_roll_back(const Records& records) {
  const Record* unsettled = newest(records, std::mem_fn(&Record::is_unsettled));
  return unsettled != nullptr ? unsettled : newest(records, [](const Record& record) {
    return record.is_in_force() && record.command == "apply";
  });
}

const Record* to_confirm(const Records& records) {
  const Record* open = newest(records, [](const Record& record) {
    return record.is_unsettled() || record.standing == Standing::unconfirmed ||
           record.standing == Standing::pending || record.standing == Standing::rollback_pending;
  });
  return open != nullptr ? open
                         : newest(records, [](const Record& record) { return record.command == "apply"; });
}

Result<std::optional<Record>> choose(const Session& session, std::optional<int> id,
                                     const Record* (*by_default)(const Records&)) {
  if (id) {
    return std::optional(TRY(session.journal.read(*id)));
  }
  const auto records = TRY(session.journal.read_all());
  const Record* chosen = by_default(records);
  return chosen != nullptr ? std::optional(*chosen) : std::nullopt;
}

Outcome left_alone(std::optional<Record> record, std::string why) {
  return {.plan = {.notes = {std::move(why)}}, .record = std::move(record)};
}

// A device that was named as a GPU and has gone is for the identity check to report.
Result<Node> read_for(const Session& session, const Record& record) {
  Session wider = session_for(session, record);
  append(wider.watched, record.named_gpus);
  Node node = TRY(read_machine(wider, Depth::users));
  for (const auto& address :
       node.host.boot_id == record.boot_id ? record.named_gpus : std::vector<std::string>{}) {
    std::ignore = add_named_gpus(node, {address});
  }
  return node;
}

Stops superseded(const Records& records, const Record& record) {
  for (const Record& later : std::views::reverse(records)) {
    if (later.id <= record.id || later.command == "restore" || !later.is_in_force()) {
      continue;
    }
    for (const Step& step : later.steps) {
      const auto overlaps = [&](const Step& own) {
        const bool share_vfs = own.target.path == step.target.path && (own.target.vf || step.target.vf);
        return own.setting_key() == step.setting_key() || share_vfs;
      };
      if (std::ranges::any_of(record.steps, overlaps)) {
        return {{"superseded", fmt::format("Change {} has since changed {} too. Roll that back first.",
                                           later.id, step.target.str())}};
      }
    }
  }
  return {};
}

// "change 3 (apply by ada (uid 0) at 2026-01-05T09:00:00Z: riser test), which is confirmed"
std::string introduction(const Record& record) {
  const Event first = record.events.empty() ? Event{} : record.events.front();
  return fmt::format("change {} ({} by {} at {}{}), which {}", record.id, record.command, first.who,
                     first.time, record.reason.empty() ? "" : ": " + record.reason,
                     record.is_unsettled() ? "did not finish"
                                           : fmt::format("is {}", to_string(record.standing)));
}

Result<Plan> plan_rollback(const Session& session, const Node& node, const Transaction& transaction,
                           const Record& record) {
  Plan plan{.steps = undo_steps(record.steps), .stops = superseded(TRY(session.journal.read_all()), record)};
  plan.notes.push_back(fmt::format("This undoes {}.", introduction(record)));
  if (const auto stop = relocate(node, plan.steps)) {
    plan.stops.push_back(*stop);
    return plan;
  }
  const auto shortfall = transaction.shortfall(plan.steps);
  const auto cut_short = std::ranges::find(record.undo, Progress::started, &Step::progress);
  if (shortfall.wrong.empty() && cut_short == record.undo.end()) {
    plan.steps.clear();
    plan.notes.emplace_back("The machine already has the earlier values.");
  }
  for (Stop& stop : guard_steps(node, plan.steps)) {
    if (!stop.is_judgement()) {
      plan.stops.push_back(std::move(stop));
    } else if (std::ranges::count(plan.steps, "mig-destroy", &Step::kind) == 0) {
      // A rollback asks for no judgement, but must not end somebody else's instances in silence.
      plan.notes.push_back(std::move(stop.message));
    }
  }
  for (Step& step : plan.steps) {
    if (cut_short != record.undo.end() && step.setting_key() == cut_short->setting_key() &&
        same_value(step.after, cut_short->after)) {
      step.progress = Progress::started;
    }
  }
  if (std::ranges::any_of(plan.steps,
                          [](const Step& step) { return step.target.name == paths::k_grub_drop_in; })) {
    plan.notes.emplace_back(
        "If the boot parameters were activated, run `update-grub` again, or take them out with "
        "grubby. The next boot has them otherwise.");
  }
  // This goes first, so that a reboot in between cannot bring the change back.
  const auto files = TRY(steps_to_forget(node, record.id));
  plan.steps.insert(plan.steps.begin(), files.begin(), files.end());
  return plan;
}

Outcome verify_pending(const Session& session, const Node& node, Record record) {
  const bool undone = record.standing == Standing::rollback_pending;
  Steps steps = undone ? record.undo : record.steps;
  if (const auto stop = relocate(node, steps)) {
    return refusal({.stops = {*stop}}, "a stop condition holds");
  }
  Transaction transaction(session, record);
  auto shortfall = transaction.shortfall(steps);
  const bool rebooted = node.host.boot_id != record.boot_id;
  if (rebooted && !shortfall.wrong.empty()) {
    shortfall.wrong.emplace_back("live changes do not survive a reboot: apply the state again, then confirm");
  }
  if (rebooted && !shortfall.pending.empty()) {
    append(shortfall.wrong, shortfall.pending);
    shortfall.wrong.emplace_back(
        "the reboot did not bring the change into effect; were its drop-ins activated?");
  }
  if (shortfall.wrong.empty()) {
    shortfall.wrong = transaction.judge(node, record.earlier_faults, steps);
  }
  Plan plan{.steps = steps, .notes = shortfall.pending};
  if (!shortfall.wrong.empty()) {
    return {.standing = Standing::refused,
            .plan = std::move(plan),
            .record = record,
            .problems = shortfall.wrong};
  }
  Record& verified = transaction.record();
  verified.deadline.reset();
  if (shortfall.pending.empty()) {
    verified.standing = undone ? Standing::rolled_back : Standing::confirmed;
    verified.boot_id = node.host.boot_id;
    for (Step& step : plan.steps) {
      step.progress = step.progress == Progress::pending ? Progress::done : step.progress;
    }
    (undone ? verified.undo : verified.steps) = plan.steps;
  }
  if (std::ranges::count(steps, Progress::deferred, &Step::progress) != 0) {
    plan.notes.emplace_back("Some steps had to wait for this. Apply the state again to take them.");
  }
  return transaction.conclude(std::move(plan));
}

} // namespace

Result<Outcome> roll_back_locked(const Session& session, Record record, std::string_view why) {
  if (auto blocked = unfinished_business(session, {})) {
    blocked->record = record;
    return *blocked;
  }
  Transaction transaction(session, record);
  const Node before = TRY(read_for(session, record));
  Plan plan = TRY(plan_rollback(session, before, transaction, record));
  if (plan.is_refused()) {
    Outcome outcome = refusal(std::move(plan), "a stop condition holds");
    outcome.standing = record.is_unsettled() ? Standing::partly_changed : Standing::refused;
    outcome.record = record;
    return outcome;
  }
  if (session.dry_run) {
    return Outcome{.standing = Standing::planned, .plan = plan, .changed = plan.writes(), .record = record};
  }
  if (auto accepted = session.accepted; plan.writes() && !session.approve(plan, accepted)) {
    return refusal(std::move(plan), "not approved; answer yes, or pass --yes");
  }
  const Interruptions interruptions;
  Record& undone = transaction.record();
  undone.log(fmt::format("{}{}", why, session.reason.empty() ? "" : ": " + session.reason));
  undone.undo = plan.steps;
  transaction.retreat();
  if (const auto after = read_for(session, record); !after) {
    transaction.complain({after.error().message});
  } else if (!undone.is_unsettled()) {
    std::ignore = transaction.attach("rolled-back", *after);
    auto known = fault_keys(before, check_node(before));
    append(known, record.earlier_faults);
    transaction.complain(side_effects(before, *after, undone.undo));
    transaction.complain(new_errors(before, *after));
    transaction.complain(transaction.judge(*after, known, undone.undo));
    undone.boot_id = after->host.boot_id;
  }
  plan.steps = undone.undo;
  Outcome outcome = transaction.conclude(std::move(plan));
  outcome.changed = std::ranges::any_of(outcome.plan.steps, &Step::may_have_written);
  return outcome;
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
  const BeginMark mark(session.root);
  if (!id && !record->is_unsettled() && mark.is_set()) {
    return left_alone(
        std::nullopt,
        fmt::format("The last run ended before it wrote anything, so it left nothing to undo. Before "
                    "it came {}. `gpuvet rollback {}` undoes that.",
                    introduction(*record), record->id));
  }
  if (!session.dry_run) {
    mark.clear();
  }
  return roll_back_locked(session, *record, "rollback");
}

Result<Outcome> confirm(const Session& session, std::optional<int> id) {
  const auto lock = lock_machine(session.root);
  if (!lock) {
    return refusal({}, lock.error().message);
  }
  const auto record = TRY(choose(session, id, to_confirm));
  if (!record || record->standing == Standing::confirmed) {
    return left_alone(record, record ? fmt::format("Change {} is already confirmed.", record->id)
                                     : "The journal holds no change to confirm.");
  }
  if (record->is_unsettled()) {
    return *unfinished_business(session, {*record});
  }
  if (!record->is_in_force() && record->standing != Standing::rollback_pending) {
    return refusal(
        {}, fmt::format("change {} is {}, and cannot be confirmed", record->id, to_string(record->standing)));
  }
  return verify_pending(session, TRY(read_for(session, *record)), *record);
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
  if (session.dry_run) {
    return Outcome{.standing = Standing::planned, .record = record};
  }
  record->standing = Standing::abandoned;
  record->deadline.reset();
  return Transaction(session, *record).conclude({});
}

} // namespace gpuvet::change
