#pragma once

#include "evidence/collect_nvml.hpp"

#include <string>
#include <vector>

namespace gpuvet {

struct CollectOptions {
  Duration timeout{10'000};
  bool wake = false;                   // Read config space even where that wakes a sleeping device.
  std::vector<std::string> extra_gpus; // selectors
  bool thorough = false;     // Also read what only a bundle or a diff needs, under a second timeout.
  bool watch_changes = true; // Note whether gpuvet was changing the machine meanwhile.
  NvmlDetail nvml = NvmlDetail::all;
};

// Reads the machine, and ends within the timeout whatever hangs. Changes nothing.
Evidence collect(const Root& root, const CollectOptions& options, std::span<const NvmlQuery> queries);

// The parts of `collect`; each runs in a worker.
void collect_host(Recorder& recorder);
void collect_nvidia_files(Recorder& recorder);
void collect_pci(Recorder& recorder, const CollectOptions& options);
void collect_extras(Recorder& recorder, const CollectOptions& options);
void collect_firmware_attributes(Recorder& recorder);
void collect_config_dumps(Recorder& recorder, const CollectOptions& options);

} // namespace gpuvet
