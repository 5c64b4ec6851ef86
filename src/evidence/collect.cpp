#include "evidence/collect.hpp"

#include "evidence/paths.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

// No healthy sysfs read takes this long, even one that wakes a device.
constexpr Duration k_longest_read{2000};

} // namespace

Evidence collect(const Root& root, const CollectOptions& options) {
  Evidence evidence;
  const Deadline deadline{options.timeout, std::min(k_longest_read, options.timeout / 4)};
  const auto outcome = gather(root, evidence, deadline, AfterStall::resume, [&](Recorder& recorder) {
    collect_host(recorder);
    collect_pci(recorder, options);
  });
  evidence.put(paths::k_collected, outcome ? Reading("") : Failure(outcome.error()));
  return evidence;
}

} // namespace gpuvet
