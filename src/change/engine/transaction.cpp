#include "change/engine/transaction.hpp"

#include "gates/rule.hpp"

#include <algorithm>
#include <set>

namespace gpuvet::change {
namespace {

volatile std::sig_atomic_t interrupted = 0;

} // namespace

// A handler, unlike SIG_IGN, does not pass to helper programs.
Interruptions::Interruptions() {
  for (std::size_t index = 0; index < k_signals.size(); ++index) {
    struct sigaction action{};
    action.sa_handler = [](int number) {
      if (number == SIGINT || number == SIGTERM) {
        interrupted = 1;
      }
    };
    action.sa_flags = SA_RESTART;
    ::sigaction(k_signals[index], &action, &m_earlier[index]);
  }
}

Interruptions::~Interruptions() {
  for (std::size_t index = 0; index < k_signals.size(); ++index) {
    // The result is yet to be printed, and the exit status must tell of the change even if that fails.
    if (k_signals[index] != SIGPIPE) {
      ::sigaction(k_signals[index], &m_earlier[index], nullptr);
    }
  }
}

bool Interruptions::seen() {
  return interrupted != 0;
}

Transaction::Transaction(const Session& session, Record record)
    : m_session(session), m_runner(session.root, session.collect.timeout, session.write_timeout),
      m_record(std::move(record)) {}

Result<> Transaction::take(Step& step, Direction direction) {
  const Json present = TRY(m_runner.read(step));
  const bool has_expectation = !step.before.is_null();
  const bool as_expected = has_expectation && satisfies(step, present, step.before);
  // An earlier step can do the work or a part of it, as when a module binds or unbinds its devices. That is
  // to be undone too.
  if (satisfies(step, present, step.after) && !as_expected) {
    step.progress = has_expectation ? Progress::done : Progress::skipped;
    return {};
  }
  if (as_expected || !has_expectation) {
    step.before = present;
  } else if (!find_step_kind(step.kind)->in_passing || !is_own_value(step, &step, present)) {
    return failure(Error::Kind::failed, "it has become {} since the plan was made",
                   show_value(step, present));
  }
  if (step.awaited) {
    step.progress = Progress::pending;
    return {};
  }
  step.progress = Progress::started;
  if (auto saved = m_session.journal.save(m_record); !saved && direction == Direction::forward) {
    step.progress = Progress::planned;
    return std::move(saved).within("not written, because the journal cannot be");
  }
  // This would read as though gpuvet had written the firmware.
  if (step.kind != "firmware") {
    m_session.progress(fmt::format("{}{}: {}", direction == Direction::back ? "undoing: " : "", step.name(),
                                   describe(step)));
  }
  Step from_present = step;
  from_present.before = present;
  const auto written = m_runner.write(from_present);
  if (!written) {
    step.progress = written.is(Error::Kind::timed_out) ? Progress::in_doubt : Progress::failed;
    return Failure(written.error());
  }
  step.progress = *written == Written::pending ? Progress::pending : Progress::done;
  return {};
}

Result<> Transaction::advance() {
  m_has_taken_steps = true;
  std::set<std::string> waiting;
  for (Step& step : m_record.steps) {
    if (Interruptions::seen()) {
      return failure(Error::Kind::failed, "interrupted by a signal");
    }
    if (step.progress != Progress::planned) {
      continue;
    }
    if (waiting.contains(step.target.key())) {
      step.progress = Progress::deferred;
    } else if (auto taken = take(step, Direction::forward); !taken) {
      step.error = taken.error().message;
      return std::move(taken).within(step.name());
    } else if (step.progress == Progress::pending && step.effect == Effect::live) {
      step.effect = Effect::reset;
      waiting.insert(step.target.key());
    }
  }
  return {};
}

std::optional<Step> Transaction::take_undo_steps(const Steps& steps) {
  m_has_taken_steps = true;
  Steps& undo = m_record.undo;
  const auto first = undo.insert(undo.end(), steps.begin(), steps.end());
  for (auto step = first; step != undo.end(); ++step) {
    if (const auto taken = take(*step, Direction::back); !taken) {
      step->error = taken.error().message;
      undo.erase(step + 1, undo.end());
      return undo.back();
    }
  }
  return std::nullopt;
}

void Transaction::announce() {
  m_mark.begin(m_session.root, m_record.id, m_session.journal.path_of(m_record.id, ".json"));
}

Transaction::Shortfall Transaction::shortfall(const Steps& steps) const {
  Steps lasting = steps;
  std::erase_if(lasting, [](const Step& step) { return step.progress == Progress::deferred; });
  lasting = lasting_steps(lasting);
  const auto values = m_runner.read_all(lasting);
  Shortfall found;
  for (std::size_t i = 0; i < lasting.size(); ++i) {
    const Step& step = lasting[i];
    if (!values[i]) {
      found.wrong.push_back(fmt::format("{} cannot be read: {}", step.name(), values[i].error().message));
    } else if (!satisfies(step, *values[i], step.after)) {
      (step.progress == Progress::pending ? found.pending : found.wrong)
          .push_back(fmt::format("{} is {}, and should be {}", step.name(), show_value(step, *values[i]),
                                 show_value(step, step.after)));
    }
  }
  return found;
}

void Transaction::complain(const std::vector<std::string>& problems) {
  append(m_problems, problems);
  append(m_record.problems, problems);
}

Outcome Transaction::conclude(Plan plan) {
  m_record.log(std::string(to_string(m_record.standing)));
  if (const auto saved = m_session.journal.save(m_record); !saved) {
    complain({fmt::format(
        "the journal does not show this outcome ({}); run `gpuvet rollback` once it can be written",
        saved.error().message)});
  }
  m_mark.end(m_record.is_unsettled());
  return {.standing = m_record.standing, .plan = std::move(plan), .record = m_record, .problems = m_problems};
}

Outcome refusal(Plan plan, std::string why) {
  return {.standing = Standing::refused, .plan = std::move(plan), .problems = {std::move(why)}};
}

Outcome refusal(Plan plan) {
  auto why = refusal_reason(plan, {}).value_or("");
  return refusal(std::move(plan), std::move(why));
}

std::optional<Stop> relocate(const Node& node, Target& target) {
  if (!target.is_device()) {
    return std::nullopt;
  }
  const auto found = locate(node, target);
  if (found) {
    target.address = (*found)->address.str();
    return std::nullopt;
  }
  // A driver that is unbound or unloaded lists no UUID, and the plan may be about to bring it back.
  const auto* same_place = target.path.empty()
                               ? node.tree.find(pci::parse_address(target.address).value_or(pci::Address{}))
                               : nullptr;
  const bool may_be_it = same_place != nullptr && same_place->driver != "nvidia" &&
                         same_place->id() == pci::parse_device_id(target.id);
  return may_be_it ? std::nullopt : std::optional(Stop{"identity-changed", found.error().message + "."});
}

// A device that was named as a GPU and has gone is for the identity check to report.
Result<Snapshot> read_for(const Session& session, const Record& record) {
  Session wider = session;
  for (const Step& step : record.steps) {
    wider.watched.push_back(step.target.id);
  }
  append(wider.watched, record.named_gpus);
  Snapshot now = TRY(read_machine(wider, Depth::users));
  for (const auto& address :
       now.node.host.boot_id == record.boot_id ? record.named_gpus : std::vector<std::string>{}) {
    std::ignore = add_named_gpus(now.node, {address});
  }
  return now;
}

std::optional<Outcome> blocked_by_unfinished_change(const Session& session,
                                                    const std::vector<Record>& records) {
  if (const auto writer = WriterLock(WriterLock::path_in(session.root)).stuck_holder()) {
    return Outcome{
        .standing = Standing::partly_changed,
        .problems = {fmt::format("an earlier write is still waiting in the kernel (process {}), and may "
                                 "complete. Stop whatever uses the device, or reboot",
                                 *writer)}};
  }
  const auto found = std::ranges::find_if(records, &Record::is_unsettled);
  if (found == records.end()) {
    return std::nullopt;
  }
  return Outcome{
      .standing = Standing::partly_changed,
      .record = *found,
      .problems = {fmt::format("change {} did not finish, and blocks further changes", found->id)}};
}

std::optional<std::string> refusal_reason(const Plan& plan, const std::vector<std::string>& accepted) {
  if (const auto firm = std::ranges::find_if_not(plan.stops, &Stop::is_judgement); firm != plan.stops.end()) {
    return fmt::format("no option overrides {0}; `gpuvet explain {0}` says what to do", firm->id);
  }
  std::string flags;
  for (const Stop& stop : plan.stops) {
    if (std::ranges::count(accepted, stop.id) == 0 && !contains(flags, stop.id)) {
      flags += " --accept " + stop.id;
    }
  }
  return flags.empty() ? std::nullopt : std::optional("a judgement is open; if you accept it, add" + flags);
}

} // namespace gpuvet::change
