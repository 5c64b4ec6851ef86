#pragma once

#include "base/yaml.hpp"
#include "change/engine/machine.hpp"
#include "change/plan/plan.hpp"
#include "gates/finding.hpp"

#include <span>

namespace gpuvet::change {

class Draft;

enum class Written { done, pending };

// One setting that a change has written, for a rollback to plan towards.
struct Saved {
  Step back;   // From the present value, which is null when it cannot be read, to the saved one.
  Steps taken; // What the change and its earlier rollbacks wrote to the setting, oldest first.

  bool is_met() const;
};

// How one kind of step is read, written and undone. `read`, `write` and `rehearse` run in a worker under a
// deadline, so they may load NVML or block; the others are pure. By then `target.address` is current.
struct StepKind {
  std::string_view name;
  // "2 VFs", for a value in the form of `before` and `after`.
  std::string (*show)(const Step&, const Json& value);
  // The present value, in that form. Never null.
  Result<Json> (*read)(const Machine&, const Step&);
  // Makes the value `after`, from `before`, which has just been read. The engine reads back, unless the
  // result is `pending`. An error explains itself in the operator's terms.
  Result<Written> (*write)(const Machine&, const Step&);

  // The rest may be null.

  // Whether a value that was read is the wanted one. By default they must be equal, in order of keys too.
  bool (*matches)(const Json& present, const Json& wanted) = nullptr;
  // Adds to the draft what brings the saved value back, which may be nothing. Without it, the value stays.
  void (*aim)(const Saved&, Draft&) = nullptr;
  // Whether the present value is gpuvet's doing, and not somebody else's. By default see `is_left_by`.
  bool (*is_own)(const Step* last, const Json& present) = nullptr;
  // What forbids the step on this machine, once the `earlier` ones have run.
  Stops (*guard)(const Node&, const Step&, std::span<const Step> earlier) = nullptr;
  // Finds out, before any step is taken and without changing anything, whether the kernel can do this one.
  Result<> (*rehearse)(const Machine&, const Step&) = nullptr;
  bool replaces_vfs = false; // What earlier steps set on the target's VFs is gone afterwards.
  bool in_passing = false;   // Plans change it for a while, in order to change something else.
  int patience = 1;          // Its write may take this many times as long as others.
};

// When a persisted entry is restored: before any driver has loaded, or afterwards.
enum class BootStage { early, late };

// One section of the desired state, with the steps that bring it about.
struct Kind {
  std::string_view section;
  // Parses the section and adds what the machine lacks. A state that is invalid or impossible is an error.
  Result<> (*plan)(const Yaml& section, Draft& draft);
  // The section as it is now, such that planning it gives no steps. Null or empty leaves it out.
  Json (*state)(const Node&);
  std::vector<StepKind> steps;
  BootStage (*boot_stage)(const Json& entry) = [](const Json&) { return BootStage::late; };
  // The ids of the findings that it can cure, and the entries that would cure one of them, or null.
  std::vector<std::string_view> cures;
  Json (*fix)(const Node&, const Finding&) = nullptr;
};

// In the order in which they plan and print.
const std::vector<Kind>& all_kinds();
BootStage boot_stage_of(const KeptEntry& item);
// Null for a name that only a newer gpuvet knows.
const StepKind* find_step_kind(std::string_view name);

bool satisfies(const Step& step, const Json& present, const Json& wanted);
std::string show_value(const Step& step, const Json& value);
// "0 VFs -> 2 VFs"
std::string describe(const Step& step);

// Whether `last`, the latest step on a setting, explains its value. With no such step, any value will do.
bool is_left_by(const Step* last, const Json& present);
bool is_own_value(const Step& step, const Step* last, const Json& present);

// One step for each setting that ends otherwise than it began, from its first value to its last.
Steps net_steps(const Steps& steps);
// Whether the target is a VF that the step destroys or makes anew.
bool replaces_vfs_of(const Step& step, const Target& target);
// The last step of each setting: what must hold once all have run.
Steps lasting_steps(const Steps& steps);
// The latest of `steps` of this kind on the function itself, or null.
const Step* last_step_on(const pci::Function& function, std::string_view kind, std::span<const Step> steps);

} // namespace gpuvet::change
