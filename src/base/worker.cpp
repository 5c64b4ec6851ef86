#include "base/worker.hpp"

#include "base/files.hpp"
#include "base/text.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <thread>

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace gpuvet {
namespace {

using Clock = std::chrono::steady_clock;
using FrameLength = std::uint32_t;

constexpr Duration k_exit_grace{500};
constexpr int k_batching_ms = 5;

[[noreturn]] void be_worker(Descriptor pipe, pid_t parent,
                            const std::function<void(const Channel&)>& work) noexcept {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != parent) {
    ::_exit(1);
  }
  release_descriptors(pipe.get());
  const Channel channel(std::move(pipe));
  work(channel);
  // Driver libraries can hang in their exit handlers.
  ::_exit(0);
}

// True when the child closed its end in time.
bool listen(const Descriptor& pipe, Deadline deadline, const std::function<void(std::string_view)>& receive) {
  const auto end = Clock::now() + deadline.total;
  std::string pending;
  std::array<char, 65536> chunk;
  while (true) {
    const auto left = std::min(std::chrono::ceil<Duration>(end - Clock::now()), deadline.silence);
    pollfd wait{.fd = pipe.get(), .events = POLLIN};
    const timespec limit{.tv_sec = left.count() / 1000, .tv_nsec = left.count() % 1000 * 1'000'000};
    const int ready = left.count() > 0 ? ::ppoll(&wait, 1, &limit, nullptr) : 0;
    if (ready == 0) {
      return false;
    }
    const auto got = ready < 0 ? -1 : ::read(pipe.get(), chunk.data(), chunk.size());
    if (got < 0 && errno == EINTR) {
      continue;
    }
    if (got <= 0) {
      return got == 0;
    }
    pending.append(chunk.data(), static_cast<std::size_t>(got));
    deliver_frames(pending, receive);
    // Waking for every small message would cost more than the readings do. The child's exit ends this wait.
    if (static_cast<std::size_t>(got) < chunk.size() / 2) {
      wait.events = 0;
      ::poll(&wait, 1, k_batching_ms);
    }
  }
}

// The child's wait status, unless it is still stuck after a short grace.
std::optional<int> reap(pid_t child) {
  const auto end = Clock::now() + k_exit_grace;
  for (std::chrono::microseconds pause{50};; pause = std::min(pause * 2, decltype(pause){10'000})) {
    int status = 0;
    if (::waitpid(child, &status, WNOHANG) != 0) {
      return status;
    }
    if (Clock::now() > end) {
      return std::nullopt;
    }
    std::this_thread::sleep_for(pause);
  }
}

} // namespace

void deliver_frames(std::string& pending, const std::function<void(std::string_view)>& receive) {
  std::string_view rest = pending;
  FrameLength length = 0;
  while (rest.size() >= sizeof length) {
    std::memcpy(&length, rest.data(), sizeof length);
    if (rest.size() - sizeof length < length) {
      break;
    }
    receive(rest.substr(sizeof length, length));
    rest.remove_prefix(sizeof length + length);
  }
  pending.erase(0, pending.size() - rest.size());
}

void release_descriptors(int keep) {
  for (const auto& name : list_folder("/proc/self/fd").value_or(std::vector<std::string>{})) {
    const auto fd = static_cast<int>(parse_decimal(name).value_or(0));
    if (fd > STDERR_FILENO && fd != keep) {
      ::close(fd);
    }
  }
  const int null = ::open("/dev/null", O_RDWR);
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fd != keep && (null < 0 || ::dup2(null, fd) < 0)) {
      ::close(fd);
    }
  }
}

void Channel::send(std::string_view message) const {
  const auto length = static_cast<FrameLength>(message.size());
  std::string frame(reinterpret_cast<const char*>(&length), sizeof length);
  if (!m_pipe.write_all(frame.append(message))) {
    ::_exit(1); // The parent has stopped listening.
  }
}

Result<StartedWorker> start_worker(const std::function<void(const Channel&)>& work) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
    return errno_failure("cannot start a worker", errno);
  }
  Descriptor reader(ends[0], "worker pipe");
  Descriptor writer(ends[1], "worker pipe");
  const pid_t parent = ::getpid();
  const pid_t child = ::fork();
  if (child < 0) {
    return errno_failure("cannot start a worker", errno);
  }
  if (child == 0) {
    be_worker(std::move(writer), parent, work);
  }
  return StartedWorker{child, std::move(reader)};
}

Result<> run_worker(Deadline deadline, const std::function<void(const Channel&)>& work,
                    const std::function<void(std::string_view)>& receive) {
  const auto [child, reader] = TRY(start_worker(work));
  const auto start = Clock::now();
  if (!listen(reader, deadline, receive)) {
    const auto waited = Clock::now() - start >= deadline.total ? deadline.total : deadline.silence;
    ::kill(child, SIGKILL);
    reap(child);
    return failure(Error::Kind::timed_out, "no answer within {}", format_duration(waited));
  }
  return collect_worker(child);
}

Result<> collect_worker(int pid) {
  const int status = reap(pid).value_or(0);
  if (WIFSIGNALED(status)) {
    return failure(Error::Kind::failed, "the worker died: {}", ::strsignal(WTERMSIG(status)));
  }
  if (WEXITSTATUS(status) != 0) {
    return failure(Error::Kind::failed, "the worker exited with status {}", WEXITSTATUS(status));
  }
  return {};
}

} // namespace gpuvet
