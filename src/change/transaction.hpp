#pragma once

#include "change/engine.hpp"
#include "change/runner.hpp"

#include <array>
#include <csignal>

namespace gpuvet::change {

// One record of the journal, being carried out or undone by the holder of the machine's lock.
class Transaction {
public:
  Transaction(const Session& session, Record record);

  Record& record() { return m_record; }
  const Runner& runner() const { return m_runner; }

  // Saves a bundle of the machine beside the record.
  Result<> attach(std::string_view name, const Node& node);
  // Takes the record's steps, and stops at the first that fails. Each is journalled before its write.
  Result<> advance();
  // Takes the steps of `record().undo`, going on past those that fail, and sets the standing by what then
  // holds. It does not wait for a journal that cannot be written: undoing twice is harmless.
  void retreat();

  // What `steps` should have left, and has not: those that are wrong, and those that are still pending.
  struct Shortfall {
    std::vector<std::string> wrong;
    std::vector<std::string> pending;
  };
  Shortfall shortfall(const Steps& steps) const;
  // Runs the gates, records them, and gives the faults that are new.
  std::vector<std::string> judge(const Node& node, const std::vector<std::string>& known, const Steps& steps);

  void complain(const std::vector<std::string>& problems);
  // Journals the standing, and reports this run.
  Outcome conclude(Plan plan);

private:
  enum class Direction { forward, back };

  Result<> take(Step& step, Direction direction, bool even_if_met);

  const Session& m_session;
  Runner m_runner;
  Record m_record;
  std::vector<std::string> m_problems;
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
// Gives each step its device's present address. The stop says which device is not the same.
std::optional<Stop> relocate(const Node& node, Steps& steps);
// The session with the record's devices in view.
Session session_for(Session session, const Record& record);

} // namespace gpuvet::change
