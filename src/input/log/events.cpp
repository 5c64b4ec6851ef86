#include "input/log/events.hpp"

#include "base/limits.hpp"
#include "input/log/wordings.hpp"

namespace gpuvet {
namespace {

using Kind = LogEvent::Kind;
using Cause = LogEvent::Cause;

constexpr std::string_view k_iommu_fault_starts[] = {"DMAR: [", "DMAR:[", "dmar: ", "DMAR: DMAR:[",
                                                     "AMD-Vi: Event"};
constexpr std::string_view k_bad_parameter_starts[] = {"PCI: Unknown option", "Unknown kernel command line",
                                                       "PCI: Can't parse", "AMD-Vi: Unknown option",
                                                       "DMAR: Unknown option"};

// "4.000 Gb/s available PCIe bandwidth, limited by 5.0 GT/s PCIe x1 link at A (capable of ... x16 link)"
void read_link_limit(const DeviceMessage& message, KernelLog& log) {
  const auto limit = decimal_after<int>(after(message.text, "limited by ").value_or(""), " x");
  const auto own = decimal_after(after(message.text, "(capable of ").value_or(""), " x");
  if (limit && own && message.text.ends_with(')')) {
    log.events.push_back({Kind::link_limited, message.address, std::string(message.whole), *limit, *own});
  }
}

// "pcieport 0000:xx:01.0: text", from somebody who has hidden the address.
void read_unplaced_event(std::string_view message, KernelLog& log) {
  Scanner scanner(message);
  const auto driver = scanner.take_while(is_driver_character);
  if (!scanner.skip(" ") || !scanner.word().ends_with(':')) {
    return;
  }
  if (const auto role = role_of_driver(driver); role == pci::Role::other || role == pci::Role::nvme) {
    return;
  }
  const auto text = trim(scanner.rest());
  if (read_bus_error(message, text, std::nullopt, log) || read_iommu_fault(message, std::nullopt, log)) {
    return;
  }
  const auto bar = text.starts_with("BAR ") ? decimal_after<int>(text, "BAR ") : std::nullopt;
  const auto size = hex_after(text, "[mem size ");
  if (bar && *bar <= 5 && size && contains(text, "failed to assign")) {
    log.events.push_back(logged_event(Kind::bar_failed, std::nullopt, message, *bar, *size));
  }
}

} // namespace

std::optional<DeviceMessage> split_device_message(std::string_view message) {
  Scanner scanner(message);
  const auto driver = scanner.word();
  const auto address =
      !driver.ends_with(':') && scanner.skip(" ") ? pci::scan_address(scanner) : std::nullopt;
  if (!address || !scanner.skip(":")) {
    return std::nullopt;
  }
  return DeviceMessage{driver, *address, trim(scanner.rest()), message};
}

LogEvent logged_event(Kind kind, std::optional<pci::Address> device, std::string_view message, int number,
                      std::uint64_t value) {
  constexpr std::size_t longest_record = 1024;
  return {kind, device, std::string(message.substr(0, longest_record)), number, value};
}

DeviceHints* hints_for(std::optional<pci::Address> device, KernelLog& log) {
  return device && log.hints.size() < limits::k_functions ? &log.hints[*device] : nullptr;
}

bool read_device_event(const DeviceMessage& message, KernelLog& log) {
  const std::string_view text = message.text;
  const auto add = [&](Kind kind, int number = 0, std::uint64_t value = 0) {
    log.events.push_back(logged_event(kind, message.address, message.whole, number, value));
  };
  if (const auto role = role_of_driver(message.driver)) {
    if (DeviceHints* hints = hints_for(message.address, log)) {
      hints->role = role;
    }
  }
  if (read_bus_error(message.whole, text, message.address, log) ||
      read_iommu_fault(message.whole, message.address, log)) {
    return true;
  }
  if (text.starts_with("AMD-Vi: Found IOMMU") || text.starts_with("AMD-Vi: IOMMU performance counters")) {
    log.iommu_active = true;
  } else if (contains(text, "PCIe bandwidth, limited by")) {
    read_link_limit(message, log);
  } else if (contains(text, "change power state") && contains(text, "inaccessible")) {
    add(Kind::inaccessible);
  } else if (text.starts_with("BAR ") && contains(text, "can't reserve [mem ")) {
    add(Kind::bar_busy, decimal_after<int>(text, "BAR ").value_or(0), hex_after(text, "[mem ").value_or(0));
    log.events.back().cause = contains(message.driver, "vfio") ? Cause::wanted_by_vfio : Cause::none;
  } else if (contains(text, "not enough MMIO resources for SR-IOV")) {
    add(Kind::sriov_no_space);
  } else if (contains_any(text, {"does not support SR-IOV configuration", "cannot configure SR-IOV"})) {
    add(Kind::sriov_no_driver);
  } else if (contains(text, "unknown header type 7f")) {
    add(Kind::sriov_no_answer);
  } else {
    return false;
  }
  return true;
}

void read_event(std::string_view message, KernelLog& log) {
  const auto add = [&](Kind kind, Cause cause = Cause::none) {
    log.events.emplace_back(logged_event(kind, std::nullopt, message)).cause = cause;
  };
  Scanner scanner(message);
  if (scanner.skip("NVRM: ")) {
    read_nvidia_event(message, log);
  } else if (scanner.skip("SXid (") || scanner.skip("nvidia-nvswitch")) {
    read_sxid(message, log);
  } else if (starts_with_one_of(message, k_iommu_fault_starts)) {
    read_iommu_fault(message, std::nullopt, log);
  } else if (scanner.skip("Warning: PCIe ACS overrides enabled")) {
    add(Kind::acs_override);
  } else if (starts_with_one_of(message, k_bad_parameter_starts)) {
    add(Kind::bad_parameter, contains(message, "pcie_acs_override") ? Cause::no_acs_override : Cause::none);
    if (const auto quoted = after(message, "`"); quoted && contains(*quoted, "'")) {
      log.events.back().pci_option = before(*quoted, "'");
    }
  } else {
    read_unplaced_event(message, log);
  }
}

bool may_be_hardware_fault(std::string_view message) {
  Scanner scanner(message);
  if (scanner.skip("NVRM: ")) {
    return scanner.skip("Xid") || contains(message, "fallen off");
  }
  if (scanner.skip("SXid") || scanner.skip("nvidia-nvswitch")) {
    return true;
  }
  const bool names_device = !scanner.take_while(is_driver_character).empty() && scanner.skip(" ");
  return names_device && (contains(message, "Fatal)") || contains(message, "DPC"));
}

bool is_hardware_fault(const LogEvent& event) {
  return event.kind == Kind::xid || event.kind == Kind::sxid || event.kind == Kind::fell_off_bus ||
         (event.kind == Kind::aer_uncorrectable && event.fatal == true);
}

std::optional<LogEvent> read_hardware_fault(std::string_view message) {
  KernelLog log;
  if (const auto about = split_device_message(message)) {
    read_device_event(*about, log);
  } else {
    read_event(message, log);
  }
  return !log.events.empty() && is_hardware_fault(log.events.front()) ? std::optional(log.events.front())
                                                                      : std::nullopt;
}

} // namespace gpuvet
