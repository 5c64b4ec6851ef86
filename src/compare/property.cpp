#include "compare/property.hpp"

#include "base/units.hpp"
#include "compare/placement.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

using pci::Function;
using MaybeValue = std::optional<Property::Value>;

MaybeValue value_if(bool is_known, Property::Value value) {
  return is_known ? MaybeValue(std::move(value)) : std::nullopt;
}

// A member that is optional, or that is empty or zero while unknown.
template <auto Member, typename Owner>
MaybeValue member_of(const Owner* owner) {
  return owner == nullptr || owner->*Member == Owner{}.*Member ? std::nullopt : MaybeValue(owner->*Member);
}

template <auto Member>
MaybeValue of_device(const Node& /*node*/, const Function& device) {
  return member_of<Member>(&device);
}

template <auto Member>
MaybeValue of_driver(const Node& node, const Function& device) {
  return member_of<Member>(node.driver.gpu_at(device.address));
}

template <auto Member>
MaybeValue of_path(const Node& node, const Function& device) {
  return path_limits(node.tree, device).*Member;
}

template <auto Window>
MaybeValue window_size(const Node& /*node*/, const Function& port) {
  const pci::Bridge bridge = port.bridge.value_or(pci::Bridge{});
  return bridge.*Window ? value_if(bridge.windows_known, (bridge.*Window)->size)
                        : value_if(bridge.windows_known, "closed");
}

template <int Index>
MaybeValue bar_size(const Node& /*node*/, const Function& device) {
  const pci::Bar* bar = device.bar(Index);
  return bar != nullptr && bar->start ? value_if(device.bars_known && bar->size, bar->size.value_or(0))
                                      : value_if(device.bars_known, bar == nullptr ? "none" : "unassigned");
}

MaybeValue acs_control(const Node& /*node*/, const Function& port) {
  return port.acs ? port.acs->str() : value_if(port.sight == pci::Sight::full, "no ACS");
}

MaybeValue target_speed(const Node& /*node*/, const Function& port) {
  return member_of<&pci::LinkEnd::target_generation>(port.faces_down() && port.link ? &*port.link : nullptr);
}

// nvidia-smi's text shows a GPU's own link, and not the path above it.
MaybeValue path_or_own_width(const Node& node, const Function& device) {
  const auto width = of_path<&PathLimits::width>(node, device);
  return width ? width : of_driver<&DriverGpu::width>(node, device);
}

MaybeValue width_at_slot(const Node& node, const Function& card) {
  const auto links = pci::links_above(node.tree, card);
  const bool is_known = !links.empty() && links.front().device == pci::card_edge(node.tree, card).address;
  return member_of<&pci::Link::width>(is_known ? &links.front() : nullptr);
}

MaybeValue bound_driver(const Node& /*node*/, const Function& device) {
  return device.driver == "" ? "none" : device.driver;
}

MaybeValue iommu_mode_of(const Node& /*node*/, const Function& device) {
  return value_if(device.iommu != pci::IommuMode::unknown, std::string(to_string(device.iommu)));
}

MaybeValue enabled_vfs(const Node& /*node*/, const Function& device) {
  return device.sriov ? device.sriov->enabled : value_if(device.sight == pci::Sight::full, "no SR-IOV");
}

MaybeValue state_in_driver(const Node& node, const Function& device) {
  const DriverGpu* gpu = node.driver.gpu_at(device.address);
  if (gpu == nullptr) {
    return std::nullopt;
  }
  return gpu->error || gpu->health.needs_reset() ? "not usable" : "usable";
}

MaybeValue size_of_aperture(const Node& /*node*/, const Function& gpu) {
  return member_of<&pci::Bar::size>(gpu.aperture());
}

// Unlike a GPU, a server's drive stays at the speed that it trained at.
MaybeValue drive_link_speed(const Node& node, const Function& drive) {
  const auto links =
      drive.role == pci::Role::nvme ? pci::links_above(node.tree, drive) : std::vector<pci::Link>{};
  const bool is_known = !links.empty() && links.front().device == drive.address && !drive.asleep;
  return member_of<&pci::Link::generation>(is_known ? &links.front() : nullptr);
}

const RdmaNic* verbs_device_of(const Node& node, const Function& device) {
  const auto nic = std::ranges::find(node.rdma.nics, device.address, &RdmaNic::address);
  return nic == node.rdma.nics.end() ? nullptr : &*nic;
}

MaybeValue nic_firmware(const Node& node, const Function& device) {
  return member_of<&RdmaNic::firmware>(verbs_device_of(node, device));
}

template <int Number>
MaybeValue rdma_port_rate(const Node& node, const Function& device) {
  const RdmaNic* nic = verbs_device_of(node, device);
  if (nic == nullptr) {
    return value_if(device.role == pci::Role::nic && node.rdma.listed, "absent");
  }
  const auto port = std::ranges::find(nic->ports, Number, &RdmaPort::number);
  if (port == nic->ports.end()) {
    return value_if(nic->lists_ports, "absent");
  }
  if (port->active()) {
    return value_if(port->rate.has_value(), fmt::format("{:g} Gb/s", port->rate.value_or(0)));
  }
  return value_if(port->state != RdmaPort::State::unknown,
                  port->state == RdmaPort::State::down ? "down" : "not active");
}

// The control words from the root port down, or nothing when one was not seen.
MaybeValue acs_on_path(const Node& node, const Function& device) {
  std::vector<std::string> words;
  for (const Function* port : node.tree.ancestors(device)) {
    if (port->acs && port->faces_down()) {
      words.insert(words.begin(), fmt::format("{:#06x}", port->acs->control));
    } else if (!port->acs && port->sight != pci::Sight::full) {
      return std::nullopt;
    }
  }
  return value_if(node.tree.root_bus(device).has_value(), fmt::format("[{}]", join(words, ", ")));
}

} // namespace

std::span<const Property> properties() {
  using enum Property::Unit;
  using enum Property::Scope;
  using enum Weight;
  using List = Property::List;
  // Diff and JSON keep the order of the rows.
  static constexpr Property rows[] = {
      {"memory_window", size, port, window_size<&pci::Bridge::memory>, "memory window", low},
      {"prefetch_window", size, port, window_size<&pci::Bridge::prefetchable>, "prefetchable window", low},
      {"acs_control", text, port, acs_control, "ACS control", high},
      {"target_generation", generation, port, target_speed, "target link speed", medium},
      {"width", lanes, device, path_or_own_width, "link width", high},
      {"path_width", lanes, device, of_path<&PathLimits::width>, "", {}, "width"},
      {"generation", generation, device, of_path<&PathLimits::generation>, "top link speed", high,
       "generation"},
      {"max_payload", count, device, of_device<&Function::max_payload>, "payload size", medium, "",
       Gate::platform, List::devices},
      {"driver", text, device, bound_driver, "driver", high, "driver", Gate::driver},
      {"iommu", iommu_mode, peer, iommu_mode_of, "IOMMU mode", high, "iommu", Gate::platform, List::devices},
      {"numa_node", count, device, of_device<&Function::numa_node>, "NUMA node", medium, "", Gate::platform,
       List::devices},
      {"vfs", count, device, enabled_vfs, "VFs", medium, "vfs"},
      {"state_in_driver", text, peer, state_in_driver, "state in the driver", high},
      {"vbios", version, peer, of_driver<&DriverGpu::vbios>, "VBIOS", medium, "vbios", Gate::driver,
       List::gpus, "VBIOS", Aspect::firmware},
      {"nvlinks", count, peer, of_driver<&DriverGpu::nvlinks>, "NVLinks", high, "nvlinks", Gate::driver},
      {"memory", size, peer, of_device<&Function::memory>, "memory", medium, "min_memory", Gate::driver},
      {"drive_model", text, device, of_device<&Function::drive_model>, "model", medium, "model"},
      {"drive_generation", generation, device, drive_link_speed, "", {}, "min_generation"},
      {"nic_firmware", version, peer, nic_firmware, "NIC firmware", medium, "min_firmware"},
      {"ports.1", gigabits, peer, rdma_port_rate<1>, "RDMA port 1", medium, "min_ports.1"},
      {"ports.2", gigabits, peer, rdma_port_rate<2>, "RDMA port 2", medium, "min_ports.2"},
      {"mig", flag, peer, of_driver<&DriverGpu::mig_enabled>, "MIG mode", medium, "", Gate::driver,
       List::gpus, "MIG", Aspect::setting},
      {"bars.0", size, peer, bar_size<0>, "BAR 0", high, "bars.0"},
      {"bars.1", size, peer, bar_size<1>, "BAR 1", high, "bars.1"},
      {"bars.2", size, peer, bar_size<2>, "BAR 2", high, "bars.2"},
      {"bars.3", size, peer, bar_size<3>, "BAR 3", high, "bars.3"},
      {"bars.4", size, peer, bar_size<4>, "BAR 4", high, "bars.4"},
      {"bars.5", size, peer, bar_size<5>, "BAR 5", high, "bars.5"},
      {"path_acs", acs_words, peer, acs_on_path, "", {}, "acs"},
      {"bar1", size, peer, size_of_aperture, "", medium, "", Gate::platform, List::gpus, "BAR1",
       Aspect::hardware},
      {"link_width", lanes, peer, width_at_slot, "", medium, "", Gate::platform, List::gpus, "link width",
       Aspect::hardware},
  };
  return rows;
}

const Property* find_property(std::string_view Property::* column, std::string_view key) {
  const auto row = std::ranges::find(properties(), key, column);
  return key.empty() || row == properties().end() ? nullptr : &*row;
}

std::string in_words(const Property::Value& value, Property::Unit unit) {
  auto plain = std::visit([](const auto& held) { return fmt::to_string(held); }, value);
  const auto* bytes = std::get_if<std::uint64_t>(&value);
  switch (unit) {
  case Property::Unit::version: return to_lower(plain);
  case Property::Unit::flag: return std::get<bool>(value) ? "on" : "off";
  case Property::Unit::lanes: return "x" + plain;
  case Property::Unit::generation: return "Gen" + plain;
  case Property::Unit::size: return bytes != nullptr ? format_size(*bytes) : plain;
  default: return plain;
  }
}

bool is_peer(const Function& function) {
  return function.role == pci::Role::gpu || function.rdma;
}

} // namespace gpuvet
