#include "change/kinds/firmware/traces.hpp"

#include "base/units.hpp"
#include "pci/address_space.hpp"

#include <algorithm>
#include <bit>

namespace gpuvet::change::firmware {
namespace {

// What a card maps when nothing has resized its aperture.
constexpr std::uint64_t k_unresized = 256 * k_mib;

bool are_placed(const std::vector<pci::Bar>& bars) {
  return std::ranges::all_of(bars, [](const pci::Bar& bar) { return bar.start.has_value(); });
}

// It is on when all show it, and off when none does.
Trace share_of(std::size_t showing, std::size_t all, std::string_view what) {
  if (all == 0) {
    return {};
  }
  return {showing == all || showing == 0 ? std::optional(showing != 0) : std::nullopt, showing,
          fmt::format("{} of {} {}", showing, all, what)};
}

std::uint64_t high_part(const std::vector<pci::Range>& windows) {
  std::uint64_t size = 0;
  for (const pci::Range& window : windows) {
    size += window.is_high() ? window.size : 0;
  }
  return size;
}

} // namespace

Trace trace_above_4g(const Node& node) {
  switch (pci::high_mmio(node.tree)) {
  case pci::HighMmio::absent: return {false, 0, "no root window lies above 4 GiB"};
  case pci::HighMmio::offered: return {std::nullopt, 1, "a root window lies above 4 GiB, with nothing in it"};
  case pci::HighMmio::in_use: return {true, 2, "addresses above 4 GiB are in use"};
  default: return {};
  }
}

Trace trace_high_mmio(const Node& node) {
  if (node.tree.root_windows.empty()) {
    return {};
  }
  std::uint64_t size = 0;
  for (const auto& [bus, windows] : node.tree.root_windows) {
    size += high_part(windows);
  }
  auto words = fmt::format("the root buses have {} above 4 GiB", format_size(size));
  if (const auto shortage = high_shortage(node.tree)) {
    words += fmt::format(", and {} lacks {}", shortage->root.str(),
                         format_size(shortage->needed - shortage->offered));
  }
  return {.amount = size, .words = std::move(words)};
}

Trace trace_resizable_bar(const Node& node) {
  std::size_t all = 0;
  std::size_t large = 0;
  for (const pci::Function* gpu : node.gpus()) {
    if (const auto full = full_aperture(*gpu); full > k_unresized) {
      ++all;
      large += gpu->aperture()->size >= full ? 1 : 0;
    }
  }
  return share_of(large, all, "GPUs have a BAR1 of full size");
}

Trace trace_sriov(const Node& node) {
  std::size_t all = 0;
  std::size_t placed = 0;
  for (const auto& [address, function] : node.tree.functions) {
    if (function.sriov && !function.sriov->bars.empty()) {
      ++all;
      placed += are_placed(function.sriov->bars) ? 1 : 0;
    }
  }
  return share_of(placed, all, "devices have room for their VFs");
}

// With intel_iommu=off the kernel makes no groups, and only the ACPI tables and the log show what the
// firmware offers.
Trace trace_iommu(const Node& node) {
  if (std::ranges::any_of(node.tree.functions,
                          [](const auto& entry) { return entry.second.iommu_group.has_value(); })) {
    return {true, 2, "the kernel uses an IOMMU"};
  }
  using enum Passthrough::FirmwareIommu;
  const auto table = node.passthrough.firmware_iommu;
  if (table == intel || table == other || (node.log && node.log->iommu_offered)) {
    return {true, 1, "the firmware offers an IOMMU, which the kernel does not use"};
  }
  if (table == none || (node.log && node.log->has_start && node.log->boot_finished)) {
    return {false, 0, "the firmware offers no IOMMU"};
  }
  return {};
}

// Only the ports above GPUs count: a chipset's own may keep ACS whatever the setting.
Trace trace_acs(const Node& node) {
  std::map<pci::Address, bool> ports;
  for (const pci::Function* gpu : node.gpus()) {
    for (const pci::Function* port : node.tree.ancestors(*gpu)) {
      if (port->sight != pci::Sight::full) {
        return {};
      }
      if (port->faces_down()) {
        ports[port->address] = port->acs && port->acs->redirects();
      }
    }
  }
  const auto redirecting = std::ranges::count_if(ports, [](const auto& port) { return port.second; });
  return share_of(static_cast<std::size_t>(redirecting), ports.size(), "ports above the GPUs redirect");
}

Trace trace_placed_bars(const Node& node) {
  const auto gpus = node.gpus();
  const auto placed = std::ranges::count_if(gpus, [](const auto* gpu) { return are_placed(gpu->bars); });
  Trace trace = share_of(static_cast<std::size_t>(placed), gpus.size(), "GPUs have an address for every BAR");
  trace.on.reset();
  return trace;
}

std::uint64_t largest_high_window(const pci::Tree& tree) {
  std::uint64_t largest = 0;
  for (const auto& [bus, windows] : tree.root_windows) {
    largest = std::max(largest, high_part(windows));
  }
  return largest;
}

std::optional<Shortage> high_shortage(const pci::Tree& tree) {
  const pci::AddressSpace space(tree);
  std::optional<Shortage> worst;
  for (const auto& [bus, windows] : tree.root_windows) {
    const Shortage here{bus, space.on_root_bus(bus, pci::Pool::high).size,
                        space.offered(bus, pci::Pool::high).value_or(0)};
    if (here.needed > here.offered && (!worst || here.needed > worst->needed)) {
      worst = here;
    }
  }
  return worst;
}

std::optional<std::uint64_t> full_aperture(const pci::Function& gpu) {
  const pci::Bar* bar = gpu.aperture();
  const pci::ResizableBar* resizable =
      bar != nullptr && bar->size && !gpu.reads_all_ones ? gpu.resizable_bar(bar->index) : nullptr;
  if (resizable == nullptr) {
    return std::nullopt;
  }
  const auto covering = std::bit_ceil(gpu.memory.value_or(resizable->largest()));
  return (resizable->supported & covering / k_mib) != 0 ? covering : resizable->largest();
}

pci::Tree with_full_apertures(const Node& node) {
  pci::Tree tree = node.tree;
  for (const pci::Function* gpu : node.gpus()) {
    if (const auto full = full_aperture(*gpu); full && full > gpu->aperture()->size) {
      tree.find(gpu->address)->ensure_bar(gpu->aperture()->index).size = full;
    }
  }
  return tree;
}

} // namespace gpuvet::change::firmware
