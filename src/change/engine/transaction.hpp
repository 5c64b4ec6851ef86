#pragma once

#include "change/engine/engine.hpp"
#include "change/engine/lock.hpp"
#include "change/engine/runner.hpp"
#include "evidence/bundle/bundle.hpp"

#include <array>
#include <csignal>

namespace gpuvet::change {

// What the further gates gave.
struct GateResults {
  Measurements measurements;
  VerdictInputs inputs;
  std::vector<std::string> remarks; // why one did not run
};

// Runs the further gates before change `id`. Whatever they find, it may go ahead. If they take the machine
// down, the attempt after the reboot leaves them out, until `forget_gates_before`.
GateResults try_gates_before(const Session& session, const Node& node, int id);
void forget_gates_before(const Session& session, int id);

// One record of the journal, being carried out or undone by the holder of the machine's lock.
class Transaction {
public:
  Transaction(const Session& session, Record record);

  Record& record() { return m_record; }
  const Runner& runner() const { return m_runner; }

  // Records the gates as they were before the change. Their results go into the bundle `before`.
  void keep_baseline(const Node& node, const GateResults& found);
  // Saves a bundle of the machine beside the record, with whatever `judge` measures, sooner or later.
  Result<> attach(std::string_view name, const Snapshot& snapshot);
  // Takes the record's steps, and stops at the first that fails. Each is journalled before its write.
  Result<> advance();
  // Adds the steps to `record().undo`, and takes them likewise. The one that fails comes back. It does not
  // wait for a journal that cannot be written.
  std::optional<Step> take_undo_steps(const Steps& steps);
  // From here to `conclude`, `check` says that the machine is being changed.
  void announce();

  // What `steps` should have left, and has not: those that are wrong, and those that are still pending.
  struct Shortfall {
    std::vector<std::string> wrong;
    std::vector<std::string> pending;
  };
  Shortfall shortfall(const Steps& steps) const;
  // Runs the gates, records them, and gives the faults that are new.
  std::vector<std::string> judge(const Node& node, std::vector<std::string> known, const Steps& steps);
  // Takes this in place of the machine that `judge` saw, with the same measurements.
  void inspect_again(const Snapshot& snapshot);
  // What the further gates gave at the latest `judge`.
  const GateResults& tested() const { return m_visit->found; }

  void complain(const std::vector<std::string>& problems);
  // Journals the standing, and reports this run.
  Outcome conclude(Plan plan);

private:
  enum class Direction { forward, back };

  // The look at the machine that `attach` and `judge` add to.
  struct Visit {
    Moment moment = Moment::before;
    bool is_listed = false; // It is the last of the record's inspections.
    std::optional<Bundle> bundle;
    std::string file;
    GateResults found;
  };

  Result<> take(Step& step, Direction direction);
  bool is_waiting(Moment moment, const Node& node) const;
  // False when this moment's visit has already begun.
  bool begin_visit(Moment moment, const Node& node);
  void keep(const Node& node, const Verdict& verdict, const GateResults& found);
  void note_gates(const Verdict& verdict);
  Result<> save_bundle();

  const Session& m_session;
  Runner m_runner;
  Record m_record;
  ChangeMark m_mark;
  std::vector<std::string> m_problems;
  std::optional<Visit> m_visit;
  bool m_has_taken_steps = false;
};

// While this lives, a lost terminal does not end the process, and Ctrl-C or SIGTERM only stops `advance`.
// One may live inside another.
class Interruptions {
public:
  Interruptions();
  Interruptions(const Interruptions&) = delete;
  Interruptions& operator=(const Interruptions&) = delete;
  ~Interruptions();

  static bool seen();

private:
  static constexpr std::array k_signals{SIGINT, SIGTERM, SIGHUP, SIGPIPE};

  std::array<struct sigaction, k_signals.size()> m_earlier{};
};

// The outcome of a run that wrote nothing.
Outcome refusal(Plan plan, std::string why);
// The same, for a plan that one of its own stops refuses.
Outcome refusal(Plan plan);
// Gives the target its device's present address. The stop says that the device is not the same.
std::optional<Stop> relocate(const Node& node, Target& target);
// Reads the machine with the record's devices in view.
Result<Snapshot> read_for(const Session& session, const Record& record);
// The outcome to report when an unfinished change or a stuck write forbids going on.
std::optional<Outcome> blocked_by_unfinished_change(const Session& session,
                                                    const std::vector<Record>& records);
// Why the plan is refused; nothing when `accepted` answers all of its stops.
std::optional<std::string> refusal_reason(const Plan& plan, const std::vector<std::string>& accepted);

// Undoes a change that has just failed, with nobody to show a plan to.
void undo_what_can_be(const Session& session, Transaction& transaction,
                      const std::vector<std::string>& accepted);

// Starts a process of its own session that outlives this one. Once the lock is free, it rolls the change
// back if that was interrupted, or else when its deadline passes unconfirmed.
Result<> start_watchdog(const Session& session, int id);

// `rollback`, for a caller that holds the lock.
Result<Outcome> roll_back_locked(const Session& session, const Record& record, std::string_view why);

} // namespace gpuvet::change
