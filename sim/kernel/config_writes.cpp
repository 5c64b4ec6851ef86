// Writes to config space, and what the hardware makes of them.

#include "kernel/stores.hpp"

#include <algorithm>
#include <array>
#include <cerrno>

namespace gpusim::kernel {
namespace {

constexpr std::size_t k_link_capabilities = 0x0c, k_link_control = 0x10, k_link_status = 0x12;
constexpr std::size_t k_link_control_2 = 0x30;
constexpr std::uint32_t k_retrain = 0x20, k_speed_bits = 0xf, k_acs_isolation = 0x1d;

struct AcsRegister {
  std::size_t control = 0;
  std::uint32_t supported = 0;
};

AcsRegister find_acs(const Device& device, const Config& config) {
  const auto acs = config.extended_capability(Config::k_acs);
  if (acs == 0) {
    return {};
  }
  return {acs + (fact("wide-acs", device.address()) ? 8 : 6), config.get(acs + 4, 1) & 0x7f};
}

// The bits that take a write. All others are read-only here.
Config writable_bits(const Device& device, const Config& config) {
  Config mask(std::string(config.bytes.size(), '\0'));
  mask.set(0x04, 2, 0x0547); // Command
  if (const auto express = config.capability(Config::k_express)) {
    mask.set(express + 0x08, 2, 0x7fff); // Device Control
    mask.set(express + k_link_control, 2, 0x0fcb | (config.is_bridge() ? k_retrain : 0));
    mask.set(express + k_link_control_2, 2, 0x002f);
  }
  if (const auto acs = find_acs(device, config); acs.control != 0) {
    mask.set(acs.control, 2, acs.supported);
  }
  return mask;
}

bool is_cleared_by_one(const Config& config, std::size_t offset) {
  const auto aer = config.extended_capability(Config::k_aer);
  const auto dword = offset & ~std::size_t{3};
  return aer != 0 && (dword == aer + 0x04 || dword == aer + 0x10);
}

void retrain(const Device& port) {
  auto ends = devices_in(port.folder);
  std::erase_if(ends, [](const Device& end) {
    return end.physical_function() || end.config().capability(Config::k_express) == 0;
  });
  if (ends.empty()) {
    return;
  }
  ends.push_back(port);
  std::uint64_t speed = k_speed_bits;
  for (const auto& end : ends) {
    const auto config = end.config();
    const auto express = config.capability(Config::k_express);
    const std::uint64_t target = config.get(express + k_link_control_2, 1) & k_speed_bits;
    const std::uint64_t most = config.get(express + k_link_capabilities, 1) & k_speed_bits;
    const auto reached = parse_number(fact_word("link-speed", end.address())).value_or(most);
    speed = std::min({speed, target, most, reached});
  }
  constexpr std::array k_rates = {"2.5", "5.0", "8.0", "16.0", "32.0", "64.0"};
  speed = std::clamp<std::uint64_t>(speed, 1, k_rates.size());
  for (const auto& end : ends) {
    auto config = end.config();
    const auto status = config.capability(Config::k_express) + k_link_status;
    config.set(status, 1, (config.get(status, 1) & ~k_speed_bits) | speed);
    end.save(config);
    store(end.file("current_link_speed"), std::string(k_rates[speed - 1]) + " GT/s PCIe\n");
  }
}

} // namespace

int store_config(const Device& device, std::string_view bytes, std::size_t offset) {
  if (const auto modes = load("/sys/kernel/security/lockdown"); !modes.empty() && !modes.starts_with('[')) {
    log_message("Lockdown: " + std::string(program_invocation_short_name) +
                ": direct PCI access is restricted; see man kernel_lockdown.7");
    return EPERM;
  }
  auto config = device.config();
  if (offset >= config.bytes.size()) {
    return EFBIG;
  }
  if (config.is_lost()) {
    return 0; // The kernel drops the hardware's error.
  }
  const auto mask = writable_bits(device, config);
  for (std::size_t at = offset; at < offset + bytes.size(); ++at) {
    const auto old = config.get(at, 1);
    const std::uint32_t value = static_cast<unsigned char>(bytes[at - offset]);
    const auto bits = mask.get(at, 1);
    config.set(at, 1, is_cleared_by_one(config, at) ? old & ~value : (old & ~bits) | (value & bits));
  }
  const auto express = config.capability(Config::k_express);
  const auto control = config.get(express + k_link_control, 1);
  const bool retrains = express != 0 && (control & k_retrain) != 0;
  if (retrains) {
    config.set(express + k_link_control, 1, control & ~k_retrain);
  }
  device.save(config);
  if (retrains) {
    retrain(device);
  }
  return 0;
}

// The kernel restores config space afterwards, and enables ACS as it did at boot. Ports above are untouched.
int store_reset(const Device& device, std::string_view text) {
  if (parse_number(text) != 1) {
    return EINVAL;
  }
  auto config = device.config();
  if (config.is_lost()) {
    return ENOTTY;
  }
  if (const auto acs = find_acs(device, config); acs.control != 0 && !device.group().empty()) {
    config.set(acs.control, 2, config.get(acs.control, 2) | (acs.supported & k_acs_isolation));
    device.save(config);
  }
  return 0;
}

} // namespace gpusim::kernel
