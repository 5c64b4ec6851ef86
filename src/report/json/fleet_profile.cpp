#include "report/json/fleet_profile.hpp"

#include "report/json/common.hpp"
#include "report/json/untested.hpp"

namespace gpuvet {

Json fleet_profile_json(const fleet::Analysis& analysis) {
  if (!analysis.profile) {
    return nullptr;
  }
  Json nodes = Json::array();
  for (const auto& [node, status] : analysis.odd_nodes()) {
    Json findings = Json::array();
    for (const fleet::Alarm& alarm : node->alarms) {
      findings.push_back({{"id", alarm.id},
                          {"severity", to_string(alarm.severity)},
                          {"subjects", alarm.subjects},
                          {"summary", alarm.summary},
                          {"expected", alarm.expected},
                          {"observed", alarm.observed}});
    }
    nodes.push_back({{"name", node->name},
                     {"path", node->path},
                     {"status", to_string(status)},
                     {"findings", std::move(findings)}});
  }
  return {{"name", *analysis.profile},
          {"nodes_with_rates", analysis.nodes_with_rates()},
          {"untested", untested_json(analysis.untested)},
          {"odd_nodes", std::move(nodes)}};
}

} // namespace gpuvet
