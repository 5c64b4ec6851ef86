// Creating and removing virtual functions.

#include "kernel/holders.hpp"
#include "kernel/stores.hpp"

#include <algorithm>
#include <cerrno>
#include <iterator>

namespace gpusim::kernel {
namespace {

constexpr std::size_t k_bars = 6, k_first_vf_resource = 7;

bool configures_sriov(const std::string& driver) {
  if (is_vfio(driver)) {
    const auto enabled = load_line("/sys/module/vfio_pci/parameters/enable_sriov");
    return enabled == "Y" || enabled == "1";
  }
  return driver != "nvidia" && driver != "amdgpu" && driver != "i915" && driver != "pci-stub";
}

std::string function_address(const Device& owner, std::uint64_t index) {
  const auto parts = split(owner.address(), ":.");
  const auto part = [&](std::size_t at) { return parse_number("0x" + parts[at]).value_or(0); };
  const auto id = (part(1) << 8 | part(2) << 3 | part(3)) + owner.number("sriov_offset") +
                  index * owner.number("sriov_stride");
  return parts[0] + ":" + hex(id >> 8, 2) + ":" + hex(id >> 3 & 0x1f, 2) + "." + hex(id & 7, 1);
}

std::vector<Span> share_of_bars(const Device& owner, std::uint64_t index) {
  const auto whole = owner.resources();
  std::vector<Span> share(whole.size());
  for (std::size_t bar = 0; bar < k_bars; ++bar) {
    if (const auto& span = whole[k_first_vf_resource + bar]; span.is_assigned()) {
      const auto size = span.size() / owner.number("sriov_totalvfs");
      share[bar] = {span.start + index * size, span.start + (index + 1) * size - 1, span.flags};
    }
  }
  return share;
}

void create_function(const Device& owner, std::uint64_t index) {
  const Device function{folder_of(owner.folder) + "/" + function_address(owner, index)};
  const auto model = "/sim/kernel/vf/" + owner.address();
  for (const auto& line : split(load(model + "/attributes"), "\n")) {
    const auto space = line.find(' ');
    store(function.file(line.substr(0, space)), line.substr(space + 1) + "\n");
  }
  store(function.file("config"), load(model + "/config"));
  function.save(share_of_bars(owner, index));
  make_link("/sys/bus/pci/devices/" + function.address(), function.folder);
  make_link(function.file("subsystem"), "/sys/bus/pci");
  make_link(function.file("physfn"), owner.folder);
  make_link(owner.file("virtfn" + std::to_string(index)), function.folder);
  join_group(function);
  if (is_vfio(owner.driver())) {
    store_driver_override(function, owner.driver());
  }
  probe(function);
}

void record_count(const Device& device, std::uint64_t count) {
  constexpr std::uint32_t k_enable_and_memory = 0x0009;
  auto config = device.config();
  if (const auto sriov = config.extended_capability(Config::k_sriov)) {
    const auto control = config.get(sriov + 0x08, 2) & ~k_enable_and_memory;
    config.set(sriov + 0x08, 2, control | (count != 0 ? k_enable_and_memory : 0));
    config.set(sriov + 0x10, 2, count);
    device.save(config);
  }
  store(device.file("sriov_numvfs"), std::to_string(count) + "\n");
}

} // namespace

void remove_virtual_functions(const Device& device) {
  std::size_t index = 0;
  for (const auto& function : device.virtual_functions()) {
    leave_group(function);
    remove_tree(device.file("virtfn" + std::to_string(index++)));
    remove_tree("/sys/bus/pci/devices/" + function.address());
    remove_tree(function.folder);
  }
  record_count(device, 0);
}

int store_numvfs(const Device& device, std::string_view text) {
  const auto count = parse_number(text);
  if (!count || *count > 0xffff) {
    return EINVAL;
  }
  if (*count > device.number("sriov_totalvfs")) {
    return ERANGE;
  }
  const auto enabled = device.number("sriov_numvfs");
  if (*count == enabled) {
    return 0;
  }
  const auto driver = device.driver();
  const auto refuse = [&](int error, const std::string& reason) {
    log_message((driver.empty() ? "pci" : driver) + " " + device.address() + ": " + reason);
    return error;
  };
  if (driver.empty()) {
    return refuse(ENOENT, "no driver bound to device; cannot configure SR-IOV");
  }
  if (!configures_sriov(driver)) {
    return is_vfio(driver) ? ENOENT
                           : refuse(ENOENT, "driver does not support SR-IOV configuration via sysfs");
  }
  if (*count == 0) {
    Words messages;
    for (const auto& function : device.virtual_functions()) {
      std::ranges::copy(detach(function), std::back_inserter(messages));
    }
    remove_functions_when_released(device);
    std::ranges::for_each(messages, log_message);
    wait_for_lock(device);
    return 0;
  }
  if (enabled != 0) {
    return refuse(EBUSY, std::to_string(enabled) + " VFs already enabled. Disable before enabling " +
                             std::to_string(*count) + " VFs");
  }
  if (fact("vf-bars-unassigned", device.address())) {
    return refuse(ENOMEM, "not enough MMIO resources for SR-IOV");
  }
  for (std::uint64_t index = 0; index < *count; ++index) {
    create_function(device, index);
  }
  record_count(device, *count);
  return 0;
}

int store_autoprobe(const Device& device, std::string_view text) {
  const bool on = text.starts_with("on") || text.find_first_of("1yYtT") == 0;
  if (!on && !text.starts_with("of") && text.find_first_of("0nNfF") != 0) {
    return EINVAL;
  }
  store(device.file("sriov_drivers_autoprobe"), on ? "1\n" : "0\n");
  return 0;
}

// The new count shows only in the table size of the VF's MSI-X capability.
int store_msix_count(const Device& device, std::string_view text) {
  const auto count = parse_number(text);
  const auto owner = device.physical_function();
  if (!count || !owner) {
    return EINVAL;
  }
  const auto total = owner->number("sriov_vf_total_msix");
  auto config = device.config();
  const auto msix = config.capability(Config::k_msix);
  if (total == 0 || msix == 0 || owner->driver() != fact_word("driver", owner->address())) {
    return EOPNOTSUPP;
  }
  if (!device.driver().empty()) {
    return EBUSY;
  }
  if (*count > total) {
    return EOVERFLOW;
  }
  config.set(msix + 2, 2, (*count != 0 ? *count : total / owner->number("sriov_totalvfs")) - 1);
  device.save(config);
  return 0;
}

} // namespace gpusim::kernel
