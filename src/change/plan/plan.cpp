#include "change/plan/plan.hpp"

#include "change/kinds/boot.hpp"
#include "change/kinds/mig/requests.hpp"
#include "change/plan/draft.hpp"
#include "change/plan/guests.hpp"
#include "change/plan/one_pair.hpp"
#include "gates/catalogue.hpp"
#include "gates/check.hpp"

#include <algorithm>

namespace gpuvet::change {
namespace {

Result<> require_evidence(const Node& node) {
  if (node.source == Source::text) {
    return invalid("pasted text does not show enough to plan a change; use a bundle from `gpuvet collect`");
  }
  return {};
}

Result<> plan_sections(const Yaml& file, Draft& draft) {
  std::vector<std::string> keys{"version"};
  for (const Kind& kind : all_kinds()) {
    keys.emplace_back(kind.section);
  }
  TRY(file.expect_version(k_state_version));
  TRY(file.expect_keys(keys));
  for (const Kind& kind : all_kinds()) {
    if (const Yaml* section = file.find(kind.section); section != nullptr && draft.awaits_firmware) {
      draft.note(
          fmt::format("The {} section waits for the firmware. Apply this state again once that change is "
                      "confirmed.",
                      kind.section));
    } else if (section != nullptr) {
      TRY(kind.plan(*section, draft));
    }
  }
  return {};
}

} // namespace

bool Plan::writes() const {
  return !std::ranges::all_of(steps, &Step::awaited);
}

bool Plan::is_refused() const {
  return !std::ranges::all_of(stops, &Stop::is_judgement);
}

Result<Plan> make_plan(const Node& node, const Desired& desired) {
  TRY(require_evidence(node));
  const Yaml file = TRY(Yaml::parse(desired.name, desired.text));
  Draft draft(node, desired.options);
  if (node.inventory != Inventory::complete) {
    draft.stop("evidence-missing", "Not every PCI device could be read; see `gpuvet check`.");
  }
  if (!desired.options.label.empty() && file.find("mig-configs") == nullptr) {
    return invalid("-c chooses among the configs of a mig-parted file, and {} is not one", desired.name);
  }
  TRY(is_parted_file(file) ? plan_mig_section(TRY(parted_section(node, file, desired.options.label)), draft)
                           : plan_sections(file, draft));
  TRY(add_shared_steps(draft).within(desired.name));
  Plan plan = std::move(draft).finish();
  for (const Step& step : plan.steps) {
    if (desired.options.at_boot && !step.awaited && step.kind != "file" && step.kind != "firmware" &&
        step.kind != "boot-options") {
      return invalid(
          "{}: {} of {} has no boot parameter; apply it without --at-boot, then run `gpuvet persist`",
          desired.name, step.kind, step.target.str());
    }
  }
  if (desired.options.at_boot) {
    add_activation(node, desired.options, plan);
  }
  if (!plan.steps.empty() && !node.settings.complete) {
    plan.stops.push_back(
        {"evidence-missing", "The input lacks some settings, such as VF counts and driver overrides."});
  }
  plan.desired = desired;
  return plan;
}

Result<Desired> desired_fix(const Node& node, const std::string& finding_id, PlanOptions options) {
  TRY(require_evidence(node));
  TRY(find_topic(finding_id));
  Json state = {{"version", k_state_version}};
  const Verdict verdict = check_node(node);
  const auto has_cure = [](const std::string& id) {
    return std::ranges::any_of(all_kinds(),
                               [&](const Kind& kind) { return std::ranges::count(kind.cures, id) != 0; });
  };
  const auto pair = TRY(named_pair(node, options.between));
  const Finding* uncured = nullptr;
  for (const Finding& finding : verdict.findings()) {
    // As notes, these two say that the setting is harmless or needed.
    const bool is_meant = finding.severity == Severity::info && finding.cause != Finding::Cause::no_p2p &&
                          (finding.id == "acs-redirect" || finding.id == "iommu-translated");
    const auto part = narrowed_to(node, finding, pair);
    if (finding.id != finding_id || is_meant || !part) {
      continue;
    }
    uncured = &finding;
    fix_passthrough(node, finding, state, options);
    for (const Kind& kind : all_kinds()) {
      for (const Json& entry :
           std::ranges::count(kind.cures, finding_id) != 0 ? kind.fix(node, *part) : Json()) {
        state[std::string(kind.section)].push_back(entry);
      }
    }
  }
  if (uncured != nullptr && state.size() == 1) {
    const Finding& root = verdict.root_of(*uncured);
    return &root == uncured
               ? invalid("no change that gpuvet can make cures {} here. {}", finding_id, root.advice)
               : invalid("{} is a symptom of {} here: {} {}", finding_id, root.id, root.summary, root.advice);
  }
  if (uncured == nullptr && !has_cure(finding_id)) {
    // Only a test or a job's output shows such a finding, and its cause may be in sight all the same.
    for (const Finding& cause : verdict.findings()) {
      if (cause.severity != Severity::info && has_cure(cause.id)) {
        return invalid("no change cures {} itself. Its cause may be {}: {} See `gpuvet plan --fix {}`.",
                       finding_id, cause.id, cause.summary, cause.id);
      }
    }
  }
  return Desired{"the fix for " + finding_id, state_yaml(state), std::move(options)};
}

Result<Json> present_state(const Node& node) {
  TRY(require_evidence(node));
  Json state = {{"version", k_state_version}};
  for (const Kind& kind : all_kinds()) {
    if (Json section = kind.state(node); !section.empty()) {
      state[std::string(kind.section)] = std::move(section);
    }
  }
  return state;
}

std::vector<std::string> unread_settings(const Node& node) {
  std::vector<std::string> unread;
  unread.reserve(node.gaps.size());
  std::vector<std::string> devices;
  for (const Gap& gap : node.gaps) {
    unread.push_back(fmt::format("{}: {}", gap.subject, gap.error.message));
  }
  for (const auto& [address, function] : node.tree.functions) {
    if (function.config_error || function.asleep || function.reads_all_ones) {
      devices.push_back(address.str());
    }
  }
  if (!node.settings.complete) {
    unread.emplace_back("VF counts and driver overrides");
  }
  if (!devices.empty()) {
    unread.push_back(
        fmt::format("the registers of {}, which needs root and may need --wake", join_some(devices)));
  }
  if (!node.driver.answer && !node.driver.answer.is(Error::Kind::not_collected)) {
    unread.push_back("NVIDIA's driver: " + node.driver.answer.error().message);
  }
  for (const auto& [address, function] : node.tree.functions) {
    if (const MigGpu* gpu = node.mig.find(address);
        gpu != nullptr && !gpu->instances && !gpu->mode.is(Error::Kind::absent)) {
      unread.push_back(fmt::format("the MIG instances of {}: {}", address, gpu->instances.error().message));
    }
  }
  return unread;
}

Json kept_json(const std::vector<KeptEntry>& kept) {
  Json list = Json::array();
  for (const KeptEntry& item : kept) {
    const auto devices = list_of(item.devices, target_json);
    list.push_back(
        {{"section", item.section}, {"key", item.key}, {"entry", item.entry}, {"devices", devices}});
  }
  return list;
}

std::vector<KeptEntry> kept_from(const Json& list) {
  std::vector<KeptEntry> kept;
  for (const Json& json : list) {
    kept.push_back({field_in<std::string>(json, "section"), field_in<std::string>(json, "key"),
                    object_in(json, "entry")});
    for (const Json& device : list_in(json, "devices")) {
      kept.back().devices.push_back(target_from(device));
    }
  }
  return kept;
}

} // namespace gpuvet::change
