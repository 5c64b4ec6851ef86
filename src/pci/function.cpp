#include "pci/function.hpp"

#include "base/units.hpp"
#include "pci/registers.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace gpuvet::pci {

std::optional<Range> Range::between(std::uint64_t first, std::uint64_t last) {
  if (last <= first || last - first + 1 == 0) {
    return std::nullopt;
  }
  return Range{first, last - first + 1};
}

std::string Range::str() const {
  return fmt::format("{:#x}-{:#x}", start, last());
}

std::uint64_t ResizableBar::largest() const {
  constexpr std::uint64_t representable = (std::uint64_t{1} << 44) - 1;
  return std::bit_floor(supported & representable) * k_mib;
}

std::string Acs::str() const {
  const auto names = bit_names(control, k_acs_bits);
  return fmt::format("{:04x} ({})", control, names.empty() ? "all off" : join(names, " "));
}

std::optional<DeviceId> Function::id() const {
  if (!vendor || !device) {
    return std::nullopt;
  }
  return DeviceId{*vendor, *device};
}

bool Function::same_model(const Function& other) const {
  return id() && other.id() ? id() == other.id() : !name.empty() && name == other.name;
}

const Bar* Function::bar(int index) const {
  const auto found = std::ranges::find(bars, index, &Bar::index);
  return found == bars.end() ? nullptr : &*found;
}

Bar& Function::ensure_bar(int index) {
  const auto at = std::ranges::lower_bound(bars, index, {}, &Bar::index);
  return at != bars.end() && at->index == index ? *at : *bars.insert(at, Bar{.index = index});
}

const ResizableBar* Function::resizable_bar(int index) const {
  const auto found = std::ranges::find(resizable, index, &ResizableBar::index);
  return found == resizable.end() ? nullptr : &*found;
}

const Bar* Function::aperture() const {
  const Bar* largest = nullptr;
  for (const Bar& candidate : bars) {
    if (candidate.prefetchable && (largest == nullptr || candidate.size > largest->size)) {
      largest = &candidate;
    }
  }
  return largest;
}

std::string_view to_string(Role role) {
  constexpr std::array names{"gpu", "integrated-gpu", "nic", "nvme", "nvswitch", "bridge", "vf", "other"};
  return names.at(static_cast<std::size_t>(role));
}

std::string_view to_string(PortType type) {
  constexpr std::array names{"endpoint",        "root-port",  "upstream-port",
                             "downstream-port", "pci-bridge", "integrated"};
  return names.at(static_cast<std::size_t>(type));
}

std::string_view to_string(IommuMode mode) {
  constexpr std::array names{"unknown", "off", "identity", "translated", "blocked"};
  return names.at(static_cast<std::size_t>(mode));
}

int generation_of(std::string_view gigatransfers) {
  constexpr std::array rates{2, 5, 8, 16, 32, 64, 128};
  const auto rate = Scanner(trim(gigatransfers)).decimal<int>();
  const auto* const found = std::ranges::find(rates, rate.value_or(0));
  return found == rates.end() ? 0 : static_cast<int>(found - rates.begin()) + 1;
}

} // namespace gpuvet::pci
