#pragma once

#include "measure/gpu/session.hpp"

namespace gpuvet::active {

// All the memory that a device has free, for passes that write all of it and then read all of it back.
// That order finds two addresses that lead to one cell, and leaves nothing to be read from a cache.
class FreeMemory {
public:
  static Result<FreeMemory> open(const CudaSession& session);

  // Allocates all but `reserve`. That can take several steps, and `before_each` announces them.
  Result<> take(std::size_t reserve, const std::function<void()>& before_each);
  Result<> give_back(const std::function<void()>& before_each);

  // Only queues a pass, so that several GPUs can work at once.
  Result<> start_pass();
  // Offsets count from the start of what was taken.
  Result<Transfer> end_pass() const;

private:
  struct Chunk {
    cuda::Pointer at = 0;
    std::size_t bytes = 0;
    Expected expected;
  };

  FreeMemory(const CudaSession& session, kernels::Tally* tallies) : m_session(&session), m_tallies(tallies) {}

  const CudaSession* m_session;
  kernels::Tally* m_tallies; // pinned, one for each chunk
  std::vector<Chunk> m_chunks;
};

} // namespace gpuvet::active
