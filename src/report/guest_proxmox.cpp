// Proxmox replaces a key's whole value, so these lines add to what the VM has and set no key over it.
#include "model/guests.hpp"
#include "report/guest_snippets.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

constexpr int k_hostpci_slots = 16;

// An address without a function takes all that the device has when the VM starts, which would include VFs.
bool is_whole_device(const Node& node, const pci::Functions& card) {
  const pci::Address& first = card.front()->address;
  return card.size() > 1 && node.settings.of(first).total_vfs.value_or(0) == 0 && !card.front()->sriov &&
         std::cmp_equal(card.size(), std::ranges::count_if(node.tree.functions, [&](const auto& entry) {
                          return entry.first.same_device(first);
                        }));
}

std::string proxmox_path(const Node& node, const pci::Functions& card) {
  return is_whole_device(node, card) ? std::string(before(card.front()->address.str(), "."))
                                     : join(pci::to_strings(pci::addresses_of(card)), ";");
}

std::string hostpci_options(const Node& node, const pci::Function& function) {
  if (is_vgpu_vf(function)) {
    const auto& type = node.passthrough.of(function.address).vgpu;
    return fmt::format(",pcie=1,mdev={}", type.empty() ? "TYPE" : type);
  }
  // Proxmox would move the device from a variant driver to plain vfio-pci.
  const bool keeps =
      !needed_vfio_variant(function).empty() || (function.passed_through() && function.driver != "vfio-pci");
  return keeps ? ",pcie=1,driver=keep" : ",pcie=1";
}

// Proxmox starts no VM whose mapping lacks one of these values. It holds each function of a list to the same
// ids, so a part of a card is mapped by its first function.
Result<std::string> mapping_entry(const Node& node, const pci::Functions& card) {
  const pci::Function& first = *card.front();
  const auto& from_sysfs = node.passthrough.of(first.address).subsystem;
  const auto subsystem = from_sysfs ? from_sysfs : first.subsystem;
  const auto host = before(node.host.name, ".");
  if (!first.id() || !subsystem || !first.iommu_group) {
    return failure(Error::Kind::absent, "the {} of {}, which is not known",
                   first.iommu_group ? "ids" : "IOMMU group", first.address);
  }
  const bool is_plain =
      !host.empty() && std::ranges::all_of(host, [](char c) { return is_alphanumeric(c) || c == '-'; });
  return fmt::format("node={},path={},id={},subsystem-id={},iommugroup={}", is_plain ? host : "NODE",
                     is_whole_device(node, card) ? proxmox_path(node, card) : first.address.str(),
                     first.id()->str(), subsystem->str(), *first.iommu_group);
}

// Lines that name no VM must be safe for every VM of this node.
ProxmoxVm present_keys(const Node& node, const Guest& guest) {
  if (!node.passthrough.proxmox_vms) {
    return {.has_args = true};
  }
  ProxmoxVm present;
  for (const auto& [vmid, vm] : *node.passthrough.proxmox_vms) {
    if (guest.vmid.value_or(vmid) == vmid) {
      present.slots.insert(vm.slots.begin(), vm.slots.end());
      present.has_args = present.has_args || vm.has_args;
      present.aperture = std::max(present.aperture, vm.aperture);
    }
  }
  return present;
}

std::optional<int> slot_in_vm(const Node& node, const Guest& guest, const pci::Function& function) {
  for (const Assignment* assignment : node.passthrough.assignments_of(function.address)) {
    if (assignment->slot && guest.vmid && assignment->id == std::to_string(*guest.vmid)) {
      return assignment->slot;
    }
  }
  return std::nullopt;
}

Result<int> take_free_slot(ProxmoxVm& vm, const Guest& guest) {
  for (int slot = 0; slot < k_hostpci_slots; ++slot) {
    if (vm.slots.insert(slot).second) {
      return slot;
    }
  }
  return invalid("a Proxmox VM takes at most {} cards{}", k_hostpci_slots,
                 guest.vmid ? "" : "; name the VM with --vm, so that only its own count");
}

struct ArgsChange {
  std::string line;   // for the VM's file
  std::string first;  // what must succeed before `qm set`
  std::string option; // of `qm set`
};

// `args` may hold a password, so the shell carries it over and gpuvet never does. QEMU refuses a second
// fw_cfg item of one name, so the earlier aperture goes.
ArgsChange args_change(const Guest& guest, const ProxmoxVm& present, std::string_view vm) {
  if (guest.mmio_size <= k_default_guest_aperture || (guest.vmid && guest.mmio_size <= present.aperture)) {
    return {};
  }
  const auto setting = "-fw_cfg " + aperture_setting(std::max(guest.mmio_size, present.aperture));
  if (!present.has_args) {
    return {fmt::format("args: {}\n", setting), "", fmt::format(" --args '{}'", setting)};
  }
  constexpr std::string_view others = R"(sed -nE 's/ --?fw_cfg +\S*X-PciMmio64Mb\S*//g; s/^args: *//p')";
  return {fmt::format("# and on its args: line, in place of any other X-PciMmio64Mb: {}\n", setting),
          fmt::format("conf=$(qm config {}) &&\n", vm),
          fmt::format(R"x( --args "$(printf %s "$conf" | {}) {}")x", others, setting)};
}

} // namespace

Result<Snippet> proxmox_snippet(const Node& node, const Guest& guest) {
  if (!node.passthrough.proxmox_vms && node.passthrough.unread_guests) {
    return failure(node.passthrough.unread_guests->kind, "it is not known which hostpci numbers are free: {}",
                   node.passthrough.unread_guests->message);
  }
  const auto vm = guest.vmid ? std::to_string(*guest.vmid) : "VMID";
  ProxmoxVm present = present_keys(node, guest);
  Snippet snippet{"", {"The VM needs the q35 machine. For a GPU, also give it OVMF and the CPU type host."}};
  std::string lines;
  std::string direct;
  std::string mappings;
  std::string mapped;
  std::optional<Error> unmappable;
  for (const pci::Functions& card : guest.cards) {
    const pci::Function& first = *card.front();
    const auto options = hostpci_options(node, first);
    const auto value = proxmox_path(node, card) + options;
    if (const auto own = slot_in_vm(node, guest, first)) {
      snippet.notes.push_back(
          fmt::format("VM {} has {} as hostpci{} already, and that line keeps its options. "
                      "A new line would read {}.",
                      vm, node.short_name(first), *own, value));
      continue;
    }
    const int slot = TRY(take_free_slot(present, guest));
    lines += fmt::format("hostpci{}: {}\n", slot, value);
    direct += fmt::format(" --hostpci{0} {2}{1}{2}", slot, value, contains(value, ";") ? "'" : "");
    const auto name = first.gpu_index ? node.short_name(first) : "pci-" + address_as_name(first);
    if (const auto entry = mapping_entry(node, card)) {
      // Where the name is taken, the VM would otherwise get that mapping's device.
      mappings += fmt::format("pvesh create /cluster/mapping/pci --id {} --map {}{} &&\n", name, *entry,
                              is_vgpu_vf(first) ? " --mdev 1" : "");
      mapped += fmt::format(" --hostpci{} mapping={}{}", slot, name, options);
    } else {
      unmappable = entry.error();
    }
  }
  const ArgsChange args = args_change(guest, present, vm);
  if (lines.empty() && args.line.empty()) {
    snippet.text = fmt::format("# VM {} needs no change.\n", vm);
    return snippet;
  }
  const auto command = [&](std::string_view devices) {
    return fmt::format("{}qm set {}{}{}\n", args.first, vm, devices, args.option);
  };
  snippet.text = fmt::format("# In /etc/pve/qemu-server/{}.conf:\n{}{}# Or as a command:\n{}", vm, lines,
                             args.line, command(direct));
  if (!node.passthrough.proxmox_vms) {
    snippet.notes.emplace_back("The input shows no Proxmox host, so the hostpci numbers start at 0. Run this "
                               "on the host to get numbers that the VM does not use yet.");
  }
  if (unmappable) {
    snippet.notes.push_back(fmt::format("A resource mapping would need {}.", unmappable->message));
  } else if (!mappings.empty()) {
    snippet.text += fmt::format("# Or through a resource mapping:\n{}{}", mappings, command(mapped));
  }
  return snippet;
}

} // namespace gpuvet
