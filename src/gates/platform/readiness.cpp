#include "gates/platform/readiness.hpp"

#include "base/units.hpp"

#include <algorithm>
#include <bit>

namespace gpuvet::platform {
namespace readiness {
namespace {

using pci::Function;
using enum Condition::Kind;
using enum Condition::State;

Condition unseen(Condition::Kind kind, std::string_view what) {
  return {kind, unknown, fmt::format("the input does not show {}", what),
          "Run gpuvet as root on the machine itself."};
}

std::string fix_command(const Node& node, const Function& device, std::string_view more = {}) {
  const bool is_judged = device.passed_through() || !node.passthrough.assignments_of(device.address).empty();
  const auto name = device.gpu_index ? node.short_name(device) : device.address.str();
  return fmt::format("`sudo gpuvet plan --fix vfio-not-ready{}{}`", is_judged ? "" : " --passthrough " + name,
                     more);
}

bool is_managed(const Node& node, const Function& device, std::optional<Hypervisor> by = std::nullopt) {
  return std::ranges::any_of(
      node.passthrough.assignments_of(device.address), [&](const Assignment* assignment) {
        return assignment->mode == Assignment::Mode::managed && (!by || assignment->hypervisor == by);
      });
}

Condition of_iommu(const Node& node, const Function& device) {
  if (device.iommu != pci::IommuMode::off) {
    return device.iommu_group || device.iommu != pci::IommuMode::unknown
               ? Condition{iommu, met, "the IOMMU is on"}
               : unseen(iommu, "whether the IOMMU is on");
  }
  switch (node.passthrough.firmware_iommu) {
  case Passthrough::FirmwareIommu::none:
    return {iommu, blocked, "the IOMMU is off, and the firmware offers none",
            node.host.role == HostRole::guest
                ? "This is a virtual machine: give it a virtual IOMMU on its host."
                : "Turn on VT-d or AMD-Vi in the firmware's setup, and check again."};
  case Passthrough::FirmwareIommu::unknown:
    return {iommu, blocked, "the IOMMU is off",
            "Turn on VT-d or the IOMMU in the firmware, and boot with intel_iommu=on on Intel."};
  default:
    return {iommu, blocked, "the IOMMU is off in the kernel, although the firmware offers one",
            fix_command(node, device, " --at-boot") + " shows the boot parameters that turn it on."};
  }
}

Condition of_interrupts(const Node& node) {
  const Passthrough& host = node.passthrough;
  if (node.host.is_arm) {
    return {interrupts, met, "an Arm host needs no interrupt remapping"};
  }
  if (!host.remaps_interrupts) {
    return {interrupts, unknown, "the input does not show whether interrupts are remapped",
            "On the machine, `grep -m1 IR- /proc/interrupts` prints a line if they are."};
  }
  if (*host.remaps_interrupts) {
    return {interrupts, met, "interrupts are remapped"};
  }
  return {interrupts, host.allows_unsafe_interrupts ? caution : blocked,
          host.allows_unsafe_interrupts
              ? "interrupts are not remapped, and allow_unsafe_interrupts lets a guest forge them"
              : "interrupts are not remapped, so vfio refuses every guest",
          "Turn on interrupt remapping and x2APIC in the firmware, and boot without intremap=off."};
}

Condition of_group(const Node& node, const Relatives& relatives, const Function& device) {
  if (!device.iommu_group) {
    return unseen(group, "its IOMMU group");
  }
  const int number = *device.iommu_group;
  if (const auto blockers = group_blockers(node, relatives, device); !blockers.empty()) {
    const auto held = fmt::format("IOMMU group {} also holds {}", number,
                                  join_some(pci::to_strings(pci::addresses_of(blockers))));
    const auto needed = std::ranges::find_if(blockers, [&](const Function* member) {
      return node.users.system_uses.contains(member->address) || member->address == device.physical_function;
    });
    if (needed != blockers.end()) {
      return {
          group, blocked, fmt::format("{}, and the host cannot do without {}", held, (*needed)->address),
          "A group goes to a guest whole. Move the card to a slot with a group of its own, or turn on ACS in "
          "the firmware."};
    }
    return {
        group, blocked, held,
        fmt::format("A group goes to a guest whole{}: {} shows how to bind every endpoint in it. Or move the "
                    "card to a slot with a group of its own.",
                    is_managed(node, device, Hypervisor::proxmox)
                        ? ", and Proxmox takes all of it from the host when the VM starts"
                        : "",
                    fix_command(node, device))};
  }
  std::vector<std::string> others;
  const auto guests = node.passthrough.guests_of(device.address);
  for (const Function* member : relatives.group_of(device)) {
    const pci::Address& address = member->address;
    if (member == &device || !is_endpoint(*member)) {
      continue;
    }
    if (!member->driver) {
      return unseen(group, fmt::format("the driver of {}, in the same IOMMU group", address));
    }
    if (const auto theirs = node.passthrough.guests_of(address);
        !theirs.empty() && theirs != guests && !address.same_device(device.address)) {
      return {group, caution,
              fmt::format("IOMMU group {} also holds {}, which is assigned to {}", number, address, theirs),
              "Only one guest at a time can use a group. Move a card to a slot with a group of its own."};
    }
    others.push_back(address.str());
  }
  return {group, met,
          others.empty()
              ? fmt::format("it is the only endpoint in IOMMU group {}", number)
              : fmt::format("IOMMU group {} goes to the guest whole, with {}", number, join_some(others))};
}

// Intel's driver has always refused such a device. Since Linux 6.6, all do.
Condition of_regions(const Node& node, const Function& device) {
  const auto direct = node.passthrough.of(device.address).has_direct_region;
  if (!direct) {
    return unseen(regions, "the group's reserved regions");
  }
  if (!*direct) {
    return {regions, met, "the firmware reserves no memory that stands in the way"};
  }
  const std::pair version(Scanner(node.host.kernel).decimal<int>(),
                          decimal_after<int>(node.host.kernel, "."));
  const bool refuses = node.passthrough.firmware_iommu == Passthrough::FirmwareIommu::intel ||
                       version >= std::pair(std::optional(6), std::optional(6));
  return {
      regions, refuses ? blocked : caution,
      fmt::format("the firmware reserves memory for its group (an RMRR or unity map), so vfio refuses it{}",
                  refuses ? "" : " from Linux 6.6 on"),
      "Update the firmware, or have it stop monitoring this slot. No boot parameter of a stock kernel lifts "
      "this."};
}

// vfio can also reset a whole bus, if the guest has everything on it.
Condition of_reset(const Node& node, const Function& device, const pci::Functions& card) {
  const auto& methods = node.passthrough.of(device.address).reset_methods;
  if (!methods) {
    return unseen(reset, "how it is reset");
  }
  if (!methods->empty()) {
    return {reset, met,
            *methods == "unnamed" ? std::string("it can be reset")
                                  : "it can be reset by " + replace_all(*methods, " ", " or ")};
  }
  const auto& all = node.tree.functions;
  const bool has_own_bus =
      device.parent && std::all_of(all.lower_bound({device.address.bus, 0, 0}),
                                   all.upper_bound({device.address.bus, 0xff, 0xff}), [&](const auto& entry) {
                                     return std::ranges::count(card, &entry.second) != 0;
                                   });
  return has_own_bus && card.size() > 1
             ? Condition{reset, met, "it is reset with its bus, if the guest has the whole card"}
             : Condition{reset, caution,
                         "it has no reset method, so a guest finds it as the last one left it",
                         "If it works only once, reboot the host between guests."};
}

Condition of_console(const Node& node, const Function& device) {
  const auto held = framebuffers_inside(node, device);
  if (!held.empty() && device.passed_through()) {
    return {console, blocked, held.back()->holder + " holds part of a BAR, so a guest cannot map it",
            "Make another GPU the firmware's primary display, and reboot."};
  }
  if (!device.passed_through() && (!held.empty() || node.settings.of(device.address).boot_vga)) {
    return {console, caution, "it drives the boot console, which goes dark when a guest takes it",
            "Make another GPU the firmware's primary display, or be sure that you can reach the host without "
            "a screen."};
  }
  // Only root sees the addresses in /proc/iomem.
  if (node.settings.of(device.address).boot_vga && device.sight != pci::Sight::full) {
    return unseen(console, "whether the console has let go of it");
  }
  return node.passthrough.collected || !device.class_code || *device.class_code != 0x0300
             ? Condition{console, met, "no console holds it"}
             : unseen(console, "which GPU drives the console");
}

Condition of_aperture(const Node& node, const pci::Functions& card) {
  const auto size = guest_aperture(node, {card});
  return size ? aperture_condition(node, *size)
              : Condition{aperture, unknown, "its BAR sizes are not known", "See `gpuvet bars`."};
}

Condition of_driver(const Node& node, const Relatives& relatives, const Function& device) {
  if (const auto vfs = relatives.vfs.find(device.address); vfs != relatives.vfs.end()) {
    return {driver, blocked,
            fmt::format("it is the physical function of {}", count_of(vfs->second.size(), "live VF")),
            fmt::format("Give the guest a VF, as `gpuvet handout {} --vfs 1` shows, or remove the VFs.",
                        device.address)};
  }
  if (const auto guests = vgpu_guests(node, device); !guests.empty() && !device.physical_function) {
    return {driver, blocked, fmt::format("its vGPUs are assigned to {}", guests),
            "Take them from those guests first."};
  }
  if (!device.driver) {
    return unseen(driver, "its driver");
  }
  const auto variant = needed_vfio_variant(device);
  const auto has = device.driver->empty() ? std::string("it has no driver") : "it is on " + *device.driver;
  if (!must_be_bound(node, device)) {
    return {driver, met, is_ready_for_guest(device) ? has : has + " until its guest starts"};
  }
  const auto advice = fmt::format("{} shows how to bind it.", fix_command(node, device));
  if (!variant.empty()) {
    return {driver, blocked, fmt::format("{}, and a guest can use its memory only through {}", has, variant),
            advice};
  }
  if (const auto guests = node.passthrough.guests_of(device.address); !guests.empty()) {
    return {driver, blocked, fmt::format("{}, and {} expects it on vfio-pci already", has, guests),
            advice + " `sudo gpuvet persist` then keeps it so."};
  }
  return {driver, caution, has + ", and must move to vfio-pci",
          advice +
              " Proxmox and libvirt also do that when the guest starts, and hang if the host is using it."};
}

} // namespace
} // namespace readiness

std::string_view to_string(Condition::Kind kind) {
  return k_condition_names.at(static_cast<std::size_t>(kind));
}

std::string_view to_string(Condition::State state) {
  return k_condition_states.at(static_cast<std::size_t>(state));
}

std::vector<Condition> guest_conditions(const Node& node, const Relatives& relatives,
                                        const pci::Function& device) {
  using namespace readiness;
  const auto card = card_of(node, device);
  if (device.iommu == pci::IommuMode::off) {
    return {of_iommu(node, device), of_console(node, device), of_aperture(node, card)};
  }
  return {of_iommu(node, device),
          of_interrupts(node),
          of_group(node, relatives, device),
          of_regions(node, device),
          of_reset(node, device, card),
          of_console(node, device),
          of_aperture(node, card),
          of_driver(node, relatives, device)};
}

Condition::State worst_of(const std::vector<Condition>& conditions) {
  return std::ranges::max(conditions, {}, &Condition::state).state;
}

// The firmware aligns the aperture to its size, above the guest's memory.
Condition aperture_condition(const Node& node, std::uint64_t aperture) {
  const int bits = std::countr_zero(aperture) + 1;
  if (node.host.address_bits && *node.host.address_bits < bits) {
    return {Condition::Kind::aperture, Condition::State::blocked,
            fmt::format("the guest's aperture of {} needs {} address bits, and this processor has {}",
                        format_size(aperture), bits, *node.host.address_bits),
            "Give the guest fewer cards, or make their BARs smaller with a `bars:` section."};
  }
  return {Condition::Kind::aperture, Condition::State::met,
          fmt::format("the guest needs a 64-bit aperture of {}", format_size(aperture))};
}

pci::Functions group_blockers(const Node& node, const Relatives& relatives, const pci::Function& device) {
  // Proxmox binds the rest of the card by itself, and so does the plan for a card that the host still has.
  const bool card_follows =
      readiness::is_managed(node, device, Hypervisor::proxmox) ||
      (!device.passed_through() && node.passthrough.assignments_of(device.address).empty());
  pci::Functions blockers;
  for (const pci::Function* member : relatives.group_of(device)) {
    if (member == &device || !blocks_its_group(*member)) {
      continue;
    }
    const bool is_of_card = member->address.same_device(device.address) && !device.physical_function &&
                            !member->physical_function && !node.users.system_uses.contains(member->address);
    if (!(card_follows && is_of_card) && !readiness::is_managed(node, *member)) {
      blockers.push_back(member);
    }
  }
  return blockers;
}

std::string vgpu_guests(const Node& node, const pci::Function& device) {
  const auto assignments = node.passthrough.assignments_of(device.address);
  return std::ranges::count(assignments, Assignment::Mode::mediated, &Assignment::mode) != 0
             ? node.passthrough.guests_of(device.address)
             : "";
}

bool must_be_bound(const Node& node, const pci::Function& device) {
  if (const auto variant = needed_vfio_variant(device); !variant.empty()) {
    // libvirt picks the variant by itself.
    return device.passed_through() ? replace_all(*device.driver, "-", "_") != variant
                                   : !readiness::is_managed(node, device, Hypervisor::libvirt);
  }
  return !is_ready_for_guest(device) && !readiness::is_managed(node, device);
}

std::vector<const Framebuffer*> framebuffers_inside(const Node& node, const pci::Function& device) {
  std::vector<const Framebuffer*> inside;
  for (const Framebuffer& framebuffer : node.framebuffers) {
    const auto holds = [&](const pci::Bar& bar) {
      return bar.start && bar.size && pci::Range{*bar.start, *bar.size}.holds(framebuffer.range.start);
    };
    if (std::ranges::any_of(device.bars, holds)) {
      inside.push_back(&framebuffer);
    }
  }
  return inside;
}

} // namespace gpuvet::platform
