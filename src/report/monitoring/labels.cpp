#include "report/monitoring/monitoring.hpp"

#include <algorithm>
#include <set>

namespace gpuvet {

// Names and values are the program's own words, so each is a valid label and the file stays far below the
// 64 kB that is read of it.
std::string check_labels(const Node& node, const Verdict& verdict, std::optional<Moment> expires) {
  std::string text = expires ? fmt::format("# +expiry-time={}\n", format_time(*expires)) : "";
  const auto label = [&](std::string_view name, const auto& value) {
    text += fmt::format("gpuvet.feature.node.kubernetes.io/{}={}\n", name, value);
  };
  label("status", to_string(verdict.status()));
  for (const Gate gate : k_gates) {
    label(to_string(gate), to_string(verdict.status(gate)));
  }
  if (node.inventory == Inventory::complete) {
    label("gpus", std::ranges::count(node.gpus(), false, &pci::Function::lost));
  }
  if (node.simulated) {
    label("simulated", true);
  }
  std::set<std::string_view> named;
  for (const Finding& finding : verdict.findings()) { // The worst of each id comes first.
    if (finding.severity != Severity::info && named.insert(finding.id).second) {
      label("finding." + finding.id, to_string(finding.severity));
    }
  }
  return text;
}

} // namespace gpuvet
