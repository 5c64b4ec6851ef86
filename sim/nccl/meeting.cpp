#include "nccl/meeting.hpp"

#include "common/server.hpp"

#include <climits>

#include <algorithm>
#include <atomic>
#include <cstdio>

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace gpusim {
namespace {

constexpr std::size_t k_most_ranks = 256;

std::size_t slot_words() {
  return runtime().computed / sizeof(unsigned);
}

// Pages that nobody touches cost nothing.
std::size_t meeting_bytes() {
  return (1 + 2 * k_most_ranks * slot_words()) * sizeof(unsigned);
}

} // namespace

std::optional<gpuvet::nccl::UniqueId> Meeting::open() {
  const int file = ::memfd_create("nccl-meeting", MFD_CLOEXEC);
  if (file < 0 || ::ftruncate(file, static_cast<off_t>(meeting_bytes())) != 0) {
    return std::nullopt;
  }
  gpuvet::nccl::UniqueId id{};
  std::snprintf(id.bytes, sizeof id.bytes, "/proc/%d/fd/%d", ::getpid(), file);
  return id;
}

std::optional<Meeting> Meeting::join(const gpuvet::nccl::UniqueId& id, std::size_t rank, std::size_t ranks) {
  const int file = ::open(id.bytes, O_RDWR | O_CLOEXEC);
  void* memory = ::mmap(nullptr, meeting_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  ::close(file);
  if (memory == MAP_FAILED || ranks > k_most_ranks) {
    return std::nullopt;
  }
  return Meeting(static_cast<unsigned*>(memory), rank, ranks);
}

std::vector<unsigned> Meeting::sum(std::span<const unsigned> own) {
  // No rank can be two rounds ahead, so two slots are enough.
  unsigned* slots = m_memory + 1 + (m_rounds++ % 2) * k_most_ranks * slot_words();
  std::ranges::copy(own, slots + m_rank * slot_words());
  const std::atomic_ref arrivals(*m_memory);
  const std::size_t everyone = m_rounds * m_ranks;
  if (++arrivals == everyone) {
    ::syscall(SYS_futex, m_memory, FUTEX_WAKE, INT_MAX);
  }
  for (unsigned seen = arrivals; seen < everyone; seen = arrivals) {
    ::syscall(SYS_futex, m_memory, FUTEX_WAIT, seen, nullptr);
  }
  std::vector<unsigned> sums(own.size());
  for (std::size_t rank = 0; rank < m_ranks; ++rank) {
    const unsigned* terms = slots + rank * slot_words();
    std::transform(sums.begin(), sums.end(), terms, sums.begin(), std::plus());
  }
  return sums;
}

} // namespace gpusim
