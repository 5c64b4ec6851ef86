#include "report/guest_snippets.hpp"

#include "model/guests.hpp"

namespace gpuvet {
namespace {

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

} // namespace

std::string aperture_setting(std::uint64_t size) {
  return fmt::format("name=opt/ovmf/X-PciMmio64Mb,string={}", size / k_mib);
}

std::string address_as_name(const pci::Function& function) {
  return replace_all(replace_all(function.address.str(), ":", "-"), ".", "-");
}

bool is_vgpu_vf(const pci::Function& function) {
  return function.physical_function && function.driver == "nvidia";
}

std::vector<std::string> available_vgpus(const Node& node, const pci::Function& function) {
  std::vector<std::string> types;
  for (const VgpuType& type : node.passthrough.of(function.address).vgpu_types) {
    if (type.available) {
      types.push_back(type.name.empty() ? type.id : fmt::format("{} ({})", type.id, type.name));
    }
  }
  return types;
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
                                    aperture_setting(guest.mmio_size));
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
    snippet.text += fmt::format("-fw_cfg {}\n", aperture_setting(guest.mmio_size));
  }
  if (!unbound.empty()) {
    snippet.notes.push_back(fmt::format(
        "Bind {} to vfio-pci first, with a `drivers:` section and `gpuvet apply`.", join_some(unbound)));
  }
  return snippet;
}

} // namespace gpuvet
