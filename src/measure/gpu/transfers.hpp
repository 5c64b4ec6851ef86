#pragma once

#include "measure/gpu/session.hpp"

#include <span>

namespace gpuvet::active {

// Memory, and the GPU that fills and checks it. A writer that reads its own data back proves nothing.
struct Buffer {
  const CudaSession* owner = nullptr;
  cuda::Pointer at = 0;
};

struct Lane {
  const CudaSession* mover = nullptr;
  Buffer source;
  Buffer target;
  Expected expected;
};

// How much one timed sample moves.
struct Batch {
  std::size_t bytes = 0;
  int repeats = 1;

  // A first, small one, whose speed decides the size of the rest.
  static Batch pilot(std::size_t room);
  // Long enough to hide the cost of starting, and short even on a route that crawls.
  static Batch after_pilot(Batch pilot, double seconds, std::size_t room);

  double total() const { return static_cast<double>(bytes) * repeats; }
};

constexpr int k_samples = 3;

// One measurement: one lane, or two that run against each other.
struct Job {
  Method method = Method::copy;
  std::vector<pci::Address> subjects;
  std::vector<Lane> lanes;
  std::size_t room = 0;
  Batch batch;
  std::vector<double> seconds; // of each sample
  Transfer result;
};

Job job_between(Method method, const CudaSession& from, const CudaSession& to);
// To or from `pinned` memory of host_buffer_size().
Job job_with_host(Method method, const CudaSession& session, void* pinned);
std::size_t host_buffer_size(const CudaSession& session);

// The jobs of one call run at once, and must share no GPU.
class Mover {
public:
  explicit Mover(Reporter& reporter, std::function<void()> while_loaded = {})
      : m_reporter(reporter), m_while_loaded(std::move(while_loaded)) {}

  // Moves the data once, and checks it: enough to prove the route, or the whole buffer.
  Result<> verify(std::span<Job> jobs) const;
  Result<> verify_whole(std::span<Job> jobs) const;
  // Times it, and checks what the timed transfers left.
  Result<> time(std::span<Job> jobs) const;
  // Times the smallest transfers. `seconds` is then the time of one.
  Result<> time_latency(std::span<Job> jobs) const;

private:
  Result<> each_lane(std::span<Job> jobs, const std::function<Result<>(Job&, Lane&)>& action) const;
  Result<> prepare(std::span<Job> jobs) const;
  Result<> take_sample(std::span<Job> jobs) const;
  Result<> check(std::span<Job> jobs) const;

  Reporter& m_reporter;
  std::function<void()> m_while_loaded;
};

} // namespace gpuvet::active
