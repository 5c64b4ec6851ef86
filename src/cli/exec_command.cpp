#include "cli/exec_command.hpp"

#include "base/c_strings.hpp"
#include "cli/console.hpp"
#include "cli/process.hpp"
#include "cli/source.hpp"
#include "node/mig_layout.hpp"
#include "node/shares.hpp"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <thread>

#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

namespace gpuvet::cli {
namespace {

constexpr const char* k_visible_devices = "CUDA_VISIBLE_DEVICES";
constexpr Duration k_claim_retry{250};
// As in a shell.
constexpr int k_cannot_run = 126;
constexpr int k_no_such_command = 127;
constexpr int k_signal_base = 128;

// A claim is an abstract socket's name. Unlike a lock file it needs no folder that every user can write to,
// and it goes with its last holder. It accepts no connections. Nothing is returned when another process has
// it.
Result<std::optional<Descriptor>> claim_device(const Root& root, const std::string& uuid) {
  // The command inherits it, and so keeps the claim if gpuvet is killed.
  Descriptor socket(::socket(AF_UNIX, SOCK_STREAM, 0), "the claim on " + uuid);
  sockaddr_un address{.sun_family = AF_UNIX};
  const auto machine =
      root.simulated() ? fmt::format("{:x}/", std::hash<std::string>()(root.resolve("/"))) : "";
  const auto length =
      fmt::format("gpuvet/{}{}", machine, uuid).copy(address.sun_path + 1, sizeof address.sun_path - 1);
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length);
  if (socket.get() >= 0 && ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), size) == 0) {
    return std::optional(std::move(socket));
  }
  if (errno == EADDRINUSE) {
    return std::nullopt;
  }
  return errno_failure("cannot claim " + uuid, errno);
}

// A scheduler that has set the variable has chosen which devices this job may use.
bool is_visible(const Share& share) {
  const char* variable = std::getenv(k_visible_devices);
  if (variable == nullptr) {
    return true;
  }
  return std::ranges::any_of(split(variable, ','), [&](std::string_view part) {
    const auto word = trim(part);
    return word == share.uuid() || word == std::to_string(share.gpu->nvml_index) ||
           (word.starts_with("GPU-") && share.gpu->uuid.starts_with(word)) ||
           word == fmt::format("MIG-{}/{}/{}", share.gpu->uuid, share.device->instance_id,
                               share.device->compute_id);
  });
}

struct DeviceClaim {
  std::string uuid;
  Descriptor holder;
};

// The error is `timed_out` when every such device is taken.
Result<DeviceClaim> claim_free_device(const Root& root, const std::string& selector, Duration timeout) {
  const Node node = load_mig_node(root, timeout, MigDetail::all);
  if (!node.mig.gpus) {
    return invalid("{}", node.mig.gpus.error().message);
  }
  auto shares = TRY(TRY(select_for_handout(node, {selector})).shares);
  if (!std::ranges::all_of(shares, &Share::device)) {
    return invalid("--mig: '{}' is not a MIG device; give a profile, such as 1g.5gb", selector);
  }
  std::erase_if(shares, [](const Share& share) { return !is_visible(share); });
  if (shares.empty()) {
    return invalid("{} hides every {} device", k_visible_devices, selector);
  }
  std::vector<std::string> reasons;
  for (const Share& share : shares) {
    const auto& processes = share.device->processes;
    if (!processes) {
      reasons.push_back(fmt::format("{} cannot be seen into ({})", share.index(), processes.error().message));
    } else if (!processes->empty()) {
      reasons.push_back(fmt::format("{} runs {}", share.index(), describe(processes->front())));
    } else if (auto holder = TRY(claim_device(root, share.uuid()))) {
      return DeviceClaim{share.uuid(), std::move(*holder)};
    } else {
      reasons.push_back(fmt::format("{} is claimed by another gpuvet exec", share.index()));
    }
  }
  return failure(Error::Kind::timed_out, "no {} device is free: {}", selector, join_some(reasons));
}

// The command is looked up without the relative entries of PATH, and then gets the caller's own values.
[[noreturn]] void become_command(std::vector<std::string> words, const std::string& uuid) {
  ::setenv(k_visible_devices, uuid.c_str(), 1);
  auto variables = callers_environment();
  ::execvpe(words.front().c_str(), c_strings(words).data(), c_strings(variables).data());
  const int cause = errno;
  tell(errno_failure(words.front(), cause).value().message);
  ::_exit(cause == ENOENT ? k_no_such_command : k_cannot_run);
}

// gpuvet stays, to hold the claim for a command that closes its descriptors, and passes signals on.
Result<int> run_to_end(const std::vector<std::string>& words, const std::string& uuid) {
  sigset_t watched;
  sigset_t earlier;
  ::sigemptyset(&watched);
  for (const int number : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}) {
    ::sigaddset(&watched, number);
  }
  ::sigprocmask(SIG_BLOCK, &watched, &earlier);
  const pid_t child = ::fork();
  if (child < 0) {
    return errno_failure("cannot start " + words.front(), errno);
  }
  if (child == 0) {
    ::sigprocmask(SIG_SETMASK, &earlier, nullptr);
    become_command(words, uuid);
  }
  int status = 0;
  while (::waitpid(child, &status, WNOHANG) == 0) {
    // What the terminal sends has reached the command already.
    if (siginfo_t info{};
        ::sigwaitinfo(&watched, &info) > 0 && info.si_signo != SIGCHLD && info.si_code != SI_KERNEL) {
      ::kill(child, info.si_signo);
    }
  }
  return WIFSIGNALED(status) ? k_signal_base + WTERMSIG(status) : WEXITSTATUS(status);
}

Result<Exit> run_exec(const Arguments& arguments) {
  const Root root = TRY(Root::from_environment());
  const Duration timeout = TRY(collect_options(arguments)).timeout;
  const auto end = std::chrono::steady_clock::now() + TRY(arguments.duration("--wait", {}));
  auto claim = claim_free_device(root, arguments.text("--mig"), timeout);
  while (claim.is(Error::Kind::timed_out) && std::chrono::steady_clock::now() < end) {
    std::this_thread::sleep_for(k_claim_retry);
    claim = claim_free_device(root, arguments.text("--mig"), timeout);
  }
  if (claim.is(Error::Kind::timed_out)) {
    tell(claim.error().message);
    return Exit::failed;
  }
  const DeviceClaim held = TRY(std::move(claim));
  return static_cast<Exit>(TRY(run_to_end(arguments.all("COMMAND"), held.uuid)));
}

} // namespace

Command exec_command() {
  return {"exec",
          "Run a command on a free MIG device, and exit with its status",
          {{"--mig", "PROFILE", "The kind of device, such as 1g.5gb", false, true},
           {"--wait", "TIME", "Wait this long for one to come free"},
           {"--timeout", "TIME", "Give up on a driver that has not answered by then (default 10s)"},
           {"COMMAND", "WORD", "The command and its arguments, after --", true, true}},
          run_exec,
          {"text"}};
}

} // namespace gpuvet::cli
