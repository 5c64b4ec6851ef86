// libnccl.so.2: one ring in the order of the ranks, over the transports that NCCL 2.23 and later would pick.

#include "cuda/collective.hpp"
#include "nvidia/nccl_abi.hpp"

#include <cstdio>
#include <cstdlib>
#include <deque>

namespace gpuvet::nccl {

struct OpaqueCommunicator {
  std::size_t rank = 0;
  std::size_t ranks = 0;
  bool sends_directly = false;
};

} // namespace gpuvet::nccl

namespace gpusim::nccl_api {

using namespace gpuvet::nccl;

#define GPUSIM_NCCL_DECLARE(result, symbol, ...) GPUSIM_EXPORT result symbol(__VA_ARGS__);
GPUVET_NCCL_FUNCTIONS(GPUSIM_NCCL_DECLARE)
#undef GPUSIM_NCCL_DECLARE

namespace {

constexpr int k_first_with_diagnostics = 23100;

struct Group {
  std::vector<RingMember> ring;
  std::size_t words = 0;
};

std::optional<Group> open_group;

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool goes_directly(const PeerPath& path) {
  const std::map<std::string, unsigned> levels{
      {"NVL", 0}, {"PIX", 10}, {"PXB", 20}, {"PHB", 40}, {"SYS", 50}};
  const std::string level = setting("NCCL_P2P_LEVEL");
  if (!path.accessible || setting("NCCL_P2P_DISABLE") == "1" || level == "LOC") {
    return false;
  }
  return path.nvlink || path.level <= levels.at(levels.contains(level) ? level : "PXB");
}

void print_diagnostics(std::span<const int> ordinals) {
  int edges = 0;
  int passed = 0;
  for (const int from : ordinals) {
    for (const int to : ordinals) {
      if (const PeerPath path = peer_path(from, to); goes_directly(path)) {
        ++edges;
        passed += path.faulty ? 0 : 1;
      }
    }
  }
  std::printf("sim:1 NCCL DIAG === NCCL Diagnostics ===\n");
  if (passed == edges) {
    std::printf("sim:1 NCCL DIAG [OK]   p2p: all %d directed GPU P2P edges verified\n", edges);
  } else {
    std::printf("sim:1 NCCL DIAG [INFO] p2p: only %d/%d GPU-to-GPU peer accesses passed verification\n",
                passed, edges);
  }
}

template <typename Body>
Status enter_nccl(const char* function, const Body& body) {
  if (const auto fault = begin_call(function, runtime().faults)) {
    std::printf("sim:1:1 [0] NCCL WARN Simulated failure in %s\n", function);
    return static_cast<Status>(*fault);
  }
  return body();
}

} // namespace

GPUSIM_EXPORT const char* ncclGetErrorString(Status status) {
  return status == Status::cuda_error ? "unhandled cuda error" : "simulated error";
}

GPUSIM_EXPORT Status ncclGetVersion(int* out) {
  return enter_nccl(__func__, [&] {
    *out = runtime().nccl_version;
    return Status::success;
  });
}

GPUSIM_EXPORT Status ncclCommInitAll(Communicator* out, int count, const int* ordinals) {
  static std::deque<OpaqueCommunicator> communicators;
  return enter_nccl(__func__, [&] {
    if (count < 1) {
      return Status::invalid_argument;
    }
    const auto ranks = static_cast<std::size_t>(count);
    if (runtime().nccl_version >= k_first_with_diagnostics && setting("NCCL_RUN_DIAGNOSTICS") == "1") {
      print_diagnostics({ordinals, ranks});
    }
    for (std::size_t rank = 0; rank < ranks; ++rank) {
      const std::size_t next = (rank + 1) % ranks;
      const bool direct = goes_directly(peer_path(ordinals[rank], ordinals[next]));
      out[rank] = &communicators.emplace_back(OpaqueCommunicator{rank, ranks, direct});
      if (setting("NCCL_DEBUG") == "INFO" && next != rank) {
        std::printf("sim:1:1 [%zu] NCCL INFO Channel 00/0 : %zu[%d] -> %zu[%d] via %s\n", rank, rank,
                    ordinals[rank], next, ordinals[next],
                    direct ? "P2P/direct pointer" : "SHM/direct/direct");
      }
    }
    return Status::success;
  });
}

GPUSIM_EXPORT Status ncclGroupStart() {
  return enter_nccl(__func__, [] {
    open_group.emplace();
    return Status::success;
  });
}

GPUSIM_EXPORT Status ncclAllReduce(const void* input, void* output, std::size_t words, DataType type,
                                   Operation operation, Communicator communicator,
                                   gpuvet::cuda::Stream stream) {
  return enter_nccl(__func__, [&] {
    if (!open_group) {
      hang(); // One thread that drives several ranks waits for itself.
    }
    if (type != DataType::uint32 || operation != Operation::sum) {
      return Status::invalid_argument;
    }
    open_group->words = words;
    open_group->ring.resize(communicator->ranks);
    open_group->ring[communicator->rank] = {stream, reinterpret_cast<gpuvet::cuda::Pointer>(input),
                                            reinterpret_cast<gpuvet::cuda::Pointer>(output),
                                            communicator->sends_directly};
    return Status::success;
  });
}

GPUSIM_EXPORT Status ncclGroupEnd() {
  return enter_nccl(__func__, [] {
    if (!open_group) {
      return Status::invalid_usage;
    }
    for (const RingMember& member : open_group->ring) {
      if (member.stream == nullptr) {
        hang();
      }
    }
    ring_all_reduce(open_group->ring, open_group->words);
    open_group.reset();
    return Status::success;
  });
}

} // namespace gpusim::nccl_api
