#include "gates/platform/guests.hpp"

#include "gates/coverage.hpp"
#include "gates/platform/readiness.hpp"

#include <algorithm>

namespace gpuvet::platform {
namespace {

// check_vfio has its own words for these two, which also serve pasted text.
bool is_reported_already(const pci::Function& device, const Condition& condition) {
  return device.passed_through() && condition.state == Condition::State::blocked &&
         (condition.kind == Condition::Kind::console || condition.kind == Condition::Kind::iommu);
}

// Unless somebody asks, only an obstacle is an alarm, and an input that cannot show a condition raises none.
std::optional<Severity> severity_for(const Node& node, const Condition& condition, bool is_asked) {
  switch (condition.state) {
  case Condition::State::blocked: return is_asked ? Severity::fail : Severity::warn;
  case Condition::State::caution: return is_asked ? Severity::warn : Severity::info;
  case Condition::State::unknown: {
    const bool read_failed = node.passthrough.collected && (condition.kind == Condition::Kind::regions ||
                                                            condition.kind == Condition::Kind::reset);
    return is_asked || read_failed ? std::optional(Severity::unknown) : std::nullopt;
  }
  default: return std::nullopt;
  }
}

std::string guest_summary(const std::string& names, const Condition& condition) {
  switch (condition.state) {
  case Condition::State::blocked:
    return fmt::format("{} cannot go to a guest: {}.", names, condition.observed);
  case Condition::State::unknown:
    return fmt::format("It is not known whether {} can go to a guest: {}.", names, condition.observed);
  default: return fmt::format("{} can go to a guest, but {}.", names, condition.observed);
  }
}

std::vector<std::string> condition_evidence(const Node& node, const Relatives& relatives,
                                            const pci::Function& device, const Condition& condition) {
  std::vector<std::string> evidence;
  if (condition.kind == Condition::Kind::group) {
    evidence = list_of(group_blockers(node, relatives, device), [](const pci::Function* member) {
      return fmt::format("{}: in group {}, bound to {}", member->address, *member->iommu_group,
                         *member->driver);
    });
  }
  if (const auto guests = node.passthrough.guests_of(device.address); !guests.empty()) {
    evidence.push_back(fmt::format("{}: assigned to {}", device.address, guests));
  }
  if (evidence.empty()) {
    evidence.push_back(fmt::format("{}: {}", device.address, condition.observed));
  }
  return evidence;
}

Finding ready_for_guest(const Node& node, const pci::Function& device,
                        const std::vector<Condition>& conditions) {
  return {.id = "vfio-ready",
          .severity = Severity::info,
          .subjects = {device.address},
          .summary = fmt::format("{} can go to a guest.", node.label(device)),
          .expected = "a device that a guest can use",
          .observed = "every condition is met",
          .evidence = list_of(conditions, &Condition::observed),
          .advice = fmt::format("`sudo gpuvet handout {}` prints what Proxmox, libvirt and QEMU need.",
                                device.gpu_index ? node.short_name(device) : device.address.str())};
}

Finding stale_guest_file(const Node& node, const pci::Address& device, std::string summary,
                         std::string observed, std::string advice) {
  const auto guests = node.passthrough.guests_of(device);
  return {.id = "guest-cannot-start",
          .severity = guests.empty() ? Severity::info : Severity::warn,
          .subjects = {device},
          .summary = std::move(summary),
          .expected = "the device that the configuration names",
          .observed = std::move(observed),
          .evidence = {fmt::format("{}: assigned to {}", device, guests.empty() ? "no guest" : guests)},
          .advice = std::move(advice),
          .brief = "a guest cannot start",
          .follows = {"gpu-lost", "device-lost", "vfio-not-ready"}};
}

} // namespace

void check_guest_devices(const Facts& facts, const Relatives& relatives, Findings& findings) {
  const Node& node = facts.node;
  struct Shared {
    Condition condition;
    Severity severity = Severity::info;
    pci::Functions devices;
  };
  // One cause has one finding, however many devices it strikes.
  std::map<std::pair<Condition::Kind, std::string>, Shared> causes;
  for (const auto& [address, device] : node.tree.functions) {
    const bool is_asked = node.passthrough.asked.contains(address);
    if ((!device.passed_through() && !node.passthrough.reserves(address)) || device.lost ||
        !is_endpoint(device)) {
      continue;
    }
    const auto conditions = guest_conditions(node, relatives, device);
    const bool is_blocked = worst_of(conditions) == Condition::State::blocked;
    if (is_asked && worst_of(conditions) == Condition::State::met) {
      findings.push_back(ready_for_guest(node, device, conditions));
    }
    // A physical function on vfio may serve its VFs, as under DPDK.
    const bool serves_vfs = !node.passthrough.reserves(address) && relatives.vfs.contains(address);
    for (const Condition& condition : conditions) {
      const auto severity = severity_for(node, condition, is_asked);
      if (!severity || is_reported_already(device, condition) ||
          (is_blocked && condition.state == Condition::State::caution) ||
          (serves_vfs && condition.kind == Condition::Kind::driver)) {
        continue;
      }
      Shared& cause =
          causes.try_emplace({condition.kind, condition.observed}, Shared{condition}).first->second;
      cause.severity = std::max(cause.severity, *severity);
      cause.devices.push_back(&device);
    }
  }
  for (const auto& [key, cause] : causes) {
    const auto& [condition, severity, devices] = cause;
    findings.push_back({.id = "vfio-not-ready",
                        .severity = severity,
                        .subjects = pci::addresses_of(devices),
                        .summary = guest_summary(facts.names(devices), condition),
                        .expected = "a device that a guest can use",
                        .observed = condition.observed,
                        .evidence = condition_evidence(node, relatives, *devices.front(), condition),
                        .advice = condition.advice,
                        .brief = "cannot go to a guest"});
    // With that cause, a fix would bind this group even when only another device is asked about.
    if (node.passthrough.asked.empty() && condition.kind == Condition::Kind::group &&
        condition.state == Condition::State::blocked &&
        std::ranges::all_of(devices, &pci::Function::passed_through)) {
      findings.back().cause = Finding::Cause::shared_iommu_group;
    }
  }
}

void check_guest_files(const Facts& facts, Findings& findings) {
  const Node& node = facts.node;
  std::map<std::string, std::vector<pci::Address>> missing;
  for (const Assignment& assignment : node.passthrough.assignments) {
    if (facts.seen.device_list && node.tree.find(assignment.device) == nullptr) {
      add_unless_listed(missing[assignment.guest()], assignment.device);
    }
  }
  for (const auto& [guest, devices] : missing) {
    findings.push_back(stale_guest_file(node, devices.front(),
                                        fmt::format("{} is assigned {}, which this machine does not have.",
                                                    guest, join_some(pci::to_strings(devices))),
                                        "no such device",
                                        "If it is a VF, create the VFs with an `sriov:` section, and keep "
                                        "them with `sudo gpuvet persist`. If "
                                        "the card has moved, `sudo gpuvet handout` prints its new lines."));
  }
  for (const ResourceMapping& mapping : node.passthrough.mappings) {
    const pci::Function* device = node.tree.find(mapping.device);
    std::string differs;
    if (device != nullptr && mapping.id && device->id() && mapping.id != device->id()) {
      differs =
          fmt::format("records the id {}, and the device is now {}", mapping.id->str(), device->id()->str());
    } else if (device != nullptr && mapping.group && device->iommu_group &&
               mapping.group != device->iommu_group) {
      differs = fmt::format("records IOMMU group {}, and the device is now in group {}", *mapping.group,
                            *device->iommu_group);
    }
    if (!differs.empty()) {
      findings.push_back(stale_guest_file(
          node, mapping.device,
          fmt::format("Proxmox's resource mapping of {} {}, so no VM that uses it starts.",
                      node.label(*device), differs),
          "the mapping " + differs,
          fmt::format(
              "Edit it under Datacenter, Resource Mappings. `sudo gpuvet handout {} --for proxmox` prints "
              "the present values.",
              mapping.device)));
    }
  }
}

Coverage covers_vfio(const Facts& facts) {
  const Passthrough& host = facts.node.passthrough;
  return std::max(covers::passthrough(facts),
                  host.assignments.empty() && host.asked.empty() ? Coverage::not_applicable : Coverage::seen);
}

} // namespace gpuvet::platform
