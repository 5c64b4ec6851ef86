#include "gates/driver/rules.hpp"

#include <algorithm>

namespace gpuvet::driver {

pci::Functions expecting_driver(const Facts& facts) {
  pci::Functions gpus = facts.gpus;
  std::erase_if(gpus, [&](const pci::Function* gpu) {
    return std::ranges::count(facts.node.named_gpus, gpu->address) != 0 ||
           std::ranges::any_of(gpu->bars, [](const pci::Bar& bar) { return !bar.start; });
  });
  return gpus;
}

pci::Functions platform_casualties(const Facts& facts) {
  const auto usable = expecting_driver(facts);
  pci::Functions casualties = facts.node.gpus();
  std::erase_if(casualties, [&](const pci::Function* gpu) {
    return std::ranges::count(usable, gpu) != 0 ||
           std::ranges::count(facts.node.named_gpus, gpu->address) != 0;
  });
  return casualties;
}

std::string driver_gpu_name(const Node& node, int index) {
  const auto& address = node.driver.gpus.at(index).address;
  const pci::Function* function = address ? node.tree.find(*address) : nullptr;
  return function != nullptr ? node.short_name(*function) : fmt::format("the driver's GPU {}", index);
}

void GpuList::add(int index) {
  m_indices.insert(index);
}

std::vector<pci::Address> GpuList::addresses() const {
  std::vector<pci::Address> found;
  for (const int index : m_indices) {
    if (const auto& address = m_node->driver.gpus.at(index).address) {
      found.push_back(*address);
    }
  }
  return found;
}

std::string GpuList::names() const {
  std::vector<std::string> list;
  list.reserve(m_indices.size());
  for (const int index : m_indices) {
    list.push_back(driver_gpu_name(*m_node, index));
  }
  return join_some(list);
}

std::optional<Findings> judge(const Facts& facts) {
  const Node& node = facts.node;
  const bool was_asked = !node.driver.answer.is(Error::Kind::not_collected);
  const bool is_log_of_errors = !node.listed && !node.events(LogEvent::Kind::driver_error).empty();
  if (node.gpus().size() == node.named_gpus.size() &&
      (node.source != Source::text || !(was_asked || is_log_of_errors))) {
    return std::nullopt;
  }
  constexpr Rule rules[] = {check_bindings,      check_answer,     check_listing,  check_xids,
                            check_logged_errors, check_fabric,     check_nvlinks,  check_bar1,
                            check_p2p_status,    check_p2p_offers, check_registry, check_option_drift};
  Findings findings;
  for (const Rule rule : rules) {
    rule(facts, findings);
  }
  // lspci and the log can show that NVIDIA's driver is broken, but not that it works.
  const bool shows_health =
      was_asked || std::ranges::all_of(expecting_driver(facts), [](const pci::Function* gpu) {
        return gpu->driver && (gpu->vendor != pci::k_vendor_nvidia || gpu->passed_through());
      });
  if (node.source == Source::text && !shows_health && findings.empty()) {
    return std::nullopt;
  }
  if (node.source == Source::text && !shows_health &&
      std::ranges::count(findings, Severity::info, &Finding::severity) == std::ssize(findings)) {
    findings.push_back(unseen_finding("what NVIDIA's driver reports", node.driver.answer.error(),
                                      "Add the output of `nvidia-smi -q`."));
  }
  return findings;
}

} // namespace gpuvet::driver
