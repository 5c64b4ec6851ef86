#include "pci/roles.hpp"

#include <algorithm>
#include <array>

namespace gpuvet::pci {
namespace {

// Makers of BMC consoles and emulated screens, whose display controllers compute nothing.
constexpr std::array<std::uint16_t, 14> k_console_vendors{0x1a03, 0x102b, 0x1b36, 0x1234, 0x15ad,
                                                          0x1013, 0x1af4, 0x1414, 0x19e5, 0x126f,
                                                          0x18ca, 0x1d0f, 0x80ee, 0x1ae0};
constexpr DeviceId k_ati_es1000{k_vendor_amd_gpu, 0x515e};
constexpr std::array<std::uint16_t, 3> k_nvswitch_devices{0x1ac2, 0x1af1, 0x22a3};
constexpr std::uint16_t k_vendor_habana = 0x1da3;

constexpr std::uint16_t k_class_nvme = 0x0108;
constexpr std::uint16_t k_class_ethernet = 0x0200;
constexpr std::uint16_t k_class_infiniband = 0x0207;
constexpr std::uint16_t k_class_fabric = 0x0208;
constexpr std::uint16_t k_class_accelerator = 0x1200;

// `lspci -t` prints no class, so the name is all there is.
Role role_from_name(const Function& function) {
  const std::string_view name = function.name;
  if (function.vendor == k_vendor_nvidia &&
      (contains(name, "NVSwitch") ||
       std::ranges::count(k_nvswitch_devices, function.device.value_or(0)) != 0)) {
    return Role::nvswitch;
  }
  if (function.vendor == k_vendor_nvidia || function.vendor == k_vendor_amd_gpu) {
    const bool is_helper = contains_any(name, {"Audio", "USB", "SATA", "SMBus", "ridge", "ES1000"});
    return function.address.function == 0 && !is_helper ? Role::gpu : Role::other;
  }
  if (function.vendor == k_vendor_intel && contains_any(name, {"[Arc ", "Data Center GPU"})) {
    return Role::gpu;
  }
  if (contains_any(name, {"ConnectX", "Ethernet", "Network Connection"})) {
    return Role::nic;
  }
  return contains(name, "NVMe") ? Role::nvme : Role::other;
}

bool is_integrated(const Tree& tree, const Function& gpu) {
  if (gpu.vendor == k_vendor_intel) {
    return gpu.address == Address{.device = 2};
  }
  // An APU's graphics share a device with the processor's own functions.
  for (std::uint8_t number = 1; gpu.vendor == k_vendor_amd_gpu && number < 8; ++number) {
    const Function* sibling = tree.find({gpu.address.bus, gpu.address.device, number});
    if (sibling != nullptr && sibling->vendor == k_vendor_amd) {
      return true;
    }
  }
  return false;
}

void link_virtual_functions(Tree& tree, const Function& physical) {
  const Address& base = physical.address;
  int id = (base.bus.number << 8 | base.device << 3 | base.function) + physical.sriov->offset;
  for (int n = 0; n < physical.sriov->enabled && id <= 0xffff; ++n, id += physical.sriov->stride) {
    const Address address{{base.bus.domain, static_cast<std::uint8_t>(id >> 8)},
                          static_cast<std::uint8_t>(id >> 3 & 31),
                          static_cast<std::uint8_t>(id & 7)};
    if (Function* function = tree.find(address); function != nullptr && function != &physical) {
      function->physical_function = base;
    }
  }
}

// Without the SR-IOV registers: the further GPU functions of one card are its VFs.
void guess_virtual_functions(Tree& tree) {
  const Function* physical = nullptr;
  bool has_vfs = false;
  for (auto& [address, function] : tree.functions) {
    if (function.role != Role::gpu) {
      continue;
    }
    if (physical == nullptr || physical->address.bus != address.bus) {
      physical = &function;
      has_vfs = false;
    } else if (function.sight != Sight::full && physical->address.device == 0 && address.bus.number != 0 &&
               (has_vfs || physical->address.same_device(address))) {
      function.physical_function = physical->address;
      function.role = Role::virtual_function;
      has_vfs = true;
    }
  }
}

} // namespace

Role role_of(const Function& function) {
  if (function.physical_function) {
    return Role::virtual_function;
  }
  if (function.is_bridge()) {
    return Role::bridge;
  }
  if (!function.class_code) {
    return role_from_name(function);
  }
  const std::uint16_t code = *function.class_code;
  if (code >> 8 == 0x03) {
    const bool is_console = !function.vendor ||
                            std::ranges::count(k_console_vendors, *function.vendor) != 0 ||
                            function.id() == k_ati_es1000 || contains(function.name, "ES1000");
    return is_console ? Role::other : Role::gpu;
  }
  if (code == k_class_accelerator) {
    return function.vendor == k_vendor_amd_gpu || function.vendor == k_vendor_habana ? Role::gpu
                                                                                     : Role::other;
  }
  if (code == k_class_other_bridge && function.vendor == k_vendor_nvidia) {
    return Role::nvswitch;
  }
  if (code == k_class_ethernet || code == k_class_infiniband || code == k_class_fabric) {
    return Role::nic;
  }
  return code == k_class_nvme ? Role::nvme : Role::other;
}

void assign_roles(Tree& tree) {
  for (const auto& [address, function] : tree.functions) {
    if (function.sriov) {
      link_virtual_functions(tree, function);
    }
  }
  for (auto& [address, function] : tree.functions) {
    function.role = role_of(function);
    if (function.role == Role::gpu && is_integrated(tree, function)) {
      function.role = Role::integrated_gpu;
    }
    if (function.role == Role::nic &&
        (function.vendor == k_vendor_mellanox || function.class_code == k_class_infiniband)) {
      function.rdma = true;
    }
  }
  guess_virtual_functions(tree);
}

} // namespace gpuvet::pci
