#include "kernel/device.hpp"

namespace gpusim::kernel {

std::uint32_t Config::get(std::size_t offset, std::size_t width) const {
  std::uint32_t value = 0;
  for (std::size_t i = 0; i < width && offset + i < bytes.size(); ++i) {
    value |= std::uint32_t{static_cast<unsigned char>(bytes[offset + i])} << 8 * i;
  }
  return value;
}

void Config::set(std::size_t offset, std::size_t width, std::uint64_t value) {
  for (std::size_t i = 0; i < width && offset + i < bytes.size(); ++i) {
    bytes[offset + i] = static_cast<char>(value >> 8 * i);
  }
}

std::size_t Config::capability(unsigned id) const {
  std::size_t offset = get(0x34, 1);
  for (int hops = 0; offset != 0 && hops < 48; ++hops, offset = get(offset + 1, 1)) {
    if (get(offset, 1) == id) {
      return offset;
    }
  }
  return 0;
}

std::size_t Config::extended_capability(unsigned id) const {
  std::size_t offset = 0x100;
  for (int hops = 0; offset != 0 && hops < 480; ++hops, offset = get(offset, 4) >> 20) {
    if (get(offset, 2) == id) {
      return offset;
    }
  }
  return 0;
}

std::optional<Device> Device::find(std::string_view address) {
  if (address.empty() || address.find_first_not_of("0123456789abcdef:.") != std::string_view::npos ||
      address.find(':') == std::string_view::npos) {
    return std::nullopt;
  }
  const auto folder = on_machine(resolved(machine_root() + "/sys/bus/pci/devices/" + std::string(address)));
  return folder ? std::optional(Device{*folder}) : std::nullopt;
}

std::vector<Device> devices_in(const Path& folder) {
  std::vector<Device> devices;
  for (const auto& name : list(folder)) {
    if (const auto device = Device::find(name)) {
      devices.push_back(*device);
    }
  }
  return devices;
}

std::vector<Device> Device::all() {
  return devices_in("/sys/bus/pci/devices");
}

std::string Device::driver_override() const {
  const auto name = load_line(file("driver_override"));
  return name == "(null)" ? "" : name;
}

std::vector<Device> Device::virtual_functions() const {
  std::vector<Device> functions;
  while (const auto next = find(base_name(link_target(file("virtfn" + std::to_string(functions.size())))))) {
    functions.push_back(*next);
  }
  return functions;
}

std::vector<Span> Device::resources() const {
  const auto words = split(load(file("resource")), " \n");
  const auto number_at = [&](std::size_t index) { return parse_number(words[index]).value_or(0); };
  std::vector<Span> spans;
  for (std::size_t i = 0; i + 2 < words.size(); i += 3) {
    spans.push_back({number_at(i), number_at(i + 1), number_at(i + 2)});
  }
  return spans;
}

void Device::save(const std::vector<Span>& resources) const {
  std::string table;
  for (const auto& span : resources) {
    table += "0x" + hex(span.start, 16) + " 0x" + hex(span.end, 16) + " 0x" + hex(span.flags, 16) + "\n";
  }
  store(file("resource"), table);
}

} // namespace gpusim::kernel
