#include "gates/check.hpp"

#include "gates/coverage.hpp"
#include "gates/devices/rules.hpp"
#include "gates/driver/module.hpp"
#include "gates/driver/rules.hpp"
#include "gates/fragments/rules.hpp"
#include "gates/health/rules.hpp"
#include "gates/log/rules.hpp"
#include "gates/messages/rules.hpp"
#include "gates/mig/drift.hpp"
#include "gates/platform/guests.hpp"
#include "gates/platform/rules.hpp"
#include "gates/profile/untested.hpp"
#include "gates/runtime/rules.hpp"
#include "gates/runtime/stand_in.hpp"
#include "gates/seating.hpp"

#include <algorithm>
#include <variant>

namespace gpuvet {
namespace {

// A rule is pure. It is given its gate's findings so far, and adds its own.
using NodeRule = void (*)(const Facts&, Findings&);
using TestRule = void (*)(const active::Results&, Findings&);
using ProbeRule = void (*)(const probe::Run&, const application::Standard&, Findings&);

struct Check {
  std::string_view id;
  Gate gate;
  Coverage (*covers)(const Facts&);
  std::variant<NodeRule, TestRule, ProbeRule> rule;
};

// Within a gate, causes come before what they could explain.
constexpr Check k_checks[] = {
    {"presence", Gate::platform, covers::presence, platform::check_presence},
    {"unassigned-bars", Gate::platform, covers::bars, platform::check_unassigned_bars},
    {"iommu-faults", Gate::platform, covers::whole_log, platform::check_iommu_faults},
    {"iommu-translation", Gate::platform, covers::iommu_modes, platform::check_translation},
    {"acs-redirects", Gate::platform, covers::acs, platform::check_redirects},
    {"acs-override", Gate::platform, covers::command_line, platform::check_acs_override},
    {"guest-rdma", Gate::platform, covers::passthrough, platform::check_guest_rdma},
    {"aperture-sizes", Gate::platform, covers::capabilities, platform::check_aperture_sizes},
    {"identical-maps", Gate::platform, covers::bars, platform::check_identical_maps},
    {"link-widths", Gate::platform, covers::links, platform::check_link_widths},
    {"link-speeds", Gate::platform, covers::links, platform::check_link_speeds},
    {"bus-errors", Gate::platform, covers::bus_errors, platform::check_bus_errors},
    {"boot-parameters", Gate::platform, covers::command_line, platform::check_boot_parameters},
    {"sriov", Gate::platform, covers::capabilities, platform::check_sriov},
    {"vfio", Gate::platform, platform::covers_vfio, platform::check_vfio},
    {"pcie-atomics", Gate::platform, devices::covers_atomics, devices::check_atomics},
    {"rdma-ports", Gate::platform, devices::covers_rdma_ports, devices::check_rdma_ports},
    {"rdma-errors", Gate::platform, devices::covers_rdma_errors, devices::check_rdma_errors},
    {"rdma-firmware", Gate::platform, devices::covers_rdma_firmware, devices::check_rdma_firmware},
    {"fault-history", Gate::platform, logs::covers_history, logs::check_history},
    {"acs-redirects", Gate::platform, covers::acs, fragments::check_loose_acs},
    {"acs-redirects", Gate::platform, covers::acs, fragments::check_route_classes},
    {"link-widths", Gate::platform, covers::links, fragments::check_loose_links},
    {"unassigned-bars", Gate::platform, covers::bars, fragments::check_loose_bars},
    {"whole-input", Gate::platform, covers::whole_input, platform::check_evidence},
    {"driver-bindings", Gate::driver, covers::bindings, driver::check_bindings},
    {"driver-bindings", Gate::driver, covers::bindings, fragments::check_loose_drivers},
    {"driver-answer", Gate::driver, covers::driver_answer, driver::check_answer},
    {"driver-listing", Gate::driver, covers::driver_listing, driver::check_listing},
    {"xids", Gate::driver, covers::nvidia_log, driver::check_xids},
    {"sxids", Gate::driver, logs::covers_sxids, logs::check_sxids},
    {"logged-errors", Gate::driver, covers::nvidia_log, driver::check_logged_errors},
    {"recovery-action", Gate::driver, health::covers_recovery, health::check_recovery},
    {"ecc", Gate::driver, health::covers_ecc, health::check_ecc},
    {"memory-repairs", Gate::driver, health::covers_repairs, health::check_repairs},
    {"memory-repairs", Gate::driver, health::covers_repairs, health::check_hidden_remaps},
    {"inforom", Gate::driver, health::covers_inforom, health::check_inforom},
    {"temperature", Gate::driver, health::covers_temperature, health::check_temperature},
    {"slowdown", Gate::driver, health::covers_slowdown, health::check_slowdown},
    {"power-limit", Gate::driver, health::covers_power_limit, health::check_power_limit},
    {"twins", Gate::driver, health::covers_twins, health::check_twins},
    {"pcie-replays", Gate::driver, health::covers_replays, health::check_replays},
    {"compute-access", Gate::driver, health::covers_usable, health::check_usable},
    {"fabric", Gate::driver, health::covers_fabric, driver::check_fabric},
    {"nvlinks", Gate::driver, health::covers_nvlinks, driver::check_nvlinks},
    {"nvlink-errors", Gate::driver, health::covers_link_errors, health::check_link_errors},
    {"fabric-health", Gate::driver, health::covers_fabric_health, health::check_fabric_health},
    {"bar1", Gate::driver, covers::bar1, driver::check_bar1},
    {"p2p-status", Gate::driver, covers::p2p_status, driver::check_p2p_status},
    {"p2p-offers", Gate::driver, covers::p2p_status, driver::check_p2p_offers},
    {"gpudirect-rdma", Gate::driver, devices::covers_gpudirect, devices::check_gpudirect},
    {"amd-ras", Gate::driver, devices::covers_ras, devices::check_ras},
    {"xgmi", Gate::driver, devices::covers_xgmi, devices::check_xgmi},
    {"intel-firmware", Gate::driver, devices::covers_survivability, devices::check_survivability},
    {"registry", Gate::driver, covers::loaded_options, driver::check_registry},
    {"option-drift", Gate::driver, covers::stored_options, driver::check_option_drift},
    {"driver-module", Gate::driver, driver::covers_module, driver::check_module},
    {"cuda-devices", Gate::runtime, covers::device_tests, runtime::check_devices},
    {"host-data", Gate::runtime, covers::host_tests, runtime::check_host_data},
    {"p2p-data", Gate::runtime, covers::pair_tests, runtime::check_p2p_data},
    {"test-completion", Gate::runtime, covers::any_test, runtime::check_stops},
    {"load-errors", Gate::runtime, covers::watched_tests, runtime::check_load_errors},
    {"loaded-links", Gate::runtime, covers::watched_tests, runtime::check_loaded_links},
    {"throttling", Gate::runtime, covers::watched_tests, runtime::check_throttling},
    {"host-speed", Gate::runtime, covers::host_tests, runtime::check_host_speed},
    {"p2p-speed", Gate::runtime, covers::pair_tests, runtime::check_slow_gpus},
    {"p2p-speed", Gate::runtime, covers::pair_tests, runtime::check_p2p_speed},
    {"p2p-coverage", Gate::runtime, covers::pair_tests, runtime::check_p2p_coverage},
    {"nccl", Gate::runtime, covers::nccl_tests, runtime::check_nccl},
    {"soak", Gate::runtime, runtime::covers_soak, runtime::check_soak},
    {"other-tools", Gate::runtime, runtime::covers_tools, runtime::check_tools},
    {"test-evidence", Gate::runtime, covers::any_test, runtime::check_anything_ran},
    {"test-evidence", Gate::runtime, covers::any_test, runtime::note_stand_in},
    {"llm-faults", Gate::application, covers::probe, application::judge_faults},
    {"llm-answers", Gate::application, covers::probe, application::judge_answers},
    {"llm-speed", Gate::application, covers::probe, application::judge_speed},
    {"llm-deployment", Gate::application, covers::probe, application::note_deployment},
    {"llm-deployment", Gate::application, covers::probe, application::note_fit},
};

// A rule runs on whatever was seen, since a part can show a fault though it cannot show health.
void run_gate(Gate gate, const Facts& facts, const VerdictInputs& inputs, Verdict& verdict) {
  const auto& results = facts.node.measurements.active;
  Findings findings;
  for (const Check& check : k_checks) {
    if (check.gate != gate) {
      continue;
    }
    const auto earlier = std::ssize(findings);
    if (const auto* on_node = std::get_if<NodeRule>(&check.rule)) {
      (*on_node)(facts, findings);
    } else if (const auto* on_tests = std::get_if<TestRule>(&check.rule); on_tests != nullptr && results) {
      (*on_tests)(*results, findings);
    } else if (const auto* on_run = std::get_if<ProbeRule>(&check.rule); on_run != nullptr && inputs.probe) {
      (*on_run)(inputs.probe->run, inputs.probe->standard, findings);
    }
    verdict.add(gate, check.id, {findings.begin() + earlier, findings.end()}, check.covers(facts));
  }
}

// An undecided verdict always has a finding. Most have one that says more than this.
void report_unseen_checks(const Facts& facts, Verdict& verdict) {
  if (!verdict.findings().empty() && verdict.findings().front().severity >= Severity::unknown) {
    return;
  }
  std::vector<CheckResult> unseen;
  std::ranges::copy_if(verdict.checks(), std::back_inserter(unseen),
                       [](const CheckResult& check) { return check.status == Status::unknown; });
  if (!unseen.empty()) {
    verdict.add(unseen.front().gate, unseen.front().id, {platform::unseen_checks_finding(facts, unseen)});
  }
}

// This goes after the rules, because what fails in the middle of a change is undecided.
void check_open_changes(const Node& node, Verdict& verdict) {
  for (const OpenChange& change : node.host.open_changes) {
    if (change.is_running) {
      verdict.doubt_failures();
      verdict.add(Gate::platform, "open-changes",
                  {{.id = "change-in-progress",
                    .severity = Severity::unknown,
                    .summary = fmt::format(
                        "gpuvet was in the middle of change {} while the machine was read, so nothing "
                        "is decided.",
                        change.id),
                    .expected = "no change under way",
                    .observed = fmt::format("change {} is running", change.id),
                    .evidence = {fmt::format("gpuvet's mark in /run names change {}", change.id)},
                    .advice = fmt::format("Check again when it has ended. `gpuvet history {}` shows it.",
                                          change.id)}});
      verdict.put_first("change-in-progress");
    }
  }
  for (const OpenChange& change : node.host.open_changes) {
    if (!change.is_running) {
      verdict.add(
          Gate::platform, "open-changes",
          {{.id = "change-unfinished",
            .severity = Severity::fail,
            .summary = fmt::format("Change {} did not finish, and the machine is partly changed.", change.id),
            .expected = "every change finished or rolled back",
            .observed = fmt::format("change {} is unfinished", change.id),
            .evidence = {fmt::format("the journal has no end for change {}", change.id)},
            .advice = fmt::format(
                "`gpuvet history {0}` shows how far it came, and `gpuvet rollback {0}` undoes it.",
                change.id)}});
      verdict.put_first("change-unfinished");
    }
  }
}

} // namespace

Findings runtime::judge(const Results& results) {
  const Node node{.measurements = {std::make_shared<Results>(results)}};
  Verdict verdict;
  run_gate(Gate::runtime, Facts(node), {}, verdict);
  return verdict.findings();
}

// Findings of one severity are shown in the order in which they are added here.
Verdict check_node(const Node& node, const VerdictInputs& inputs) {
  const auto& profile = inputs.profile;
  const auto& results = node.measurements.active;
  Facts facts(node);
  facts.seen.probe = inputs.probe.has_value();
  Verdict verdict;
  const auto add_gate = [&](Gate gate) { run_gate(gate, facts, inputs, verdict); };
  if (profile && inputs.tests_only) {
    ProfileOutcome outcome{.name = profile->name,
                           .revision = profile->revision,
                           .severities = profile->severities,
                           .boot = node.host.boot_id};
    std::ranges::copy_if(profile->waivers, std::back_inserter(outcome.waivers),
                         [](const Waiver& waiver) { return waiver.expires >= today(); });
    verdict.set_profile(std::move(outcome));
  } else if (profile) {
    hold_against_profile(observe(node), *profile, today(), verdict);
  }
  if (!inputs.tests_only) {
    add_gate(Gate::platform);
    add_gate(Gate::driver);
    if (profile && !profile->mig.empty()) {
      verdict.add(Gate::driver, "mig-layout", mig_drift(node, profile->mig, MigExpectation::profile));
    }
    add_gate(Gate::runtime);
  }
  if (profile && results) {
    hold_tests_against_profile(observe(node), *results, *profile, !inputs.tests_only, verdict);
  }
  if (inputs.tests_only) {
    add_gate(Gate::runtime);
  } else if (profile) {
    note_untested(*profile, results != nullptr, inputs.probe.has_value(), verdict);
  }
  if (const auto& wanted = inputs.persisted_mig; wanted && !*wanted) {
    verdict.add(
        Gate::driver, "mig-layout",
        {driver::unseen_finding("the persisted state", wanted->error(),
                                "Run gpuvet as root. If the file is damaged, run `gpuvet persist` again.")});
  } else if (wanted && !wanted->value().empty()) {
    verdict.add(Gate::driver, "mig-layout", mig_drift(node, **wanted, MigExpectation::persisted));
  }
  if (inputs.open_changes) {
    check_open_changes(node, verdict);
  }
  if (inputs.probe) {
    application::check_started_server(node, *inputs.probe, verdict);
  }
  add_gate(Gate::application);
  if (!inputs.tests_only) {
    messages::check_messages(facts, verdict);
    messages::check_unread_failures(facts, verdict);
  }
  report_unseen_checks(facts, verdict);
  fit_advice_to_hardware(node, verdict);
  verdict.link_causes(node.tree);
  return verdict;
}

bool fails(const Verdict& verdict, bool strict) {
  return verdict.status() == Status::fail ||
         (strict && std::ranges::count(verdict.findings(), Severity::warn, &Finding::severity) != 0);
}

} // namespace gpuvet
