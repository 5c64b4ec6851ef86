// What the driver says of GPUs by their index, which is all that `nvidia-smi -L` and `topo` show.

#include "base/text.hpp"
#include "compare/diff.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

void diff_unplaced_gpus(const Driver& before, const Driver& after, Diff& diff) {
  for (const auto& entry : before.gpus) {
    const DriverGpu& earlier = entry.second;
    const auto later = after.gpus.find(entry.first);
    if (later == after.gpus.end() || (earlier.address && later->second.address)) {
      continue;
    }
    const auto subject = fmt::format("the driver's GPU {}", entry.first);
    const auto compare = [&](const char* name, auto read) {
      diff.compare({.subject = subject, .property = name}, read(earlier), read(later->second));
    };
    compare("UUID", [&](const DriverGpu& gpu) {
      return gpu.uuid.empty() || diff.other_host ? std::nullopt : std::optional(gpu.uuid);
    });
    compare("NVLinks", [](const DriverGpu& gpu) {
      return gpu.nvlinks ? std::optional(std::to_string(*gpu.nvlinks)) : std::nullopt;
    });
  }
}

// Pairs that changed alike share a line.
void diff_gpu_pairs(const Driver& before, const Driver& after, Diff& diff) {
  std::map<std::tuple<std::string, std::string, std::string>, std::vector<std::string>> changes;
  for (const auto& entry : before.pairs) {
    const auto later = after.pairs.find(entry.first);
    if (later == after.pairs.end()) {
      continue;
    }
    const auto compare = [&](const char* name, auto member, auto show) {
      const auto& was = entry.second.*member;
      const auto& is = later->second.*member;
      if (was && is && was != is) {
        changes[{name, show(*was), show(*is)}].push_back(
            fmt::format("GPU{}->GPU{}", entry.first.first, entry.first.second));
      }
    };
    const auto status = [](P2pStatus value) { return std::string(to_string(value)); };
    compare("NVLinks", &DriverPair::nvlinks, [](int links) { return std::to_string(links); });
    compare("P2P reads", &DriverPair::read, status);
    compare("P2P writes", &DriverPair::write, status);
  }
  for (const auto& [change, pairs] : changes) {
    const auto& [name, was, is] = change;
    diff.compare({.weight = Weight::high, .subject = join_some(pairs, 2), .property = name}, was, is);
  }
}

} // namespace

void diff_driver(const Node& before, const Node& after, Diff& diff) {
  const auto has_unplaced = [](const Driver& driver) {
    return std::ranges::any_of(driver.gpus, [](const auto& entry) { return !entry.second.address; });
  };
  const auto count = [](const Driver& driver) {
    return driver.gpus.empty() ? std::nullopt : std::optional(std::to_string(driver.gpus.size()));
  };
  if (has_unplaced(before.driver) || has_unplaced(after.driver)) {
    diff.compare({.weight = Weight::high, .subject = "the driver", .property = "number of GPUs"},
                 count(before.driver), count(after.driver));
  }
  // Otherwise an index need not be the same GPU.
  if (before.driver.gpus.size() == after.driver.gpus.size()) {
    if (before.redacted == after.redacted) {
      diff_unplaced_gpus(before.driver, after.driver, diff);
    }
    diff_gpu_pairs(before.driver, after.driver, diff);
  }
}

} // namespace gpuvet
