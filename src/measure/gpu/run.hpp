#pragma once

#include "measure/gpu/survey.hpp"
#include "model/node.hpp"

namespace gpuvet::active {

enum class Timing {
  none,
  brief, // one direct rate beside the staged one
  full,
};

struct TestPlan {
  bool devices = false; // each device alone, in a process limited to it
  bool transfers = false;
  Timing timing = Timing::full;
  std::vector<Variant> nccl;
  std::string nccl_library; // an absolute path; empty to search
  std::optional<Duration> soak;
  std::size_t size = 256 * k_mib; // of each buffer, in whole MiB
  Duration deadline{20'000};      // for each step
};

// What the checks and the operator say of a test.
struct TestAdvisers {
  bool driver_may_be_slow = false;
  Hazards (*hazards)(const Node&, const std::vector<Ends>& pairs) = nullptr;
  std::function<bool(const std::string& hazards)> agrees;
  Progress progress;
};

// Sends traffic through the `chosen` GPUs, or all, unless the driver hangs or a hazard is not agreed to.
// `node` must have been read just before, since its error counts are the baseline.
Results test_if_safe(const Root& root, const Node& node, const std::vector<pci::Address>& chosen,
                     const TestPlan& request, const TestAdvisers& advisers);

} // namespace gpuvet::active
