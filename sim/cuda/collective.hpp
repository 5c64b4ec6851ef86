#pragma once

#include "common/calls.hpp"
#include "nvidia/cuda_abi.hpp"

#include <span>

// What the simulated libcuda.so.1 offers the simulated NCCL, beyond the driver's own interface.
namespace gpusim {

struct RingMember {
  gpuvet::cuda::Stream stream = nullptr;
  gpuvet::cuda::Pointer input = 0;
  gpuvet::cuda::Pointer output = 0;
  bool sends_directly = false; // to the next member
};

struct PeerPath {
  bool accessible = false;
  bool nvlink = false;
  bool faulty = false;
  unsigned level = 0; // NVML's
};

#pragma GCC visibility push(default)
PeerPath peer_path(int from_ordinal, int to_ordinal);
// Sums 32-bit words. A member that sends directly suffers the fault of its pair.
void ring_all_reduce(std::span<const RingMember> ring, std::size_t words);
#pragma GCC visibility pop

} // namespace gpusim
