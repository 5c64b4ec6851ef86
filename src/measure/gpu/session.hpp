#pragma once

#include "measure/gpu/supervisor.hpp"
#include "measure/kernels/parameters.hpp"
#include "nvidia/cuda.hpp"

namespace gpuvet::active {

// Starts the driver in this worker. With `uuids`, it sees only those devices.
Result<cuda::Driver> start_cuda(const Root& root, Reporter& reporter,
                                const std::optional<std::vector<std::string>>& uuids);

// A buffer's contents are the pattern of a seed. No seed is used twice, in this run or another.
kernels::Wide fresh_seed();
// Makes the seeds that follow the same in every worker that gives the same `start`.
void align_seeds(kernels::Wide start);
kernels::Wide random_seed();

// What a check expects to find: the sum of the patterns of `terms` seeds, in place of that of `earlier_seed`.
struct Expected {
  kernels::Wide seed = 0;
  kernels::Wide earlier_seed = 0;
  kernels::Wide terms = 1;
};

// What a check of `bytes` found. An error when the tally is not that of `seed`, so that the check never ran.
Result<Transfer> read_check(const kernels::Tally& tally, std::size_t bytes, kernels::Wide seed);

// One device's context, stream, kernels and two buffers. The worker's exit releases them: a driver that has
// just failed a test may hang in its clean-up.
class CudaSession {
public:
  // The buffers are smaller than `size` where memory is short.
  static Result<CudaSession> open(const cuda::Driver& driver, int ordinal, std::size_t size,
                                  Reporter& reporter);

  const cuda::Driver& driver() const { return *m_driver; }
  cuda::Device device() const { return m_device; }
  cuda::Context context() const { return m_context; }
  cuda::Stream stream() const { return m_stream; }
  const pci::Address& address() const { return m_address; }
  const cuda::Identity& identity() const { return m_identity; }

  std::size_t size() const { return m_size; }
  cuda::Pointer source() const { return m_source; }
  cuda::Pointer target() const { return m_target; }

  Result<> make_current() const { return m_driver->cuCtxSetCurrent(m_context); }
  Result<> wait() const;

  // These only queue their work.
  Result<> fill(cuda::Pointer buffer, std::size_t bytes, kernels::Wide seed) const;
  Result<> copy(cuda::Pointer to, cuda::Pointer from, std::size_t bytes) const;
  template <typename Job>
  Result<> launch(Job job) const {
    return launch(Job::k_name, &job, m_multiprocessors, kernels::k_block_threads);
  }
  // For a kernel that waits, and must leave room for others.
  template <typename Job>
  Result<> launch_alone(Job job) const {
    return launch(Job::k_name, &job, 1, 1);
  }

  // Waits, and has this GPU look at a buffer.
  Result<Transfer> check(cuda::Pointer buffer, std::size_t bytes, Expected expected) const;
  // Has the processor look at a buffer's start, which does not rest on the check kernel being right.
  Result<bool> processor_agrees(cuda::Pointer buffer, kernels::Wide seed) const;

  // Host memory that stays until the worker ends. It has the same address on every GPU.
  Result<void*> pin(std::size_t bytes) const;

  // For kernels that fill a Tally: clear it before, and read it after.
  cuda::Pointer tally() const { return m_tally; }
  Result<> clear_tally() const;
  Result<kernels::Tally> read_tally(kernels::Wide seed) const;
  // A word of host memory, set to zero, for kernels to signal through.
  cuda::Pointer cleared_signal() const;

  // What is queued after hold() starts only at release(), so that the cost of queueing it is not timed.
  Result<> hold() const;
  void release() const;
  Result<> start_clock() const;
  Result<> stop_clock() const;
  Result<double> wait_for_seconds() const;

private:
  struct Shared; // pinned host memory

  CudaSession() = default;

  Result<> create(std::size_t size);
  Result<> allocate_buffers(std::size_t size);
  Result<> launch(const char* name, void* job, unsigned blocks, unsigned threads) const;

  const cuda::Driver* m_driver = nullptr;
  cuda::Device m_device = 0;
  cuda::Identity m_identity;
  pci::Address m_address;
  cuda::Context m_context = nullptr;
  cuda::Stream m_stream = nullptr;
  cuda::Event m_start = nullptr;
  cuda::Event m_end = nullptr;
  std::map<std::string_view, cuda::Kernel> m_kernels;
  unsigned m_multiprocessors = 0;
  std::size_t m_size = 0;
  cuda::Pointer m_source = 0;
  cuda::Pointer m_target = 0;
  cuda::Pointer m_tally = 0;
  Shared* m_shared = nullptr;
};

// A session on each of the devices, in that order.
Result<std::vector<CudaSession>> open_sessions(const cuda::Driver& driver,
                                               const std::vector<std::string>& uuids, std::size_t size,
                                               Reporter& reporter);

// CUDA leaves out the "GPU-" or "MIG-" that NVML puts in front.
bool same_uuid(std::string_view with_prefix, std::string_view bare);

} // namespace gpuvet::active
