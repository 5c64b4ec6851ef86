#include "gates/rule.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

Seen seen_in(const Node& node) {
  const bool collected = node.source != Source::text;
  const bool has_ids = !node.gpus().empty() ||
                       std::ranges::any_of(node.tree.functions,
                                           [](const auto& entry) { return entry.second.vendor.has_value(); });
  // A paste may be the first lines only, or a grep that caught the first one.
  const bool whole_log = node.log && node.log->has_start &&
                         (collected || (node.log->boot_finished && !node.log->devices.root_windows.empty()));
  return {.collected = collected,
          .device_list = node.inventory == Inventory::complete && (collected || has_ids),
          .whole_log = whole_log};
}

} // namespace

Facts::Facts(const Node& source)
    : node(source), gpus(source.gpus()), pairs(all_pairs(source)), seen(seen_in(source)) {
  std::erase_if(gpus, [](const pci::Function* gpu) { return gpu->lost; });
  std::erase_if(pairs, [](const Pair& pair) { return pair.route.from->lost || pair.route.to->lost; });
}

std::string Facts::names(const pci::Functions& functions) const {
  std::vector<std::string> list;
  list.reserve(functions.size());
  for (const auto* function : functions) {
    list.push_back(functions.size() == 1 ? node.label(*function) : node.short_name(*function));
  }
  return join_some(list);
}

void add_once(pci::Functions& functions, const pci::Function* function) {
  const auto at = std::ranges::lower_bound(functions, function->address, {}, &pci::Function::address);
  if (at == functions.end() || *at != function) {
    functions.insert(at, function);
  }
}

bool versions_differ(const Driver& driver) {
  // nvidia-smi prints only the first two parts of the library's version.
  return driver.version_mismatch ||
         (!driver.module_version.empty() && !driver.library_version.empty() &&
          !(driver.module_version + '.').starts_with(driver.library_version + '.'));
}

bool is_logged(const Node& node, LogEvent::Cause cause) {
  return node.log && std::ranges::count(node.log->events, cause, &LogEvent::cause) != 0;
}

std::set<pci::Address> devices_logged(const Node& node, std::initializer_list<LogEvent::Kind> kinds) {
  std::set<pci::Address> devices;
  for (const auto kind : kinds) {
    for (const LogEvent* event : node.events(kind)) {
      if (event->device) {
        devices.insert(*event->device);
      }
    }
  }
  return devices;
}

std::vector<std::string> log_evidence(const Node& node, LogEvent::Kind kind, const pci::Address& device,
                                      std::size_t most) {
  std::vector<std::string> lines;
  for (const LogEvent* event : node.events(kind)) {
    if (lines.size() < most && event->device == device &&
        std::ranges::count(lines, "log: " + event->line) == 0) {
      lines.push_back("log: " + event->line);
    }
  }
  return lines;
}

void append(std::vector<std::string>& lines, const std::vector<std::string>& more) {
  lines.insert(lines.end(), more.begin(), more.end());
}

} // namespace gpuvet
