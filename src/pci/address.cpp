#include "pci/address.hpp"

namespace gpuvet::pci {
namespace {

template <typename T>
std::optional<T> scan_digits(Scanner& scanner, std::size_t fewest, std::size_t most) {
  std::uint32_t value = 0;
  const auto digits = scanner.take_while([&](char c) {
    const int digit = hex_value(c);
    value = digit < 0 ? value : value << 4U | static_cast<std::uint32_t>(digit);
    return digit >= 0;
  });
  return digits.size() < fewest || digits.size() > most ? std::nullopt : std::optional(static_cast<T>(value));
}

} // namespace

std::string Bus::str() const {
  return fmt::format("{:04x}:{:02x}", domain, number);
}

std::string Address::str() const {
  return fmt::format("{:04x}:{:02x}:{:02x}.{}", bus.domain, bus.number, device, function);
}

std::optional<Bus> scan_bus(Scanner& scanner) {
  Scanner ahead = scanner;
  const auto domain = scan_digits<std::uint32_t>(ahead, 4, 8);
  const auto number = domain && ahead.skip(":") ? scan_digits<std::uint8_t>(ahead, 2, 2) : std::nullopt;
  if (!number) {
    return std::nullopt;
  }
  scanner = ahead;
  return Bus{*domain, *number};
}

std::optional<Address> scan_slot(Scanner& scanner, Bus bus) {
  Scanner ahead = scanner;
  const auto device = scan_digits<std::uint8_t>(ahead, 2, 2);
  const auto function = device && ahead.skip(".") ? scan_digits<std::uint8_t>(ahead, 1, 1) : std::nullopt;
  if (!function || *device > 31 || *function > 7) {
    return std::nullopt;
  }
  scanner = ahead;
  return Address{bus, *device, *function};
}

std::optional<Address> scan_address(Scanner& scanner, std::uint32_t default_domain) {
  Scanner ahead = scanner;
  auto bus = scan_bus(ahead);
  if (!bus) {
    if (const auto number = scan_digits<std::uint8_t>(ahead, 2, 2)) {
      bus = Bus{default_domain, *number};
    }
  }
  const auto address = bus && ahead.skip(":") ? scan_slot(ahead, *bus) : std::nullopt;
  if (address) {
    scanner = ahead;
  }
  return address;
}

std::optional<Address> parse_address(std::string_view text) {
  Scanner scanner(trim(text));
  const auto address = scan_address(scanner);
  return scanner.done() ? address : std::nullopt;
}

std::vector<std::string> to_strings(const std::vector<Address>& addresses) {
  std::vector<std::string> strings;
  strings.reserve(addresses.size());
  for (const auto& address : addresses) {
    strings.push_back(address.str());
  }
  return strings;
}

std::string DeviceId::str() const {
  return fmt::format("{:04x}:{:04x}", vendor, device);
}

std::optional<DeviceId> parse_device_id(std::string_view text) {
  Scanner scanner(text);
  const auto vendor = scan_digits<std::uint16_t>(scanner, 4, 4);
  const auto device = vendor && scanner.skip(":") ? scan_digits<std::uint16_t>(scanner, 4, 4) : std::nullopt;
  if (!device || !scanner.done()) {
    return std::nullopt;
  }
  return DeviceId{*vendor, *device};
}

} // namespace gpuvet::pci
