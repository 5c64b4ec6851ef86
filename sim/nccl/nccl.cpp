// libnccl.so.2: one ring in the order of the ranks, over the transports that NCCL 2.23 and later would pick.
// Each rank is a process.

#include "cuda/collective.hpp"
#include "nccl/meeting.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <deque>

namespace gpuvet::nccl {

struct OpaqueCommunicator {
  gpusim::Meeting meeting;
  std::vector<gpusim::RingMember> ring;
};

} // namespace gpuvet::nccl

namespace gpusim::nccl_api {

using namespace gpuvet::nccl;

#define GPUSIM_NCCL_DECLARE(result, symbol, ...) GPUSIM_EXPORT result symbol(__VA_ARGS__);
GPUVET_NCCL_FUNCTIONS(GPUSIM_NCCL_DECLARE)
#undef GPUSIM_NCCL_DECLARE

namespace {

constexpr int k_first_with_diagnostics = 23100;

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
  std::printf(
      "sim:1 NCCL DIAG [INFO] p2p: temporarily enabled context-wide CUDA peer access rank=0 cudaDev=0\n");
  if (passed == edges) {
    std::printf("sim:1 NCCL DIAG [OK]   p2p: all %d directed GPU P2P edges verified\n", edges);
  } else {
    std::printf("sim:1 NCCL DIAG [INFO] p2p: only %d/%d GPU-to-GPU peer accesses passed verification\n",
                passed, edges);
  }
}

Status warn(const char* place, const char* message) {
  std::printf("sim:1:1 [0] %s NCCL WARN %s\n", place, message);
  return Status::cuda_error;
}

// NCCL_P2P_DISABLE leaves multicast on.
bool uses_multicast(std::span<const int> ordinals) {
  return setting("NCCL_NVLS_ENABLE") != "0" && std::ranges::all_of(ordinals.subspan(1), [&](int other) {
           return peer_path(ordinals.front(), other).multicast;
         });
}

Status connect(OpaqueCommunicator& communicator, std::size_t rank, std::span<const int> ordinals) {
  const bool is_verbose = setting("NCCL_DEBUG") == "INFO";
  const bool multicast = ordinals.size() > 1 && uses_multicast(ordinals);
  if (is_verbose && multicast) {
    std::printf("sim:1:1 [%zu] NCCL INFO NVLS multicast support is available on dev %d\n", rank,
                ordinals[rank]);
  }
  if (multicast && runtime().nccl_fault == "multicast") {
    return warn("transport/multicast.cc:301 (ncclMcPartitionBindMem)",
                "Failed to bind NVLink SHARP (NVLS) Multicast memory of size 2097152 : CUDA error 401");
  }
  if (rank == 0 && runtime().nccl_version >= k_first_with_diagnostics &&
      setting("NCCL_RUN_DIAGNOSTICS") == "1") {
    print_diagnostics(ordinals);
  }
  for (std::size_t member = 0; member < ordinals.size(); ++member) {
    const std::size_t next = (member + 1) % ordinals.size();
    const bool direct = goes_directly(peer_path(ordinals[member], ordinals[next]));
    communicator.ring.push_back({ordinals[member], direct || multicast});
    if (is_verbose && member == rank && next != rank) {
      std::printf("sim:1:1 [%zu] NCCL INFO Channel 00/0 : %zu[%d] -> %zu[%d] via %s\n", rank, rank,
                  ordinals[rank], next, ordinals[next], direct ? "P2P/CUMEM" : "SHM/direct/direct");
    }
  }
  return Status::success;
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

GPUSIM_EXPORT Status ncclGetUniqueId(UniqueId* out) {
  return enter_nccl(__func__, [&] {
    const auto id = Meeting::open();
    *out = id.value_or(UniqueId{});
    return id ? Status::success : Status::invalid_usage;
  });
}

GPUSIM_EXPORT Status ncclCommInitRank(Communicator* out, int count, UniqueId id, int rank) {
  static std::deque<OpaqueCommunicator> communicators;
  return enter_nccl(__func__, [&] {
    if (runtime().nccl_fault == "old-driver") {
      return warn("init.cc:2300 (ncclCommInitRank)",
                  "Cuda failure 'CUDA driver version is insufficient for CUDA runtime version'");
    }
    const auto meeting = rank >= 0 && rank < count ? Meeting::join(id, rank, count) : std::nullopt;
    if (!meeting) {
      return Status::invalid_argument;
    }
    *out = &communicators.emplace_back(OpaqueCommunicator{*meeting});
    // Without a current context, the CUDA runtime takes the first device.
    std::vector<unsigned> own(count);
    own[rank] = current_ordinal().value_or(0);
    const auto gathered = (*out)->meeting.sum(own);
    if (std::ranges::count(gathered, own[rank]) > 1) {
      warn("init.cc:1100", "Duplicate GPU detected");
      return Status::invalid_usage;
    }
    return connect(**out, rank, std::vector<int>(gathered.begin(), gathered.end()));
  });
}

GPUSIM_EXPORT Status ncclAllReduce(const void* input, void* output, std::size_t words, DataType type,
                                   Operation operation, Communicator communicator,
                                   gpuvet::cuda::Stream stream) {
  using gpuvet::cuda::Pointer;
  return enter_nccl(__func__, [&] {
    if (type != DataType::uint32 || operation != Operation::sum) {
      return Status::invalid_argument;
    }
    const auto sum = communicator->meeting.sum(ring_input(stream, reinterpret_cast<Pointer>(input), words));
    ring_output(communicator->ring, stream, reinterpret_cast<Pointer>(output), sum, words);
    return Status::success;
  });
}

} // namespace gpusim::nccl_api
