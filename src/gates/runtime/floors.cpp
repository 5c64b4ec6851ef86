#include "gates/runtime/floors.hpp"

#include "base/units.hpp"

#include <algorithm>
#include <set>

namespace gpuvet::runtime {

Finding low_rates_finding(std::vector<LowRate> low, std::string_view yardstick,
                          const std::map<pci::Address, std::string>& gpu_names) {
  constexpr std::size_t most_evidence = 16;
  // The all-reduce is slow whenever one of its links is, so it tells least.
  std::ranges::stable_sort(low, {}, [](const LowRate& it) {
    return std::pair(it.measured.gpus.empty(), it.measured.rate.high / it.wanted);
  });
  Finding finding{
      .expected = fmt::format("{} {}", yardstick, format_rate(low.front().wanted)),
      .observed = format_rate(low.front().measured.rate.high),
      .advice =
          low.front().measured.gpus.empty()
              ? "Run `gpuvet nccl`, and compare NCCL's version and settings with a good node's."
              : "Run `gpuvet p2p` for every rate beside its route and ceiling, and `gpuvet diff` against "
                "a good node's bundle.",
      .follows = {"gpu-slow", "nvlink-down", "link-slow-under-load", "gpu-throttled", "host-slow",
                  "p2p-slower-than-staged", "p2p-near-slower", "p2p-below-ceiling"}};
  std::set<pci::Address> ends;
  for (const LowRate& it : low) {
    ends.insert(it.measured.gpus.begin(), it.measured.gpus.end());
    if (finding.evidence.size() < most_evidence) {
      finding.evidence.push_back(fmt::format("{}: {} at best, against {}", it.measured.name,
                                             format_rate(it.measured.rate.high), format_rate(it.wanted)));
    }
  }
  finding.subjects = {ends.begin(), ends.end()};
  std::erase_if(ends, [&](const pci::Address& gpu) {
    return std::ranges::any_of(low, [&](const LowRate& it) {
      return !it.measured.gpus.empty() && std::ranges::count(it.measured.gpus, gpu) == 0;
    });
  });
  finding.summary = fmt::format("The rate of {} is {}, and {}.", low.front().measured.name, finding.observed,
                                finding.expected);
  if (low.size() > 1) {
    const auto shared = ends.size() == 1 ? gpu_names.find(*ends.begin()) : gpu_names.end();
    finding.summary += fmt::format(" In all, {} rates are low{}.", low.size(),
                                   shared == gpu_names.end() ? "" : ", and each involves " + shared->second);
  }
  finding.expected = format_rate(low.front().wanted);
  return finding;
}

std::map<pci::Address, std::string> tested_gpu_names(const active::Results& results) {
  std::map<pci::Address, std::string> names;
  for (const active::GpuResult& gpu : results.gpus) {
    names[gpu.address] = results.name(gpu.address);
  }
  return names;
}

} // namespace gpuvet::runtime
