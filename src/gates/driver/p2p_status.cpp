#include "gates/driver/module.hpp"
#include "gates/driver/rules.hpp"

#include <algorithm>

namespace gpuvet::driver {
namespace {

std::string advice_without_p2p(const GpuList& refused) {
  const bool are_consumer_cards = std::ranges::all_of(
      refused.indices, [&](int index) { return lacks_stock_p2p(refused.node.driver.gpus.at(index).name); });
  return are_consumer_cards
             ? fmt::format("NVIDIA turns P2P off on GeForce and CMP cards. {} turns it on where a recipe is "
                           "known, and keeps it only if the data arrives faster.",
                           k_p2p_fix)
             : "This is normal for GeForce cards and mixed models. List the pairs that must have P2P in a "
               "profile.";
}

} // namespace

void check_p2p_status(const Facts& facts, Findings& findings) {
  const Node& node = facts.node;
  std::map<P2pStatus, GpuList> by_status;
  const auto code = [](const std::optional<P2pStatus>& status) {
    return status ? to_string(*status) : "not seen";
  };
  for (const auto& [ends, pair] : node.driver.pairs) {
    const auto [from, to] = ends;
    const auto takes_part = [&](int index) {
      const auto gpu = node.driver.gpus.find(index);
      return gpu != node.driver.gpus.end() && gpu->second.mig_enabled != true;
    };
    const auto status =
        pair.read.value_or(P2pStatus::ok) != P2pStatus::ok ? *pair.read : pair.write.value_or(P2pStatus::ok);
    if (status == P2pStatus::ok || !takes_part(from) || !takes_part(to)) {
      continue;
    }
    GpuList& refused = by_status.try_emplace(status, GpuList{node}).first->second;
    refused.indices.insert({from, to});
    refused.evidence.push_back(fmt::format("{} to {}: read {}, write {}, atomics {}",
                                           driver_gpu_name(node, from), driver_gpu_name(node, to),
                                           code(pair.read), code(pair.write), code(pair.atomics)));
  }
  for (const auto& [status, refused] : by_status) {
    const bool by_key = status == P2pStatus::disabled;
    refused.report(findings,
                   {.id = "p2p-unavailable",
                    .severity = by_key ? Severity::warn : Severity::info,
                    .summary = fmt::format(
                        "{} directed pairs of {} have no P2P and copy through host memory: {} ({}).",
                        refused.evidence.size(), refused.names(), in_words(status), to_string(status)),
                    .expected = "OK, where the work needs P2P",
                    .observed = std::string(to_string(status)),
                    .advice = by_key ? "Remove ForceP2P from NVreg_RegistryDwords, and reload the driver."
                                     : advice_without_p2p(refused)});
  }
}

void check_p2p_offers(const Facts& facts, Findings& findings) {
  const Driver& driver = facts.node.driver;
  GpuList offered{facts.node};
  for (const auto& [ends, pair] : driver.pairs) {
    const auto gpu = driver.gpus.find(ends.first);
    if (gpu != driver.gpus.end() && lacks_stock_p2p(gpu->second.name) && pair.read == P2pStatus::ok &&
        pair.nvlinks == 0) {
      offered.indices.insert(ends.first);
    }
  }
  // A key that forces P2P has its own finding.
  if (registry_value(registry_keys(driver.loaded_options.value_or(ModuleOptions{})), "ForceP2P") ||
      is_p2p_verified(facts)) {
    return;
  }
  const bool is_false = offers_false_p2p(driver.module_version);
  offered.report(
      findings,
      {.id = "p2p-doubtful",
       .severity = is_false ? Severity::warn : Severity::info,
       .summary = is_false
                      ? fmt::format("Driver 545 offers P2P for {}, and is known to corrupt it on such cards.",
                                    offered.names())
                      : fmt::format("The driver offers P2P for {}, as only a patched one does. `gpuvet p2p` "
                                    "shows whether the data arrives.",
                                    offered.names()),
       .expected = "no P2P over PCIe on GeForce RTX and CMP cards",
       .observed = "OK",
       .evidence = {fmt::format("driver {}, with no NVLink between the cards", driver.module_version)},
       .advice = is_false ? "Change to another driver branch. Until then, set NCCL_P2P_DISABLE=1 and leave "
                            "GGML_CUDA_P2P unset; `gpuvet p2p` shows whether the data arrives."
                          : "Run `gpuvet p2p` after every change of driver, kernel or firmware."});
}

} // namespace gpuvet::driver
