#include "measure/gpu/free_memory.hpp"

#include <algorithm>

namespace gpuvet::active {
namespace {

// A tally counts in 32 bits, and free memory need not be in one piece.
constexpr std::size_t k_largest_chunk = k_gib;
constexpr std::size_t k_smallest_chunk = 2 * k_mib; // the size of a GPU's pages
constexpr std::size_t k_most_chunks = 4096;

} // namespace

Result<FreeMemory> FreeMemory::open(const CudaSession& session) {
  void* pinned = TRY(session.pin(k_most_chunks * sizeof(kernels::Tally)));
  return FreeMemory(session, static_cast<kernels::Tally*>(pinned));
}

Result<> FreeMemory::take(std::size_t reserve, const std::function<void()>& before_each) {
  const cuda::Driver& driver = m_session->driver();
  TRY(m_session->make_current());
  // MIG devices of one GPU instance share its memory, so this buffer may be all that one of them gets.
  m_chunks = {{m_session->source(), m_session->size()}};
  for (std::size_t most = k_largest_chunk; m_chunks.size() < k_most_chunks;) {
    before_each();
    std::size_t free = 0;
    std::size_t total = 0;
    TRY(driver.cuMemGetInfo_v2(&free, &total));
    Chunk chunk{.bytes =
                    std::min(most, free - std::min(free, reserve)) / k_smallest_chunk * k_smallest_chunk};
    if (chunk.bytes == 0) {
      break;
    }
    const auto outcome = driver.cuMemAlloc_v2(&chunk.at, chunk.bytes);
    if (cuda::failed_with(outcome, cuda::Status::out_of_memory)) {
      most = chunk.bytes / 2;
    } else {
      TRY(outcome);
      m_chunks.push_back(chunk);
    }
  }
  return {};
}

Result<> FreeMemory::give_back(const std::function<void()>& before_each) {
  TRY(m_session->make_current());
  for (; m_chunks.size() > 1; m_chunks.pop_back()) {
    before_each();
    TRY(m_session->driver().cuMemFree_v2(m_chunks.back().at));
  }
  return {};
}

Result<> FreeMemory::start_pass() {
  const CudaSession& session = *m_session;
  const auto on_host = reinterpret_cast<cuda::Pointer>(m_tallies);
  const std::size_t tally_bytes = m_chunks.size() * sizeof(kernels::Tally);
  std::fill_n(m_tallies, m_chunks.size(), kernels::Tally{});
  TRY(session.copy(session.target(), on_host, tally_bytes));
  for (Chunk& chunk : m_chunks) {
    chunk.expected = {fresh_seed(), chunk.expected.seed};
    TRY(session.fill(chunk.at, chunk.bytes, chunk.expected.seed));
  }
  cuda::Pointer tally = session.target();
  for (const auto& [at, bytes, expected] : m_chunks) {
    TRY(session.launch(kernels::Check{at, bytes / sizeof(kernels::Element), expected.seed, expected.terms,
                                      expected.earlier_seed, tally}));
    tally += sizeof(kernels::Tally);
  }
  return session.copy(on_host, session.target(), tally_bytes);
}

Result<Transfer> FreeMemory::end_pass() const {
  TRY(m_session->wait());
  Transfer all{.outcome = Outcome::delivered};
  for (std::size_t i = 0; i < m_chunks.size(); ++i) {
    const Transfer found = TRY(read_check(m_tallies[i], m_chunks[i].bytes, m_chunks[i].expected.seed));
    if (found.failed() && !all.failed()) {
      all.outcome = Outcome::corrupt;
      all.first_wrong = all.bytes + found.first_wrong;
    }
    all.bytes += found.bytes;
    all.wrong_bytes += found.wrong_bytes;
  }
  return all;
}

} // namespace gpuvet::active
