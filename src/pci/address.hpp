#pragma once

#include "base/scanner.hpp"

#include <fmt/format.h>

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gpuvet::pci {

struct Bus {
  std::uint32_t domain = 0; // Intel VMD and Hyper-V use more than 16 bits.
  std::uint8_t number = 0;

  std::string str() const;
  auto operator<=>(const Bus&) const = default;
};

struct Address {
  Bus bus;
  std::uint8_t device = 0;
  std::uint8_t function = 0;

  // "0000:41:00.0"
  std::string str() const;
  bool same_device(const Address& other) const { return bus == other.bus && device == other.device; }
  auto operator<=>(const Address&) const = default;
};

// "dddd:bb"
std::optional<Bus> scan_bus(Scanner& scanner);
// "dd.f", on the given bus.
std::optional<Address> scan_slot(Scanner& scanner, Bus bus);
// "[dddd:]bb:dd.f" in either case, with a domain of any width.
std::optional<Address> scan_address(Scanner& scanner, std::uint32_t default_domain = 0);
std::optional<Address> parse_address(std::string_view text);

std::vector<std::string> to_strings(const std::vector<Address>& addresses);

struct DeviceId {
  std::uint16_t vendor = 0;
  std::uint16_t device = 0;

  // "10de:2684"
  std::string str() const;
  auto operator<=>(const DeviceId&) const = default;
};

std::optional<DeviceId> parse_device_id(std::string_view text);

} // namespace gpuvet::pci

template <>
struct fmt::formatter<gpuvet::pci::Address> : fmt::formatter<fmt::string_view> {
  auto format(const gpuvet::pci::Address& address, fmt::format_context& context) const {
    return fmt::formatter<fmt::string_view>::format(address.str(), context);
  }
};
