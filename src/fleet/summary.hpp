#pragma once

#include "base/result.hpp"
#include "gates/finding.hpp"

#include <array>
#include <map>
#include <string>

namespace gpuvet::fleet {

// What is compared between nodes, hardware first. Names, addresses and serial numbers always differ.
constexpr std::array<std::string_view, 14> k_traits{
    "model",  "board", "board revision", "GPUs", "BIOS", "VBIOS",      "kernel",
    "driver", "CUDA",  "boot options",   "role", "BAR1", "link width", "MIG"};

// In the order of k_traits. An empty one is unknown.
using Traits = std::array<std::string, k_traits.size()>;

// Nodes are alike when this is equal.
struct Likeness {
  Status status = Status::unknown;
  std::array<Status, k_gates.size()> gates{};
  std::map<std::string, Severity> findings; // the worst of each id, without notes
  Traits traits;

  const std::string& model() const { return traits.front(); }
  auto operator<=>(const Likeness&) const = default;
};

struct Summary {
  std::string host;
  bool simulated = false;
  Likeness likeness;
};

// From the text of `check --format json`.
Result<Summary> summarise(std::string_view report);

} // namespace gpuvet::fleet
