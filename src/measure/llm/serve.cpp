#include "measure/llm/serve.hpp"

#include "base/text.hpp"
#include "input/probe/run_json.hpp"
#include "measure/llm/descendants.hpp"
#include "measure/llm/keeper.hpp"
#include "measure/llm/without_p2p.hpp"
#include "model/privacy/credentials.hpp"
#include "model/probe/metrics.hpp"

#include <csignal>

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

namespace gpuvet::probe {
namespace {

constexpr Duration k_stop_grace{10'000};
constexpr Duration k_crash_wait{1000};

// For the signal handler.
volatile std::sig_atomic_t serving_pid = 0;
volatile std::sig_atomic_t keeper_line = -1;
volatile std::sig_atomic_t deferred_signal = 0;

void ask_keeper_to_stop() {
  ::send(keeper_line, "s", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

// While this lives, a signal stops the server. Afterwards it has the effect that it would have had at once.
class DeferredSignals {
public:
  explicit DeferredSignals(const Keeper& keeper) {
    serving_pid = ::getpid();
    keeper_line = keeper.line.get();
    deferred_signal = 0;
    struct sigaction action{};
    action.sa_flags = SA_RESTART;
    action.sa_handler = [](int number) {
      if (::getpid() != serving_pid) {
        ::_exit(1); // the probe's worker
      }
      deferred_signal = number;
      ask_keeper_to_stop();
    };
    for (std::size_t index = 0; index < k_signals.size(); ++index) {
      ::sigaction(k_signals.at(index), nullptr, &m_earlier.at(index));
      // A change goes on when its terminal is lost.
      const auto earlier = m_earlier.at(index).sa_handler;
      if (earlier == SIG_DFL || (earlier != SIG_IGN && k_signals.at(index) != SIGHUP)) {
        ::sigaction(k_signals.at(index), &action, nullptr);
      }
    }
  }

  ~DeferredSignals() {
    for (std::size_t index = 0; index < k_signals.size(); ++index) {
      ::sigaction(k_signals.at(index), &m_earlier.at(index), nullptr);
    }
    if (deferred_signal != 0) {
      std::ignore = ::raise(deferred_signal);
    }
  }

  DeferredSignals(const DeferredSignals&) = delete;
  DeferredSignals& operator=(const DeferredSignals&) = delete;

private:
  static constexpr std::array k_signals{SIGINT, SIGTERM, SIGHUP, SIGQUIT};
  std::array<struct sigaction, k_signals.size()> m_earlier{};
};

bool keeper_speaks_within(const Keeper& keeper, Duration time) {
  pollfd wait{.fd = keeper.line.get(), .events = POLLIN};
  return TEMP_FAILURE_RETRY(::poll(&wait, 1, static_cast<int>(time.count()))) > 0;
}

Result<Launch> stop_server(const Keeper& keeper) {
  if (deferred_signal == 0) {
    ask_keeper_to_stop();
  }
  std::string answer;
  std::array<char, 4096> chunk{};
  for (ssize_t got = 1; got > 0 && keeper_speaks_within(keeper, 2 * k_stop_grace + k_kill_wait);) {
    got = ::read(keeper.line.get(), chunk.data(), chunk.size());
    answer.append(chunk.data(), static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
  }
  auto launch = parse_launch(answer);
  // If the keeper was killed, the server is still in its process group.
  ::kill(-keeper.pid, SIGKILL);
  if (launch || has_exited(keeper.pid)) {
    ::waitpid(keeper.pid, nullptr, 0);
  }
  if (!launch) {
    return failure(Error::Kind::failed, "--serve: {}",
                   answer.empty() ? "the server's keeper was killed or hung; look for leftovers with `ps`"
                                  : before(answer, "\n"));
  }
  return launch;
}

Result<Run> serve_once(const Keeping& keeping, ProbePlan plan,
                       const std::function<void(std::string_view)>& progress) {
  TRY(check_address_free(plan));
  const Keeper keeper = TRY(start_keeper(keeping));
  const DeferredSignals signals(keeper);
  plan.has_ended = [&] { return has_exited(keeper.pid); };
  Run run = run_probe(plan, progress);
  // A server that crashes drops its connections first, and says why a moment later.
  if (deferred_signal == 0 && (!run.is_complete() || error_rate(run) > 0)) {
    keeper_speaks_within(keeper, k_crash_wait);
  }
  progress("stopping the server");
  Launch launch = TRY(stop_server(keeper));
  if (deferred_signal != 0) {
    if (!launch.survivors.empty()) {
      progress("these processes of the server survived SIGKILL: " + join_some(launch.survivors));
    }
    return failure(Error::Kind::failed, "interrupted by a signal");
  }
  launch.still_answers = is_address_taken(plan);
  if (run.ready_seconds && !launch.exit_status) {
    launch.last_lines.clear();
  }
  run.launch = std::move(launch);
  return run;
}

} // namespace

Result<> check_address_free(const ProbePlan& plan) {
  if (is_address_taken(plan)) {
    return invalid("a server already answers at {}, and would be taken for the one of --serve; stop it, use "
                   "another port, or leave out --serve to probe it as it runs",
                   without_credentials(plan.endpoint.url));
  }
  return {};
}

Result<Run> serve_and_probe(ServerCommand command, ProbePlan plan, bool control,
                            const std::function<void(std::string_view)>& progress) {
  // Python holds back what it prints to a pipe, and loses it in a crash.
  command.environment.emplace_back("PYTHONUNBUFFERED=1");
  if (plan.endpoint.api_key.empty()) {
    plan.endpoint.api_key = parse_api_key(api_key_in(command)).value_or("");
  }
  plan.secrets = named_secrets(command);
  Keeping keeping{command, possible_secrets(command), std::min(plan.timeout, k_stop_grace)};
  keeping.secrets.insert(keeping.secrets.begin(), plan.endpoint.api_key);
  progress(fmt::format("starting the server, and waiting up to {} for it", format_duration(plan.wait)));
  Run run = TRY(serve_once(keeping, plan, progress));
  if (!control) {
    return run;
  }
  if (run.launch->still_answers || !run.launch->survivors.empty()) {
    progress("the control is left out, since the first server has not gone");
    return run;
  }
  progress("starting the server again with P2P off, as a control");
  keeping.command = without_p2p(std::move(command));
  run.control = std::make_shared<Run>(TRY(serve_once(keeping, plan, progress)));
  return run;
}

} // namespace gpuvet::probe
