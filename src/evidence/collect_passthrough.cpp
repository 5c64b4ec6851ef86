#include "evidence/collect_passthrough.hpp"

#include "evidence/paths.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

constexpr std::size_t k_largest_attribute = 4096;

// /proc/interrupts would tell too, but the kernel writes a column for each processor there.
Reading read_interrupt_chip(const Root& root) {
  constexpr int io_apic_pins = 24;
  for (int irq = 0; irq < io_apic_pins; ++irq) {
    auto chip = root.read(fmt::format("/sys/kernel/irq/{}/chip_name", irq), k_largest_attribute);
    if (chip && contains(*chip, "IO-APIC")) {
      return chip;
    }
  }
  return failure(Error::Kind::absent, "/sys/kernel/irq shows no IO-APIC");
}

Reading read_iommu_table(const Root& root) {
  for (const auto& name : TRY(root.list("/sys/firmware/acpi/tables"))) {
    if (name == "DMAR" || name == "IVRS" || name == "IORT" || name == "VIOT") {
      return name;
    }
  }
  return "";
}

Reading read_mdev_types(const Root& root, const pci::Address& device) {
  const auto folder = paths::device(device, "mdev_supported_types");
  std::string lines;
  for (const auto& type : TRY(root.list(folder))) {
    const auto field = [&](std::string_view name) {
      const auto text =
          root.read(fmt::format("{}/{}/{}", folder, type, name), k_largest_attribute).value_or("");
      return std::string(before(text, "\n"));
    };
    lines += fmt::format("{}\t{}\t{}\n", type, field("available_instances"), field("name"));
  }
  return lines;
}

void collect_isolation(Recorder& recorder, const pci::Address& device) {
  if (const auto group = recorder.link(paths::device(device, "iommu_group")); !group.empty()) {
    recorder.file(fmt::format("{}/{}/reserved_regions", paths::k_iommu_groups, group));
  }
  // Before Linux 5.15 there is only `reset`, which nobody may read. Asking for its link shows that it is
  // there.
  if (recorder.file(paths::device(device, "reset_method")).empty()) {
    recorder.link(paths::device(device, "reset"));
  }
}

std::uint64_t recorded_class(const Recorder& recorder, const pci::Address& device) {
  return recorder.evidence().hex(paths::device(device, "class")).value_or(0) >> 8;
}

} // namespace

void collect_passthrough(Recorder& recorder) {
  const Root& root = recorder.root();
  const auto host_name = recorder.file("/proc/sys/kernel/hostname");
  const auto assigned =
      recorder.record(paths::k_proxmox_guests, [&] { return read_proxmox_guests(root, host_name); })
          .value_or("") +
      recorder.record(paths::k_libvirt_guests, [&] { return read_libvirt_guests(root); }).value_or("");
  recorder.record(paths::k_interrupt_chip, [&] { return read_interrupt_chip(root); });
  recorder.record(paths::k_iommu_table, [&] { return read_iommu_table(root); });
  for (const char* path : paths::k_unsafe_interrupts) {
    recorder.file(path);
  }
  for (const auto& name : recorder.list(paths::k_pci_devices)) {
    const auto device = pci::parse_address(name);
    if (!device) {
      continue;
    }
    const auto kind = recorded_class(recorder, *device);
    if (kind >> 8 == 0x03 || kind == 0x1200 || contains(assigned, name) ||
        contains(recorder.evidence().link_name(paths::device(*device, "driver")), "vfio")) {
      collect_isolation(recorder, *device);
    }
    if (kind == 0x0300) {
      recorder.file(paths::device(*device, "boot_vga"));
    }
    if (kind >> 8 == 0x03) {
      recorder.file(paths::device(*device, "sriov_totalvfs"));
    }
  }
}

void collect_passthrough_details(Recorder& recorder) {
  for (const auto& name : recorder.list(paths::k_pci_devices)) {
    const auto device = pci::parse_address(name);
    const auto kind = device ? recorded_class(recorder, *device) : 0;
    if (!device || kind == 0x0600 || kind == 0x0604) {
      continue;
    }
    collect_isolation(recorder, *device);
    for (const char* file : {"subsystem_vendor", "subsystem_device", "sriov_totalvfs"}) {
      recorder.file(paths::device(*device, file));
    }
    if (kind >> 8 == 0x03) {
      recorder.record(paths::device(*device, paths::k_mdev_types),
                      [&] { return read_mdev_types(recorder.root(), *device); });
      if (!recorder.file(paths::device(*device, "nvidia/current_vgpu_type")).empty()) {
        recorder.file(paths::device(*device, "nvidia/creatable_vgpu_types"));
      }
    }
  }
}

} // namespace gpuvet
