#include "model/guests.hpp"

#include "base/units.hpp"
#include "model/selector.hpp"

#include <algorithm>
#include <bit>

namespace gpuvet {
namespace {

constexpr std::uint64_t k_guest_own_devices = k_gib;
constexpr std::uint64_t k_absurd_bar = std::uint64_t{1} << 52;
// A Grace superchip's GPU memory is no BAR, and only the variant driver shows it to a guest as one.
constexpr std::uint16_t k_grace_gpus[] = {0x2342, 0x2345, 0x2348, 0x2941, 0x31c2};

constexpr std::string_view k_vfio_handle = "anon_inode:[vfio-device]";

bool names_file(std::string_view pattern, std::string_view file) {
  return pattern.ends_with('*') ? file.starts_with(pattern.substr(0, pattern.size() - 1)) : file == pattern;
}

} // namespace

std::string Assignment::guest() const {
  return fmt::format("{} {}", hypervisor == Hypervisor::proxmox ? "Proxmox VM" : "libvirt guest", id);
}

const PassthroughDevice& Passthrough::of(const pci::Address& device) const {
  static const PassthroughDevice unknown;
  return devices.contains(device) ? devices.at(device) : unknown;
}

std::vector<const Assignment*> Passthrough::assignments_of(const pci::Address& device) const {
  std::vector<const Assignment*> found;
  for (const Assignment& assignment : assignments) {
    if (assignment.device == device) {
      found.push_back(&assignment);
    }
  }
  return found;
}

std::string Passthrough::guests_of(const pci::Address& device) const {
  std::vector<std::string> guests;
  for (const Assignment* assignment : assignments_of(device)) {
    add_unless_listed(guests, assignment->guest());
  }
  return join_some(guests);
}

bool Passthrough::reserves(const pci::Address& device) const {
  return asked.contains(device) || std::ranges::any_of(assignments, [&](const Assignment& assignment) {
           return assignment.device == device && assignment.mode != Assignment::Mode::mediated;
         });
}

bool is_endpoint(const pci::Function& function) {
  return !function.is_bridge() && function.class_code != pci::k_class_host_bridge;
}

bool blocks_its_group(const pci::Function& member) {
  const auto driver = member.driver.value_or("");
  return !driver.empty() && !member.is_bridge() && !member.passed_through() && driver != "pci-stub" &&
         driver != "pcieport" && driver != "pci-pf-stub";
}

bool is_ready_for_guest(const pci::Function& function) {
  return function.passed_through() || (function.physical_function && function.driver == "nvidia");
}

std::string_view needed_vfio_variant(const pci::Function& function) {
  const bool is_grace = function.vendor == pci::k_vendor_nvidia && !function.physical_function &&
                        std::ranges::count(k_grace_gpus, function.device.value_or(0)) != 0;
  return is_grace ? "nvgrace_gpu_vfio_pci" : "";
}

Relatives::Relatives(const Node& node) {
  for (const auto& [address, function] : node.tree.functions) {
    if (function.iommu_group) {
      groups[*function.iommu_group].push_back(&function);
    }
    if (function.physical_function) {
      vfs[*function.physical_function].push_back(&function);
    }
  }
}

const pci::Functions& Relatives::group_of(const pci::Function& device) const {
  static const pci::Functions none;
  return device.iommu_group ? groups.at(*device.iommu_group) : none;
}

pci::Functions vfs_of(const Node& node, const pci::Function& physical) {
  pci::Functions vfs;
  if (physical.physical_function) { // A host can have a thousand VFs, and none has any of its own.
    return vfs;
  }
  for (const auto& [address, function] : node.tree.functions) {
    if (function.physical_function == physical.address) {
      vfs.push_back(&function);
    }
  }
  return vfs;
}

pci::Functions card_of(const Node& node, const pci::Function& function) {
  pci::Functions card;
  for (std::uint8_t number = 0; number < 8; ++number) {
    const pci::Function* other = node.tree.find({function.address.bus, function.address.device, number});
    if (other == &function || (other != nullptr && !function.physical_function && !other->physical_function &&
                               function.iommu_group && function.iommu_group == other->iommu_group)) {
      card.push_back(other);
    }
  }
  return card;
}

Result<std::uint64_t> guest_aperture(const Node& node, const std::vector<pci::Functions>& cards) {
  const auto unsized = [](const pci::Bar& bar) { return bar.size.value_or(k_absurd_bar) >= k_absurd_bar; };
  std::uint64_t windows = 0;
  std::uint64_t bars = 0;
  for (const auto& card : cards) {
    std::uint64_t sum = 0;
    std::uint64_t largest = k_mib;
    for (const pci::Function* function : card) {
      if (function->reads_all_ones || !function->bars_known || std::ranges::any_of(function->bars, unsized)) {
        return failure(Error::Kind::failed, "the BAR sizes of {} are not known; see `gpuvet bars`",
                       node.label(*function));
      }
      for (const pci::Bar& bar : function->bars) {
        const std::uint64_t size = bar.wide ? bar.size.value_or(0) : 0;
        sum += size;
        largest = std::max(largest, size);
      }
    }
    // A port's window starts on a multiple of its largest BAR, so a small BAR beside that costs as much
    // again.
    windows += (sum + largest - 1) / largest * largest;
    bars += sum;
  }
  return std::bit_ceil(
      std::min(std::max({windows, bars + k_guest_own_devices, k_default_guest_aperture}), k_absurd_bar));
}

std::vector<std::string> processes_holding(const OpenFiles& open,
                                           const std::vector<std::string_view>& files) {
  const auto is_vfio_file = [](std::string_view path) {
    return path.starts_with("/dev/vfio/") && path != "/dev/vfio/vfio";
  };
  std::vector<std::string> found;
  std::optional<std::uint64_t> last_named;
  for (const OpenFile& file : open) {
    // Such a handle outlives the group's file, and then does not say which device it is.
    const bool may_be_ours = file.path == k_vfio_handle && std::ranges::any_of(files, is_vfio_file) &&
                             std::ranges::none_of(open, [&](const OpenFile& other) {
                               return other.pid == file.pid && is_vfio_file(other.path);
                             });
    if (file.pid != last_named && (may_be_ours || std::ranges::any_of(files, [&](auto pattern) {
                                     return names_file(pattern, file.path);
                                   }))) {
      found.push_back(fmt::format("process {} ({}) has {} open", file.pid, file.program, file.path));
      last_named = file.pid;
    }
  }
  return found;
}

Result<> ask_about_passthrough(Node& node, const std::vector<std::string>& selectors) {
  for (const auto& selector : selectors) {
    for (const pci::Function* function : TRY(select_all(node, selector).within("--passthrough"))) {
      if (!is_endpoint(*function)) {
        return invalid("--passthrough: {} is a bridge, which no guest can be given", function->address);
      }
      node.passthrough.asked.insert(function->address);
    }
  }
  return {};
}

} // namespace gpuvet
