#pragma once

#include "pci/function.hpp"

#include <map>
#include <optional>
#include <vector>

namespace gpuvet::pci {

using Functions = std::vector<const Function*>;

struct Tree {
  std::map<Address, Function> functions;
  std::map<Bus, std::vector<Range>> root_windows; // memory only

  const Function* find(const Address& address) const;
  Function* find(const Address& address);
  Function& ensure(const Address& address);

  // In address order.
  Functions with_role(Role role) const;
  // The bridges above `function`, nearest first.
  Functions ancestors(const Function& function) const;
  // Nothing when the input does not show the whole way up.
  std::optional<Bus> root_bus(const Function& function) const;
  std::map<Address, Functions> children() const;
  bool is_below(const Function& function, const Address& bridge) const;

  // Gives a parent to each function that has no place yet and sits on a known bridge's bus.
  void link_by_bus_numbers();
  // Port types alternate down the tree, which tells them where the register was not readable.
  void infer_port_types();
};

std::vector<Address> addresses_of(const Functions& functions);

} // namespace gpuvet::pci
