#include "change/engine/inspection.hpp"

namespace gpuvet::change {
namespace {

// For an enumeration whose names only its `to_string` knows.
template <typename Enum>
Enum read_up_to(Enum last, const Json& value) {
  std::vector<std::string_view> names(static_cast<std::size_t>(last) + 1);
  for (std::size_t index = 0; index < names.size(); ++index) {
    names[index] = to_string(static_cast<Enum>(index));
  }
  return enumerator_of<Enum>(names, value);
}

} // namespace

std::string_view to_string(Moment moment) {
  constexpr std::array names{"before", "after", "reverted"};
  return names.at(static_cast<std::size_t>(moment));
}

void Inspection::take_from(const Node& node, const Verdict& verdict) {
  host = node.host.name;
  boot_id = node.host.boot_id;
  simulated = node.simulated;
  for (const VersionRow& row : k_versions) {
    if (auto value = row.read(node); !value.empty()) {
      versions[row.name] = std::move(value);
    }
  }
  for (const Gate gate : k_gates) {
    gates[gate] = verdict.status(gate);
  }
  alarms.clear();
  for (const Finding& finding : verdict.findings()) {
    if (finding.severity != Severity::info) {
      alarms.push_back({finding.id, finding.gate, finding.severity, finding.summary});
    }
  }
}

Json inspection_json(const Inspection& inspection) {
  Json gates = Json::object();
  for (const auto& [gate, status] : inspection.gates) {
    gates[std::string(to_string(gate))] = to_string(status);
  }
  const auto alarm_json = [](const Alarm& alarm) -> Json {
    return {{"id", alarm.id},
            {"gate", to_string(alarm.gate)},
            {"severity", to_string(alarm.severity)},
            {"summary", alarm.summary}};
  };
  return {{"moment", to_string(inspection.moment)},
          {"time", or_null(inspection.time)},
          {"host", or_null(inspection.host)},
          {"boot_id", or_null(inspection.boot_id)},
          {"simulated", inspection.simulated},
          {"bundle", or_null(inspection.bundle)},
          {"versions", inspection.versions},
          {"gates", gates},
          {"findings", list_of(inspection.alarms, alarm_json)},
          {"other_changes", inspection.other_changes},
          {"remarks", inspection.remarks}};
}

Json owners_json(const std::map<Gate, std::string>& owners) {
  Json json = Json::object();
  for (const auto& [gate, owner] : owners) {
    json[std::string(to_string(gate))] = owner;
  }
  return json;
}

Inspection inspection_from(const Json& json) {
  const auto alarm_from = [](const Json& alarm) {
    return Alarm{text_in(alarm, "id"), read_up_to(Gate::application, alarm.at("gate")),
                 read_up_to(Severity::fail, alarm.at("severity")), text_in(alarm, "summary")};
  };
  return {.moment = read_up_to(Moment::reverted, json.at("moment")),
          .time = text_in(json, "time"),
          .host = text_in(json, "host"),
          .boot_id = text_in(json, "boot_id"),
          .simulated = field_in<bool>(json, "simulated"),
          .bundle = text_in(json, "bundle"),
          .versions = field_in<std::map<std::string, std::string>>(json, "versions"),
          .gates = gates_from(object_in(json, "gates")),
          .alarms = list_of(list_in(json, "findings"), alarm_from),
          .other_changes = field_in<std::vector<int>>(json, "other_changes"),
          .remarks = field_in<std::vector<std::string>>(json, "remarks")};
}

std::map<Gate, std::string> owners_from(const Json& json) {
  std::map<Gate, std::string> owners;
  for (const auto& item : json.items()) {
    owners[read_up_to(Gate::application, item.key())] = text_in(json, item.key());
  }
  return owners;
}

std::map<Gate, Status> gates_from(const Json& json) {
  std::map<Gate, Status> gates;
  for (const auto& item : json.items()) {
    gates[read_up_to(Gate::application, item.key())] = read_up_to(Status::fail, item.value());
  }
  return gates;
}

} // namespace gpuvet::change
