#pragma once

#include "model/gate.hpp"
#include "model/node.hpp"

#include <span>
#include <variant>

namespace gpuvet {

enum class Weight { low, medium, high };

// What a fact says about a node, in the order in which `fleet` shows them.
enum class Aspect { model, firmware, software, hardware, setting };

// One fact about a device, and how diff, profiles, JSON and fleet present it. Each skips a fact that has no
// label or key for it.
struct Property { // NOLINT(clang-analyzer-optin.performance.Padding): each row reads in this order.
  // A size is a std::uint64_t and a flag is a bool. A word, such as "unassigned", can replace a number.
  using Value = std::variant<bool, int, std::uint64_t, std::string>;
  enum class Unit { text, version, flag, count, lanes, generation, size, gigabits, iommu_mode, acs_words };
  // Peers are GPUs and RDMA NICs. Diff also compares their facts on other devices, but capture does not.
  enum class Scope { port, device, peer };
  // The list that holds it in JSON: `devices` of `topo`, or `gpus` of `check`, which `fleet` reads.
  enum class List { none, devices, gpus };

  std::string_view id; // also its key in JSON
  Unit unit = Unit::text;
  Scope scope = Scope::peer;
  std::optional<Value> (*read)(const Node&, const pci::Function&) = nullptr; // nothing: not seen
  std::string_view label;                                                    // in diff
  Weight weight = Weight::medium; // at most medium on a device that is no peer
  std::string_view profile_key;   // With "min_" in front, the profile holds a least value.
  Gate gate = Gate::platform;     // the one that fails when the profile is not met
  List list = List::none;
  std::string_view fleet_label;
  Aspect aspect = Aspect::setting;

  bool is_floor() const { return profile_key.starts_with("min_"); }
};

std::span<const Property> properties();
// Null when no row has that id, or that profile key.
const Property* find_property(std::string_view Property::* column, std::string_view key);

// "x16", "Gen4", "64 GiB" or "on".
std::string in_words(const Property::Value& value, Property::Unit unit);
bool is_peer(const pci::Function& function);

} // namespace gpuvet
