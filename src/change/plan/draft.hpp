#pragma once

#include "base/yaml.hpp"
#include "change/plan/plan.hpp"

#include <map>
#include <set>

namespace gpuvet::change {

// Steps run in this order, and within a phase in the order in which they were added.
enum class Phase {
  isolate,   // ACS redirects come back before anything that needs them, so no moment in between is unsafe
  prepare,   // modules that a later step needs, and files
  release,   // what lives on a device goes: VFs, MIG instances
  unload,    // NVIDIA's module goes, and its GPUs are unbound with it
  detach,    // drivers are unbound
  configure, // what needs the device unbound
  load,      //
  attach,    // drivers are bound
  populate,  // VFs come
  partition, // MIG modes and instances come, after all that takes a GPU from its driver
  route,     // port registers go last, because a port that resumes for a rebind rewrites them
};

// The value of a `driver` step. Empty strings are none.
struct Binding {
  std::string driver;
  std::string forced; // driver_override

  static Binding of(const Node& node, const pci::Function& function);
  static Binding from(const Json& value);
  // What a word of the desired state asks for.
  static Binding named(const std::string& word);

  Json json() const;
  bool is_met_by(const Binding& present) const;
  bool operator==(const Binding&) const = default;
};

// What is wanted of a physical function's VFs. Two sections can contribute to it.
struct VfWishes {
  std::optional<int> count;
  std::optional<bool> autoprobe;
  std::map<int, std::string> drivers; // by VF number
  std::map<int, Binding> bindings;    // exactly as they were, for a rollback
  std::map<int, int> vectors;         //
};

// A plan in the making. Planners add to it, and learn from it what the earlier ones intend.
class Draft {
public:
  Draft(const Node& machine, const PlanOptions& chosen) : node(machine), options(chosen) {}

  const Node& node;
  const PlanOptions& options;

  void add(Phase phase, Step step);
  void stop(std::string id, std::string message, std::vector<std::string> settings = {});
  void note(std::string text);
  // Names what the plan treats, such as "ACS". Treating several at once earns a warning.
  void treats(std::string cause) { m_causes.insert(std::move(cause)); }

  // Gives `persist` an entry for a list `section`, whether or not it needs steps today. It names devices by
  // address or UUID, and these are `devices`. A later entry with the same key adds to and overrides it.
  void keep(std::string section, std::string key, Json entry, std::vector<Target> devices);

  // Two entries that want different things of one setting are an error.
  Result<> claim(const Yaml& place, const std::string& setting, const std::string& value);
  // The devices that a selector names. One that has fallen off the bus is an error.
  Result<pci::Functions> select(const Yaml& selector) const;

  // These become steps once every section has been planned.
  std::set<pci::Address> detached;             // unbound during Phase::configure
  std::map<pci::Address, std::string> drivers; // a name, "none" or "default"
  std::map<pci::Address, Binding> bindings;    // exactly as they were, for a rollback
  std::map<pci::Address, VfWishes> vfs;        //
  std::vector<std::string> boot_parameters;    //
  std::set<std::string> redirected_at_boot;    // ports that leave pci=disable_acs_redir

  bool awaits_firmware = false; // The other sections wait for the machine that the reboot brings.

  // What the plan will bring about, for later planners to see.
  std::set<std::string> modules;                    // those that a step loads already
  std::set<int> retyped_groups;                     //
  std::map<pci::Address, std::uint64_t> bar1_sizes; // those that are asked for, with or without a step
  std::optional<Json> nvidia_options;               // set when the module is loaded anew, with these

  // For a rollback: each GPU's /dev/nvidiaN before this boot's changes, and the hazards that it may bring
  // back.
  std::map<pci::Address, int> first_minors;
  std::vector<std::string> earlier_hazards;

  Plan finish() &&;

private:
  Plan m_plan;
  std::multimap<Phase, Step> m_steps;
  std::set<std::string> m_causes;
  std::map<std::string, std::string> m_claims;
};

} // namespace gpuvet::change
