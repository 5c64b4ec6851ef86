#pragma once

#include "gates/finding.hpp"
#include "model/pairs.hpp"

#include <set>
#include <string>
#include <vector>

namespace gpuvet {

// What the input shows. Rules ask this, and never where the input came from.
struct Seen {
  bool collected = false;   // gpuvet looked for everything itself, so whatever is missing is a gap.
  bool device_list = false; // Every device is listed, with its IDs.
  bool whole_log = false;   // The kernel's log is there from the start of this boot.
  bool probe = false;
};

// What every rule looks at.
struct Facts {
  explicit Facts(const Node& source);

  const Node& node;
  pci::Functions gpus; // those still on the bus: a lost GPU has one finding, not one for each consequence
  std::vector<Pair> pairs;
  Seen seen;

  bool is_guest() const { return node.host.role == HostRole::guest; }
  // "gpu0, gpu1 and 3 more"
  std::string names(const pci::Functions& functions) const;
};

// Keeps the list in address order.
void add_once(pci::Functions& functions, const pci::Function* function);

// Those of NVIDIA's module and of its libraries.
bool versions_differ(const Driver& driver);

bool is_logged(const Node& node, LogEvent::Cause cause);

// The devices that events of these kinds name. It spares a rule a search of the log for each device.
std::set<pci::Address> devices_logged(const Node& node, std::initializer_list<LogEvent::Kind> kinds);

// The log lines of one kind about a device, without repeats, as evidence.
std::vector<std::string> log_evidence(const Node& node, LogEvent::Kind kind, const pci::Address& device,
                                      std::size_t most = 2);

void append(std::vector<std::string>& lines, const std::vector<std::string>& more);

} // namespace gpuvet
