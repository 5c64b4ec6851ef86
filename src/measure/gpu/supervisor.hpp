#pragma once

#include "base/worker.hpp"
#include "model/active/results.hpp"

#include <memory>
#include <thread>

namespace gpuvet::active {

// `done` runs from 0 to 1 within each activity.
using Progress = std::function<void(std::string_view activity, double done)>;

// A worker's voice. It names each step before taking it, so that the parent knows which one hung.
class Reporter {
public:
  Reporter(const Channel& channel, Duration deadline) : m_channel(channel), m_deadline(deadline) {}

  void enter(TestStage stage) { m_step.stage = stage; }
  void step(std::string_view what, std::vector<pci::Address> subjects = {});
  void progress(std::string_view activity, double done) const;
  void report(const Results& results) const;
  void report_line(std::string_view line) const;
  // Blames the present step.
  void report_error(const Error& error) const;

  // For a call that is slow on a healthy machine too, such as the first into the driver: it gets three
  // deadlines. `call` must not report.
  template <typename Call>
  auto patiently(const Call& call) const {
    const std::jthread pulse([this](const std::stop_token& stop) { keep_alive(stop); });
    return call();
  }

  // Waits for other workers. That is no hang of this one, and each of them has a deadline of its own.
  void wait_until(const std::function<bool()>& is_time) const;

private:
  void keep_alive(const std::stop_token& stop) const;

  const Channel& m_channel;
  Duration m_deadline;
  TestStop m_step;
};

struct Supervision {
  Duration deadline; // for each step
  Progress progress;
  std::function<void(std::string_view)> on_line;
  Duration planned{};          // how long the work is meant to go on
  bool interdependent = false; // After an error of one worker, the others would wait for it.
};

// Runs `work` in a worker, and gives what it reported. An error, a hang or a crash becomes a TestStop.
Results supervise(const Supervision& supervision, const std::function<Result<>(Reporter&)>& work);
// The same for `count` workers at once, each with its number. A hang or a crash of one ends them all.
std::vector<Results> supervise_all(const Supervision& supervision, std::size_t count,
                                   const std::function<Result<>(std::size_t, Reporter&)>& work);

Result<std::shared_ptr<void>> map_shared_memory(std::size_t bytes);

// A value that this process shares with the workers that it starts from now on.
template <typename T>
Result<std::shared_ptr<T>> share_with_workers() {
  static_assert(std::is_trivially_destructible_v<T>);
  const auto memory = TRY(map_shared_memory(sizeof(T)));
  return std::shared_ptr<T>(memory, new (memory.get()) T{});
}

} // namespace gpuvet::active
