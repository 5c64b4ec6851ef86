#include "report/guest_snippets.hpp"

#include "model/guests.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

constexpr int k_hostpci_slots = 16;

std::string aperture_setting(const Guest& guest) {
  return fmt::format("name=opt/ovmf/X-PciMmio64Mb,string={}", guest.mmio_size / k_mib);
}

// "0000-41-00-2"
std::string address_as_name(const pci::Function& function) {
  return replace_all(replace_all(function.address.str(), ":", "-"), ".", "-");
}

bool is_vgpu_vf(const pci::Function& function) {
  return function.physical_function && function.driver == "nvidia";
}

// libvirt and QEMU take a vGPU that exists already. Proxmox makes its own.
Result<> note_unmade_vgpus(const Node& node, const Guest& guest, Snippet& snippet) {
  for (const pci::Function* function : guest.functions()) {
    const PassthroughDevice& device = node.passthrough.of(function->address);
    if (is_vgpu_vf(*function) && device.vgpus_are_mdevs) {
      return invalid(
          "a guest gets {} only as a mediated device; make one with `mdevctl start --parent {} --type "
          "TYPE`, of {}",
          function->address, function->address, join_some(available_vgpus(node, *function), 64));
    }
    if (is_vgpu_vf(*function) && device.vgpu.empty()) {
      snippet.notes.push_back(fmt::format("First write the number of a vGPU type to "
                                          "/sys/bus/pci/devices/{}/nvidia/current_vgpu_type.",
                                          function->address));
    }
  }
  return {};
}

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

// For each card, the N of the hostpciN that it has in this VM, or else the next that is free.
Result<std::vector<int>> hostpci_slots(const Node& node, const Guest& guest) {
  std::map<pci::Address, int> present;
  std::set<int> used;
  for (const Assignment& assignment : node.passthrough.assignments) {
    if (assignment.slot && guest.vmid && assignment.id == std::to_string(*guest.vmid)) {
      present[assignment.device] = *assignment.slot;
      used.insert(*assignment.slot);
    }
  }
  std::vector<int> slots;
  int next = 0;
  for (const auto& card : guest.cards) {
    const auto own = present.find(card.front()->address);
    while (used.contains(next)) {
      ++next;
    }
    const bool keeps = own != present.end() && std::ranges::count(slots, own->second) == 0;
    slots.push_back(keeps ? own->second : next++);
    if (slots.back() >= k_hostpci_slots) {
      return invalid("a Proxmox VM takes at most {} cards", k_hostpci_slots);
    }
  }
  return slots;
}

void add_proxmox_notes(const Node& node, const Guest& guest, Snippet& snippet) {
  snippet.notes.emplace_back(
      "The VM needs the q35 machine. For a GPU, also give it OVMF and the CPU type host.");
  if (!guest.vmid || node.passthrough.unread_guests) {
    snippet.notes.emplace_back(
        "A hostpci line replaces the one of the same number. As root, --vm VMID chooses "
        "numbers that the VM does not use yet.");
  }
  if (guest.mmio_size > k_default_guest_aperture) {
    snippet.notes.emplace_back(
        "The args line makes room for the BARs. If the VM has one already, add to that.");
  }
}

} // namespace

std::vector<std::string> available_vgpus(const Node& node, const pci::Function& function) {
  std::vector<std::string> types;
  for (const VgpuType& type : node.passthrough.of(function.address).vgpu_types) {
    if (type.available) {
      types.push_back(type.name.empty() ? type.id : fmt::format("{} ({})", type.id, type.name));
    }
  }
  return types;
}

Result<Snippet> proxmox_snippet(const Node& node, const Guest& guest) {
  const auto vm = guest.vmid ? std::to_string(*guest.vmid) : "VMID";
  const auto slots = TRY(hostpci_slots(node, guest));
  Snippet snippet;
  std::string lines;
  std::string direct;
  std::string mappings;
  std::string mapped;
  std::optional<Error> unmappable;
  for (std::size_t index = 0; index < slots.size(); ++index) {
    const pci::Functions& card = guest.cards[index];
    const pci::Function& first = *card.front();
    const auto options = hostpci_options(node, first);
    const auto value = proxmox_path(node, card) + options;
    lines += fmt::format("hostpci{}: {}\n", slots[index], value);
    direct += fmt::format(" --hostpci{0} {2}{1}{2}", slots[index], value, contains(value, ";") ? "'" : "");
    const auto name = first.gpu_index ? node.short_name(first) : "pci-" + address_as_name(first);
    if (const auto entry = mapping_entry(node, card)) {
      mappings += fmt::format("pvesh create /cluster/mapping/pci --id {} --map {}{}\n", name, *entry,
                              is_vgpu_vf(first) ? " --mdev 1" : "");
      mapped += fmt::format(" --hostpci{} mapping={}{}", slots[index], name, options);
    } else {
      unmappable = entry.error();
    }
  }
  std::string arguments;
  if (guest.mmio_size > k_default_guest_aperture) {
    lines += fmt::format("args: -fw_cfg {}\n", aperture_setting(guest));
    arguments = fmt::format(" --args '-fw_cfg {}'", aperture_setting(guest));
  }
  snippet.text = fmt::format("# In /etc/pve/qemu-server/{0}.conf:\n{1}# Or as a command:\nqm set {0}{2}{3}\n",
                             vm, lines, direct, arguments);
  add_proxmox_notes(node, guest, snippet);
  if (unmappable) {
    snippet.notes.push_back(fmt::format("A resource mapping would need {}.", unmappable->message));
  } else {
    snippet.text +=
        fmt::format("# Or through a resource mapping:\n{}qm set {}{}{}\n", mappings, vm, mapped, arguments);
  }
  return snippet;
}

Result<Snippet> libvirt_snippet(const Node& node, const Guest& guest) {
  Snippet snippet;
  TRY(note_unmade_vgpus(node, guest, snippet));
  std::string devices;
  for (const pci::Function* function : guest.functions()) {
    const pci::Address& address = function->address;
    // An older libvirt would bind plain vfio-pci in place of a variant driver.
    const bool is_managed = !is_ready_for_guest(*function) && needed_vfio_variant(*function).empty();
    devices += fmt::format(R"(    <hostdev mode='subsystem' type='pci' managed='{}'>
      <source>
        <address domain='0x{:04x}' bus='0x{:02x}' slot='0x{:02x}' function='0x{:x}'/>
      </source>
    </hostdev>
)",
                           is_managed ? "yes" : "no", address.bus.domain, address.bus.number, address.device,
                           address.function);
  }
  const pci::Function& first = *guest.cards.front().front();
  const auto aperture = fmt::format(R"(  <qemu:commandline>
    <qemu:arg value='-fw_cfg'/>
    <qemu:arg value='{}'/>
  </qemu:commandline>
)",
                                    aperture_setting(guest));
  snippet.text = fmt::format(R"(<domain type='kvm' xmlns:qemu='http://libvirt.org/schemas/domain/qemu/1.0'>
  <!-- Add a disk and a network, or copy the namespace, the hostdevs and the command line into your guest. -->
  <name>guest{}</name>
  <memory unit='GiB'>8</memory>
  <vcpu>4</vcpu>
  <os firmware='efi'>
    <type machine='{}'>hvm</type>
  </os>
  <features>
    <acpi/>
  </features>
  <cpu mode='host-passthrough'/>
  <devices>
{}  </devices>
{}</domain>
)",
                             first.physical_function ? '-' + address_as_name(first) : "",
                             node.host.is_arm ? "virt" : "q35", devices, node.host.is_arm ? "" : aperture);
  return snippet;
}

Result<Snippet> qemu_snippet(const Node& node, const Guest& guest) {
  constexpr std::size_t k_first_chassis = 100; // Clear of the ports that the guest has already.
  Snippet snippet;
  TRY(note_unmade_vgpus(node, guest, snippet));
  std::vector<std::string> unbound;
  for (std::size_t port = 0; port < guest.cards.size(); ++port) {
    snippet.text += fmt::format("-device pcie-root-port,id=hostport{},bus=pcie.0,chassis={}\n", port,
                                k_first_chassis + port);
    for (std::size_t number = 0; number < guest.cards[port].size(); ++number) {
      const pci::Function& function = *guest.cards[port][number];
      snippet.text +=
          fmt::format("-device vfio-pci,host={},bus=hostport{},addr=0.{}{}\n", function.address, port, number,
                      number == 0 && guest.cards[port].size() > 1 ? ",multifunction=on" : "");
      if (!is_ready_for_guest(function)) {
        unbound.push_back(function.address.str());
      }
    }
  }
  if (!node.host.is_arm) { // Only the firmware for x86 reads the setting.
    snippet.text += fmt::format("-fw_cfg {}\n", aperture_setting(guest));
  }
  if (!unbound.empty()) {
    snippet.notes.push_back(fmt::format(
        "Bind {} to vfio-pci first, with a `drivers:` section and `gpuvet apply`.", join_some(unbound)));
  }
  return snippet;
}

} // namespace gpuvet
