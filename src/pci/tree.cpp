#include "pci/tree.hpp"

#include <algorithm>

namespace gpuvet::pci {

const Function* Tree::find(const Address& address) const {
  const auto found = functions.find(address);
  return found == functions.end() ? nullptr : &found->second;
}

Function* Tree::find(const Address& address) {
  const auto found = functions.find(address);
  return found == functions.end() ? nullptr : &found->second;
}

Function& Tree::ensure(const Address& address) {
  Function& function = functions[address];
  function.address = address;
  return function;
}

Functions Tree::with_role(Role role) const {
  Functions found;
  for (const auto& [address, function] : functions) {
    if (function.role == role) {
      found.push_back(&function);
    }
  }
  return found;
}

Functions Tree::ancestors(const Function& function) const {
  Functions chain;
  // A parent always has the lower bus number, so damaged input cannot make this loop.
  for (const Function* at = &function; at->parent && at->parent->bus < at->address.bus;) {
    at = find(*at->parent);
    if (at == nullptr) {
      break;
    }
    chain.push_back(at);
  }
  return chain;
}

std::optional<Bus> Tree::root_bus(const Function& function) const {
  const auto chain = ancestors(function);
  const Function& top = chain.empty() ? function : *chain.back();
  return top.on_root_bus ? std::optional(top.address.bus) : std::nullopt;
}

std::map<Address, Functions> Tree::children() const {
  std::map<Address, Functions> index;
  for (const auto& [address, function] : functions) {
    if (function.parent && function.parent->bus < address.bus) {
      index[*function.parent].push_back(&function);
    }
  }
  return index;
}

bool Tree::is_below(const Function& function, const Address& bridge) const {
  return std::ranges::count(ancestors(function), bridge, &Function::address) != 0;
}

void Tree::link_by_bus_numbers() {
  // The deepest bridge comes last, and so takes over the buses that it covers.
  std::map<Bus, Address> owners;
  for (const auto& [address, function] : functions) {
    if (!function.bridge || function.bridge->secondary <= address.bus.number) {
      continue;
    }
    const int last = std::max(function.bridge->secondary, function.bridge->subordinate);
    for (int number = function.bridge->secondary; number <= last; ++number) {
      owners[{address.bus.domain, static_cast<std::uint8_t>(number)}] = address;
    }
  }
  for (auto& [address, function] : functions) {
    const auto owner = owners.find(address.bus);
    if (function.parent || function.on_root_bus || owner == owners.end()) {
      continue;
    }
    // Only VFs sit on a further bus of the range; anything else there hides behind a bridge not listed.
    if (find(owner->second)->bridge->secondary == address.bus.number || function.physical_function) {
      function.parent = owner->second;
    }
  }
}

void Tree::infer_port_types() {
  for (auto& [address, function] : functions) {
    if (function.port_type || !function.link) {
      continue;
    }
    const Function* parent = function.parent ? find(*function.parent) : nullptr;
    if (!function.is_bridge()) {
      function.port_type = PortType::endpoint;
    } else if (function.on_root_bus) {
      function.port_type = PortType::root_port;
    } else if (parent != nullptr && parent->port_type) {
      function.port_type = parent->faces_down() ? PortType::upstream : PortType::downstream;
    }
  }
}

std::vector<Address> addresses_of(const Functions& functions) {
  std::vector<Address> addresses;
  addresses.reserve(functions.size());
  for (const Function* function : functions) {
    addresses.push_back(function->address);
  }
  return addresses;
}

} // namespace gpuvet::pci
