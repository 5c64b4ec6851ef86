#include "base/files.hpp"
#include "base/program.hpp"
#include "change/engine/transaction.hpp"
#include "model/privacy/credentials.hpp"

#include <algorithm>
#include <csignal>
#include <thread>

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace gpuvet::change {
namespace {

using mig::parted::Hook;

// It starts again what the others have stopped, so Ctrl-C does not end it.
constexpr const char* k_exit_hook = "apply-exit";
constexpr Duration k_hook_poll{5};

// Its output goes to stderr, since stdout is the result's.
void prepare_hook() {
  ::setpgid(0, 0);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (const int null = ::open("/dev/null", O_RDONLY | O_CLOEXEC); null >= 0) {
    ::dup2(null, STDIN_FILENO);
  }
  ::dup2(STDERR_FILENO, STDOUT_FILENO);
}

Result<int> start_hook(const Hook& hook) {
  Program program{.words = {hook.command}, .folder = hook.folder, .prepare = prepare_hook};
  program.words.insert(program.words.end(), hook.arguments.begin(), hook.arguments.end());
  auto& variables = program.environment.emplace();
  for (const auto& [name, value] : hook.environment) {
    variables.push_back(fmt::format("{}={}", name, value));
  }
  return start_program(std::move(program));
}

Result<> run_hook(const Hook& hook, Duration limit, bool interruptible) {
  const auto interrupted = [&] { return interruptible && Interruptions::seen(); };
  if (interrupted()) {
    return failure(Error::Kind::failed, "interrupted by a signal");
  }
  const pid_t child = TRY(start_hook(hook));
  ::setpgid(child, child);
  const auto end = std::chrono::steady_clock::now() + limit;
  int status = 0;
  while (::waitpid(child, &status, WNOHANG) == 0) {
    // In a process group of its own, it gets nothing from the terminal.
    if (interrupted()) {
      ::kill(-child, SIGKILL);
      return failure(Error::Kind::failed, "interrupted by a signal");
    }
    if (std::chrono::steady_clock::now() > end) {
      ::kill(-child, SIGKILL);
      return failure(Error::Kind::timed_out, "{} did not end within {}", hook.command,
                     format_duration(limit));
    }
    std::this_thread::sleep_for(k_hook_poll);
  }
  return status == 0 ? Result<>() : failure(Error::Kind::failed, "{} failed", hook.command);
}

// A hooks file stops real services, so on a simulated server only that server's own programs are run.
std::optional<Hook> on_simulated_server(Hook hook, const Root& root) {
  hook.folder = root.resolve("/" + hook.folder);
  std::vector<std::string> places{hook.command.starts_with('/') ? root.resolve("") : hook.folder};
  if (!contains(hook.command, "/")) {
    places = {root.resolve("/usr/sbin"), root.resolve("/usr/bin"), root.resolve("/sbin"),
              root.resolve("/bin")};
  }
  for (const std::string& place : places) {
    if (auto path = fmt::format("{}/{}", place, hook.command); is_regular_file(path)) {
      hook.command = std::move(path);
      return hook;
    }
  }
  return std::nullopt;
}

// Stops at the first that fails, and says why.
bool run_hooks(const Session& session, const Hooks& hooks, const std::string& name) {
  const auto found = hooks.by_name.find(name);
  for (Hook hook : found != hooks.by_name.end() ? found->second : std::vector<Hook>{}) {
    hook.environment.insert(hooks.variables.begin(), hooks.variables.end());
    const auto say = [&](std::string_view text) { session.progress(fmt::format("hook {}: {}", name, text)); };
    say(without_credentials(fmt::format("{} {}", hook.command, join(hook.arguments, " "))));
    const auto runnable = session.root.simulated() ? on_simulated_server(hook, session.root) : hook;
    if (!runnable) {
      say("not run, since the simulated server has no " + hook.command);
    } else if (const auto ran = run_hook(*runnable, hooks.limit, name != k_exit_hook); !ran) {
      say(ran.error().message);
      return false;
    }
  }
  return true;
}

bool outlasts_hooks(const Stop& stop) {
  return !stop.is_judgement() && stop.id != "mig-busy" && stop.id != "device-held";
}

} // namespace

Result<bool> between_hooks(const Session& session, const Planner& planner, const Hooks& hooks,
                           const std::function<void()>& change) {
  const Plan plan = TRY(plan_here(session, planner));
  if (std::ranges::any_of(plan.stops, outlasts_hooks)) {
    change();
    return true;
  }
  const auto has = [&](std::string_view kind) {
    return std::ranges::count(plan.steps, kind, &Step::kind) != 0;
  };
  const auto run = [&](const char* name) { return run_hooks(session, hooks, name); };
  const Interruptions interruptions;
  const bool has_begun = run("apply-start") || Interruptions::seen();
  if (has_begun && !Interruptions::seen() && (!has("mig-mode") || run("pre-apply-mode")) &&
      (!(has("mig-destroy") || has("mig-create")) || run("pre-apply-config"))) {
    change();
  } else {
    note_attempt(session);
    session.progress("nothing was changed");
  }
  return has_begun && run(k_exit_hook);
}

} // namespace gpuvet::change
