#include "pci/address_space.hpp"

#include "base/units.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace gpuvet::pci {
namespace {

constexpr std::uint64_t k_window_granule = k_mib;
constexpr std::uint64_t k_largest_demand = std::uint64_t{1} << 60; // keeps sums of absurd input from wrapping

std::uint64_t align_up(std::uint64_t value, std::uint64_t alignment) {
  return alignment == 0 ? value : (value + alignment - 1) / alignment * alignment;
}

Demand demand_of(const Bar& bar, int copies) {
  const std::uint64_t size = std::min(bar.size.value_or(0), k_largest_demand);
  return {size, std::bit_floor(size / static_cast<std::uint64_t>(std::max(copies, 1))), bar.size.has_value()};
}

} // namespace

Pool pool_of(const Bar& bar) {
  return bar.wide && bar.prefetchable ? Pool::high : Pool::low;
}

Demand pack(std::vector<Demand> blocks) {
  // Among equals the largest overhang goes last, where it wastes nothing.
  const auto waste = [](const Demand& block) { return align_up(block.size, block.alignment) - block.size; };
  std::ranges::sort(blocks, [&](const Demand& a, const Demand& b) {
    return a.alignment != b.alignment ? a.alignment > b.alignment : waste(a) < waste(b);
  });
  Demand total;
  for (const Demand& block : blocks) {
    total.size = std::min(align_up(total.size, block.alignment) + block.size, k_largest_demand);
    total.alignment = std::max(total.alignment, block.alignment);
    total.exact = total.exact && block.exact;
  }
  return total;
}

Demand AddressSpace::of_functions(const Functions& functions, Pool pool) const {
  std::vector<Demand> blocks;
  for (const Function* function : functions) {
    if (function->physical_function) {
      continue; // Its BARs are slices of the PF's VF BARs.
    }
    for (const Bar& bar : function->bars) {
      if (pool_of(bar) == pool) {
        blocks.push_back(demand_of(bar, 1));
      }
    }
    for (const Bar& bar : function->sriov.value_or(Sriov{}).bars) {
      if (pool_of(bar) == pool && bar.start && bar.size) {
        blocks.push_back(demand_of(bar, function->sriov->total));
      }
    }
    if (function->is_bridge()) {
      blocks.push_back(below_bridge(*function, pool));
    }
  }
  return pack(std::move(blocks));
}

Demand AddressSpace::below_bridge(const Function& bridge, Pool pool) const {
  const auto children = m_children.find(bridge.address);
  Demand demand = children == m_children.end() ? Demand{} : of_functions(children->second, pool);
  if (demand.size != 0) {
    demand.size = align_up(demand.size, k_window_granule);
    demand.alignment = std::max(demand.alignment, k_window_granule);
  }
  return demand;
}

Demand AddressSpace::on_root_bus(Bus bus, Pool pool) const {
  Functions top;
  for (auto at = m_tree.functions.lower_bound({bus}); at != m_tree.functions.end() && at->first.bus == bus;
       ++at) {
    top.push_back(&at->second);
  }
  return of_functions(top, pool);
}

std::optional<std::uint64_t> AddressSpace::offered(Bus bus, Pool pool) const {
  const auto windows = m_tree.root_windows.find(bus);
  if (windows == m_tree.root_windows.end()) {
    return std::nullopt;
  }
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  for (const Range& window : windows->second) {
    // The first MiB is the legacy video area.
    (window.is_high() ? high : low) += window.start >= k_mib ? window.size : 0;
  }
  return pool == Pool::high && high != 0 ? high : low;
}

HighMmio high_mmio(const Tree& tree) {
  for (const auto& [address, function] : tree.functions) {
    const auto window = function.bridge ? function.bridge->prefetchable : std::nullopt;
    if ((window && window->is_high()) ||
        std::ranges::any_of(function.bars, [](const Bar& bar) { return bar.start >= k_four_gib; })) {
      return HighMmio::in_use;
    }
  }
  for (const auto& [bus, windows] : tree.root_windows) {
    if (std::ranges::any_of(windows, &Range::is_high)) {
      return HighMmio::offered;
    }
  }
  return tree.root_windows.empty() ? HighMmio::unknown : HighMmio::absent;
}

std::string_view to_string(HighMmio state) {
  constexpr std::array names{"unknown", "in-use", "offered", "absent"};
  return names.at(static_cast<std::size_t>(state));
}

} // namespace gpuvet::pci
