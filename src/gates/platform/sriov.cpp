#include "base/units.hpp"
#include "gates/platform/readiness.hpp"
#include "gates/platform/rules.hpp"

namespace gpuvet::platform {
namespace {

using pci::Function;

struct Obstacle {
  std::string summary;
  std::string observed;
  std::vector<std::string> evidence;
  std::string advice;
  bool was_hit = false; // The log shows that somebody asked for VFs.
};

std::optional<Obstacle> lack_of_room(const Node& node, const Function& physical) {
  auto evidence = log_evidence(node, LogEvent::Kind::sriov_no_space, physical.address, 1);
  const bool was_hit = !evidence.empty();
  for (const pci::Bar& bar : physical.sriov.value_or(pci::Sriov{}).bars) {
    if (!bar.start) {
      evidence.push_back(fmt::format("{}: VF BAR {} has no address", physical.address, bar.index));
    }
  }
  if (evidence.empty()) {
    return std::nullopt;
  }
  const std::uint64_t needed = vf_bar_demand(node, physical);
  return Obstacle{
      fmt::format("{} cannot create VFs: their BARs {}have no address space.", node.label(physical),
                  needed != 0 ? fmt::format("need {} and ", format_size(needed)) : ""),
      "unassigned VF BARs", evidence,
      "If you want VFs, turn on SR-IOV and Above 4G Decoding in the firmware, or try pci=realloc=on. "
      "\"Cannot allocate memory\" from sriov_numvfs means this, not RAM.",
      was_hit};
}

// Without ARI forwarding, a port passes on only functions 0 to 7 of the device below it.
std::optional<Obstacle> lack_of_ari(const Node& node, const Function& physical) {
  const Function* port = physical.parent ? node.tree.find(*physical.parent) : nullptr;
  if (!physical.sriov || physical.sriov->total == 0 || port == nullptr || port->ari_forwarding != false) {
    return std::nullopt;
  }
  const int first = physical.address.function + physical.sriov->offset;
  const int last = first + physical.sriov->stride * (physical.sriov->total - 1);
  constexpr int functions_per_bus = 256;
  if (last < 8 || first >= functions_per_bus) {
    return std::nullopt;
  }
  std::vector<std::string> evidence{
      fmt::format("{}: ARIFwd is off; the VFs are functions {} to {}", port->address, first, last)};
  for (const LogEvent* event : node.events(LogEvent::Kind::sriov_no_answer)) {
    if (event->device->bus == physical.address.bus && evidence.size() < 2) {
      evidence.push_back("log: " + event->line);
    }
  }
  return Obstacle{
      fmt::format("The VFs of {} need ARI forwarding on port {}, and it is off.", node.label(physical),
                  port->address),
      "ARI forwarding is off", evidence,
      "If you want VFs, turn on ARI in the firmware, or move the card to a slot whose port has it.",
      evidence.size() > 1};
}

std::optional<Obstacle> lack_of_driver(const Node& node, const Function& physical) {
  const auto evidence = log_evidence(node, LogEvent::Kind::sriov_no_driver, physical.address, 1);
  if (evidence.empty() || (physical.sriov && physical.sriov->enabled != 0)) {
    return std::nullopt;
  }
  return Obstacle{fmt::format("The loaded {} has no SR-IOV support for {}.",
                              physical.driver.value_or("").empty() ? "driver" : *physical.driver,
                              node.label(physical)),
                  "a write to sriov_numvfs was refused", evidence, vf_prerequisites(physical) + '.', true};
}

} // namespace

std::string vf_prerequisites(const Function& physical) {
  const bool is_graphics =
      physical.class_code.value_or(0x0300) >> 8 == 0x03 && physical.role != pci::Role::nic;
  if (physical.vendor == pci::k_vendor_nvidia) {
    return "NVIDIA's VFs need the vGPU host driver, which brings /usr/lib/nvidia/sriov-manage in place of "
           "sriov_numvfs";
  }
  if (physical.vendor == pci::k_vendor_intel && is_graphics) {
    const int most = physical.sriov ? physical.sriov->total : 7;
    return fmt::format(
        "Mainline i915 has no SR-IOV. It takes Intel's own i915, built for this kernel, with "
        "i915.enable_guc=3 i915.max_vfs={0}, or xe where that supports the GPU, with xe.max_vfs={0} "
        "and, if xe does not take the GPU by itself, xe.force_probe={1}. After a kernel update, `dkms "
        "status` shows whether the module was rebuilt",
        most, physical.device ? fmt::format("{:04x}", *physical.device) : "ID");
  }
  if (physical.vendor == pci::k_vendor_amd_gpu) {
    return "AMD's VFs need the gim module in place of amdgpu, and that creates them itself: blacklist "
           "amdgpu, and "
           "load gim with vf_num=COUNT";
  }
  return "The physical function needs its own driver, with SR-IOV support, and not vfio-pci";
}

std::uint64_t vf_bar_demand(const Node& node, const Function& physical) {
  std::uint64_t needed = 0;
  std::map<int, std::uint64_t> sizes; // The kernel tries each BAR several times.
  for (const LogEvent* event : node.events(LogEvent::Kind::vf_bar_failed)) {
    if (event->device == physical.address) {
      needed += event->value - std::exchange(sizes[event->number], event->value);
    }
  }
  return needed;
}

void check_sriov(const Facts& facts, Findings& findings) {
  const Node& node = facts.node;
  using enum LogEvent::Kind;
  const auto logged = devices_logged(node, {sriov_no_space, sriov_no_driver, vf_bar_failed});
  for (const auto& [address, function] : node.tree.functions) {
    const bool is_candidate = function.role == pci::Role::gpu || function.role == pci::Role::integrated_gpu ||
                              function.role == pci::Role::nic ||
                              (!function.class_code && (function.sriov || logged.contains(address)));
    if (!is_candidate || function.reads_all_ones) {
      continue;
    }
    for (auto obstacle :
         {lack_of_room(node, function), lack_of_ari(node, function), lack_of_driver(node, function)}) {
      // Most machines never use VFs, so an obstacle that nobody has hit is only a note, and only for a GPU.
      if (obstacle && (obstacle->was_hit || function.role != pci::Role::nic)) {
        findings.push_back({.id = "sriov-not-ready",
                            .severity = obstacle->was_hit ? Severity::warn : Severity::info,
                            .subjects = {address},
                            .summary = std::move(obstacle->summary),
                            .expected = "VFs can be created",
                            .observed = std::move(obstacle->observed),
                            .evidence = std::move(obstacle->evidence),
                            .advice = std::move(obstacle->advice)});
      }
    }
  }
}

} // namespace gpuvet::platform
