#include "change/kinds/binding.hpp"
#include "change/kinds/mig/requests.hpp"
#include "change/kinds/mig/steps.hpp"
#include "change/plan/draft.hpp"
#include "change/plan/holders.hpp"
#include "mig/solver.hpp"
#include "model/mig_layout.hpp"

namespace gpuvet::change {
namespace {

// What else in the plan would end the GPU's MIG state. What is not there yet is made afterwards.
std::optional<std::string_view> driver_interruption(const pci::Function& function, const Draft& draft) {
  const auto driver = draft.drivers.find(function.address);
  if (driver != draft.drivers.end() && driver->second != "nvidia" && driver->second != k_default_driver) {
    return "takes the GPU from NVIDIA's driver";
  }
  if (!has_mig_to_lose(draft.node, function)) {
    return std::nullopt;
  }
  const auto vfs = draft.vfs.find(function.address);
  const int present_vfs = vf_count(draft.node, function);
  if (vfs != draft.vfs.end() && vfs->second.count.value_or(present_vfs) != present_vfs) {
    return "changes its VFs";
  }
  if (draft.nvidia_options) {
    return "reloads NVIDIA's driver";
  }
  return draft.detached.contains(function.address) ? std::optional<std::string_view>("unbinds it")
                                                   : std::nullopt;
}

void plan_mig_mode(const MigGpu& gpu, const pci::Function& function, bool enabled, Draft& draft) {
  if (gpu.mode->current == enabled && gpu.mode->pending == enabled) {
    return;
  }
  const bool reset = draft.options.reset && has_ampere_mig(function);
  for (Step& step : mode_steps(uuid_target(function, gpu.uuid), *gpu.mode, enabled, reset)) {
    draft.add(enabled ? Phase::partition : Phase::release, std::move(step));
  }
  if (gpu.mode->current == enabled || reset) {
    return;
  }
  if (const auto holders = holders_of(draft.node, function); !holders.empty()) {
    draft.note(fmt::format(
        "The new mode of {} may stay pending, since {}. If it does, stop them and apply this again.",
        draft.node.label(function), join_some(holders, 8)));
  }
  if (draft.node.host.role == HostRole::guest) {
    draft.note("In a virtual machine, the new mode of an A100 or A30 stays pending until the guest reboots.");
  }
}

// Adds the GPU and the entry to the solver's error.
Error refusal_of_layout(Error error, const std::string& gpu, const mig::Entry& entry) {
  error.message = error.kind == Error::Kind::failed
                      ? fmt::format("{}{} does not fit on {}: {}", entry.place, describe(*entry.instances),
                                    gpu, error.message)
                      : fmt::format("{} (on {})", error.message, gpu);
  return error;
}

struct LayoutChange {
  mig::Entry kept; // with each instance pinned where it will be
  mig::Profiles profiles;
  std::vector<mig::Edit> edits;
};

Result<LayoutChange> solve_layout(const MigGpu& gpu, const mig::Entry& entry, const std::string& label) {
  LayoutChange change{{{gpu.uuid}, entry.enabled, entry.enabled ? entry.instances : mig::Requests{}}};
  if (auto& wanted = change.kept.instances; wanted && (gpu.enabled() || !wanted->empty())) {
    change.profiles = TRY(profiles_of(gpu).within(entry.place + label));
    const auto present = TRY(layout_of(gpu).within(entry.place + label));
    const auto solution = mig::solve(change.profiles, present, *wanted);
    if (!solution) {
      return Failure(refusal_of_layout(solution.error(), label, entry));
    }
    // What is in the way has steps like the rest, and their guard refuses them.
    change.edits = mig::edits_between(present, *solution);
    wanted = mig::pinned_requests(*solution);
  }
  return change;
}

Result<> plan_mig_gpu(const MigGpu& gpu, const mig::Entry& entry, Draft& draft) {
  const auto label = label_of(draft.node, gpu);
  const pci::Function* function = draft.node.tree.find(gpu.address);
  if (function == nullptr) {
    return invalid("{}{} is not among the machine's PCI devices", entry.place, label);
  }
  if (const auto cause = entry.enabled ? driver_interruption(*function, draft) : std::nullopt) {
    return invalid(
        "{}{} is to be in MIG mode, but the same state {}, which ends its instances. Apply the state "
        "without this entry first, and the layout afterwards",
        entry.place, label, *cause);
  }
  const Target target = uuid_target(*function, gpu.uuid);
  const LayoutChange change = TRY(solve_layout(gpu, entry, label));
  const auto add_edits = [&](bool destroying) {
    for (const mig::Edit& edit : change.edits) {
      if (edit.destroys() == destroying) {
        const int start = edit.before ? edit.before->start : edit.after->start;
        draft.add(destroying ? Phase::release : Phase::partition,
                  slot_step(target, slot_of(change.profiles, edit.before, start),
                            slot_of(change.profiles, edit.after, start)));
      }
    }
  };
  add_edits(true);
  plan_mig_mode(gpu, *function, entry.enabled, draft);
  add_edits(false);
  draft.keep("mig", gpu.uuid, mig::entry_json(change.kept), {target});
  return {};
}

Result<> plan_mig(const Yaml& section, Draft& draft) {
  return plan_mig_section(TRY(mig::parse_section(section)), draft);
}

Json mig_state(const Node& node) {
  return mig::section_json(present_mig_section(node, MigStarts::pinned));
}

} // namespace

Result<> plan_mig_section(const mig::Section& section, Draft& draft) {
  for (const auto& [gpu, entry] : TRY(assign_mig_entries(draft.node, section))) {
    TRY(plan_mig_gpu(*gpu, *entry, draft));
  }
  return {};
}

bool has_mig_layout(const Node& node, const mig::Section& section) {
  const auto assignments = assign_mig_entries(node, section);
  return assignments && std::ranges::all_of(*assignments, [](const MigAssignment& assignment) {
           const auto& [gpu, entry] = assignment;
           const auto change = solve_layout(*gpu, *entry, gpu->uuid);
           return gpu->mode->current == entry->enabled && gpu->mode->pending == entry->enabled && change &&
                  change->edits.empty();
         });
}

Kind mig_kind() {
  return {"mig", plan_mig, mig_state, mig_step_kinds()};
}

} // namespace gpuvet::change
