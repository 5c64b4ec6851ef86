#include "measure/gpu/transfers.hpp"

#include <algorithm>

namespace gpuvet::active {
namespace {

constexpr std::size_t k_verified_bytes = 32 * k_mib;
// Pinning takes longer than the transfers do, and PCIe is full long before this size.
constexpr std::size_t k_largest_host_buffer = 64 * k_mib;
constexpr std::size_t k_pilot_bytes = 4 * k_mib;
constexpr double k_sample_seconds = 0.02;
constexpr double k_fewest_repeats = 4;
constexpr double k_most_repeats = 32;
constexpr int k_latency_repeats = 16;

Result<> queue_transfer(Method method, const Lane& lane, std::size_t bytes) {
  const CudaSession& mover = *lane.mover;
  if (method == Method::write || method == Method::read || method == Method::local_kernel) {
    return mover.launch(kernels::Copy{lane.target.at, lane.source.at, bytes / sizeof(kernels::Element)});
  }
  if (lane.source.owner == lane.target.owner) {
    return mover.copy(lane.target.at, lane.source.at, bytes);
  }
  TRY(mover.make_current());
  return mover.driver().cuMemcpyPeerAsync(lane.target.at, lane.target.owner->context(), lane.source.at,
                                          lane.source.owner->context(), bytes, mover.stream());
}

Result<Transfer> check_lane(const Job& job, const Lane& lane) {
  Transfer found = TRY(lane.target.owner->check(lane.target.at, job.batch.bytes, lane.expected));
  const bool wrote_to_peer = is_direct(job.method) && lane.target.owner != lane.mover;
  if (found.failed() && wrote_to_peer &&
      !TRY(lane.mover->check(lane.target.at, job.batch.bytes, lane.expected)).failed()) {
    found.outcome = Outcome::mirrored;
  }
  return found;
}

} // namespace

Batch Batch::pilot(std::size_t room) {
  return {std::min(room, k_pilot_bytes), 1};
}

Batch Batch::after_pilot(Batch pilot, double seconds, std::size_t room) {
  const double wanted = pilot.total() / seconds * k_sample_seconds;
  const auto mebibytes = static_cast<std::size_t>(std::max(wanted / k_fewest_repeats / k_mib, 1.0));
  const std::size_t bytes = std::min(mebibytes * k_mib, room);
  return {bytes, static_cast<int>(
                     std::clamp(wanted / static_cast<double>(bytes), k_fewest_repeats, k_most_repeats))};
}

Job job_between(Method method, const CudaSession& from, const CudaSession& to) {
  const auto lane = [](const CudaSession& mover, const CudaSession& source, const CudaSession& target) {
    return Lane{&mover, {&source, source.source()}, {&target, target.target()}};
  };
  Job job{.method = method, .subjects = {from.address()}, .room = std::min(from.size(), to.size())};
  job.lanes = {method == Method::read ? lane(from, to, from) : lane(from, from, to)};
  if (method == Method::both_ways) {
    job.lanes.push_back(lane(to, to, from));
  }
  if (&from != &to) {
    job.subjects.push_back(to.address());
  }
  return job;
}

std::size_t host_buffer_size(const CudaSession& session) {
  return std::min(session.size(), k_largest_host_buffer);
}

Job job_with_host(Method method, const CudaSession& session, void* pinned) {
  Job job = job_between(method, session, session);
  Lane& lane = job.lanes.front();
  (method == Method::to_gpu ? lane.source : lane.target).at = reinterpret_cast<cuda::Pointer>(pinned);
  job.room = host_buffer_size(session);
  return job;
}

Result<> Mover::each_lane(std::span<Job> jobs, const std::function<Result<>(Job&, Lane&)>& action) const {
  for (Job& job : jobs) {
    m_reporter.step(in_words(job.method), job.subjects);
    for (Lane& lane : job.lanes) {
      TRY(action(job, lane));
    }
  }
  return {};
}

// The target gets a pattern too, so that nothing left by an earlier test can pass for this one's data.
Result<> Mover::prepare(std::span<Job> jobs) const {
  TRY(each_lane(jobs, [](Job& job, Lane& lane) -> Result<> {
    lane.expected = {fresh_seed(), fresh_seed()};
    TRY(lane.source.owner->fill(lane.source.at, job.room, lane.expected.seed));
    return lane.target.owner->fill(lane.target.at, job.room, lane.expected.earlier_seed);
  }));
  return each_lane(jobs, [](Job&, Lane& lane) -> Result<> {
    TRY(lane.source.owner->wait());
    return lane.target.owner->wait();
  });
}

Result<> Mover::check(std::span<Job> jobs) const {
  return each_lane(jobs, [](Job& job, Lane& lane) -> Result<> {
    if (!job.result.failed()) {
      job.result = TRY(check_lane(job, lane));
    }
    return {};
  });
}

Result<> Mover::take_sample(std::span<Job> jobs) const {
  TRY(each_lane(jobs, [](Job& job, Lane& lane) -> Result<> {
    TRY(lane.mover->hold());
    TRY(queue_transfer(job.method, lane, job.batch.bytes)); // to warm up
    TRY(lane.mover->start_clock());
    for (int i = 0; i < job.batch.repeats; ++i) {
      TRY(queue_transfer(job.method, lane, job.batch.bytes));
    }
    return lane.mover->stop_clock();
  }));
  for (Job& job : jobs) {
    job.seconds.push_back(0);
    std::ranges::for_each(job.lanes, &CudaSession::release, &Lane::mover);
  }
  if (m_while_loaded) {
    m_while_loaded();
  }
  return each_lane(jobs, [](Job& job, Lane& lane) -> Result<> {
    const double seconds = TRY(lane.mover->wait_for_seconds());
    job.seconds.back() = std::max(job.seconds.back(), seconds);
    return {};
  });
}

Result<> Mover::verify(std::span<Job> jobs) const {
  for (Job& job : jobs) {
    job.room = std::min(job.room, k_verified_bytes);
  }
  return verify_whole(jobs);
}

Result<> Mover::verify_whole(std::span<Job> jobs) const {
  for (Job& job : jobs) {
    job.batch.bytes = job.room;
  }
  TRY(prepare(jobs));
  TRY(each_lane(jobs,
                [](Job& job, Lane& lane) { return queue_transfer(job.method, lane, job.batch.bytes); }));
  TRY(each_lane(jobs, [](Job&, Lane& lane) { return lane.mover->wait(); }));
  return check(jobs);
}

Result<> Mover::time(std::span<Job> jobs) const {
  TRY(prepare(jobs));
  for (Job& job : jobs) {
    job.batch = Batch::pilot(job.room);
  }
  TRY(take_sample(jobs));
  for (Job& job : jobs) {
    job.batch = Batch::after_pilot(job.batch, job.seconds.back(), job.room);
    job.seconds.clear();
  }
  for (int sample = 0; sample < k_samples; ++sample) {
    TRY(take_sample(jobs));
  }
  TRY(check(jobs));
  for (Job& job : jobs) {
    std::vector<double> rates = job.seconds;
    for (double& value : rates) {
      value = job.batch.total() * static_cast<double>(job.lanes.size()) / value;
    }
    job.result.rate = Spread::of(rates);
  }
  return {};
}

Result<> Mover::time_latency(std::span<Job> jobs) const {
  for (Job& job : jobs) {
    job.batch = {sizeof(kernels::Element), k_latency_repeats};
    job.seconds.clear();
  }
  for (int sample = 0; sample < k_samples; ++sample) {
    TRY(take_sample(jobs));
    for (Job& job : jobs) {
      job.seconds.back() /= k_latency_repeats;
    }
  }
  return {};
}

} // namespace gpuvet::active
