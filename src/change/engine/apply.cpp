#include "change/engine/harm.hpp"
#include "change/engine/lock.hpp"
#include "change/engine/transaction.hpp"
#include "change/kinds/firmware/firmware.hpp"
#include "change/kinds/probing.hpp"
#include "change/plan/hazards.hpp"
#include "gates/check.hpp"
#include "gates/rule.hpp"

#include <algorithm>

namespace gpuvet::change {
namespace {

bool awaits_confirmation(const Record& record) {
  return record.standing == Standing::unconfirmed || record.deadline;
}

// A restore at boot is never blocked: the boot has ended any unfinished change, and nobody is there to ask.
std::optional<Outcome> blocked_by_open_change(const Session& session, const std::vector<Record>& records) {
  if (session.command == "restore") {
    return std::nullopt;
  }
  if (auto unfinished = blocked_by_unfinished_change(session, records)) {
    return unfinished;
  }
  const auto open = std::ranges::find_if(records, awaits_confirmation);
  if (open == records.end()) {
    return std::nullopt;
  }
  return refusal(
      {},
      fmt::format("change {} is not confirmed; run `gpuvet confirm` or `gpuvet rollback` first", open->id));
}

// The machine may have the wanted values, or look unfit, because it is in the middle of a change. A timer may
// also be about to take them away.
Outcome without_writing(const Session& session, Plan plan) {
  const auto records = [&] { return session.journal.read_all().value_or(std::vector<Record>{}); };
  const auto matters = [&](const Record& record) {
    return record.is_unsettled() || (awaits_confirmation(record) && !plan.is_refused());
  };
  if (session.command != "restore" && std::ranges::any_of(records(), matters)) {
    const auto lock = lock_machine(session.root);
    if (!lock) {
      return refusal(std::move(plan), lock.error().message);
    }
    if (auto blocked = blocked_by_open_change(session, records())) {
      return *blocked;
    }
  }
  if (plan.is_refused()) {
    return refusal(std::move(plan));
  }
  const auto standing = plan.writes()        ? Standing::planned
                        : plan.steps.empty() ? Standing::unchanged
                                             : Standing::pending;
  return {.standing = standing, .plan = std::move(plan), .changed = standing == Standing::planned};
}

Record new_record(const Session& session, const Node& baseline, const Plan& plan, int id) {
  Record record{.id = id,
                .token = fmt::format("{}-{}", baseline.host.boot_id, time_now().time_since_epoch().count()),
                .command = session.command,
                .reason = session.reason,
                .boot_id = baseline.host.boot_id,
                .named_gpus = pci::to_strings(baseline.named_gpus),
                .steps = plan.steps,
                .kept = plan.kept,
                .earlier_faults = fault_keys(baseline, check_node(baseline)),
                .earlier_hazards = hazard_keys(baseline),
                .owners = session.owners};
  for (const auto& [address, minor] : nvidia_minors(baseline)) {
    record.earlier_minors[device_target(baseline, *baseline.tree.find(address)).key()] = minor;
  }
  for (const Stop& stop : plan.skipped) {
    record.problems.push_back(stop.message);
  }
  for (const Stop& stop : plan.stops) {
    add_unless_listed(record.accepted, stop.id);
  }
  record.log(session.command);
  return record;
}

// All that can go wrong before the first write.
Result<> prepare(const Session& session, Transaction& transaction, const Snapshot& baseline) {
  Record& record = transaction.record();
  for (const Step& step : record.steps) {
    TRY(transaction.runner().rehearse(step).within(fmt::format("{} of {}", step.kind, step.target.str())));
  }
  TRY(transaction.attach("before", baseline).within("the baseline cannot be saved"));
  TRY(session.journal.save(record).within("the journal cannot be written"));
  forget_gates_before(session, record.id);
  if (session.command == "apply") {
    BeginMark(session.root).clear();
  }
  transaction.announce();
  return {};
}

// Takes the steps and verifies them. What comes back is the reasons to undo them.
std::vector<std::string> attempt(const Session& session, Transaction& transaction, const Node& baseline) {
  Record& record = transaction.record();
  auto taken = session.confirm_within ? start_watchdog(session, record.id) : Result<>();
  if (taken = taken ? transaction.advance() : taken; !taken) {
    return {taken.error().message};
  }
  // There is nothing to compare before the next boot.
  if (firmware::has_steps(record.steps)) {
    record.standing = Standing::pending;
    return {};
  }
  session.progress("comparing the machine with the baseline");
  const auto now = read_machine(session, Depth::users);
  if (!now) {
    return {now.error().message};
  }
  std::ignore = transaction.attach("after", *now);
  auto problems = side_effects(baseline, now->node, record.steps);
  append(problems, new_errors(baseline, now->node));
  if (problems.empty()) {
    problems = transaction.judge(now->node, record.earlier_faults, record.steps);
  }
  // This goes last, since a port that the gates woke has put its ACS bits back.
  const auto shortfall = transaction.shortfall(record.steps);
  append(problems, shortfall.wrong);
  if (Interruptions::seen()) {
    problems.emplace_back("interrupted by a signal");
  }
  if (problems.empty() && session.once_verified) {
    problems = session.once_verified(transaction, now->node);
    if (const auto kept = read_machine(session, Depth::users); kept && problems.empty()) {
      transaction.inspect_again(*kept);
    }
  }
  if (!problems.empty()) {
    return problems;
  }
  record.standing = !shortfall.pending.empty() ? Standing::pending
                    : session.confirm_within   ? Standing::unconfirmed
                                               : Standing::confirmed;
  if (session.confirm_within) {
    record.deadline = time_now() + *session.confirm_within;
  }
  if (const auto saved = session.journal.save(record); !saved) {
    return {"the journal cannot be written: " + saved.error().message};
  }
  return {};
}

void undo_failed_change(const Session& session, Transaction& transaction, const Node& baseline) {
  Record& record = transaction.record();
  // Undoing beside a write that is still in the kernel would block too, or be overtaken by it.
  if (std::ranges::count(record.steps, Progress::in_doubt, &Step::progress) != 0) {
    record.standing = Standing::partly_changed;
    transaction.complain({"that write is in doubt: it may still complete"});
    return;
  }
  // Nobody is asked now. What somebody else has changed meanwhile is left to them.
  auto accepted = judgement_ids();
  std::erase(accepted, "changed-since");
  undo_what_can_be(session, transaction, accepted);
  if (const auto now = read_machine(session, Depth::users); now && !record.is_unsettled()) {
    std::ignore = transaction.attach("reverted", *now);
    for (const auto& effect : side_effects(baseline, now->node, record.steps)) {
      transaction.complain({"after the rollback, " + effect});
      record.standing = Standing::partly_changed;
    }
  }
}

Outcome carry_out(const Session& session, const Snapshot& baseline, Plan plan, const GateResults& tested,
                  int id) {
  const Interruptions interruptions;
  Transaction transaction(session, new_record(session, baseline.node, plan, id));
  transaction.keep_baseline(baseline.node, tested);
  if (const auto ready = prepare(session, transaction, baseline); !ready) {
    return refusal(std::move(plan), ready.error().message);
  }
  if (const auto problems = attempt(session, transaction, baseline.node); !problems.empty()) {
    transaction.complain(problems);
    undo_failed_change(session, transaction, baseline.node);
  }
  plan.steps = transaction.record().steps;
  Outcome outcome = transaction.conclude(std::move(plan));
  outcome.changed = outcome.standing != Standing::rolled_back;
  return outcome;
}

// The plan for the machine as it is now, since a question or a test may have taken long.
struct FreshPlan {
  Snapshot baseline;
  Plan plan;
  std::optional<std::string> objection;
};

Result<FreshPlan> plan_again(const Session& agreed, const Planner& planner, const Plan& shown) {
  Snapshot baseline = TRY(read_machine(agreed, Depth::users));
  Plan plan = TRY(plan_on(agreed, planner, baseline.node));
  if (const auto stale = staleness(baseline.node, shown.steps, plan.steps)) {
    plan.stops.push_back(*stale);
  }
  auto objection = refusal_reason(plan, agreed.accepted);
  return FreshPlan{std::move(baseline), std::move(plan), std::move(objection)};
}

Result<Outcome> agree_and_carry_out(Session session, const Planner& planner, const Plan& shown, int id) {
  if (!session.approve(shown, session.accepted)) {
    return refusal(shown, "not approved; answer yes, or pass --yes");
  }
  if (const auto why = refusal_reason(shown, session.accepted)) {
    return refusal(shown, *why);
  }
  FreshPlan fresh = TRY(plan_again(session, planner, shown));
  GateResults tested;
  if (!fresh.objection && session.command == "apply" && !session.further_gates.empty()) {
    const Interruptions interruptions;
    tested = try_gates_before(session, fresh.baseline.node, id);
    if (Interruptions::seen()) {
      forget_gates_before(session, id);
      return refusal(std::move(fresh.plan), "interrupted by a signal");
    }
    // The errors that this traffic has left behind must not count against the change.
    fresh = TRY(plan_again(session, planner, shown));
    if (fresh.objection) {
      *fresh.objection += ". That has come up since the tests ran; if they have left the machine unfit, "
                          "reboot it, and the next `apply` will not run them first";
    }
  }
  return fresh.objection ? refusal(std::move(fresh.plan), *fresh.objection)
                         : carry_out(session, fresh.baseline, std::move(fresh.plan), tested, id);
}

Result<Outcome> plan_and_carry_out(const Session& session, const Planner& planner) {
  const Plan shown = TRY(plan_here(session, planner));
  if (!shown.writes() || shown.is_refused() || session.dry_run) {
    return without_writing(session, shown);
  }
  const auto lock = lock_machine(session.root);
  if (!lock) {
    return refusal(shown, lock.error().message + (lock.is(Error::Kind::denied) ? "; run it as root" : ""));
  }
  const auto records = TRY(session.journal.read_all());
  if (auto blocked = blocked_by_open_change(session, records)) {
    return *blocked;
  }
  note_attempt(session);
  return agree_and_carry_out(session, planner, shown, records.empty() ? 1 : records.back().id + 1);
}

} // namespace

void note_attempt(const Session& session) {
  if (session.command == "apply" && !session.dry_run) {
    BeginMark(session.root).set();
  }
}

Result<Outcome> apply(const Session& session, const Planner& planner) {
  auto outcome = plan_and_carry_out(session, planner);
  if (outcome && outcome->standing == Standing::refused) {
    note_attempt(session);
  }
  return outcome;
}

} // namespace gpuvet::change
