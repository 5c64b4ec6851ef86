#include "change/plan/guests.hpp"

#include "change/kinds/binding.hpp"
#include "change/kinds/firmware/firmware.hpp"
#include "gates/platform/readiness.hpp"

#include <algorithm>

namespace gpuvet::change {
namespace {

// What a new driver means for the guest; empty where it makes no difference.
std::string_view effect_on_guest(const Assignment& assignment, const std::string& driver) {
  switch (assignment.mode) {
  case Assignment::Mode::mediated: return "Its vGPU goes, and it cannot start until the driver is back.";
  case Assignment::Mode::unmanaged:
    return contains(driver, "vfio") ? "" : "It cannot start until the device is on vfio again.";
  default:
    return driver.empty() || is_stub_driver(driver)
               ? ""
               : "It takes the device from the host again when it starts, and hangs if the host is using it.";
  }
}

void note_lost_devices(const Node& node, const Step& step, std::vector<std::string>& notes) {
  const pci::Function* function = function_of(node, step);
  if (function != nullptr && step.kind == "driver") {
    const auto driver = Binding::from(step.after).driver;
    for (const Assignment* assignment : node.passthrough.assignments_of(function->address)) {
      if (const auto effect = effect_on_guest(*assignment, driver);
          !effect.empty() && driver != function->driver) {
        add_unless_listed(notes, fmt::format("{} is assigned {}, which this change takes away. {}",
                                             assignment->guest(), node.label(*function), effect));
      }
    }
  }
}

void note_lost_vfs(const Node& node, const pci::Function& physical, const Steps& steps,
                   std::vector<std::string>& notes) {
  const int count = vf_count_after(node, physical, steps);
  for (int number = 0; const pci::Function* vf = find_vf(node, physical, number); ++number) {
    if (const auto guests = node.passthrough.guests_of(vf->address); !guests.empty()) {
      add_unless_listed(notes,
                        fmt::format("VF {} is assigned to {}, and this change {}.", vf->address, guests,
                                    number < count ? "makes it anew, perhaps in another IOMMU group"
                                                   : "takes it away, so that the guest cannot start"));
    }
  }
}

// The kernel forms the groups at boot, by what ACS isolates then, and numbers them in a row.
bool regroups_at_boot(const Step& step) {
  if (step.target.is_device()) {
    return step.kind == "acs" && step.effect == Effect::reboot;
  }
  const auto names_acs = [](const Json& value) { return contains(to_text(value), "disable_acs_redir"); };
  return contains(step.target.name, "disable_acs_redir") || names_acs(step.before) != names_acs(step.after);
}

void note_renumbering(const Node& node, std::vector<std::string>& notes) {
  std::vector<std::string> guests;
  for (const Assignment& assignment : node.passthrough.assignments) {
    add_unless_listed(guests, assignment.guest());
  }
  const auto mapped =
      list_of(node.passthrough.mappings, [](const ResourceMapping& mapping) { return mapping.device.str(); });
  if (!guests.empty()) {
    notes.push_back(
        fmt::format("From the next boot on, this change can merge and renumber the IOMMU groups of "
                    "the devices of {}. Run `gpuvet check` then.",
                    join_some(guests)));
  }
  if (!mapped.empty()) {
    notes.push_back(fmt::format("Proxmox's resource mappings record the IOMMU group of {}. If this change "
                                "renumbers it, no VM that uses the mapping starts until that is edited.",
                                join_some(mapped)));
  }
}

} // namespace

void note_guests(const Node& node, Plan& plan) {
  bool moves_devices = false;
  for (const Step& step : lasting_steps(plan.steps)) {
    note_lost_devices(node, step, plan.notes);
  }
  for (const Step& step : plan.steps) {
    moves_devices = moves_devices || step.kind == "driver" || step.kind == "sriov-vfs";
    if (const pci::Function* physical = step.kind == "sriov-vfs" ? function_of(node, step) : nullptr) {
      note_lost_vfs(node, *physical, plan.steps, plan.notes);
    }
  }
  if (std::ranges::any_of(plan.steps, regroups_at_boot)) {
    note_renumbering(node, plan.notes);
  }
  if (const auto& unread = node.passthrough.unread_guests; unread && moves_devices) {
    plan.notes.push_back(
        fmt::format("It is not known whether a guest is assigned these devices: {}.", unread->message));
  }
}

void fix_passthrough(const Node& node, const Finding& finding, Json& state, PlanOptions& options) {
  const auto add = [&](const char* section, Json entry) {
    if (!state.contains(section) || std::ranges::count(state[section], entry) == 0) {
      state[section].push_back(std::move(entry));
    }
  };
  const Relatives relatives(node);
  for (const pci::Address& address :
       finding.id == "vfio-not-ready" ? finding.subjects : std::vector<pci::Address>{}) {
    const pci::Function* device = node.tree.find(address);
    const auto& asked = node.passthrough.asked;
    if (device == nullptr || finding.cause == Finding::Cause::shared_iommu_group ||
        (!asked.empty() && !asked.contains(address))) {
      continue;
    }
    if (device->iommu == pci::IommuMode::off && node.host.role != HostRole::guest) {
      // No boot parameter helps before this, so the other sections wait for it.
      if (node.passthrough.firmware_iommu == Passthrough::FirmwareIommu::none) {
        add("firmware", firmware::entry(firmware::k_iommu));
      }
      // An identity domain leaves the host's own DMA as it is today.
      add("iommu", {{"device", address.str()}, {"domain", node.needs_acs() ? "translated" : "identity"}});
      options.at_boot = true;
    } else if (device->iommu_group && !relatives.vfs.contains(address) &&
               platform::vgpu_guests(node, *device).empty() &&
               (platform::must_be_bound(node, *device) ||
                !platform::group_blockers(node, relatives, *device).empty())) {
      const auto variant = needed_vfio_variant(*device);
      const auto other = device->passed_through() ? *device->driver : "vfio-pci";
      add("drivers", {{"device", address.str()}, {"driver", variant.empty() ? other : std::string(variant)}});
    }
  }
}

} // namespace gpuvet::change
