#include "base/units.hpp"
#include "change/kinds/firmware/firmware.hpp"
#include "pci/address_space.hpp"

#include <algorithm>
#include <bit>

namespace gpuvet::change::firmware {
namespace {

Json only_unless_met(const Node& node, std::string_view setting, std::string_view value = k_enabled) {
  return is_met(node, setting, value) ? Json() : Json::array({entry(setting, value)});
}

// A server's firmware gives that size to each root bus, and a guest's to all of them together.
Json more_room(const Node& node, const pci::Tree& tree) {
  if (!high_shortage(tree)) {
    return {};
  }
  const pci::AddressSpace space(tree);
  std::vector<pci::Demand> demands;
  demands.reserve(tree.root_windows.size());
  for (const auto& [bus, windows] : tree.root_windows) {
    demands.push_back(space.on_root_bus(bus, pci::Pool::high));
  }
  const auto needed = node.host.role == HostRole::guest
                          ? pci::pack(demands).size
                          : std::ranges::max(demands, {}, &pci::Demand::size).size;
  return only_unless_met(node, k_high_mmio,
                         fmt::format("{}G", std::bit_ceil(std::max(needed, k_gib)) / k_gib));
}

bool can_grow(const Node& node, const pci::Address& subject) {
  const pci::Function* gpu = node.tree.find(subject);
  return gpu != nullptr && full_aperture(*gpu) && full_aperture(*gpu) > gpu->aperture()->size;
}

// A twin with a larger aperture shows that the firmware does resize.
bool has_larger_twin(const Node& node, const pci::Function& gpu) {
  return std::ranges::any_of(node.gpus(), [&](const pci::Function* twin) {
    return twin->same_model(gpu) && twin->aperture() != nullptr &&
           twin->aperture()->size > gpu.aperture()->size;
  });
}

} // namespace

Json remedy(const Node& node, const Finding& finding) {
  const bool is_guest = node.host.role == HostRole::guest;
  const bool is_small = finding.id == "bar1-small";
  const auto growing = std::ranges::find_if(
      finding.subjects, [&](const pci::Address& subject) { return can_grow(node, subject); });
  if (is_small && (is_guest || growing == finding.subjects.end() || kernel_can_resize(node))) {
    return {};
  }
  if (!is_guest && !is_met(node, k_above_4g)) {
    return Json::array({entry(k_above_4g)});
  }
  if (!is_small) {
    return more_room(node, node.tree);
  }
  // Where the size is known to be a setting, large BARs would otherwise leave a GPU with no address.
  if (Json room = attribute_of(node, k_high_mmio) ? more_room(node, with_full_apertures(node)) : Json();
      !room.is_null()) {
    return room;
  }
  return is_met(node, k_resizable_bar) || has_larger_twin(node, *node.tree.find(*growing))
             ? more_room(node, with_full_apertures(node))
             : Json::array({entry(k_resizable_bar)});
}

} // namespace gpuvet::change::firmware
