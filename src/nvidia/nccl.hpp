#pragma once

#include "base/root.hpp"
#include "nvidia/nccl_abi.hpp"

#include <span>
#include <string>
#include <vector>

namespace gpuvet::nccl {

// One GPU's part in a collective.
struct Rank {
  Communicator communicator = nullptr;
  cuda::Stream stream = nullptr;
  cuda::Pointer input = 0;
  cuda::Pointer output = 0;
};

// The host's NCCL. It reads its settings once for each process, and can hang, so use it only in a worker.
class Nccl {
public:
  // The error is `absent` when the library is not installed.
  static Result<Nccl> load(const Root& root);

  // "2.28.3"
  Result<std::string> version() const;
  // One communicator for each CUDA ordinal.
  Result<std::vector<Communicator>> connect(const std::vector<int>& ordinals) const;
  // Queues a sum of `count` 32-bit words on every rank's stream.
  Result<> all_reduce(std::span<const Rank> ranks, std::size_t count) const;

private:
  struct EntryPoints {
#define GPUVET_NCCL_MEMBER(result, symbol, ...) result (*symbol)(__VA_ARGS__) = nullptr;
    GPUVET_NCCL_FUNCTIONS(GPUVET_NCCL_MEMBER)
#undef GPUVET_NCCL_MEMBER
  };

  Nccl() = default;

  Result<> check(const char* name, Status status) const;

  EntryPoints m_api;
};

} // namespace gpuvet::nccl
