#include "report/check_report.hpp"
#include "report/json.hpp"

namespace gpuvet {

std::string check_json(const Node& node, const Verdict& verdict) {
  Json gates = Json::object();
  for (const Gate gate : k_gates) {
    gates[std::string(to_string(gate))] = to_string(verdict.status(gate));
  }
  Json findings = Json::array();
  for (const Finding& finding : verdict.findings()) {
    findings.push_back(finding_json(finding));
  }
  Json gpus = Json::array();
  for (const auto* gpu : node.gpus()) {
    gpus.push_back({{"index", *gpu->gpu_index},
                    {"bdf", gpu->address},
                    {"id", or_null(gpu->id())},
                    {"name", or_null(gpu->name)}});
  }
  return to_text({{"schema", "gpuvet.report/1"},
                  {"status", to_string(verdict.status())},
                  {"simulated", node.simulated},
                  {"source", to_string(node.source)},
                  {"gates", gates},
                  {"host", host_json(node)},
                  {"gpus", gpus},
                  {"findings", findings}});
}

} // namespace gpuvet
