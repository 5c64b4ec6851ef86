#pragma once

#include "pci/tree.hpp"

namespace gpuvet::pci {

// Only a 64-bit prefetchable BAR can lie above 4 GiB behind a bridge.
enum class Pool { low, high };

Pool pool_of(const Bar& bar);

// A stretch of address space that must start at a multiple of `alignment`.
struct Demand {
  std::uint64_t size = 0;
  std::uint64_t alignment = 0;
  bool exact = true; // False when a BAR's size is unknown, which makes `size` a lower bound.
};

// Lays the blocks out with the strictest alignment first, as the kernel does.
Demand pack(std::vector<Demand> blocks);

// What the devices of a tree need, unassigned BARs included. Assigned VF BARs count too: they take room.
class AddressSpace {
public:
  explicit AddressSpace(const Tree& tree) : m_tree(tree), m_children(tree.children()) {}

  Demand below_bridge(const Function& bridge, Pool pool) const;
  Demand on_root_bus(Bus bus, Pool pool) const;
  // The sum of the root windows that the pool can use. Nothing when the windows are not known.
  std::optional<std::uint64_t> offered(Bus bus, Pool pool) const;

private:
  Demand of_functions(const Functions& functions, Pool pool) const;

  const Tree& m_tree;
  std::map<Address, Functions> m_children;
};

// No register holds the firmware's Above 4G Decoding setting, so it is inferred.
enum class HighMmio {
  unknown,
  in_use,  // Something is mapped above 4 GiB.
  offered, // A root window lies there, with nothing in it.
  absent,  // No root window lies there: the setting is probably off.
};

HighMmio high_mmio(const Tree& tree);
std::string_view to_string(HighMmio state);

} // namespace gpuvet::pci
