#pragma once

#include "compare/movement.hpp"
#include "compare/property.hpp"

#include <functional>
#include <set>

namespace gpuvet {

struct Difference {
  enum class Kind { missing, added, moved, changed, error };

  Kind kind = Kind::changed;
  Weight weight = Weight::medium;
  std::string subject;
  std::optional<pci::Address> address; // the later one, where there are two
  std::string property;                // the label, for people
  std::string before;                  // empty when it did not exist
  std::string after;
  std::string_view id;         // of its row in the property table, if it has one
  std::optional<double> share; // by which a measured figure has moved
};

std::string_view to_string(Difference::Kind kind);
std::string_view to_string(Weight weight);

struct Diff {
  std::vector<Difference> differences; // most serious first
  std::set<std::string> not_compared;  // what only one side shows
  std::vector<RouteGroup> routes;      // the rates of the pairs that both sides measured
  bool other_host = false;             // Serial numbers differ as a matter of course, and are left out.
  std::optional<bool> rebooted;

  // Records a change when both values are known and differ.
  void compare(Difference difference, const std::optional<std::string>& before,
               const std::optional<std::string>& after);
};

// The ids of the findings that measurements give, which only the gates know.
struct Alarms {
  std::function<std::string(const active::Results&)> of_gpu_tests;
  std::function<std::string(const probe::Run&)> of_probe;
};

// Devices are matched by identity, so renumbered buses read as moves. An idle link's speed is no change.
Diff diff_nodes(const Node& before, const Node& after, const Alarms& alarms = {});

// The parts of diff_nodes.
void diff_devices(const Node& before, const Node& after, Diff& diff);
void diff_driver(const Node& before, const Node& after, Diff& diff);
void diff_host(const Node& before, const Node& after, Diff& diff);
void diff_measurements(const Node& before, const Node& after, const Alarms& alarms, Diff& diff);
void diff_probes(const Node& before, const Node& after, const Alarms& alarms, Diff& diff);

} // namespace gpuvet
