#include "gates/mig/drift.hpp"

#include "mig/names.hpp"
#include "mig/solver.hpp"
#include "model/mig_layout.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

mig::Requests device_names_in(const mig::Layout& layout) {
  mig::Requests names;
  for (const mig::Instance& instance : layout) {
    for (const mig::Compute& compute : instance.compute) {
      names.push_back({mig::device_name(instance.profile, compute.slices)});
    }
  }
  return names;
}

// What the GPU has instead of the wanted instances; nothing when it has them.
Result<std::optional<std::string>> other_instances(const MigGpu& gpu, const mig::Requests& wanted) {
  const auto profiles = TRY(profiles_of(gpu));
  const bool sees_devices_only = gpu.instances.is(Error::Kind::denied);
  const mig::Layout present = sees_devices_only ? mig::Layout{} : TRY(layout_of(gpu));
  const auto solution = mig::solve(profiles, present, wanted);
  if (solution.is(Error::Kind::denied)) {
    return Failure(solution.error());
  }
  if (!solution) {
    return std::optional("a board on which that cannot be: " + solution.error().message);
  }
  if (!sees_devices_only) {
    return mig::edits_between(present, *solution).empty() ? std::nullopt
                                                          : std::optional(describe(pinned_requests(present)));
  }
  mig::Requests devices;
  for (const MigDevice& device : TRY(gpu.devices)) {
    devices.push_back({device.name});
  }
  const bool same = std::ranges::is_permutation(devices, device_names_in(*solution), {},
                                                &mig::InstanceRequest::name, &mig::InstanceRequest::name);
  return same ? std::nullopt : std::optional(describe(devices));
}

Result<std::optional<std::string>> other_mig_state(const MigGpu& gpu, const mig::Entry& entry) {
  if (gpu.mode->current != entry.enabled || gpu.mode->pending != entry.enabled) {
    return std::optional(fmt::format("MIG {}{}", gpu.mode->current ? "on" : "off",
                                     gpu.mode->pending != gpu.mode->current ? " until the next reset" : ""));
  }
  if (!entry.enabled || !entry.instances) {
    return std::nullopt;
  }
  return other_instances(gpu, *entry.instances);
}

std::string wanted_words(const mig::Entry& entry) {
  return !entry.enabled ? "MIG off" : entry.instances ? describe(*entry.instances) : "MIG on";
}

Finding undecided_drift(const Error& error, std::string_view owner) {
  const bool is_mismatch = error.kind == Error::Kind::invalid;
  return {.id = "mig-drift",
          .severity = is_mismatch ? Severity::fail : Severity::unknown,
          .summary = fmt::format("The MIG layout of {} {}.", owner,
                                 is_mismatch ? "does not suit this machine" : "cannot be checked"),
          .expected = fmt::format("the layout of {}", owner),
          .observed = error.message,
          .evidence = {error.message},
          .advice = "`gpuvet mig list` shows what the driver says."};
}

Finding drift_finding(const MigGpu& gpu, const mig::Entry& entry, std::string observed,
                      MigExpectation source) {
  Finding finding{.id = "mig-drift",
                  .severity = Severity::fail,
                  .expected = wanted_words(entry),
                  .observed = std::move(observed)};
  const bool lost = entry.enabled && (!gpu.enabled() || (gpu.devices && gpu.devices->empty()));
  if (lost) {
    finding.evidence.emplace_back(
        "No instance survives a reboot or a driver reload, and from Hopper on neither does the mode.");
  }
  if (source == MigExpectation::profile) {
    finding.advice =
        "Apply the profile's `mig:` section with `gpuvet apply`, and keep it with `gpuvet persist`.";
  } else if (lost) {
    finding.advice =
        "`gpuvet persist --restore` brings it back; `journalctl -u 'gpuvet*'` says why the boot did not.";
  } else {
    finding.severity = Severity::warn;
    finding.advice =
        "The next boot brings the persisted layout back. `gpuvet persist` keeps a newer change instead.";
  }
  return finding;
}

} // namespace

Findings mig_drift(const Node& node, const mig::Section& wanted, MigExpectation source) {
  const auto* owner = source == MigExpectation::profile ? "the profile" : "the persisted state";
  const auto assignments = assign_mig_entries(node, wanted);
  if (!assignments) {
    return {undecided_drift(assignments.error(), owner)};
  }
  Findings findings;
  for (const auto& [gpu, entry] : *assignments) {
    const auto other = other_mig_state(*gpu, *entry);
    if (other && !*other) {
      continue;
    }
    Finding finding =
        other ? drift_finding(*gpu, *entry, **other, source) : undecided_drift(other.error(), owner);
    auto same = std::ranges::find_if(findings, [&](const Finding& earlier) {
      return earlier.expected == finding.expected && earlier.observed == finding.observed;
    });
    same = same != findings.end() ? same : findings.insert(same, std::move(finding));
    same->subjects.push_back(gpu->address);
    same->evidence.push_back(fmt::format("{}: {}", gpu->address, same->observed));
    if (other) {
      same->summary = fmt::format(
          "The MIG layout of {} is not that of {}.",
          same->subjects.size() == 1 ? label_of(node, *gpu) : count_of(same->subjects.size(), "GPU"), owner);
    }
  }
  return findings;
}

std::string mig_profile_section(const Node& node) {
  auto section = present_mig_section(node, MigStarts::open);
  // A profile serves every machine of its kind, where the addresses may differ.
  for (mig::Entry& entry : section) {
    for (std::string& selector : entry.gpus) {
      if (const auto* function = node.tree.find(pci::parse_address(selector).value_or(pci::Address{}))) {
        selector = node.short_name(*function);
      }
    }
    if (entry.gpus.size() == node.gpus().size()) {
      entry.gpus.clear();
    }
  }
  return mig::section_yaml(section);
}

} // namespace gpuvet
