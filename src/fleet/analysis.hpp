#pragma once

#include "fleet/summary.hpp"

#include <vector>

namespace gpuvet::fleet {

struct Member {
  std::string name; // the host's, or the path where that is unknown or not unique
  std::string path;
  // Only under a profile:
  std::vector<Alarm> alarms;
  bool has_rates = false;
};

struct Unreadable {
  std::string path;
  std::string reason;
};

// Only a name and a path are kept of each node, so memory grows with the kinds of node.
struct Census {
  std::map<Fingerprint, std::vector<Member>> nodes;
  std::vector<Unreadable> unreadable;
  bool simulated = false;
  std::optional<std::string> profile; // its name
  std::vector<UntestedPart> untested; // on any node
};

struct FleetGroup {
  Fingerprint fingerprint;
  std::vector<Member> members; // by name
  // The group that it is told apart from: the largest of its model, or else the largest of all.
  std::optional<std::size_t> reference;
};

// The nodes of an outlier all have one of these values of a trait.
struct Clue {
  std::size_t trait = 0;
  std::vector<std::string> values;
  std::size_t others = 0; // how many of the remaining nodes have one too
};

// The nodes that share a finding.
struct Outlier {
  std::string id;
  Severity severity = Severity::warn;
  std::vector<std::size_t> groups;
  std::size_t nodes = 0;
  std::vector<Clue> clues; // the most telling first
};

// Nodes whose GPUs, BAR1 or link width differ from those of most nodes of their model.
struct HardwareOutlier {
  std::size_t trait = 0;
  std::string value;
  std::string usual;
  std::vector<std::size_t> groups;
  std::size_t nodes = 0;
  std::size_t usual_nodes = 0;
};

// A node that does not simply pass.
struct OddNode {
  const Member* member = nullptr;
  Status status = Status::unknown;
};

struct Analysis {
  std::size_t nodes = 0;
  bool simulated = false;
  std::vector<FleetGroup> groups;            // the largest first
  std::vector<Outlier> outliers;             // the worst first
  std::vector<HardwareOutlier> odd_hardware; // the rarest first
  std::vector<Unreadable> unreadable;
  std::vector<std::string> repeated_hosts;
  std::optional<std::string> profile;
  std::vector<UntestedPart> untested; // on any node

  // The worst first, then by name.
  std::vector<OddNode> odd_nodes() const;
  std::size_t nodes_with_rates() const;
  std::size_t count(Status status) const;
  // A file that could not be read may hide anything, so it is at least unknown.
  Status status() const;
  std::vector<std::string> names(const std::vector<std::size_t>& of_groups) const;
};

Analysis analyse(Census census);

} // namespace gpuvet::fleet
