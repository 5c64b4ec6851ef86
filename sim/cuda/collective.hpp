#pragma once

#include "common/calls.hpp"
#include "nvidia/cuda_abi.hpp"

#include <span>

// What the simulated libcuda.so.1 offers the simulated NCCL, beyond the driver's own interface. All ranks
// must see the same devices, so that an ordinal means one GPU.
namespace gpusim {

struct RingMember {
  int ordinal = 0;
  bool sends_directly = false; // to the next member
};

struct PeerPath {
  bool accessible = false;
  bool nvlink = false;
  bool multicast = false;
  bool faulty = false;
  unsigned level = 0; // NVML's
};

#pragma GCC visibility push(default)
// Of the current context; nothing without one.
std::optional<int> current_ordinal();
PeerPath peer_path(int from_ordinal, int to_ordinal);
// The words of one rank that are summed, once its stream has made them.
std::span<const unsigned> ring_input(gpuvet::cuda::Stream stream, gpuvet::cuda::Pointer input,
                                     std::size_t words);
// Gives one rank the sum of `words` words. Every rank suffers the fault of any pair that sends directly.
void ring_output(std::span<const RingMember> ring, gpuvet::cuda::Stream stream, gpuvet::cuda::Pointer output,
                 std::span<const unsigned> sum, std::size_t words);
#pragma GCC visibility pop

} // namespace gpusim
