#pragma once

#include "base/json.hpp"
#include "compare/property.hpp"
#include "compare/rates.hpp"
#include "gates/finding.hpp"

#include <functional>

namespace gpuvet::fleet {

struct TraitValue {
  std::string text;              // empty when unknown
  bool is_whole = !text.empty(); // It is known for every GPU.

  auto operator<=>(const TraitValue&) const = default;
};

// What is compared between nodes. Names, addresses and serial numbers always differ, so they are not.
struct Trait {
  std::string_view label;
  Aspect aspect = Aspect::model;
  std::function<TraitValue(const Json& report)> read;
};

// The host's, and the property table's, in the order of their aspects.
const std::vector<Trait>& traits();
constexpr std::size_t k_model_trait = 0;
constexpr std::size_t k_gpus_trait = 3;

// Nodes are alike when this is equal.
struct Fingerprint {
  Status status = Status::unknown;
  std::array<Status, k_gates.size()> gates{};
  std::map<std::string, Severity> findings; // the worst of each id, without notes
  std::vector<TraitValue> values = std::vector<TraitValue>(traits().size());
  std::map<std::string, int> gpus; // how many of each PCI id
  bool is_guest = false;

  // For what only the comparison with other nodes shows.
  void add(const Finding& finding);
  const std::string& model() const { return values.at(k_model_trait).text; }
  auto operator<=>(const Fingerprint&) const = default;
};

// What a node's line needs of a finding.
struct Alarm {
  std::string id;
  Severity severity = Severity::warn;
  std::vector<pci::Address> subjects;
  std::string summary;
  std::string expected;
  std::string observed;
};

Alarm alarm_of(const Finding& finding);

struct Summary {
  std::string host;
  bool simulated = false;
  Fingerprint fingerprint;
  std::string path;
  // The rest is filled only under a profile.
  std::vector<Alarm> alarms; // the worst first
  std::vector<MeasuredRate> rates;
  std::map<pci::Address, std::string> gpu_names;
};

// From the document of `check --format json`.
Result<Summary> summarise(const Json& report);

} // namespace gpuvet::fleet
