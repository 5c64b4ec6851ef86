#include "gates/driver/module.hpp"

#include "gates/driver/rules.hpp"

#include <algorithm>

namespace gpuvet::driver {
namespace {

constexpr Topic k_module_topics[] = {
    {"module-replaced", "NVIDIA's module has been replaced",
     "The module that `modprobe` would load is not the one that is loaded, or an update has taken the place "
     "of "
     "a module that was patched for P2P. The next boot or reload brings the other one.",
     "Version, kind, srcversion and build id are compared. Another build of the same source is a note, "
     "unless "
     "the loaded module is patched. `check` unpacks a compressed module only if it was written since the "
     "boot; "
     "`collect` and plans always do.",
     "Install the module that you want, and reboot. Build a patched module again for each new driver and "
     "kernel."},
    {"p2p-driver-changed", "The driver has changed since P2P was verified",
     "P2P on GeForce and CMP cards is outside NVIDIA's tests, so a new driver can break it and still offer "
     "it.",
     "The loaded module is compared with /etc/gpuvet/p2p-verified, which `apply --fix p2p-unavailable` "
     "writes. "
     "A stock module that was only built for a new kernel does not count.",
     "Run `gpuvet apply --fix p2p-unavailable` again."},
    {"different-module", "A reload would load another module",
     "The loaded module is not the one that `modprobe` would load, as after an update or `insmod`. Once it "
     "is "
     "unloaded, no rollback can bring it back.",
     "A judgement, for every plan that unloads NVIDIA's module. A P2P recipe does not go on at all, because "
     "it "
     "was chosen for the loaded module.",
     "Reboot first, install the loaded module, or pass `--accept different-module`."},
    {"unsupported-p2p", "NVIDIA does not support P2P on these cards",
     "A recipe overrides the driver's own refusal. Its test can hang the GPUs or crash the machine, and this "
     "project has tried no recipe on real cards.",
     "A judgement, for every `apply --fix p2p-unavailable` that has something to do.",
     "Save your work, and pass `--accept unsupported-p2p`."},
    {"no-recipe", "No P2P recipe fits this machine",
     "Recipes are chosen by chip, driver branch, module and BAR1 size. The keys act on every GPU of the "
     "driver, "
     "so all must have the same chip.",
     "A stop condition of `apply --fix p2p-unavailable`, which nothing overrides.",
     "The message says what is missing. Without P2P, split a model by layers."},
    {"patched-module-needed", "These cards need a patched module for P2P",
     "NVIDIA's module maps peers through BAR1 only on Hopper and Blackwell, and no key changes that. The "
     "forks of "
     "the open module by tinygrad and aikitoria add it for the RTX 3090 and 4090. gpuvet ships no patch.",
     "A stop condition of `apply --fix p2p-unavailable`. A module counts as patched when it offers these "
     "cards "
     "P2P over PCIe without `ForceP2P`.",
     "Build such a fork for exactly your driver's version, reboot, and run the command again."},
};

bool offers_consumer_p2p(const Driver& driver) {
  return std::ranges::any_of(driver.pairs, [&](const auto& entry) {
    const auto gpu = driver.gpus.find(entry.first.first);
    return gpu != driver.gpus.end() && lacks_stock_p2p(gpu->second.name) &&
           entry.second.read == P2pStatus::ok && entry.second.nvlinks == 0;
  });
}

void check_installed_module(const Driver& driver, Findings& findings) {
  const NvidiaModule& known = driver.nvidia_module;
  if (!known.is_replaced()) {
    return;
  }
  const bool is_patched = has_p2p_patch(driver);
  const bool is_rebuilt = known.loaded.has_source_of(known.installed);
  findings.push_back(
      {.id = "module-replaced",
       .severity = is_rebuilt && !is_patched ? Severity::info : Severity::warn,
       .summary = is_patched
                      ? "The loaded nvidia module is patched for P2P, and the one on disk is another, so "
                        "the next boot or reload may lose P2P."
                      : fmt::format("The next boot or reload brings another nvidia module: {} in place "
                                    "of {}.",
                                    known.installed.str(), known.loaded.str()),
       .expected = known.loaded.str(),
       .observed = known.installed.str(),
       .evidence = {"loaded: " + known.loaded.str(),
                    fmt::format("{}: {}", known.installed_path, known.installed.str())},
       .advice = is_patched ? fmt::format("Build and install the patched module again, reboot, and run {}.",
                                          k_p2p_fix)
                            : "Reboot to load it. If it is not the one that you want, install that first.",
       .brief = "nvidia module replaced on disk"});
}

void check_verified_module(const Driver& driver, Findings& findings) {
  const auto& verified = driver.nvidia_module.verified_p2p;
  const ModuleBuild& loaded = driver.nvidia_module.loaded;
  if (!verified || verified->holds_for(loaded) || driver.pairs.empty()) {
    return;
  }
  Finding finding{
      .expected = verified->build.str(),
      .observed = loaded.str(),
      .evidence = {fmt::format("the recipe {} was verified with {}", verified->recipe, verified->build.str()),
                   "loaded: " + loaded.str()}};
  if (offers_consumer_p2p(driver)) {
    finding.id = "p2p-driver-changed";
    finding.summary = fmt::format("P2P was verified with another nvidia module than the loaded {} {}, which "
                                  "offers it untested.",
                                  loaded.kind, loaded.version);
    finding.advice = fmt::format("Run {} again before any job uses P2P.", k_p2p_fix);
    finding.brief = "P2P unverified with this driver";
  } else if (verified->patched) {
    finding.id = "module-replaced";
    finding.summary = "An update has replaced the nvidia module that was patched for P2P, and P2P is gone.";
    finding.advice =
        fmt::format("Build the patched module for driver {} and this kernel, reboot, and run {}.",
                    loaded.version, k_p2p_fix);
    finding.brief = "patched nvidia module replaced";
  } else {
    return;
  }
  findings.push_back(std::move(finding));
}

} // namespace

bool has_p2p_patch(const Driver& driver) {
  return offers_consumer_p2p(driver) && !offers_false_p2p(driver.module_version) &&
         !registry_value(registry_keys(driver.loaded_options.value_or(ModuleOptions{})), "ForceP2P");
}

bool is_p2p_verified(const Facts& facts) {
  const NvidiaModule& known = facts.node.driver.nvidia_module;
  return known.verified_p2p && known.verified_p2p->holds_for(known.loaded) &&
         known.verified_p2p->setup ==
             p2p_setup(facts.node, facts.node.driver.loaded_options.value_or(ModuleOptions{})) &&
         std::ranges::count(facts.gpus, pci::IommuMode::translated, &pci::Function::iommu) == 0;
}

std::string p2p_setup(const Node& node, const ModuleOptions& options) {
  std::vector<std::string> parts;
  parts.reserve(node.driver.gpus.size());
  for (const auto& [index, gpu] : node.driver.gpus) {
    parts.push_back(
        fmt::format("{}@{}", gpu.id.value_or(pci::DeviceId{}).str(), gpu.address.value_or(pci::Address{})));
  }
  for (const RegistryKey& key : registry_keys(options)) {
    parts.push_back(fmt::format("{}:{:#x}", key.name, key.value.value_or(0)));
  }
  std::ranges::sort(parts);
  return join(parts, " ");
}

// A container has no module files, and a driver that a container loaded has none on the host.
Coverage covers_module(const Facts& facts) {
  const NvidiaModule& known = facts.node.driver.nvidia_module;
  return known.installed.version.empty() && !known.verified_p2p ? Coverage::not_applicable : Coverage::seen;
}

void check_module(const Facts& facts, Findings& findings) {
  check_installed_module(facts.node.driver, findings);
  check_verified_module(facts.node.driver, findings);
}

std::span<const Topic> module_topics() {
  return k_module_topics;
}

} // namespace gpuvet::driver
