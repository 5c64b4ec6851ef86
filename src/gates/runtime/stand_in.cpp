#include "gates/runtime/stand_in.hpp"

#include "gates/driver/rules.hpp"

#include <algorithm>

namespace gpuvet::runtime {
namespace {

void note_saved_results(const Results& results, Findings& findings) {
  findings.push_back(
      {.id = "runtime-saved",
       .severity = Severity::info,
       .summary = fmt::format("No GPU test ran now. Results saved in this boot, at {}, stand in for them.",
                              results.started),
       .expected = "results of this boot, driver and configuration",
       .observed = fmt::format("{}, {} and {}", count_of(results.gpus.size(), "GPU"),
                               count_of(results.pairs.size(), "directed pair"),
                               count_of(results.nccl.size(), "NCCL run")),
       .evidence = {fmt::format("the oldest test started at {}, on driver {}", results.started,
                                results.driver)},
       .advice = "To test the GPUs as they are now, stop their work and run `gpuvet check --active`.",
       .brief = "saved GPU tests stand in"});
}

// An all-reduce does not count: it may use few of the pairs, or no P2P at all.
bool has_own_test(const Results& results, const DriverGpu& gpu, const pci::Address& address) {
  if (gpu.mig_enabled == true) {
    const auto tested = std::ranges::count_if(results.devices, [&](const active::DeviceResult& device) {
      return device.address == address && device.share;
    });
    return tested >= gpu.health.vitals[Vital::mig_devices].value_or(1);
  }
  const active::GpuResult* tested = results.gpu(address);
  return tested != nullptr && !tested->transfers.empty();
}

void report_untested(const Node& node, const Results& results, Findings& findings) {
  driver::GpuList untested{node};
  std::map<int, pci::Address> whole;
  for (const auto& [index, gpu] : node.driver.gpus) {
    if (gpu.address && !has_own_test(results, gpu, *gpu.address)) {
      untested.add(index,
                   gpu.mig_enabled == true ? "not every MIG device has a test" : "no test of its transfers");
    }
    if (gpu.address && gpu.mig_enabled != true) {
      whole[index] = *gpu.address;
    }
  }
  std::vector<std::string> parts;
  if (!untested.indices.empty()) {
    parts.push_back(untested.names());
  }
  std::size_t pairs = 0;
  for (const auto& [index, from] : whole) {
    std::vector<std::string> peers;
    for (const auto& [peer, to] : whole) {
      if (peer != index && results.pair(from, to) == nullptr) {
        peers.push_back(driver::driver_gpu_name(node, peer));
      }
    }
    pairs += peers.size();
    if (!peers.empty() && !untested.indices.contains(index)) {
      untested.add(index, "no test of P2P to " + join_some(peers));
    }
  }
  if (pairs != 0) {
    parts.push_back(
        fmt::format("{} of {}", pairs, count_of(whole.size() * (whole.size() - 1), "directed pair")));
  }
  // A bundle records tests as they were chosen, and keeps the verdict that they had.
  untested.report(
      findings,
      {.id = "active-skipped",
       .severity = results.stands_in ? Severity::unknown : Severity::info,
       .summary = fmt::format("The saved results leave out {}.", join(parts, ", and ")),
       .expected = "a test of every GPU and every pair",
       .observed = "tests of a part of the machine",
       .advice = "While the GPUs are idle, save new ones with `gpuvet check --active --format json -o FILE`, "
                 "with no --only and no CUDA_VISIBLE_DEVICES.",
       .brief = "saved GPU tests are partial"});
}

} // namespace

void note_stand_in(const Facts& facts, Findings& findings) {
  const auto& results = facts.node.measurements.active;
  if (!results || (results->pasted && !results->stands_in)) {
    return;
  }
  if (results->stands_in) {
    note_saved_results(*results, findings);
  }
  const bool would_pass =
      std::ranges::none_of(findings, [](const Finding& it) { return it.severity >= Severity::unknown; });
  if (results->stands_in || (would_pass && facts.node.source != Source::live)) {
    report_untested(facts.node, *results, findings);
  }
}

} // namespace gpuvet::runtime
