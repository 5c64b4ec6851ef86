#include "report/rate_cells.hpp"
#include "report/record_report.hpp"

namespace gpuvet {
namespace {

Json with_rates(Json json, const auto& subject, Movement way) {
  json["before"] = rate_json(subject.before);
  json["after"] = rate_json(subject.after);
  json["reverted"] = rate_json(subject.reverted);
  json["movement"] = to_string(way);
  return json;
}

Json record_gates_json(const change::Dossier& dossier) {
  const auto& owners = dossier.record.owners;
  Json gates;
  for (const Gate gate : k_gates) {
    Json& entry = gates[std::string(to_string(gate))];
    entry["owner"] = owners.contains(gate) ? Json(owners.at(gate)) : Json();
    for (const change::Moment moment : change::k_moments) {
      const change::Inspection* judged = dossier.judged(moment, gate);
      entry[std::string(to_string(moment))] =
          judged != nullptr ? Json(to_string(judged->gates.at(gate))) : Json();
    }
  }
  return gates;
}

Json exhibit_json(const change::Exhibit& exhibit) {
  Json json = inspection_json(exhibit.inspection);
  json["path"] = or_null(exhibit.path);
  json["sha256"] = or_null(exhibit.sha256);
  json["unreadable"] = or_null(exhibit.trouble);
  return json;
}

} // namespace

std::string record_json(const change::Dossier& dossier, bool simulated) {
  const change::Effects& effects = dossier.effects;
  Json pairs = Json::array();
  for (const auto& [role, members] : effects.pairs) {
    for (const PairRates& pair : members) {
      pairs.push_back(with_rates({{"pair", pair.name}, {"role", to_string(role)}, {"route", pair.route}},
                                 pair, movement(pair.before, pair.after)));
    }
  }
  const auto workloads = list_of(effects.workloads, [](const change::WorkloadRates& it) {
    const auto name = it.metric == nullptr
                          ? "nccl_bytes_per_second"
                          : fmt::format("{}{}", it.metric->name, it.metric->is_time() ? "_ms" : "");
    return with_rates({{"figure", name}}, it, it.moved_to(it.after));
  });
  const Json record{{"conclusion", to_string(dossier.conclusion.kind)},
                    {"summary", dossier.conclusion.headline},
                    {"reasons", dossier.conclusion.reasons},
                    {"gates", record_gates_json(dossier)},
                    {"inspections", list_of(dossier.exhibits, exhibit_json)},
                    {"pairs", pairs},
                    {"workloads", workloads},
                    {"also_changed", effects.confounders}};
  return to_text({{"schema", "gpuvet.history/1"},
                  {"simulated", simulated || dossier.is_simulated()},
                  {"changes", Json::array({change::record_json(dossier.record)})},
                  {"record", record}});
}

} // namespace gpuvet
