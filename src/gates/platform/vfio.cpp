#include "gates/platform/guests.hpp"
#include "gates/platform/readiness.hpp"
#include "gates/platform/rules.hpp"

#include <algorithm>

namespace gpuvet::platform {
namespace {

using pci::Function;

Finding vfio_finding(const Function& device, std::string summary, std::string observed,
                     std::vector<std::string> evidence, std::string advice) {
  return {.id = "vfio-not-ready",
          .subjects = {device.address},
          .summary = std::move(summary),
          .expected = "a device that a guest can use",
          .observed = std::move(observed),
          .evidence = std::move(evidence),
          .advice = std::move(advice)};
}

// Where the groups are not shown: the functions of one card share a group on nearly every board.
void check_card_functions(const Node& node, const Function& gpu, Findings& findings) {
  std::vector<std::string> blockers;
  std::vector<std::string> evidence{fmt::format("{}: bound to {}", gpu.address, *gpu.driver)};
  for (std::uint8_t number = 0; number < 8; ++number) {
    const Function* other = node.tree.find({gpu.address.bus, gpu.address.device, number});
    if (other != nullptr && other->role == pci::Role::other && other->vendor == gpu.vendor &&
        !(other->iommu_group && gpu.iommu_group) && blocks_its_group(*other)) {
      blockers.push_back(other->address.str());
      evidence.push_back(fmt::format("{}: bound to {}", other->address, *other->driver));
    }
  }
  if (!blockers.empty()) {
    findings.push_back(vfio_finding(
        gpu,
        fmt::format(
            "{} is on vfio, but {} on the same card is not, and a card is nearly always one IOMMU group.",
            node.label(gpu), join_some(blockers)),
        "only a part of the card on vfio", evidence,
        "Bind every function of the card to vfio-pci: `sudo gpuvet plan --fix vfio-not-ready` shows how. "
        "`find "
        "/sys/kernel/iommu_groups -type l` shows the groups."));
    findings.back().cause = Finding::Cause::shared_iommu_group;
  }
}

// A list of the groups alone does not show the drivers, which decide.
void note_group_company(const Node& node, int number, const pci::Functions& members, Findings& findings) {
  const auto gpu = std::ranges::find(members, pci::Role::gpu, &Function::role);
  std::vector<std::string> others;
  for (const Function* member : gpu != members.end() ? members : pci::Functions{}) {
    if (member != *gpu && !member->driver && !member->is_bridge() &&
        member->class_code != pci::k_class_host_bridge) {
      others.push_back(member->address.str());
    }
  }
  if (!others.empty() && (*gpu)->sight == pci::Sight::none && node.listed &&
      (!(*gpu)->driver || (*gpu)->passed_through())) {
    findings.push_back(vfio_finding(
        **gpu,
        fmt::format(
            "{} can go to a guest only with {}, in the same IOMMU group; the input does not show their "
            "drivers.",
            node.label(**gpu), join_some(others)),
        "a group of several devices",
        {fmt::format("group {} has {}", number, count_of(members.size(), "member"))},
        "For passthrough, each must be on vfio-pci or have no driver. Add the output of `lspci -nnk`."));
    findings.back().severity = Severity::info;
  }
}

void check_device(const Node& node, const Function& device, Findings& findings) {
  auto evidence = log_evidence(node, LogEvent::Kind::bar_busy, device.address, 1);
  const auto holders = device.passed_through() || !evidence.empty() ? framebuffers_inside(node, device)
                                                                    : std::vector<const Framebuffer*>{};
  for (const Framebuffer* held : holders) {
    evidence.push_back(
        fmt::format("/proc/iomem: {:08x}-{:08x} : {}", held->range.start, held->range.last(), held->holder));
  }
  const bool vfio_failed =
      std::ranges::any_of(node.events(LogEvent::Kind::bar_busy), [&](const LogEvent* event) {
        return event->device == device.address && event->cause == LogEvent::Cause::wanted_by_vfio;
      });
  if (!evidence.empty() && (device.passed_through() || vfio_failed)) {
    findings.push_back(vfio_finding(
        device,
        fmt::format("{} holds part of a BAR of {}, so a guest cannot map it.",
                    holders.empty() ? "Another driver" : holders.back()->holder, node.label(device)),
        "the BAR cannot be reserved", evidence,
        "That is usually the boot console: make another GPU the firmware's primary display, and "
        "reboot. Blacklisting the console's driver may leave the range reserved: `sudo grep -i "
        "-e fb -e drm /proc/iomem` shows whether it is gone."));
  }
  if (device.passed_through() && device.iommu == pci::IommuMode::off) {
    findings.push_back(
        vfio_finding(device, fmt::format("{} is bound to vfio, but no IOMMU is active.", node.label(device)),
                     "no IOMMU group", {fmt::format("{}: bound to {}", device.address, *device.driver)},
                     "Turn on VT-d or the IOMMU in the firmware, and boot with intel_iommu=on on Intel."));
  }
  if (device.passed_through() && device.sriov && device.role == pci::Role::integrated_gpu) {
    findings.push_back(
        {.id = "vfio-not-ready",
         .severity = Severity::info,
         .subjects = {device.address},
         .summary = fmt::format(
             "{} is a physical function on vfio, so it can have no VFs. To share it, give a guest only a VF.",
             device.address),
         .expected = "the physical function on its own driver, if VFs are wanted",
         .observed = fmt::format("bound to {}", *device.driver),
         .evidence = {fmt::format("{}: {} VFs possible", device.address, device.sriov->total)},
         .advice = "To share the GPU, pass through only its VFs. In Proxmox, \"All Functions\" takes the "
                   "physical function too."});
  }
}

} // namespace

void check_vfio(const Facts& facts, Findings& findings) {
  const Node& node = facts.node;
  const Relatives relatives(node);
  Findings own;
  for (const auto& [number, members] : relatives.groups) {
    if (std::ranges::none_of(members, &Function::passed_through) ||
        std::ranges::none_of(members, [](const Function* member) { return blocks_its_group(*member); })) {
      note_group_company(node, number, members, own);
    }
  }
  const auto busy = devices_logged(node, {LogEvent::Kind::bar_busy});
  for (const auto& [address, function] : node.tree.functions) {
    if (function.passed_through() || (!function.driver && busy.contains(address))) {
      check_device(node, function, own);
    }
    if (function.passed_through() && function.role == pci::Role::gpu && !facts.seen.collected) {
      check_card_functions(node, function, own);
    }
  }
  check_guest_devices(facts, relatives, findings);
  check_guest_files(facts, findings);
  for (Finding& finding : own) {
    // An obstacle is a failure for a device that was asked about.
    if (finding.severity == Severity::warn && node.passthrough.asked.contains(finding.subjects.front())) {
      finding.severity = Severity::fail;
      finding.brief = "cannot go to a guest";
      std::erase_if(findings, [&](const Finding& other) {
        return other.id == "vfio-ready" && other.subjects == finding.subjects;
      });
    }
    findings.push_back(std::move(finding));
  }
}

} // namespace gpuvet::platform
