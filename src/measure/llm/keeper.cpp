#include "measure/llm/keeper.hpp"

#include "base/program.hpp"
#include "base/text.hpp"
#include "base/worker.hpp"
#include "input/probe/run_json.hpp"
#include "measure/llm/descendants.hpp"
#include "measure/llm/server_output.hpp"
#include "measure/llm/without_p2p.hpp"

#include <cerrno>
#include <csignal>

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

namespace gpuvet::probe {
namespace {

class ServerWatch {
public:
  ServerWatch(const Keeping& keeping, const Descriptor& line)
      : m_keeping(keeping), m_line(line), m_output(keeping.secrets) {}

  Result<Launch> run() {
    TRY(start());
    // A command that ends well may have left the server in the background.
    while (m_requests == 0 && !m_is_alone && m_status.value_or(0) == 0) {
      wait_a_moment();
    }
    Launch launch{.p2p_off = runs_without_p2p(::getpid())};
    if (m_is_alone || m_status.value_or(0) != 0) {
      launch.exit_status = m_status;
    }
    read_output();
    // What a server prints while it is being stopped is no fault of the machine.
    m_output.add_to(launch);
    launch.killed = !stop_gently();
    kill_all();
    if (!m_is_alone) {
      launch.survivors = list_of(descendants_of(::getpid()), [&](const Descendant& process) {
        return fmt::format("{} ({})", printable(process.name), process.pid);
      });
    }
    return launch;
  }

private:
  using Clock = std::chrono::steady_clock;

  Result<> start() {
    std::array<int, 2> ends{};
    if (::prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 || ::pipe2(ends.data(), O_CLOEXEC) != 0) {
      return errno_failure("cannot start the server", errno);
    }
    m_pipe = Descriptor(ends[0], "the server's output");
    const Descriptor writer(ends[1], "the server's output");
    ::fcntl(m_pipe.get(), F_SETFL, O_NONBLOCK);
    const auto prepare = [&] {
      ::dup2(writer.get(), STDOUT_FILENO);
      ::dup2(writer.get(), STDERR_FILENO);
      for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM}) {
        std::signal(number, SIG_DFL);
      }
      sigset_t none;
      ::sigemptyset(&none);
      ::sigprocmask(SIG_SETMASK, &none, nullptr);
    };
    m_shell = TRY(start_program({.words = {"/bin/sh", "-c", m_keeping.command.text},
                                 .environment = m_keeping.command.environment,
                                 .prepare = prepare}));
    return {};
  }

  // As much as the largest pipe holds, so that an endless writer cannot keep the keeper from its other work.
  void read_output() {
    std::array<char, 64 * k_kib> chunk;
    for (int turn = 0; turn < 16 && m_pipe.get() >= 0; ++turn) {
      const auto got = ::read(m_pipe.get(), chunk.data(), chunk.size());
      if (got < 0) {
        return;
      }
      m_output.feed({chunk.data(), static_cast<std::size_t>(got)});
      if (got == 0) {
        m_pipe.close();
      }
    }
  }

  void wait_a_moment() {
    std::array waits{pollfd{.fd = m_pipe.get(), .events = POLLIN},
                     pollfd{.fd = m_is_orphan ? -1 : m_line.get(), .events = POLLIN}};
    ::poll(waits.data(), waits.size(), 20);
    read_output();
    if (char request = 0; waits[1].revents != 0) {
      m_is_orphan = ::read(m_line.get(), &request, 1) != 1;
      m_requests = m_is_orphan ? std::max(m_requests, 1) : m_requests + 1;
    }
    int status = 0;
    pid_t ended = 0;
    while ((ended = ::waitpid(-1, &status, WNOHANG)) > 0) {
      if (ended == m_shell) {
        m_status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
      }
    }
    m_is_alone = ended < 0;
  }

  static void signal_all(int number) {
    for (const Descendant& process : descendants_of(::getpid())) {
      ::kill(process.pid, number);
    }
  }

  bool stop_gently() {
    signal_all(SIGTERM);
    signal_all(SIGCONT);
    for (const auto end = Clock::now() + m_keeping.grace;
         !m_is_alone && m_requests < 2 && Clock::now() < end;) {
      wait_a_moment();
    }
    return m_is_alone;
  }

  // Again and again, since a process may fork between the look and the signal.
  void kill_all() {
    for (const auto end = Clock::now() + k_kill_wait; !m_is_alone && Clock::now() < end;) {
      signal_all(SIGKILL);
      wait_a_moment();
    }
  }

  const Keeping& m_keeping;
  const Descriptor& m_line;
  ServerOutput m_output;
  Descriptor m_pipe;
  pid_t m_shell = 0;
  std::optional<int> m_status; // the shell's
  int m_requests = 0;          // to stop
  bool m_is_orphan = false;    // gpuvet has gone.
  bool m_is_alone = false;     // No process of the server is left.
};

// An exception must not unwind into the frames that were copied from the parent.
[[noreturn]] void be_keeper(const Keeping& keeping,
                            const Descriptor& line) noexcept { // NOLINT(bugprone-exception-escape)
  // Whatever ends gpuvet, its process group or everything of its name must leave the keeper to clean up.
  ::setsid();
  ::prctl(PR_SET_NAME, "server-keeper");
  release_descriptors(line.get());
  const auto launch = ServerWatch(keeping, line).run();
  std::ignore = line.write_all(launch ? to_text(launch_json(*launch)) : launch.error().message);
  ::_exit(launch ? 0 : 1);
}

} // namespace

Result<Keeper> start_keeper(const Keeping& keeping) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return errno_failure("cannot start the server", errno);
  }
  Descriptor ours(ends[0], "the server's keeper");
  const Descriptor theirs(ends[1], "gpuvet");
  sigset_t all;
  sigset_t earlier;
  ::sigfillset(&all);
  ::sigprocmask(SIG_BLOCK, &all, &earlier); // The keeper leaves them blocked.
  const pid_t pid = ::fork();
  if (pid == 0) {
    be_keeper(keeping, theirs);
  }
  const int cause = errno;
  ::sigprocmask(SIG_SETMASK, &earlier, nullptr);
  if (pid < 0) {
    return errno_failure("cannot start the server", cause);
  }
  return Keeper{pid, std::move(ours)};
}

} // namespace gpuvet::probe
