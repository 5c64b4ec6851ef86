#pragma once

#include "model/active/results.hpp"

namespace gpuvet {

// One rate that a profile can set a floor for, and that `fleet` compares.
struct MeasuredRate {
  active::Method method = active::Method::copy; // or to_gpu, from_gpu or all_reduce
  std::vector<pci::Address> gpus;               // from, then to; none for the all-reduce
  std::string name;                             // "gpu0->gpu1", "host->gpu0", "NCCL's all-reduce"
  active::Spread rate;                          // for the all-reduce, its bus bandwidth
  std::uint64_t bytes = 0;                      // of one copy; zero when another program timed it
  int ranks = 0;
};

std::vector<MeasuredRate> measured_rates(const active::Results& results);

// A copy that is over this soon, as with a small --size, shows the cost of starting it more than its link.
bool is_too_short(std::uint64_t bytes, double rate);

} // namespace gpuvet
