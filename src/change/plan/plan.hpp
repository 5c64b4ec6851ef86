#pragma once

#include "change/plan/step.hpp"

#include <functional>

namespace gpuvet::change {

constexpr int k_state_version = 1;

struct PlanOptions {
  bool reset = false;   // --reset: a step may reset a GPU, where that makes a change live
  bool at_boot = false; // --at-boot: use boot parameters and drop-ins, and leave the running machine alone
  std::string label;    // -c: which config of a mig-parted file
  std::string between;  // --between: the pair that a fix is narrowed to
  // --activate: with --at-boot, also run the tools that rebuild the boot menu and the initramfs
  bool activate = false;
};

// A desired state as it was given.
struct Desired {
  std::string name;
  std::string text; // YAML, or JSON, which is YAML too
  PlanOptions options;
};

// One entry of a desired state, in a form that means the same in another boot; see Draft::keep.
struct KeptEntry {
  std::string section;
  std::string key;
  Json entry;
  std::vector<Target> devices;
};

struct Plan {
  Steps steps;
  Stops stops;
  Stops cautions; // only noted, unless the journal shows that gpuvet itself is behind them
  Stops skipped;  // why a plan that does what it can leaves something out
  std::vector<std::string> notes;
  std::vector<KeptEntry> kept;
  std::optional<Desired> desired;

  // False when there are no steps, or only awaited ones.
  bool writes() const;
  bool is_refused() const; // by a stop that nothing overrides
};

// Plans are made more than once: again under the lock, from a fresh reading.
using Planner = std::function<Result<Plan>(const Node&)>;

Result<Plan> make_plan(const Node& node, const Desired& desired);
// The smallest desired state that would cure the findings with this id.
Result<Desired> desired_fix(const Node& node, const std::string& finding_id, PlanOptions options);
// The present state, as a desired state.
Result<Json> present_state(const Node& node);
// What that leaves out because it could not be read.
std::vector<std::string> unread_settings(const Node& node);
// Block style, with each entry of a list on one line.
std::string state_yaml(const Json& state);

// What `apply -f` was given: a desired state, or a plan that was saved from one.
struct Request {
  Desired desired;
  std::optional<Steps> saved;
};

Result<Request> read_request(const std::string& path, PlanOptions options);
// A saved plan is made again, and refused unless its devices and steps are still the same.
Result<Plan> plan_request(const Node& node, const Request& request);
// The addresses and ids in a request. The collector reads the config space of few devices unless it is asked.
std::vector<std::string> devices_named_in(const Request& request);

// Why `fresh` is not the plan that `saved` was; nothing when it is.
std::optional<Stop> staleness(const Node& node, const Steps& saved, const Steps& fresh);
// The same, for plans that check their devices themselves.
std::optional<Stop> changed_steps(const Steps& saved, const Steps& fresh);

Json desired_json(const Desired& desired);
Json kept_json(const std::vector<KeptEntry>& kept);
// Throws as Json::at does; see read_fields.
std::vector<KeptEntry> kept_from(const Json& list);

} // namespace gpuvet::change
