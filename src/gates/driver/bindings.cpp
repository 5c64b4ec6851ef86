#include "gates/driver/rules.hpp"
#include "model/messages/message.hpp"

#include <algorithm>

namespace gpuvet::driver {
namespace {

using pci::Function;

std::string unbound_advice(const Facts& facts, const Function& gpu) {
  const Node& node = facts.node;
  if (gpu.vendor != pci::k_vendor_nvidia) {
    return fmt::format("Load {}, and look in `sudo dmesg` for why it did not bind.",
                       gpu.vendor == pci::k_vendor_amd_gpu ? "amdgpu"
                       : gpu.vendor == pci::k_vendor_intel ? "xe or i915"
                                                           : "its driver");
  }
  if (node.driver.module_loaded == true) {
    return "The nvidia module is loaded, but did not take the GPU. `sudo dmesg | grep NVRM` gives its "
           "reason. If it gives none, `sudo gpuvet plan --fix driver-unbound` shows how to bind it.";
  }
  const bool locked = !node.host.lockdown.empty() && node.host.lockdown != "none";
  return fmt::format("Run `sudo modprobe nvidia`. If that fails, `dkms status` shows whether the module was "
                     "built for this kernel.{}",
                     locked ? " The kernel is locked down, as under Secure Boot, so the module must be "
                              "signed with an enrolled key."
                            : "");
}

Finding unbound_finding(const Facts& facts, const pci::Functions& gpus) {
  const Node& node = facts.node;
  Finding finding{.id = "driver-unbound",
                  .severity = Severity::fail,
                  .subjects = pci::addresses_of(gpus),
                  .summary = fmt::format("No driver is bound to {}.", facts.names(gpus)),
                  .expected = "the GPU's own driver, or vfio-pci",
                  .observed = "no driver",
                  .advice = unbound_advice(facts, *gpus.front()),
                  .brief = "has no driver"};
  if (gpus.front()->vendor == pci::k_vendor_nvidia && node.driver.module_loaded == false) {
    finding.evidence.emplace_back("the nvidia module is not loaded");
  }
  for (const Function* gpu : gpus) {
    finding.evidence.push_back(fmt::format("{}: no driver in use", gpu->address));
  }
  if (const auto& unread = node.passthrough.unread_guests) {
    finding.severity = Severity::unknown;
    finding.summary += fmt::format(" That is normal for a guest's GPU, but {}.", unread->message);
    finding.advice.insert(0,
                          "Check again as root, once the guests can be read. If the GPU is for the host: ");
  }
  return finding;
}

// The platform's finding has the cause. Here it only keeps the gate from passing.
void note_platform_casualties(const Facts& facts, Findings& findings) {
  const auto casualties = platform_casualties(facts);
  if (!casualties.empty()) {
    findings.push_back({.id = "evidence-missing",
                        .severity = Severity::unknown,
                        .subjects = pci::addresses_of(casualties),
                        .summary = fmt::format("The driver cannot be judged for {} until the platform fault "
                                               "is fixed. Reinstalling the driver will not help.",
                                               facts.names(casualties)),
                        .expected = "a GPU that is on the bus, with all its BARs",
                        .observed = "a fault at the platform gate",
                        .evidence = {"see gpu-lost or bar-unassigned"},
                        .advice = "Fix the platform first.",
                        .follows = {"gpu-lost", "bar-unassigned"}});
  }
}

bool is_out_of_reach(const DriverGpu& gpu) {
  return gpu.error && gpu.error->kind == Error::Kind::failed;
}

// Why the driver's list of GPUs may be incomplete, if it may be.
std::optional<Error> doubt_about_listing(const Node& node, const pci::Functions& usable) {
  const auto& listed = node.driver.gpus;
  for (const auto& [index, gpu] : listed) {
    if (gpu.error && !is_out_of_reach(gpu)) {
      return gpu.error;
    }
  }
  const auto bound =
      std::ranges::count_if(usable, [](const Function* gpu) { return gpu->driver == "nvidia"; });
  if (node.driver.answer && !node.driver.lists_all && node.listed && std::ssize(listed) < bound) {
    return Error{Error::Kind::not_collected,
                 fmt::format("nvidia-smi's output shows {}, and may be cut", count_of(listed.size(), "GPU"))};
  }
  return std::nullopt;
}

} // namespace

void check_bindings(const Facts& facts, Findings& findings) {
  const auto usable = expecting_driver(facts);
  note_platform_casualties(facts, findings);
  std::map<std::uint16_t, pci::Functions> unbound;
  pci::Functions on_nouveau;
  for (const Function* gpu : usable) {
    if (facts.node.passthrough.reserves(gpu->address)) {
      continue; // The vfio check judges its driver.
    }
    if (gpu->driver == "") {
      unbound[gpu->vendor.value_or(0)].push_back(gpu);
    } else if (gpu->driver == "nouveau" || gpu->driver == "nova_core" || gpu->driver == "NovaCore") {
      on_nouveau.push_back(gpu);
    }
  }
  for (const auto& [vendor, gpus] : unbound) {
    findings.push_back(unbound_finding(facts, gpus));
  }
  if (!on_nouveau.empty()) {
    const auto& name = *on_nouveau.front()->driver;
    findings.push_back(
        {.id = "driver-unbound",
         .subjects = pci::addresses_of(on_nouveau),
         .summary = fmt::format("{} holds {}, so CUDA cannot.", name, facts.names(on_nouveau)),
         .expected = "nvidia",
         .observed = name,
         .evidence = {fmt::format("{}: bound to {}", on_nouveau.front()->address, name)},
         .advice = fmt::format("For CUDA, blacklist {} in modprobe.d, rebuild the initramfs and reboot. "
                               "`sudo gpuvet plan --fix driver-unbound` shows how to move it for this boot.",
                               name)});
  }
}

void check_listing(const Facts& facts, Findings& findings) {
  const Node& node = facts.node;
  const auto usable = expecting_driver(facts);
  const bool has_casualties = !platform_casualties(facts).empty();
  if (const auto doubt = doubt_about_listing(node, usable); doubt && !has_casualties) {
    findings.push_back(
        unseen_finding("all that the driver reports of its GPUs", *doubt,
                       "Run gpuvet as root on the host, or give the whole output of `sudo nvidia-smi -q`."));
  }
  pci::Functions missing;
  std::vector<std::string> evidence;
  const bool all_placed = std::ranges::all_of(node.driver.gpus, [](const auto& entry) {
    return entry.second.address || is_out_of_reach(entry.second);
  });
  for (const Function* gpu : usable) {
    const DriverGpu* known = node.driver.gpu_at(gpu->address);
    if (known != nullptr ? is_out_of_reach(*known)
                         : gpu->driver == "nvidia" && node.driver.lists_all && all_placed) {
      missing.push_back(gpu);
      evidence.push_back(
          fmt::format("{}: {}", gpu->address,
                      known != nullptr ? known->error->message : "bound to nvidia, and not listed"));
    }
  }
  std::set<std::string> uuids;
  for (const auto& [index, gpu] : node.driver.gpus) {
    if (is_out_of_reach(gpu) && !gpu.address && !has_casualties) {
      evidence.push_back(fmt::format("the driver's GPU {}: {}", index, gpu.error->message));
    } else if (gpu.address && node.tree.find(*gpu.address) == nullptr) {
      evidence.push_back(
          fmt::format("the driver lists {} at {}, where the bus has nothing", gpu.uuid, *gpu.address));
    } else if (!gpu.uuid.empty() && !uuids.insert(gpu.uuid).second && facts.seen.collected) {
      evidence.push_back(fmt::format("the driver lists {} twice", gpu.uuid));
    }
  }
  if (node.driver.lists_all && node.driver.gpus.empty() && node.gpus().empty() && !facts.seen.collected) {
    evidence.emplace_back("nvidia-smi found no devices");
  }
  if (evidence.empty()) {
    return;
  }
  const std::size_t unreached = std::ranges::count_if(
      node.driver.gpus, [](const auto& entry) { return is_out_of_reach(entry.second); });
  const std::size_t without_log = evidence.size();
  for (const Function* gpu : missing) {
    append(evidence, log_evidence(node, LogEvent::Kind::driver_error, gpu->address, 1));
  }
  const bool by_container = !missing.empty() && (node.host.in_job || node.host.in_container) &&
                            unreached == 0 && evidence.size() == without_log &&
                            (node.host.in_job || !node.driver.gpus.empty());
  const auto* const advice =
      unreached != 0 ? "It has most likely fallen off the bus, which `sudo dmesg | grep NVRM` confirms. "
                       "Power the machine off and on, and check the GPU's cooling, power and seating."
                     : "`sudo dmesg | grep NVRM` gives the reason. Check NVreg_ExcludedGpus and the GPU's "
                       "power, and power the machine off and on.";
  const auto* const place = node.host.in_container ? "container" : "job";
  findings.push_back(
      {.id = "gpu-unlisted",
       .severity = by_container ? Severity::info : Severity::fail,
       .subjects = pci::addresses_of(missing),
       .summary = missing.empty() ? "The driver and the bus disagree about which GPUs there are."
                                  : fmt::format("The driver does not offer {}{}.", facts.names(missing),
                                                by_container ? fmt::format(" in this {}", place) : ""),
       .expected = "every GPU on the bus, by address and UUID",
       .observed = fmt::format("the driver reaches {}", count_of(node.driver.gpus.size() - unreached, "GPU")),
       .evidence = evidence,
       .advice =
           by_container
               ? fmt::format(
                     "A {} sees only the GPUs that it was given. Run gpuvet outside it to check them all.",
                     place)
               : advice,
       .board_advice = std::string(unreached != 0 ? messages::k_board_advice : ""),
       .brief = "not offered by the driver",
       .follows = {"gpu-lost", "xid", "driver-error"}});
}

} // namespace gpuvet::driver
