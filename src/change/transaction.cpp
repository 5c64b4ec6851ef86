#include "change/transaction.hpp"

#include "change/harm.hpp"
#include "gates/check.hpp"
#include "node/bundled.hpp"

#include <algorithm>
#include <set>

namespace gpuvet::change {
namespace {

volatile std::sig_atomic_t interrupted = 0;

std::string name_of(const Step& step) {
  return fmt::format("{} of {}", step.kind, step.target.str());
}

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

Result<> Transaction::attach(std::string_view name, const Node& node) {
  Bundle bundle = bundle_of(node);
  bundle.provenance["ticket"] = m_record.reason;
  const auto path =
      TRY(m_session.journal.attach(m_record.id, fmt::format("{}.tar.gz", name), TRY(pack_bundle(bundle))));
  if (std::ranges::count(m_record.evidence, path) == 0) {
    m_record.evidence.push_back(path);
  }
  return {};
}

Result<> Transaction::take(Step& step, Direction direction, bool even_if_met) {
  const Json present = TRY(m_runner.read(step));
  const bool has_expectation = direction == Direction::forward && !step.before.is_null();
  const bool as_expected = has_expectation && satisfies(step, present, step.before);
  if (satisfies(step, present, step.after) && !as_expected && !even_if_met) {
    // An earlier step can do the work, as when a module binds its devices, and that is to be undone too.
    step.progress = has_expectation ? Progress::done : Progress::skipped;
    return {};
  }
  if (has_expectation && !as_expected) {
    return failure(Error::Kind::failed, "it has become {} since the plan was made",
                   show_value(step, present));
  }
  step.before = present;
  if (step.awaited) {
    step.progress = Progress::pending;
    return {};
  }
  step.progress = Progress::started;
  if (auto saved = m_session.journal.save(m_record); !saved && direction == Direction::forward) {
    step.progress = Progress::planned;
    return std::move(saved).within("not written, because the journal cannot be");
  }
  m_session.progress(fmt::format("{}{}: {}", direction == Direction::back ? "undoing: " : "", name_of(step),
                                 describe(step)));
  const auto written = m_runner.write(step);
  if (!written) {
    step.progress = written.is(Error::Kind::timed_out) ? Progress::in_doubt : Progress::failed;
    return Failure(written.error());
  }
  step.progress = *written == Written::pending ? Progress::pending : Progress::done;
  return {};
}

Result<> Transaction::advance() {
  std::set<std::string> waiting;
  for (Step& step : m_record.steps) {
    if (Interruptions::seen()) {
      return failure(Error::Kind::failed, "interrupted by a signal");
    }
    if (waiting.contains(step.target.key())) {
      step.progress = Progress::deferred;
    } else if (auto taken = take(step, Direction::forward, false); !taken) {
      step.error = taken.error().message;
      return std::move(taken).within(name_of(step));
    } else if (step.progress == Progress::pending && step.effect == Effect::live) {
      step.effect = Effect::reset;
      waiting.insert(step.target.key());
    }
  }
  return {};
}

void Transaction::retreat() {
  m_record.standing = Standing::rolling_back;
  m_record.deadline.reset();
  // An undo that was cut short may read as done, as when a link has its speed but was not retrained.
  const auto was_cut_short = [](const Step& step) { return step.progress == Progress::started; };
  const auto met = shortfall(m_record.undo);
  // After a reboot the values may be back by themselves, and nothing need be unbound to get there.
  const bool needed =
      !met.wrong.empty() || !met.pending.empty() || std::ranges::any_of(m_record.undo, was_cut_short);
  std::vector<std::string> failures;
  for (Step& step : m_record.undo) {
    if (!needed) {
      step.progress = Progress::skipped;
    } else if (const auto taken = take(step, Direction::back, was_cut_short(step)); !taken) {
      step.error = taken.error().message;
      failures.push_back(fmt::format("undoing {}: {}", name_of(step), step.error));
      if (step.progress == Progress::in_doubt) {
        complain(failures);
        m_record.standing = Standing::partly_changed;
        return;
      }
    }
  }
  const auto left = needed ? shortfall(m_record.undo) : met;
  if (!left.wrong.empty()) {
    complain(failures);
    complain(left.wrong);
  }
  m_record.standing = !left.wrong.empty()     ? Standing::partly_changed
                      : !left.pending.empty() ? Standing::rollback_pending
                                              : Standing::rolled_back;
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
      found.wrong.push_back(fmt::format("{} cannot be read: {}", name_of(step), values[i].error().message));
    } else if (!satisfies(step, *values[i], step.after)) {
      (step.progress == Progress::pending ? found.pending : found.wrong)
          .push_back(fmt::format("{} is {}, and should be {}", name_of(step), show_value(step, *values[i]),
                                 show_value(step, step.after)));
    }
  }
  return found;
}

std::vector<std::string> Transaction::judge(const Node& node, const std::vector<std::string>& known,
                                            const Steps& steps) {
  Verdict verdict = check_node(node);
  auto faults = new_faults(node, verdict, known, steps);
  for (const FurtherGate& gate : m_session.further_gates) {
    // No traffic is sent through a machine that has just failed.
    if (!faults.empty()) {
      break;
    }
    const auto ran = gate(node, verdict);
    faults = ran ? new_faults(node, verdict, known, steps)
                 : std::vector{"a gate could not run: " + ran.error().message};
  }
  m_record.gates = Json::object();
  for (const Gate gate : k_gates) {
    m_record.gates[std::string(to_string(gate))] = to_string(verdict.status(gate));
  }
  return faults;
}

void Transaction::complain(const std::vector<std::string>& problems) {
  m_problems.insert(m_problems.end(), problems.begin(), problems.end());
  m_record.problems.insert(m_record.problems.end(), problems.begin(), problems.end());
}

Outcome Transaction::conclude(Plan plan) {
  m_record.log(std::string(to_string(m_record.standing)));
  if (const auto saved = m_session.journal.save(m_record); !saved) {
    complain({fmt::format(
        "the journal does not show this outcome ({}); run `gpuvet rollback` once it can be written",
        saved.error().message)});
  }
  return {.standing = m_record.standing, .plan = std::move(plan), .record = m_record, .problems = m_problems};
}

Outcome refusal(Plan plan, std::string why) {
  return {.standing = Standing::refused, .plan = std::move(plan), .problems = {std::move(why)}};
}

std::optional<Stop> relocate(const Node& node, Steps& steps) {
  for (Step& step : steps) {
    if (!step.target.is_device()) {
      continue;
    }
    const auto found = locate(node, step.target);
    // A driver that is unbound or unloaded lists no UUID, and an earlier step may be about to bring it back.
    const auto* same_place =
        step.target.path.empty()
            ? node.tree.find(pci::parse_address(step.target.address).value_or(pci::Address{}))
            : nullptr;
    if (found) {
      step.target.address = (*found)->address.str();
    } else if (same_place == nullptr || same_place->driver == "nvidia") {
      return Stop{"identity-changed", found.error().message + "."};
    }
  }
  return std::nullopt;
}

Session session_for(Session session, const Record& record) {
  for (const Step& step : record.steps) {
    session.watched.push_back(step.target.id);
  }
  return session;
}

} // namespace gpuvet::change
