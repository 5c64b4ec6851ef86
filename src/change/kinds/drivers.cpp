#include "change/kinds/binding.hpp"
#include "change/kinds/boot.hpp"
#include "change/kinds/probing.hpp"

#include <algorithm>

namespace gpuvet::change::drivers {
namespace {

constexpr std::uint64_t k_most_vfs = 65535;

bool has_driver(const Node& node, const pci::Function& function, const std::string& word) {
  const auto present = Binding::of(node, function);
  if (word != k_default_driver) {
    return present.driver == Binding::named(word).driver;
  }
  // Many a lesser function has no driver to get.
  return Binding::named(word).is_met_by(present) &&
         (!present.driver.empty() || function.role == pci::Role::other);
}

Result<> want_vf_driver(Draft& draft, const Yaml& entry, const pci::Function& physical, int number,
                        const std::string& word) {
  Target target = device_target(draft.node, physical);
  TRY(draft.claim(entry, fmt::format("the driver of {} VF {}", physical.address, number), word));
  draft.vfs[physical.address].drivers[number] = word;
  const Json kept = {{"device", target.address}, {"vf", number}, {"driver", word}};
  draft.keep("drivers", fmt::format("{} VF {}", target.key(), number), kept, {target});
  return {};
}

Result<> want_driver(Draft& draft, const Yaml& entry, const pci::Function& function,
                     const std::string& asked) {
  // A card that has plain vfio-pci keeps it, so that the present state plans no step.
  const auto word = asked == "vfio-pci" && function.driver != asked ? vfio_driver_for(function) : asked;
  if (word != asked && function.driver != word) {
    draft.note(fmt::format("{} gets {}, the variant of vfio-pci that it needs.", function.address, word));
  }
  if (function.is_bridge() || function.class_code == pci::k_class_host_bridge) {
    return entry.error(fmt::format(
        "{} is a bridge, which keeps its driver even in a group that goes to a guest", function.address));
  }
  if (contains(word, "vfio") && !function.iommu_group && !function.passed_through()) {
    if (!draft.options.at_boot) {
      return entry.error(fmt::format("{} needs an IOMMU, and none manages {}; --at-boot turns it on", word,
                                     function.address));
    }
    TRY(turn_iommu_on(draft, entry));
  }
  if (const auto number = device_target(draft.node, function).vf) {
    return want_vf_driver(draft, entry, *draft.node.tree.find(*function.physical_function), *number, word);
  }
  TRY(draft.claim(entry, fmt::format("the driver of {}", function.address), word));
  draft.drivers[function.address] = word;
  if (!draft.options.at_boot) {
    keep_for_device(draft, "drivers", function, {{"driver", word}});
  }
  return {};
}

// A group goes to a guest whole, and comes back whole.
Result<> extend_to_group(Draft& draft, const Yaml& entry, const pci::Function& function,
                         const std::string& word) {
  const Node& node = draft.node;
  const bool to_guest = contains(word, "vfio");
  if (!to_guest && (!function.passed_through() || word == k_no_driver || is_stub_driver(word))) {
    return {};
  }
  const auto group = function.iommu_group ? fmt::format("IOMMU group {}", *function.iommu_group) : "one card";
  for (const pci::Function* member :
       draft.options.at_boot ? future_group(node, function) : group_members(node, function)) {
    if (member == &function || member->is_bridge() || member->class_code == pci::k_class_host_bridge) {
      continue;
    }
    if (const auto named = draft.drivers.find(member->address); named != draft.drivers.end()) {
      const bool blocks = to_guest && named->second != k_no_driver && !is_stub_driver(named->second);
      if (blocks && !(has_driver(node, function, word) && has_driver(node, *member, named->second))) {
        return entry.error(
            fmt::format("{} shares {} with {}, which is to stay on {}; a group goes to a guest whole",
                        function.address, group, member->address, named->second));
      }
    } else if (to_guest != member->passed_through() || (to_guest && draft.options.at_boot)) {
      TRY(want_driver(draft, entry, *member, to_guest ? "vfio-pci" : k_default_driver));
      draft.note(fmt::format("{} also holds {}. The plan includes it.",
                             function.iommu_group ? group : "The card", member->address));
    }
  }
  return {};
}

Result<> plan(const Yaml& section, Draft& draft) {
  std::vector<std::tuple<const Yaml*, const pci::Function*, std::string>> named;
  for (const Yaml* entry : TRY(section.items())) {
    const auto devices = TRY(devices_of(draft, *entry, {"device", "vf", "driver"}));
    const auto word = TRY(parse_driver(*TRY(entry->at("driver"))));
    for (const pci::Function* function : devices) {
      if (const Yaml* vf = entry->find("vf")) {
        TRY(want_vf_driver(draft, *entry, *function,
                           static_cast<int>(std::min(TRY(vf->number()), k_most_vfs)), word));
      } else {
        TRY(want_driver(draft, *entry, *function, word));
        named.emplace_back(entry, function, word);
      }
    }
  }
  for (const auto& [entry, function, word] : named) {
    TRY(extend_to_group(draft, *entry, *function, word));
  }
  return draft.options.at_boot ? reserve_at_boot(draft) : Result<>();
}

// A stub driver must take its device before the host's driver does. VFs do not exist that early.
BootStage boot_stage(const Json& entry) {
  return !entry.contains("vf") && is_stub_driver(entry.value("driver", "")) ? BootStage::early
                                                                            : BootStage::late;
}

Json state(const Node& node) {
  Json entries;
  for (const auto& [address, function] : node.tree.functions) {
    const bool is_listed = function.role == pci::Role::gpu ||
                           std::ranges::any_of(group_members(node, function), &pci::Function::passed_through);
    if (!is_listed || function.is_bridge() || function.class_code == pci::k_class_host_bridge ||
        function.reads_all_ones || !function.driver) {
      continue;
    }
    const Target target = device_target(node, function);
    Json entry = {{"device", target.address}};
    if (target.vf) {
      entry["vf"] = *target.vf;
    }
    entry["driver"] = function.driver->empty() ? k_no_driver : *function.driver;
    entries.push_back(entry);
  }
  return entries;
}

Json fix(const Node& node, const Finding& finding) {
  Json entries;
  for (const pci::Address& subject : finding.subjects) {
    const pci::Function* function = node.tree.find(subject);
    if (function == nullptr) {
      continue;
    }
    if (finding.cause == Finding::Cause::shared_iommu_group) {
      entries.push_back({{"device", subject.str()}, {"driver", *function->driver}});
    } else if (finding.id == "driver-unbound") {
      entries.push_back({{"device", subject.str()},
                         {"driver", function->vendor == pci::k_vendor_nvidia ? "nvidia" : k_default_driver}});
    }
  }
  return entries;
}

// The binding of a device while the plan configures it, or loads NVIDIA's module.
Binding unbound_for_now(const Draft& draft, const pci::Function& function, const Binding& wanted) {
  // The module takes every GPU that is free, unless an override says otherwise.
  const bool must_keep_away = draft.nvidia_options && is_nvidia_gpu(function) &&
                              !ends_on_nvidia(draft, function) &&
                              (wanted.forced.empty() || wanted.forced == "nvidia");
  return {"", must_keep_away ? k_no_driver : wanted.forced};
}

// A device that is only unbound for a while gets back what it had.
void add_steps(Draft& draft, const pci::Function& function) {
  const Binding present = Binding::of(draft.node, function);
  const Binding wanted = planned_binding(draft, function);
  const bool moves = wanted != present;
  const bool meets_reload = draft.nvidia_options && is_nvidia_gpu(function);
  if (meets_reload && !moves && ends_on_nvidia(draft, function)) {
    return;
  }
  if (moves && !wanted.driver.empty() && !(meets_reload && wanted.driver == "nvidia")) {
    need_driver(draft, wanted.driver);
  }
  const bool pauses =
      draft.detached.contains(function.address) || (meets_reload && (moves || present.driver.empty()));
  const Binding between = pauses && (meets_reload || !present.driver.empty())
                              ? unbound_for_now(draft, function, wanted)
                              : present;
  if (between != present) {
    // Once the module is gone, nothing else would tell a GPU that was unbound on purpose from the rest.
    draft.add(present.driver.empty() ? Phase::release : Phase::detach,
              binding_step(device_target(draft.node, function), present, between));
  }
  if (between != wanted) {
    Step step = binding_step(device_target(draft.node, function), between, wanted);
    if (wanted.driver == k_default_driver && function.role != pci::Role::other) {
      step.detail["needs_driver"] = true;
    }
    draft.add(Phase::attach, std::move(step));
  }
}

} // namespace
} // namespace gpuvet::change::drivers

gpuvet::change::Binding gpuvet::change::planned_binding(const Draft& draft, const pci::Function& function) {
  if (const auto saved = draft.bindings.find(function.address); saved != draft.bindings.end()) {
    return saved->second;
  }
  const auto named = draft.drivers.find(function.address);
  return named != draft.drivers.end() && !drivers::has_driver(draft.node, function, named->second)
             ? Binding::named(named->second)
             : Binding::of(draft.node, function);
}

void gpuvet::change::add_binding_steps(Draft& draft) {
  for (const pci::Function* function : binding_order(draft)) {
    drivers::add_steps(draft, *function);
  }
}

gpuvet::change::Kind gpuvet::change::drivers_kind() {
  return {.section = "drivers",
          .plan = drivers::plan,
          .state = drivers::state,
          .steps = binding_step_kinds(),
          .boot_stage = drivers::boot_stage,
          .cures = {"vfio-not-ready", "driver-unbound"},
          .fix = drivers::fix};
}
