#pragma once

#include "nvidia/nccl_abi.hpp"

#include <optional>
#include <span>
#include <vector>

namespace gpusim {

// The memory through which the processes of one job exchange their data. As with NCCL, each call waits for
// every rank, for ever if need be.
class Meeting {
public:
  // It lasts as long as this process.
  static std::optional<gpuvet::nccl::UniqueId> open();
  static std::optional<Meeting> join(const gpuvet::nccl::UniqueId& id, std::size_t rank, std::size_t ranks);

  // Every rank gives as many words, and gets their sums.
  std::vector<unsigned> sum(std::span<const unsigned> own);

private:
  Meeting(unsigned* memory, std::size_t rank, std::size_t ranks)
      : m_memory(memory), m_rank(rank), m_ranks(ranks) {}

  unsigned* m_memory; // a count of arrivals, and two slots for each rank
  std::size_t m_rank;
  std::size_t m_ranks;
  unsigned m_rounds = 0;
};

} // namespace gpusim
