#include "base/json.hpp"
#include "base/text.hpp"
#include "report/comparison_report.hpp"
#include "report/json/common.hpp"
#include "report/json/fleet_profile.hpp"
#include "report/rate_cells.hpp"

namespace gpuvet {
namespace {

std::string trait_key(std::size_t trait) {
  return replace_all(to_lower(fleet::traits().at(trait).label), " ", "_");
}

Json fleet_group_json(const fleet::FleetGroup& group) {
  const fleet::Fingerprint& fingerprint = group.fingerprint;
  Json json{{"status", to_string(fingerprint.status)},
            {"reference", or_null(group.reference)},
            {"findings", Json::object()}};
  for (const auto& [id, severity] : fingerprint.findings) {
    json["findings"][id] = to_string(severity);
  }
  for (std::size_t i = 0; i < k_gates.size(); ++i) {
    json["gates"][std::string(to_string(k_gates.at(i)))] = to_string(fingerprint.gates.at(i));
  }
  for (std::size_t trait = 0; trait < fleet::traits().size(); ++trait) {
    json["traits"][trait_key(trait)] = or_null(fingerprint.values.at(trait).text);
  }
  for (const fleet::Member& member : group.members) {
    json["nodes"].push_back({{"name", member.name}, {"path", member.path}});
  }
  return json;
}

Json outlier_json(const fleet::Analysis& analysis, const fleet::Outlier& outlier) {
  Json clues = Json::array();
  for (const fleet::Clue& clue : outlier.clues) {
    clues.push_back(
        {{"trait", trait_key(clue.trait)}, {"values", clue.values}, {"other_nodes", clue.others}});
  }
  return {{"id", outlier.id},
          {"severity", to_string(outlier.severity)},
          {"summary", outlier_sentence(analysis, outlier)},
          {"groups", outlier.groups},
          {"nodes", analysis.names(outlier.groups)},
          {"clues", std::move(clues)}};
}

} // namespace

std::string fleet_json(const fleet::Analysis& analysis) {
  Json json{{"schema", "gpuvet.fleet/1"},
            {"status", to_string(analysis.status())},
            {"simulated", analysis.simulated},
            {"nodes", analysis.nodes}};
  for (const Status status : {Status::pass, Status::warn, Status::unknown, Status::fail}) {
    json["counts"][std::string(to_string(status))] = analysis.count(status);
  }
  json["profile"] = fleet_profile_json(analysis);
  json["repeated_hosts"] = analysis.repeated_hosts;
  for (const char* list : {"outliers", "odd_hardware", "groups", "unreadable"}) {
    json[list] = Json::array();
  }
  for (const fleet::Outlier& outlier : analysis.outliers) {
    json["outliers"].push_back(outlier_json(analysis, outlier));
  }
  for (const fleet::HardwareOutlier& outlier : analysis.odd_hardware) {
    json["odd_hardware"].push_back({{"trait", trait_key(outlier.trait)},
                                    {"value", outlier.value},
                                    {"usual", outlier.usual},
                                    {"nodes", analysis.names(outlier.groups)}});
  }
  for (const fleet::FleetGroup& group : analysis.groups) {
    json["groups"].push_back(fleet_group_json(group));
  }
  for (const fleet::Unreadable& file : analysis.unreadable) {
    json["unreadable"].push_back({{"path", file.path}, {"reason", file.reason}});
  }
  return to_text(json);
}

std::string diff_json(const DiffReport& report) {
  Json differences = Json::array();
  for (const Difference& difference : report.diff.differences) {
    differences.push_back({{"kind", to_string(difference.kind)},
                           {"weight", to_string(difference.weight)},
                           {"subject", difference.subject},
                           {"bdf", or_null(difference.address)},
                           {"property", difference.property},
                           {"before", or_null(difference.before)},
                           {"after", or_null(difference.after)}});
  }
  return to_text({{"schema", "gpuvet.diff/1"},
                  {"simulated", report.simulated},
                  {"before", report.before},
                  {"after", report.after},
                  {"changed", !differences.empty()},
                  {"different_hosts", report.diff.other_host},
                  {"rebooted", or_null(report.diff.rebooted)},
                  {"routes", list_of(report.diff.routes, route_group_json)},
                  {"differences", differences},
                  {"not_compared", report.diff.not_compared}});
}

} // namespace gpuvet
