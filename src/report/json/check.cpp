#include "fleet/observation_json.hpp"
#include "input/active/stored.hpp"
#include "report/check_report.hpp"
#include "report/json/common.hpp"
#include "report/json/untested.hpp"

namespace gpuvet {

namespace {

Json expectations_json(const ProfileOutcome& profile) {
  Json owners = Json::object();
  for (const Gate gate : k_gates) {
    owners[std::string(to_string(gate))] =
        profile.owners.contains(gate) ? Json(profile.owners.at(gate)) : Json();
  }
  Json expectations = Json::array();
  for (const Expectation& entry : profile.expectations) {
    expectations.push_back({{"subject", entry.subject},
                            {"property", entry.property},
                            {"expected", entry.expected},
                            {"observed", or_null(entry.observed)},
                            {"met", entry.met()}});
  }
  return {{"name", profile.name},
          {"revision", or_null(profile.revision)},
          {"owners", owners},
          {"expectations", expectations},
          {"untested", untested_json(profile.untested)}};
}

} // namespace

std::string check_json(const Node& node, const Verdict& verdict) {
  Json gates = Json::object();
  for (const Gate gate : k_gates) {
    gates[std::string(to_string(gate))] = to_string(verdict.status(gate));
  }
  Json findings = Json::array();
  for (const Finding& finding : verdict.findings()) {
    findings.push_back(finding_json(finding));
  }
  Json checks = Json::array();
  for (const CheckResult& check : verdict.checks()) {
    checks.push_back({{"id", check.id}, {"gate", to_string(check.gate)}, {"outcome", check.outcome()}});
  }
  Json gpus = Json::array();
  for (const auto* gpu : node.gpus()) {
    const Json identity{{"index", *gpu->gpu_index},
                        {"bdf", gpu->address},
                        {"id", or_null(gpu->id())},
                        {"name", or_null(gpu->name)},
                        {"uuid", or_null(gpu->uuid)}};
    gpus.push_back(with_properties(identity, Property::List::gpus, node, *gpu));
  }
  return to_text(
      {{"schema", "gpuvet.report/1"},
       {"status", to_string(verdict.status())},
       {"answer", answer_of(node, verdict)},
       {"simulated", node.simulated},
       {"source", to_string(node.source)},
       {"gates", gates},
       {"checks", checks},
       {"host", host_json(node)},
       {"gpus", gpus},
       {"findings", findings},
       {"observed", fleet::observation_json(observe(node))},
       {"measurements", node.measurements.active ? active::to_document(*node.measurements.active) : Json()},
       {"profile", verdict.profile() ? expectations_json(*verdict.profile()) : Json()}});
}

} // namespace gpuvet
