#pragma once

#include "base/root.hpp"
#include "nvidia/nccl_abi.hpp"

#include <string>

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
  // `name` is k_library or an absolute path. The error is `absent` when there is no such library.
  static Result<Nccl> load(const Root& root, std::string_view name);

  // Where the loader found it.
  std::string path() const;
  // "2.28.3"
  Result<std::string> version() const;
  // One rank calls this, and hands the result to the others. Its process then listens for them.
  Result<UniqueId> open_meeting() const;
  // Joins with the GPU of the current context, and returns when all ranks have.
  Result<Communicator> connect(const UniqueId& meeting, int rank, int ranks) const;
  // Queues this rank's part in a sum of `count` 32-bit words.
  Result<> all_reduce(const Rank& rank, std::size_t count) const;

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
