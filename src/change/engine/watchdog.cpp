#include "base/worker.hpp"
#include "change/engine/lock.hpp"
#include "change/engine/transaction.hpp"

#include <cerrno>
#include <csignal>
#include <thread>

#include <sys/wait.h>
#include <unistd.h>

namespace gpuvet::change {
namespace {

constexpr Duration k_look_interval{500};
constexpr Duration k_retry_interval{30'000};
constexpr int k_most_retries = 120;

// An inherited stdout would keep ssh or Ansible waiting, and the inherited lock would never be free.
void leave_terminal() {
  release_descriptors(-1);
  std::signal(SIGINT, SIG_DFL);
  std::signal(SIGTERM, SIG_DFL);
}

// The time until the next look, or nothing when the watch is over.
std::optional<Duration> look(const Session& session, int id, int& refusals) {
  const auto is_waiting = [](const Record& record) {
    return record.standing != Standing::running && record.deadline && time_now() < *record.deadline;
  };
  auto record = session.journal.read(id);
  if (record && is_waiting(*record)) {
    return k_look_interval;
  }
  if (!record || (!record->deadline && record->standing != Standing::running)) {
    return std::nullopt;
  }
  const auto lock = lock_machine(session.root, Wait::yes);
  record = session.journal.read(id);
  if (!lock || !record || (!record->deadline && record->standing != Standing::running)) {
    return std::nullopt;
  }
  if (is_waiting(*record)) {
    return k_look_interval;
  }
  const auto outcome = roll_back_locked(session, *record,
                                        record->standing == Standing::running
                                            ? "rollback, since `apply` was cut short"
                                            : "rollback, since no confirmation came in time");
  const auto after = session.journal.read(id);
  if (!after || after->standing != record->standing) {
    return std::nullopt;
  }
  // A device that is held now may be free later.
  if (++refusals == 1) {
    const auto why = !outcome                       ? outcome.error().message
                     : !outcome->plan.stops.empty() ? outcome->plan.stops.front().message
                                                    : join(outcome->problems, "; ");
    record->log("the automatic rollback was refused, and is tried again for an hour: " + why);
    std::ignore = session.journal.save(*record);
  }
  return refusals < k_most_retries ? std::optional(k_retry_interval) : std::nullopt;
}

// An exception must not unwind into the frames that were copied from the parent.
[[noreturn]] void be_watchdog(Session session, int id) noexcept { // NOLINT(bugprone-exception-escape)
  leave_terminal();
  session.approve = [](const Plan&, std::vector<std::string>&) { return true; };
  session.progress = [](std::string_view) {};
  session.further_gates.clear();
  // Whoever made the change under running jobs also wants it undone under them. Nothing else carries over.
  std::erase_if(session.accepted, [](const std::string& judgement) { return judgement != "device-busy"; });
  int refusals = 0;
  while (const auto pause = look(session, id, refusals)) {
    std::this_thread::sleep_for(*pause);
  }
  ::_exit(0);
}

} // namespace

Result<> start_watchdog(const Session& session, int id) {
  const pid_t child = ::fork();
  if (child == 0) {
    const pid_t watchdog = ::setsid() < 0 ? -1 : ::fork();
    if (watchdog == 0) {
      be_watchdog(session, id);
    }
    ::_exit(watchdog < 0 ? 1 : 0);
  }
  int status = 0;
  if (child < 0 || TEMP_FAILURE_RETRY(::waitpid(child, &status, 0)) < 0 || status != 0) {
    return failure(Error::Kind::failed, "cannot start the process that would roll the change back");
  }
  return {};
}

} // namespace gpuvet::change
