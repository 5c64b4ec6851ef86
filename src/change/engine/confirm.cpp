#include "change/engine/choice.hpp"
#include "change/engine/confirm_firmware.hpp"
#include "change/engine/lock.hpp"
#include "change/engine/transaction.hpp"
#include "change/kinds/firmware/firmware.hpp"
#include "gates/rule.hpp"

namespace gpuvet::change {
namespace {

const Record* to_confirm(const Records& records) {
  const Record* open = newest(records, [](const Record& record) {
    return record.is_unsettled() || record.standing == Standing::unconfirmed ||
           record.standing == Standing::pending || record.standing == Standing::rollback_pending;
  });
  return open != nullptr ? open : newest_apply(records);
}

Outcome verify_pending(const Session& session, const Snapshot& now, Record record) {
  const Node& node = now.node;
  const bool undone = record.standing == Standing::rollback_pending;
  Steps steps = undone ? record.undo : record.steps;
  for (Step& step : steps) {
    if (const auto stop = relocate(node, step.target)) {
      return refusal({.stops = {*stop}});
    }
  }
  // The rest of a rollback was verified when it was made.
  Steps awaited = lasting_steps(steps);
  std::erase_if(awaited, [](const Step& step) { return step.progress != Progress::pending; });
  Transaction transaction(session, record);
  auto shortfall = transaction.shortfall(undone ? awaited : steps);
  const bool rebooted = node.host.boot_id != record.boot_id;
  if (rebooted && !shortfall.wrong.empty()) {
    shortfall.wrong.push_back(fmt::format(
        "live changes do not survive a reboot: {}",
        record.deadline ? fmt::format("run `gpuvet rollback {}`, then apply the state again", record.id)
                        : "apply the state again, then confirm"));
  }
  if (rebooted && !shortfall.pending.empty()) {
    append(shortfall.wrong, shortfall.pending);
    shortfall.wrong.emplace_back(
        "the reboot did not bring the change into effect; were its drop-ins activated?");
  }
  // `apply` has saved the machine already, unless there is something new to see.
  const bool is_news = rebooted || !awaited.empty() || !session.further_gates.empty();
  if (is_news && shortfall.wrong.empty() && shortfall.pending.empty()) {
    if (const auto saved = transaction.attach(undone ? "reverted" : "after", now); !saved) {
      session.progress("the bundle cannot be saved: " + saved.error().message);
    }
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
    if (rebooted) {
      verified.log(fmt::format("boot {} passed", node.host.boot_id));
    }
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
    return *blocked_by_unfinished_change(session, {*record});
  }
  if (!record->is_in_force() && record->standing != Standing::rollback_pending) {
    return refusal(
        {}, fmt::format("change {} is {}, and cannot be confirmed", record->id, to_string(record->standing)));
  }
  Snapshot now = TRY(read_for(session, *record));
  return firmware::has_steps(record->standing == Standing::rollback_pending ? record->undo : record->steps)
             ? confirm_firmware(session, *record, std::move(now))
             : verify_pending(session, now, *record);
}

} // namespace gpuvet::change
