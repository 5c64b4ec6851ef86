#include "evidence/collect.hpp"

#include "evidence/collect_changes.hpp"
#include "evidence/collect_journal.hpp"
#include "evidence/collect_module.hpp"
#include "evidence/collect_passthrough.hpp"
#include "evidence/paths.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

// No healthy sysfs read takes this long, even one that wakes a device.
constexpr Duration k_longest_read{2000};
constexpr Duration k_clean_up{700};

Reading as_reading(const Result<>& outcome) {
  return outcome ? Reading("") : Failure(outcome.error());
}

std::string stalled_paths(const Evidence& evidence) {
  std::string lines;
  for (const auto& [path, reading] : evidence.entries()) {
    // Guests that cannot be read matter only to the checks that ask for them.
    lines +=
        reading.is(Error::Kind::timed_out) && !path.starts_with(paths::k_guests_prefix) ? path + '\n' : "";
  }
  return lines;
}

} // namespace

Evidence collect(const Root& root, const CollectOptions& options, std::span<const NvmlQuery> queries) {
  const auto start = std::chrono::steady_clock::now();
  Evidence evidence;
  const auto changes = options.watch_changes ? std::optional(ChangeWatch(root)) : std::nullopt;
  const Deadline deadline{options.timeout, std::min(k_longest_read, options.timeout / 4)};
  const auto outcome = gather(root, evidence, deadline, AfterStall::resume, [&](Recorder& recorder) {
    collect_host(recorder);
    collect_pci(recorder, options);
    collect_nvidia_files(recorder);
    collect_passthrough(recorder);
    look_for_journal(recorder);
    if (options.watch_changes) {
      collect_unfinished_changes(recorder);
    }
  });
  evidence.put(paths::k_collected, as_reading(outcome));
  evidence.put(paths::k_stalled, stalled_paths(evidence));
  const auto spent = std::chrono::ceil<Duration>(std::chrono::steady_clock::now() - start);
  collect_journal(root, evidence, std::max(options.timeout - spent, options.timeout / 10) / 4);
  // NVML would load the module, and looking must change nothing.
  if (evidence.get(paths::k_nvidia_version)) {
    const auto left = options.timeout - std::chrono::ceil<Duration>(std::chrono::steady_clock::now() - start);
    // Ending a hung worker takes a moment too.
    const Duration allowed = std::max(left - std::min(k_clean_up, options.timeout / 10), options.timeout / 4);
    const auto ask = [&](Recorder& recorder) { collect_nvml(recorder, queries, allowed, options.nvml); };
    evidence.put(paths::k_nvml_collected,
                 as_reading(gather(root, evidence, {allowed}, AfterStall::stop, ask)));
  }
  if (options.thorough) {
    const auto extras = [&](Recorder& recorder) { collect_extras(recorder, options); };
    evidence.put(paths::k_extras_collected,
                 as_reading(gather(root, evidence, deadline, AfterStall::resume, extras)));
  }
  if (has_packed_module(root, evidence, options.thorough)) {
    const auto used = std::chrono::ceil<Duration>(std::chrono::steady_clock::now() - start);
    const Duration left = options.thorough ? options.timeout : options.timeout - used - k_clean_up;
    std::ignore = left > Duration{}
                      ? gather(root, evidence, {left}, AfterStall::resume, collect_packed_module)
                      : Result<>();
  }
  if (changes) {
    evidence.put(paths::k_changing, changes->since());
  }
  return evidence;
}

} // namespace gpuvet
