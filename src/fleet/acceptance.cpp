#include "fleet/acceptance.hpp"

#include "fleet/observation_json.hpp"
#include "gates/catalogue.hpp"
#include "gates/mig/drift.hpp"
#include "gates/profile/untested.hpp"
#include "gates/runtime/floors.hpp"
#include "gates/waivers.hpp"
#include "input/active/stored.hpp"

#include <algorithm>

namespace gpuvet::fleet {
namespace {

constexpr double k_behind_fleet = 0.8;
constexpr std::size_t k_fewest_for_median = 3;
constexpr std::array k_gate_names{"platform", "driver", "runtime", "application"};
constexpr std::array k_severity_names{"info", "warn", "unknown", "fail"};

Finding stored_finding(const Json& entry) {
  Finding finding{.id = field_in<std::string>(entry, "id"),
                  .severity = named_in<Severity>(k_severity_names, entry, "severity"),
                  .subjects = list_of(field_in<std::vector<Json>>(entry, "subjects"), address_in),
                  .summary = text_in(entry, "summary"),
                  .expected = text_in(entry, "expected"),
                  .observed = text_in(entry, "observed"),
                  .gate = named_in<Gate>(k_gate_names, entry, "gate"),
                  .caused_by = optional_text_in(entry, "caused_by")};
  if (entry.contains("codes")) {
    finding.codes = field_in<std::map<std::string, std::size_t>>(entry, "codes");
  }
  return finding;
}

bool comes_from_profile(const Finding& finding) {
  return finding.id == "p2p-required" || std::ranges::count(profile_topics(), finding.id, &Topic::id) != 0;
}

bool has_unseen_check(const Json& report, Gate gate) {
  return report.contains("checks") && std::ranges::any_of(list_in(report, "checks"), [&](const Json& check) {
           return text_in(check, "gate") == to_string(gate) && text_in(check, "outcome") == "not-seen" &&
                  text_in(check, "id") != "profile";
         });
}

// What the report says apart from its profile. No waiver makes up for a check that was not seen.
void add_stored_gates(const Json& report, const Findings& stored, const Fingerprint& was, Verdict& verdict) {
  for (std::size_t i = 0; i < k_gates.size(); ++i) {
    const Gate gate = k_gates.at(i);
    Findings own;
    bool ran = was.gates.at(i) != Status::skipped;
    bool is_unseen = was.gates.at(i) == Status::unknown;
    for (Finding finding : stored) {
      is_unseen = is_unseen && (finding.gate != gate || finding.severity != Severity::unknown);
      ran = ran && (finding.gate != gate || finding.id != k_untested_id);
      if (finding.gate == gate && !comes_from_profile(finding)) {
        finding.follows = {std::exchange(finding.caused_by, {})};
        own.push_back(std::move(finding));
      }
    }
    is_unseen = is_unseen || has_unseen_check(report, gate);
    const Coverage coverage = ran ? Coverage::seen : Coverage::not_applicable;
    verdict.add(gate, "report", std::move(own), is_unseen ? Coverage::not_seen : coverage);
  }
}

Verdict verdict_under(const Json& report, Profile profile, const Findings& stored, const Fingerprint& was,
                      const std::optional<active::Results>& results) {
  const Observation seen = observation_in(report);
  const bool lacks_devices = !report.contains("observed") && profile.devices;
  if (lacks_devices) {
    profile.devices.reset();
    profile.gpudirect_rdma = false;
  }
  Verdict verdict;
  hold_against_profile(seen, profile, today(), verdict);
  add_stored_gates(report, stored, was, verdict);
  if (results) {
    hold_tests_against_profile(seen, *results, profile, true, verdict);
  }
  if (!lacks_devices) {
    note_untested(profile, results.has_value(), verdict.status(Gate::application) != Status::skipped,
                  verdict);
  } else {
    verdict.add(
        Gate::platform, "profile",
        {{.id = "evidence-missing",
          .severity = Severity::unknown,
          .summary = "Its report lacks the devices that the profile lists; make a new one with this gpuvet.",
          .expected = "evidence for every expectation",
          .observed = "not in the report"}});
  }
  if (!profile.mig.empty()) {
    verdict.add(Gate::driver, "profile",
                mig_drift(mig_modes_in(report), profile.mig, MigExpectation::profile));
  }
  verdict.link_causes({});
  return verdict;
}

void take_verdict(const Verdict& verdict, Fingerprint& fingerprint) {
  fingerprint.status = verdict.status();
  std::ranges::transform(k_gates, fingerprint.gates.begin(), [&](Gate gate) { return verdict.status(gate); });
  fingerprint.findings.clear();
  for (const Finding& finding : verdict.findings()) {
    if (finding.severity != Severity::info) {
      fingerprint.findings.emplace(finding.id, finding.severity); // The worst comes first.
    }
  }
}

// An effect is left out where its cause is as bad.
std::vector<Alarm> alarms_among(const Findings& findings) {
  std::vector<Alarm> alarms;
  for (const Finding& finding : findings) {
    const bool is_effect = std::ranges::any_of(findings, [&](const Finding& other) {
      return other.id == finding.caused_by && other.id != finding.id && other.severity >= finding.severity;
    });
    if (finding.severity != Severity::info && !is_effect &&
        std::ranges::count(alarms, finding.summary, &Alarm::summary) == 0) {
      alarms.push_back(alarm_of(finding));
    }
  }
  return alarms;
}

// Nodes of one model with the same GPUs, and the same test.
auto rate_key(const Summary& node, const MeasuredRate& rate) {
  const bool is_collective = rate.gpus.empty();
  return std::tuple(node.fingerprint.model(), node.fingerprint.values.at(k_gpus_trait).text, rate.name,
                    rate.ranks, is_collective ? rate.bytes : 0);
}

void add_rate_alarm(std::vector<runtime::LowRate> low, const ProfileOutcome& policy, Summary& node) {
  Finding finding = runtime::low_rates_finding(std::move(low), "the median of like nodes is", node.gpu_names);
  finding.id = "rate-below-fleet";
  finding.gate = Gate::runtime;
  apply_profile_policy(policy, finding);
  if (finding.severity == Severity::info) {
    return;
  }
  node.fingerprint.add(finding);
  node.alarms.push_back(alarm_of(finding));
  std::ranges::stable_sort(node.alarms, std::greater{}, &Alarm::severity);
}

} // namespace

Result<> hold_report(const Json& report, const Profile& profile, bool was_held, Summary& summary) {
  std::optional<active::Results> results;
  if (report.contains("measurements") && !report.at("measurements").is_null()) {
    results = TRY(active::restore(report.at("measurements").dump()).within("measurements"));
    summary.rates = measured_rates(*results);
    std::erase_if(summary.rates, [](const MeasuredRate& it) { return is_too_short(it.bytes, it.rate.high); });
    summary.gpu_names = runtime::tested_gpu_names(*results);
  }
  summary.alarms = TRY(read_fields([&] {
    const Findings stored = list_of(list_in(report, "findings"), stored_finding);
    if (was_held) {
      return alarms_among(stored);
    }
    const Verdict verdict = verdict_under(report, profile, stored, summary.fingerprint, results);
    take_verdict(verdict, summary.fingerprint);
    return alarms_among(verdict.findings());
  }));
  return {};
}

ProfileOutcome policy_of(const Profile& profile) {
  Verdict bare;
  hold_against_profile({}, {.waivers = profile.waivers, .severities = profile.severities}, today(), bare);
  return *bare.profile();
}

void compare_rates(std::vector<Summary>& nodes, const Profile& profile) {
  std::map<decltype(rate_key({}, {})), std::vector<double>> samples;
  for (const Summary& node : nodes) {
    for (const MeasuredRate& rate : node.rates) {
      samples[rate_key(node, rate)].push_back(rate.rate.high);
    }
  }
  for (auto& [key, rates] : samples) {
    std::ranges::sort(rates);
  }
  const ProfileOutcome policy = policy_of(profile);
  for (Summary& node : nodes) {
    std::vector<runtime::LowRate> low;
    for (const MeasuredRate& rate : node.rates) {
      const auto& rates = samples.at(rate_key(node, rate));
      const double median = rates[rates.size() / 2];
      if (rates.size() >= k_fewest_for_median && rate.rate.high < k_behind_fleet * median) {
        low.push_back({rate, median});
      }
    }
    const auto& known = node.fingerprint.findings;
    if (!low.empty() && !known.contains("rate-below-floor") && !known.contains("gpu-slow")) {
      add_rate_alarm(std::move(low), policy, node);
    }
  }
}

} // namespace gpuvet::fleet
