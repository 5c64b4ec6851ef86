#include "change/harm.hpp"
#include "change/lock.hpp"
#include "change/transaction.hpp"
#include "change/watchdog.hpp"
#include "gates/check.hpp"
#include "gates/rule.hpp"

#include <algorithm>

namespace gpuvet::change {
namespace {

std::optional<Outcome> unsettled_outcome(const std::vector<Record>& records) {
  const auto found = std::ranges::find_if(records, &Record::is_unsettled);
  if (found == records.end()) {
    return std::nullopt;
  }
  return Outcome{
      .standing = Standing::partly_changed,
      .record = *found,
      .problems = {fmt::format("change {} did not finish, and blocks further changes", found->id)}};
}

std::optional<std::string> objection(const Plan& plan, const std::vector<std::string>& accepted) {
  if (plan.is_refused()) {
    return "a stop condition holds";
  }
  std::string flags;
  for (const Stop& stop : plan.stops) {
    if (std::ranges::count(accepted, stop.id) == 0 && !contains(flags, stop.id)) {
      flags += " --accept " + stop.id;
    }
  }
  return flags.empty() ? std::nullopt : std::optional("a judgement is open; if you accept it, add" + flags);
}

// The machine may have the wanted values, or look unfit, because it is in the middle of a change.
Outcome without_writing(const Session& session, Plan plan) {
  if (unsettled_outcome(session.journal.read_all().value_or(std::vector<Record>{})) &&
      session.command != "restore") {
    const auto lock = lock_machine(session.root);
    if (!lock) {
      return refusal(std::move(plan), lock.error().message);
    }
    if (auto unsettled = unsettled_outcome(session.journal.read_all().value_or(std::vector<Record>{}))) {
      return *unsettled;
    }
  }
  if (plan.is_refused()) {
    return refusal(std::move(plan), "a stop condition holds");
  }
  const auto standing = plan.writes()        ? Standing::planned
                        : plan.steps.empty() ? Standing::unchanged
                                             : Standing::pending;
  return {.standing = standing, .plan = std::move(plan), .changed = standing == Standing::planned};
}

Record new_record(const Session& session, const Node& baseline, const Plan& plan, int id) {
  Record record{.id = id,
                .command = session.command,
                .reason = session.reason,
                .boot_id = baseline.host.boot_id,
                .named_gpus = pci::to_strings(baseline.named_gpus),
                .steps = plan.steps,
                .kept = plan.kept,
                .earlier_faults = fault_keys(baseline, check_node(baseline))};
  for (const Stop& stop : plan.stops) {
    if (std::ranges::count(record.accepted, stop.id) == 0) {
      record.accepted.push_back(stop.id);
    }
  }
  record.log(session.command);
  return record;
}

// All that can go wrong before the first write.
Result<> prepare(const Session& session, Transaction& transaction, const Node& baseline) {
  Record& record = transaction.record();
  for (const Step& step : record.steps) {
    TRY(transaction.runner().rehearse(step).within(fmt::format("{} of {}", step.kind, step.target.str())));
  }
  TRY(transaction.attach("before", baseline).within("the baseline cannot be saved"));
  TRY(session.journal.save(record).within("the journal cannot be written"));
  BeginMark(session.root).clear();
  return {};
}

// Takes the steps and verifies them. What comes back is the reasons to undo them.
std::vector<std::string> attempt(const Session& session, Transaction& transaction, const Node& baseline) {
  Record& record = transaction.record();
  auto taken = session.confirm_within ? start_watchdog(session, record.id) : Result<>();
  if (taken = taken ? transaction.advance() : taken; !taken) {
    return {taken.error().message};
  }
  session.progress("comparing the machine with the baseline");
  const auto node = read_machine(session, Depth::users);
  if (!node) {
    return {node.error().message};
  }
  std::ignore = transaction.attach("after", *node);
  auto problems = side_effects(baseline, *node, record.steps);
  append(problems, new_errors(baseline, *node));
  if (problems.empty()) {
    problems = transaction.judge(*node, record.earlier_faults, record.steps);
  }
  // This goes last, since a port that the gates woke has put its ACS bits back.
  const auto shortfall = transaction.shortfall(record.steps);
  append(problems, shortfall.wrong);
  if (Interruptions::seen()) {
    problems.emplace_back("interrupted by a signal");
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

void take_back(const Session& session, Transaction& transaction, const Node& baseline) {
  Record& record = transaction.record();
  // Undoing beside a write that is still in the kernel would block too, or be overtaken by it.
  if (std::ranges::count(record.steps, Progress::in_doubt, &Step::progress) != 0) {
    record.standing = Standing::partly_changed;
    transaction.complain({"that write is in doubt: it may still complete"});
    return;
  }
  record.undo = undo_steps(record.steps);
  transaction.retreat();
  if (const auto node = read_machine(session, Depth::settings); node && !record.is_unsettled()) {
    for (const auto& effect : side_effects(baseline, *node, record.steps)) {
      transaction.complain({"after the rollback, " + effect});
      record.standing = Standing::partly_changed;
    }
  }
}

Outcome carry_out(const Session& session, const Node& baseline, Plan plan, int id) {
  const Interruptions interruptions;
  Transaction transaction(session, new_record(session, baseline, plan, id));
  if (const auto ready = prepare(session, transaction, baseline); !ready) {
    return refusal(std::move(plan), ready.error().message);
  }
  if (const auto problems = attempt(session, transaction, baseline); !problems.empty()) {
    transaction.complain(problems);
    take_back(session, transaction, baseline);
  }
  plan.steps = transaction.record().steps;
  Outcome outcome = transaction.conclude(std::move(plan));
  outcome.changed = outcome.standing != Standing::rolled_back;
  return outcome;
}

Result<Outcome> agree_and_carry_out(const Session& session, const Planner& planner, const Plan& shown,
                                    int id) {
  auto accepted = session.accepted;
  if (!session.approve(shown, accepted)) {
    return refusal(shown, "not approved; answer yes, or pass --yes");
  }
  if (const auto why = objection(shown, accepted)) {
    return refusal(shown, *why);
  }
  const Node baseline = TRY(read_machine(session, Depth::users));
  Plan plan = TRY(planner(baseline));
  if (const auto stale = staleness(baseline, shown.steps, plan.steps)) {
    plan.stops.push_back(*stale);
  }
  if (const auto why = objection(plan, accepted)) {
    return refusal(std::move(plan), *why);
  }
  return carry_out(session, baseline, std::move(plan), id);
}

} // namespace

std::optional<Outcome> unfinished_business(const Session& session, const std::vector<Record>& records) {
  if (const auto writer = WriterLock(WriterLock::path_in(session.root)).stuck_holder()) {
    return Outcome{
        .standing = Standing::partly_changed,
        .problems = {fmt::format("an earlier write is still waiting in the kernel (process {}), and may "
                                 "complete. Stop whatever uses the device, or reboot",
                                 *writer)}};
  }
  if (auto unsettled = unsettled_outcome(records)) {
    return unsettled;
  }
  const auto open = std::ranges::find(records, Standing::unconfirmed, &Record::standing);
  if (open != records.end()) {
    return refusal(
        {},
        fmt::format("change {} is not confirmed; run `gpuvet confirm` or `gpuvet rollback` first", open->id));
  }
  return std::nullopt;
}

Result<Outcome> apply(const Session& session, const Planner& planner) {
  const Plan shown = TRY(plan_here(session, planner));
  if (!shown.writes() || shown.is_refused() || session.dry_run) {
    return without_writing(session, shown);
  }
  const auto lock = lock_machine(session.root);
  if (!lock) {
    return refusal(shown, lock.error().message + (lock.is(Error::Kind::denied) ? "; run it as root" : ""));
  }
  const auto records = TRY(session.journal.read_all());
  // A boot ends whatever was unfinished, and nobody is there to settle its record.
  if (auto blocked = session.command == "restore" ? std::nullopt : unfinished_business(session, records)) {
    return *blocked;
  }
  const BeginMark mark(session.root);
  TRY(mark.set());
  auto outcome = agree_and_carry_out(session, planner, shown, records.empty() ? 1 : records.back().id + 1);
  mark.clear();
  return outcome;
}

} // namespace gpuvet::change
