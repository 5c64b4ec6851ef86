#pragma once

#include "measure/gpu/run.hpp"
#include "measure/gpu/transfers.hpp"

// The bodies of the workers. Each reports as it goes, so that what it found outlives a hang.
namespace gpuvet::active {

struct Bench {
  const Root& root;
  const Node& node;
  const TestPlan& request;
  Reporter& reporter;
};

Result<> test_device(const Bench& bench, const TestDevice& device);
// `gpus` has an entry for each session.
Result<> test_host_transfers(const Bench& bench, const std::vector<CudaSession>& sessions,
                             std::vector<GpuResult> gpus);
Result<> test_pairs(const Bench& bench, const std::vector<CudaSession>& sessions);

// The rest runs in the parent.

// What a test needs that starts its own workers.
struct Launch {
  const Root& root;
  const Node& node;
  const TestPlan& request;
  const Progress& progress;
};

// Gives one NcclRun, unless the library could not be used.
Results test_nccl(const Launch& launch, const std::vector<std::string>& uuids, Variant variant);
// `pairs` are those whose P2P has been verified.
Results soak_devices(const Launch& launch, const std::vector<TestDevice>& devices,
                     const std::vector<Ends>& pairs);

void compare_error_counts(const Root& root, const Node& before, const DeviceList& survey, Duration deadline,
                          Results& results);
std::vector<std::string> find_test_settings(const Root& root);

inline double share_done(std::size_t done, std::size_t all) {
  return static_cast<double>(done) / static_cast<double>(all);
}

} // namespace gpuvet::active
