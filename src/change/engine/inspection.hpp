#pragma once

#include "base/json.hpp"
#include "gates/finding.hpp"
#include "model/node.hpp"

namespace gpuvet::change {

enum class Moment { before, after, reverted };
inline constexpr std::array k_moments{Moment::before, Moment::after, Moment::reverted};

std::string_view to_string(Moment moment);

// A finding that is more than a note.
struct Alarm {
  std::string id;
  Gate gate = Gate::platform;
  Severity severity = Severity::warn;
  std::string summary;
};

// What the gates said at one moment of a change. The journal holds it, so that it outlasts its bundle.
struct Inspection {
  Moment moment = Moment::before;
  std::string time;
  std::string host;
  std::string boot_id;
  bool simulated = false;
  std::string bundle; // the file's name; the results of GPU tests and of the probe are attached to it
  std::map<std::string, std::string> versions; // by the names of k_versions
  std::map<Gate, Status> gates;
  std::vector<Alarm> alarms;
  std::vector<int> other_changes;   // those that were in force
  std::vector<std::string> remarks; // why a gate that was asked for did not run

  // Takes the host, the versions, the gates and the alarms.
  void take_from(const Node& node, const Verdict& verdict);
};

struct VersionRow {
  const char* name;
  const char* label;
  std::string (*read)(const Node&);
};

inline constexpr std::array k_versions{
    VersionRow{"model", "Server", [](const Node& node) { return node.host.model; }},
    VersionRow{"board", "Board", [](const Node& node) { return node.host.board; }},
    VersionRow{"bios", "BIOS", [](const Node& node) { return node.host.bios; }},
    VersionRow{"kernel", "Kernel", [](const Node& node) { return node.host.kernel; }},
    VersionRow{"driver", "NVIDIA driver", [](const Node& node) { return node.driver.module_version; }},
    VersionRow{"cuda", "CUDA", [](const Node& node) { return node.driver.cuda_version; }},
    VersionRow{"nccl", "NCCL", [](const Node& node) { return node.host.nccl_version; }}};

Json inspection_json(const Inspection& inspection);
Json owners_json(const std::map<Gate, std::string>& owners);

// These throw as Json::at does; see read_fields.
Inspection inspection_from(const Json& json);
std::map<Gate, std::string> owners_from(const Json& json);
std::map<Gate, Status> gates_from(const Json& json);

} // namespace gpuvet::change
