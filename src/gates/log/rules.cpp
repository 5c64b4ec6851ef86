#include "gates/log/rules.hpp"

#include <algorithm>

namespace gpuvet::logs {

Relevance::Relevance(const Facts& facts) : m_node(facts.node) {
  const auto pass_on = [&](const pci::Address& to, Answer answer) {
    Answer& known = m_by_others.try_emplace(to, answer).first->second;
    known = std::max(known, answer);
  };
  for (const auto& [address, function] : m_node.tree.functions) {
    // A listing of some devices does not show all that is below a port.
    if (of_itself(address) == Answer::yes) {
      for (const pci::Function* port : m_node.tree.ancestors(function)) {
        pass_on(port->address, Answer::yes);
      }
    }
  }
  if (!m_node.log || m_node.inventory == Inventory::complete) {
    return;
  }
  for (const auto& [address, hints] : m_node.log->hints) {
    if (hints.reporter) {
      pass_on(*hints.reporter, of_itself(address));
    }
  }
}

Relevance::Answer Relevance::of_itself(const pci::Address& address) const {
  using pci::Role;
  const pci::Function* function = m_node.tree.find(address);
  if (function != nullptr &&
      (function->role == Role::gpu || function->role == Role::nvswitch || function->rdma)) {
    return Answer::yes;
  }
  const bool is_known = function != nullptr && (function->class_code || !function->name.empty());
  if (m_node.inventory == Inventory::complete || (is_known && !function->is_bridge())) {
    return Answer::no;
  }
  const DeviceHints* hints = hints_of(m_node, address);
  const Role role = hints != nullptr ? hints->role.value_or(Role::bridge) : Role::bridge;
  if (role == Role::bridge) {
    return Answer::maybe;
  }
  // Intel's processors have their own graphics at this address.
  const bool is_integrated = address == pci::Address{{}, 2} && m_node.host.role != HostRole::guest;
  return role == Role::other || role == Role::nvme || is_integrated ? Answer::no : Answer::yes;
}

Relevance::Answer Relevance::of(const std::optional<pci::Address>& device) const {
  if (!device) {
    return Answer::maybe;
  }
  const Answer own = of_itself(*device);
  const auto others = m_by_others.find(*device);
  if (own == Answer::yes || others == m_by_others.end()) {
    return own;
  }
  return others->second == Answer::yes || own == Answer::maybe ? others->second : own;
}

const DeviceHints* hints_of(const Node& node, const pci::Address& device) {
  if (!node.log) {
    return nullptr;
  }
  const auto found = node.log->hints.find(device);
  return found == node.log->hints.end() ? nullptr : &found->second;
}

std::string device_names(const Node& node, const std::set<pci::Address>& devices,
                         std::string_view otherwise) {
  std::vector<std::string> names;
  names.reserve(devices.size());
  for (const pci::Address& address : devices) {
    const pci::Function* function = node.tree.find(address);
    names.push_back(function != nullptr && devices.size() == 1 ? node.label(*function)
                                                               : node.short_name(address));
  }
  return names.empty() ? std::string(otherwise) : join_some(names);
}

void Tally::add(const LogEvent& event, std::size_t count) {
  (event.secondary ? secondary_lines : main_lines) += count;
  if (shown == nullptr || (shown->secondary && !event.secondary) ||
      (event.fatal == true && shown->fatal != true)) {
    shown = &event;
  }
}

} // namespace gpuvet::logs
