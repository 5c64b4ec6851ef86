#pragma once

#include "gates/runtime/recommend.hpp"

namespace gpuvet::change {

// Rates are bytes per second.
struct PairGain {
  pci::Address from;
  pci::Address to;
  double staged = 0; // the better of its rates through the host, before and after the change
  double direct = 0;
  bool crosses_sockets = false;

  double factor() const { return direct / staged; }
};

// What a recipe has brought.
struct P2pGain {
  std::string recipe;
  active::Results results;
  std::optional<double> earlier_bus_rate; // of NCCL's all-reduce
  std::vector<PairGain> pairs;            // those over PCIe
  runtime::Recommendations advice;        // The best group comes first.
  std::vector<std::string> problems;      // why the recipe has failed
};

// Every directed pair of the `gpus` must have been verified.
P2pGain weigh_gain(const active::Results& before, const active::Results& after,
                   const std::vector<pci::Address>& gpus);

} // namespace gpuvet::change
