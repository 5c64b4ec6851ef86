#include "handout/each_device.hpp"

#include "input/decode.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <thread>

#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

namespace gpuvet {
namespace {

constexpr Duration k_each_retry{250};
constexpr std::size_t k_longest_job_line = 65536;
// What a pipe can hold. A worker that the command left behind could otherwise keep the last reading going.
constexpr int k_last_reads = 16;

// One of a command's two outputs, which is passed on in whole lines.
struct LabelledOutput {
  Descriptor pipe;
  std::FILE* to = nullptr;
  std::string pending;

  // False when there is nothing to read now.
  bool pass_on(std::string_view label) {
    std::array<char, k_longest_job_line> chunk;
    const auto got = ::read(pipe.get(), chunk.data(), chunk.size());
    if (got == 0) {
      close(label);
    } else if (got > 0) {
      pending.append(chunk.data(), static_cast<std::size_t>(got));
      write(label, pending.size() > k_longest_job_line ? pending.size() : pending.rfind('\n') + 1);
    }
    return got > 0;
  }

  void close(std::string_view label) {
    write(label, pending.size());
    pipe.close();
  }

  void write(std::string_view label, std::size_t length) {
    std::string text;
    for (const auto line : split_lines(std::string_view(pending).substr(0, length))) {
      text += fmt::format("[{}] {}\n", label, line);
    }
    pending.erase(0, length);
    std::fwrite(text.data(), 1, text.size(), to);
    std::fflush(to);
  }
};

struct EachJob {
  DeviceRun run;
  Result<DeviceClaim> claim = failure(Error::Kind::timed_out, "it was not claimed");
  pid_t pid = 0; // while it runs
  std::array<LabelledOutput, 2> outputs;
};

// The devices are read again for each try, since their processes change.
Result<std::vector<EachJob>> claim_each_device(const Root& root, const EachRequest& request) {
  const auto end = std::chrono::steady_clock::now() + request.wait;
  std::vector<EachJob> jobs;
  while (true) {
    const Node node = load_mig_node(root, request.timeout, MigDetail::all);
    for (const Share& share : TRY(visible_mig_devices(node, request.selectors))) {
      auto job = std::ranges::find(jobs, share.uuid(), [](const EachJob& it) { return it.run.uuid; });
      if (job == jobs.end()) {
        job = jobs.insert(job, {.run = {share.index(), share.device->name, share.uuid()}});
      }
      if (!job->claim) {
        job->claim = claim_device(root, share, request.timeout);
      }
      if (!job->claim && !job->claim.is(Error::Kind::timed_out)) {
        return Failure(job->claim.error());
      }
    }
    if (std::ranges::all_of(jobs, [](const EachJob& it) { return it.claim.has_value(); }) ||
        std::chrono::steady_clock::now() >= end) {
      return jobs;
    }
    std::this_thread::sleep_for(k_each_retry);
  }
}

// The child is to this device what `exec` is to one. It keeps nothing of the other devices'.
Result<> start_each_job(std::vector<EachJob>& jobs, EachJob& job, const ClaimedJob& command,
                        const sigset_t& mask) {
  DeviceClaim claim = TRY(std::move(job.claim));
  std::array<Descriptor, 2> writers;
  for (std::size_t i = 0; i < writers.size(); ++i) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
      return errno_failure("cannot make a pipe", errno);
    }
    ::fcntl(ends[0], F_SETFL, O_NONBLOCK);
    job.outputs.at(i) = {Descriptor(ends[0], "a job's output"), i == 0 ? stdout : stderr};
    writers.at(i) = Descriptor(ends[1], "a job's output");
  }
  const Descriptor nothing = TRY(Descriptor::open("/dev/null", O_RDONLY));
  const pid_t child = ::fork();
  if (child != 0) {
    job.pid = std::max(child, 0);
    return child > 0 ? Result<>() : errno_failure("cannot start a process", errno);
  }
  ::dup2(nothing.get(), STDIN_FILENO);
  ::dup2(writers[0].get(), STDOUT_FILENO);
  ::dup2(writers[1].get(), STDERR_FILENO);
  jobs.clear();
  ::sigprocmask(SIG_SETMASK, &mask, nullptr);
  const auto status = run_with_claim(command, std::move(claim));
  if (!status) {
    command.tell(status.error().message);
  }
  ::_exit(status.value_or(126));
}

void collect_each_job(EachJob& job, std::chrono::steady_clock::time_point start) {
  int status = 0;
  if (job.pid == 0 || ::waitpid(job.pid, &status, WNOHANG) == 0) {
    return;
  }
  job.pid = 0;
  job.run.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  job.run.time = std::chrono::duration_cast<Duration>(std::chrono::steady_clock::now() - start);
  for (LabelledOutput& output : job.outputs) {
    for (int reads = 0; reads < k_last_reads && output.pass_on(job.run.index); ++reads) {
    }
    output.close(job.run.index);
  }
}

void follow_each_job(std::vector<EachJob>& jobs, const Descriptor& signals) {
  const auto start = std::chrono::steady_clock::now();
  while (std::ranges::any_of(jobs, [](const EachJob& job) { return job.pid != 0; })) {
    std::vector<pollfd> waits{{.fd = signals.get(), .events = POLLIN}};
    for (const EachJob& job : jobs) {
      for (const LabelledOutput& output : job.outputs) {
        waits.push_back({.fd = output.pipe.get(), .events = POLLIN});
      }
    }
    ::poll(waits.data(), waits.size(), -1);
    signalfd_siginfo signal{};
    // What the terminal sends has reached the commands already.
    const bool passes_on = ::read(signals.get(), &signal, sizeof signal) > 0 && signal.ssi_signo != SIGCHLD &&
                           signal.ssi_code != SI_KERNEL;
    for (EachJob& job : jobs) {
      if (passes_on && job.pid != 0) {
        ::kill(job.pid, static_cast<int>(signal.ssi_signo));
      }
      for (LabelledOutput& output : job.outputs) {
        output.pass_on(job.run.index);
      }
      collect_each_job(job, start);
    }
  }
}

} // namespace

Result<std::vector<DeviceRun>> run_on_each_device(const Root& root, const EachRequest& request,
                                                  const ClaimedJob& job) {
  auto jobs = TRY(claim_each_device(root, request));
  sigset_t watched;
  sigset_t callers_mask;
  ::sigemptyset(&watched);
  for (const int number : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}) {
    ::sigaddset(&watched, number);
  }
  ::sigprocmask(SIG_BLOCK, &watched, &callers_mask);
  const Descriptor signals(::signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK), "signals");
  if (signals.get() < 0) {
    return errno_failure("cannot wait for signals", errno);
  }
  for (EachJob& each : jobs) {
    if (const auto started = start_each_job(jobs, each, job, callers_mask); !started) {
      each.run.status = Failure(started.error());
    }
  }
  follow_each_job(jobs, signals);
  return list_of(jobs, &EachJob::run);
}

} // namespace gpuvet
