// IOMMU groups and their default domains.

#include "kernel/holders.hpp"
#include "kernel/stores.hpp"

#include <algorithm>
#include <cerrno>

namespace gpusim::kernel {
namespace {

Path group_folder(const std::string& number) {
  return "/sys/kernel/iommu_groups/" + number;
}

bool owns_dma(const Device& device) {
  const auto driver = device.driver();
  if (is_vfio(driver)) {
    return is_held({"/dev/vfio/" + device.group()});
  }
  return !driver.empty() && driver != "pcieport" && driver != "pci-stub";
}

} // namespace

void join_group(const Device& device) {
  const auto type = fact_word("iommu", "default");
  if (type.empty()) {
    return;
  }
  // Below a bridge that does not isolate, everything shares that bridge's group.
  const auto parent = device.parent();
  auto number = parent ? parent->group() : "";
  if (const auto owner = device.physical_function(); !owner || owner->group() != number) {
    int lowest_free = 0;
    while (exists(group_folder(std::to_string(lowest_free)))) {
      ++lowest_free;
    }
    number = std::to_string(lowest_free);
    store(group_folder(number) + "/type", type + "\n");
  }
  make_link(group_folder(number) + "/devices/" + device.address(), device.folder);
  make_link(device.file("iommu_group"), group_folder(number));
}

void leave_group(const Device& device) {
  if (const auto number = device.group(); !number.empty()) {
    remove_tree(group_folder(number) + "/devices/" + device.address());
    if (list(group_folder(number) + "/devices").empty()) {
      remove_tree(group_folder(number));
    }
  }
}

int store_group_type(const Path& group, std::string_view text) {
  std::string type(without_newline(text));
  if (type == "auto") {
    type = fact_word("iommu", "default");
  } else if (type != "identity" && type != "DMA" && type != "DMA-FQ") {
    return EINVAL;
  }
  const auto members = devices_in(group + "/devices");
  // Only the flush policy changes, which is safe under a driver.
  const bool becomes_lazy = without_newline(text) == "DMA-FQ" && load_line(group + "/type") == "DMA";
  if (is_recent_kernel()) {
    if (!becomes_lazy && std::ranges::any_of(members, owns_dma)) {
      return EPERM;
    }
  } else if (members.size() != 1) {
    log_message("iommu: Cannot change default domain: Group has more than one device");
    return EINVAL;
  } else if (!becomes_lazy && !members.front().driver().empty()) {
    log_message("iommu: Device is still bound to driver");
    return EBUSY;
  }
  store(group + "/type", type + "\n");
  return 0;
}

} // namespace gpusim::kernel
