#pragma once

#include "measure/gpu/tests.hpp"
#include "nvidia/nccl_abi.hpp"

#include <atomic>

namespace gpuvet::active {

// What the processes of one NCCL job share, in place of the launcher that a real job has.
struct NcclJob {
  kernels::Wide seed = 0;
  nccl::UniqueId meeting{};
  std::atomic<std::size_t> room;     // of the smallest buffer of any rank
  std::atomic<std::size_t> arrivals; // at the points where the ranks wait for each other
};

// Where a route crawls at 0.1 GB/s, a sample still ends within the default deadline.
constexpr std::size_t k_largest_all_reduce = 256 * k_mib;
constexpr std::string_view k_loading_nccl = "loading NCCL";

// The body of one rank's worker, which has the GPU `uuids[rank]`. Each NcclRun that it reports replaces the
// one before.
Result<> be_nccl_rank(const Bench& bench, const std::vector<std::string>& uuids, std::size_t rank,
                      Variant variant, NcclJob& job);

} // namespace gpuvet::active
