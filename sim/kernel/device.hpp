// A PCI function of the simulated machine. All its state is in its sysfs folder.
#pragma once

#include "kernel/files.hpp"

namespace gpusim::kernel {

struct Span {
  std::uint64_t start = 0;
  std::uint64_t end = 0; // inclusive
  std::uint64_t flags = 0;

  std::uint64_t size() const { return end - start + 1; }
  bool is_assigned() const { return end != 0; }
};

class Config {
public:
  static constexpr unsigned k_express = 0x10, k_msix = 0x11;
  static constexpr unsigned k_aer = 0x01, k_acs = 0x0d, k_sriov = 0x10, k_resizable_bar = 0x15;

  explicit Config(std::string content) : bytes(std::move(content)) {}

  std::uint32_t get(std::size_t offset, std::size_t width) const;
  void set(std::size_t offset, std::size_t width, std::uint64_t value);
  // Both are 0 where the capability is missing.
  std::size_t capability(unsigned id) const;
  std::size_t extended_capability(unsigned id) const;
  bool is_lost() const { return get(4, 4) == 0xffff'ffff; }
  bool is_bridge() const { return (get(0x0e, 1) & 0x7f) == 1; }

  std::string bytes;
};

struct Device {
  Path folder; // below /sys/devices

  static std::optional<Device> find(std::string_view address);
  static std::vector<Device> all();

  std::string address() const { return base_name(folder); }
  Path file(std::string_view name) const { return folder + "/" + std::string(name); }
  std::uint64_t number(std::string_view name) const { return parse_number(load(file(name))).value_or(0); }
  std::string driver() const { return base_name(link_target(file("driver"))); }
  std::string group() const { return base_name(link_target(file("iommu_group"))); }
  std::string driver_override() const;

  std::optional<Device> parent() const { return find(base_name(folder_of(folder))); }
  std::optional<Device> physical_function() const { return find(base_name(link_target(file("physfn")))); }
  std::vector<Device> virtual_functions() const;

  Config config() const { return Config(load(file("config"))); }
  std::vector<Span> resources() const;
  void save(const Config& config) const { store(file("config"), config.bytes); }
  void save(const std::vector<Span>& resources) const;
};

// The functions on the bus below a bridge, or on a root bus.
std::vector<Device> devices_in(const Path& folder);

} // namespace gpusim::kernel
