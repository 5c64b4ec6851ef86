#include "measure/gpu/supervisor.hpp"

#include "input/active/input.hpp"
#include "input/active/stored.hpp"

#include <algorithm>
#include <cerrno>
#include <condition_variable>
#include <csignal>
#include <mutex>

#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

namespace gpuvet::active {
namespace {

// Steps are finite, and each has its own deadline, so this is only a last resort.
constexpr Duration k_longest_worker = std::chrono::hours(1);
constexpr int k_pulses_per_deadline = 4;
constexpr int k_extra_deadlines = 2;
constexpr int k_tick_ms = 100;
// Waking for every small message would cost more than the steps do.
constexpr int k_gathering_ms = 5;
// A longer gap between two ticks means that gpuvet was suspended, and its workers with it.
constexpr Duration k_longest_tick{1000};

// A message is one of these letters, then its text.
constexpr char k_step_message = 'S';
constexpr char k_progress_message = 'P';
constexpr char k_results_message = 'R';
constexpr char k_line_message = 'L';
constexpr char k_end_message = 'E';
constexpr double k_progress_scale = 1000;

TestStop read_step(std::string_view text) {
  Scanner scanner(text);
  TestStop stop{.stage = static_cast<TestStage>(scanner.decimal<int>().value_or(0))};
  while (scanner.skip(" ")) {
    if (const auto address = pci::scan_address(scanner)) {
      stop.subjects.push_back(*address);
    }
  }
  scanner.skip("|");
  stop.step = scanner.rest();
  return stop;
}

// What the parent knows of one worker.
class Supervised {
public:
  using Clock = std::chrono::steady_clock;

  explicit Supervised(const Supervision& supervision) : m_supervision(&supervision) {}

  void start(std::size_t number, const std::function<Result<>(std::size_t, Reporter&)>& work) {
    auto started = start_worker([&](const Channel& channel) {
      Reporter reporter(channel, m_supervision->deadline);
      if (const auto outcome = work(number, reporter); !outcome) {
        reporter.report_error(outcome.error());
      }
      // The driver frees the contexts as the process ends, and that can hang too.
      reporter.enter(TestStage::start);
      reporter.step("letting go of the GPUs");
      channel.send({&k_end_message, 1});
    });
    started ? void(m_worker = std::move(*started)) : stop(Reason::crash, started.error().message);
  }

  // Negative once the worker has ended.
  int pipe() const { return m_worker.pipe.get(); }
  bool ends_all() const { return m_broke || (m_supervision->interdependent && !m_results.stops.empty()); }

  void listen() {
    std::array<char, 65536> chunk;
    const auto got = TEMP_FAILURE_RETRY(::read(pipe(), chunk.data(), chunk.size()));
    m_silence = {};
    if (got > 0) {
      m_pending.append(chunk.data(), static_cast<std::size_t>(got));
      deliver_frames(m_pending, [&](std::string_view message) { receive(message); });
      return;
    }
    m_worker.pipe.close();
    if (const auto ended = collect_worker(m_worker.pid); !ended || !m_heard) {
      stop(Reason::crash, (ended ? m_heard : ended).error().message);
    }
  }

  void bear_silence(Clock::duration tick) { m_silence += tick; }

  // The driver frees one process's contexts after the other's, so a worker that is done may be in a queue.
  void note_exit_of_other() { m_silence = m_heard ? Clock::duration{} : m_silence; }

  void check_deadline(bool is_overdue) {
    if (pipe() >= 0 && (is_overdue || m_silence > m_supervision->deadline)) {
      const auto waited = std::chrono::round<std::chrono::seconds>(Clock::now() - m_step_start);
      stop(Reason::hang,
           "no answer within " + format_duration(std::max<Duration>(waited, m_supervision->deadline)));
    }
  }

  void kill() const {
    if (pipe() >= 0) {
      ::kill(m_worker.pid, SIGKILL);
    }
  }

  Results results() && {
    if (pipe() >= 0) {
      (void)collect_worker(m_worker.pid);
    }
    classify_causes(m_results); // The worker reports in the stored form.
    return std::move(m_results);
  }

private:
  void receive(std::string_view message) {
    const auto text = message.substr(1);
    if (message.front() == k_step_message) {
      m_last_step = text;
      m_step_start = Clock::now();
    } else if (message.front() == k_progress_message && m_supervision->progress) {
      m_supervision->progress(after(text, " ").value_or(""),
                              Scanner(text).decimal<int>().value_or(0) / k_progress_scale);
    } else if (message.front() == k_results_message) {
      auto more = restore(text);
      more ? m_results.merge(std::move(*more)) : void(m_garbled = more.error());
    } else if (message.front() == k_line_message) {
      m_supervision->on_line(text);
    } else if (message.front() == k_end_message) {
      m_heard = m_garbled ? Failure(*m_garbled) : Result<>();
    }
  }

  void stop(Reason reason, std::string message) {
    TestStop& stop = m_results.stops.emplace_back(read_step(m_last_step));
    stop.reason = reason;
    stop.message = std::move(message);
    m_broke = true;
  }

  const Supervision* m_supervision;
  StartedWorker m_worker;
  std::string m_pending;
  Results m_results;
  std::string m_last_step;
  Clock::time_point m_step_start = Clock::now();
  Clock::duration m_silence{};
  Result<> m_heard = failure(Error::Kind::failed, "the worker ended before its work did");
  std::optional<Error> m_garbled;
  bool m_broke = false;
};

void listen_to_workers(std::vector<Supervised>& workers, Duration longest) {
  using Clock = Supervised::Clock;
  const auto is_running = [](const Supervised& worker) { return worker.pipe() >= 0; };
  Clock::duration elapsed{};
  for (auto last = Clock::now();
       std::ranges::any_of(workers, is_running) && std::ranges::none_of(workers, &Supervised::ends_all);) {
    auto waits = list_of(workers, [](const Supervised& worker) { return pollfd{.fd = worker.pipe()}; });
    ::poll(waits.data(), waits.size(), k_gathering_ms); // A worker's exit ends this wait.
    std::ranges::for_each(waits, [](pollfd& wait) { wait.events = POLLIN; });
    ::poll(waits.data(), waits.size(), k_tick_ms);
    const auto now = Clock::now();
    const auto tick = std::min<Clock::duration>(now - std::exchange(last, now), k_longest_tick);
    elapsed += tick;
    for (std::size_t i = 0; i < workers.size(); ++i) {
      waits[i].revents != 0 ? workers[i].listen() : workers[i].bear_silence(tick);
      if (waits[i].revents != 0 && !is_running(workers[i])) {
        std::ranges::for_each(workers, &Supervised::note_exit_of_other);
      }
      workers[i].check_deadline(elapsed > longest);
    }
  }
}

} // namespace

void Reporter::step(std::string_view what, std::vector<pci::Address> subjects) {
  m_step.step = what;
  m_step.subjects = std::move(subjects);
  m_channel.send(fmt::format("{}{} {}|{}", k_step_message, static_cast<int>(m_step.stage),
                             fmt::join(m_step.subjects, " "), what));
}

void Reporter::progress(std::string_view activity, double done) const {
  m_channel.send(
      fmt::format("{}{} {}", k_progress_message, static_cast<int>(done * k_progress_scale), activity));
}

void Reporter::report(const Results& results) const {
  m_channel.send(k_results_message + store(results));
}

void Reporter::report_line(std::string_view line) const {
  m_channel.send(fmt::format("{}{}", k_line_message, line));
}

void Reporter::report_error(const Error& error) const {
  TestStop stop = m_step;
  stop.reason = error.kind == Error::Kind::absent ? Reason::no_library : Reason::error;
  stop.message = error.message;
  stop.code = error.code;
  report({.stops = {stop}});
}

void Reporter::keep_alive(const std::stop_token& stop) const {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any stopped;
  for (int pulse = 0; pulse < k_pulses_per_deadline * k_extra_deadlines; ++pulse) {
    if (stopped.wait_for(lock, stop, m_deadline / k_pulses_per_deadline,
                         [&] { return stop.stop_requested(); })) {
      return;
    }
    m_channel.send(" ");
  }
}

void Reporter::wait_until(const std::function<bool()>& is_time) const {
  constexpr Duration pause{5};
  while (!is_time()) {
    m_channel.send(" ");
    std::this_thread::sleep_for(pause);
  }
}

std::vector<Results> supervise_all(const Supervision& supervision, std::size_t count,
                                   const std::function<Result<>(std::size_t, Reporter&)>& work) {
  std::vector<Supervised> workers;
  workers.reserve(count);
  for (std::size_t number = 0; number < count; ++number) {
    workers.emplace_back(supervision).start(number, work);
  }
  listen_to_workers(workers, supervision.planned + k_longest_worker);
  std::ranges::for_each(workers, &Supervised::kill);
  std::vector<Results> results;
  results.reserve(count);
  for (Supervised& worker : workers) {
    results.push_back(std::move(worker).results());
  }
  return results;
}

Results supervise(const Supervision& supervision, const std::function<Result<>(Reporter&)>& work) {
  return supervise_all(supervision, 1, [&](std::size_t, Reporter& reporter) { return work(reporter); })
      .front();
}

Result<std::shared_ptr<void>> map_shared_memory(std::size_t bytes) {
  void* memory = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    return errno_failure("cannot share memory with the workers", errno);
  }
  return std::shared_ptr<void>(memory, [bytes](void* mapped) { ::munmap(mapped, bytes); });
}

} // namespace gpuvet::active
