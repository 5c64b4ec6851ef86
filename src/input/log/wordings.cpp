#include "input/log/wordings.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

constexpr std::string_view k_bare_starts[] = {"NVRM: ",
                                              "DMAR:",
                                              "DMAR-IR: ",
                                              "dmar: ",
                                              "AMD-Vi: ",
                                              "iommu: Default ",
                                              "iommu: Adding ",
                                              "iommu: DMA ",
                                              "perf/amd_iommu: ",
                                              "pci_bus ",
                                              "PCI: ",
                                              "DMI: ",
                                              "ACPI: DMAR ",
                                              "ACPI: IVRS ",
                                              "Kernel command line: ",
                                              "Hypervisor detected: ",
                                              "Freeing unused kernel",
                                              "Warning: PCIe ACS overrides"};

constexpr std::string_view k_stamped_starts[] = {"Linux version ",
                                                 "Command line: ",
                                                 "Booting ",
                                                 "Unknown kernel command line",
                                                 "Lockdown: ",
                                                 "Kernel is locked down",
                                                 "ACPI",
                                                 "audit: ",
                                                 "usb ",
                                                 "IPv6: ",
                                                 "[drm",
                                                 "nvidia: ",
                                                 "nvidia_",
                                                 "nvidia-drm",
                                                 "nvidia-modeset: ",
                                                 "nvidia-nvlink: ",
                                                 "nvidia-nvswitch",
                                                 "nvidia-peermem",
                                                 "nvidia-uvm: ",
                                                 "nv_peer_mem: ",
                                                 "amdgpu: ",
                                                 "kfd ",
                                                 "mlx5_",
                                                 "vfio-pci",
                                                 "vfio_",
                                                 "VFIO ",
                                                 "Out of memory: ",
                                                 "[Hardware Error]"};

// Each ends at a colon.
constexpr std::string_view k_inner_marks[] = {"NVRM", "DMAR", "DMAR-IR", "AMD-Vi", "SXid (PCI", "Xid (PCI"};
// The PCI core prints these under the name of whichever driver is bound.
constexpr std::string_view k_core_texts[] = {"AER: ",   "PCIe Bus Error",       "AMD-Vi: ", "DMAR: ", "BAR ",
                                             "VF BAR ", "Adding to iommu group"};

struct KnownDriver {
  std::string_view name;
  std::optional<pci::Role> role;
};

constexpr KnownDriver k_known_drivers[] = {{"pci"},
                                           {"pcieport", pci::Role::bridge},
                                           {"nvidia", pci::Role::gpu},
                                           {"pci_bus"},
                                           {"vfio-pci"},
                                           {"pci-stub"},
                                           {"pci-pf-stub"},
                                           {"snd_hda_intel"},
                                           {"nvidia-gpu"},
                                           {"aer", pci::Role::bridge},
                                           {"dpc", pci::Role::bridge},
                                           {"pciehp", pci::Role::bridge},
                                           {"shpchp", pci::Role::bridge},
                                           {"pcie_pme", pci::Role::bridge},
                                           {"nouveau", pci::Role::gpu},
                                           {"amdgpu", pci::Role::gpu},
                                           {"radeon", pci::Role::gpu},
                                           {"i915", pci::Role::gpu},
                                           {"xe", pci::Role::gpu},
                                           {"habanalabs", pci::Role::gpu},
                                           {"nvgrace_gpu_vfio_pci", pci::Role::gpu},
                                           {"nvidia-nvswitch", pci::Role::nvswitch},
                                           {"mlx5_core", pci::Role::nic},
                                           {"mlx4_core", pci::Role::nic},
                                           {"hfi1", pci::Role::nic},
                                           {"efa", pci::Role::nic},
                                           {"nvme", pci::Role::nvme}};

const KnownDriver* find_known_driver(std::string_view name) {
  const auto* const found = std::ranges::find_if(k_known_drivers, [&](const KnownDriver& driver) {
    return name.starts_with(driver.name.front()) && driver.name == name;
  });
  return found == std::end(k_known_drivers) ? nullptr : found;
}

// Where "driver address" starts, if it ends `head`. The address may have been blanked out.
std::optional<std::size_t> find_device_name(std::string_view head, std::string_view text) {
  constexpr std::size_t longest = 64;
  const auto near = head.substr(head.size() - std::min(head.size(), longest));
  const auto space = near.rfind(' ');
  if (space == std::string_view::npos) {
    return std::nullopt;
  }
  const auto address = near.substr(space + 1);
  if (!contains(address, ":") && !address.starts_with('<') && !address.starts_with('[') &&
      !address.starts_with('*')) {
    return std::nullopt;
  }
  auto start = space;
  while (start != 0 && is_driver_character(near[start - 1])) {
    --start;
  }
  const auto driver = near.substr(start, space - start);
  if (driver.empty() || (find_known_driver(driver) == nullptr && !starts_with_one_of(text, k_core_texts))) {
    return std::nullopt;
  }
  return head.size() - near.size() + start;
}

} // namespace

bool is_bare_kernel_message(std::string_view line) {
  Scanner scanner(line);
  const auto driver = scanner.take_while(is_driver_character);
  // QEMU words its own errors as "vfio 0000:01:00.0: ".
  if (!driver.empty() && driver != "vfio" && scanner.skip(" ") && pci::scan_bus(scanner) &&
      scanner.skip(":") && pci::scan_slot(scanner, {})) {
    return scanner.skip(": ") || scanner.skip(":pcie");
  }
  return starts_with_one_of(line, k_bare_starts) ||
         (driver.starts_with("nvidia-nvswitch") && line.substr(driver.size()).starts_with(": "));
}

bool reads_like_kernel(std::string_view message) {
  return is_bare_kernel_message(message) || starts_with_one_of(message, k_stamped_starts);
}

// Every wording holds a colon, so one pass over those finds them all.
std::optional<std::size_t> find_kernel_wording(std::string_view text) {
  for (auto at = text.find(':', 1); at != std::string_view::npos; at = text.find(':', at + 1)) {
    const auto head = text.substr(0, at);
    const auto rest = text.substr(at + 1);
    if (!is_digit(head.back())) {
      for (const auto mark : k_inner_marks) {
        if (head.back() == mark.back() && head.ends_with(mark)) {
          return at - mark.size();
        }
      }
      if (constexpr std::string_view iommu = "iommu";
          head.ends_with(iommu) && is_bare_kernel_message(text.substr(at - iommu.size()))) {
        return at - iommu.size();
      }
    }
    if (const auto start = rest.starts_with(' ') ? find_device_name(head, rest.substr(1)) : std::nullopt) {
      return start;
    }
  }
  return std::nullopt;
}

std::optional<pci::Role> role_of_driver(std::string_view driver) {
  const KnownDriver* known = find_known_driver(driver);
  return known != nullptr ? known->role : pci::Role::other;
}

} // namespace gpuvet
