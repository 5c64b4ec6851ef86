// What Slurm and Kubernetes get from a selection.
#pragma once

#include "handout/shares.hpp"

namespace gpuvet {

struct SlurmDevices {
  Shares shares;                            // in address order
  std::optional<std::string_view> mismatch; // why CUDA may number them in another order
};

Result<SlurmDevices> slurm_devices(const Node& node, Shares shares);

// What NVIDIA's device plugin advertises under each of its MIG strategies.
using ResourceCounts = std::map<std::string, int>;
Result<ResourceCounts> single_strategy(const Node& node, const Shares& shares);
ResourceCounts mixed_strategy(const Shares& shares);
bool fills_instance(const MigDevice& device);

} // namespace gpuvet
