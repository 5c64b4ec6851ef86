#pragma once

#include "compare/rates.hpp"
#include "gates/finding.hpp"

namespace gpuvet::runtime {

struct LowRate {
  MeasuredRate measured;
  double wanted = 0;
};

// Names the rate that is furthest below what is wanted, and the GPU that all of them share, if there is one.
// `yardstick` is as in "the profile wants at least". The caller gives it an id and a severity.
Finding low_rates_finding(std::vector<LowRate> low, std::string_view yardstick,
                          const std::map<pci::Address, std::string>& gpu_names);

std::map<pci::Address, std::string> tested_gpu_names(const active::Results& results);

} // namespace gpuvet::runtime
