#include "gates/seating.hpp"

#include "gates/health/rules.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

pci::Functions gpus_on_baseboard(const Node& node) {
  const bool has_switch = has_nvswitch(node);
  pci::Functions modules = node.gpus();
  std::erase_if(modules, [&](const pci::Function* gpu) {
    const DriverGpu* listed = node.driver.gpu_at(gpu->address);
    return find_gpu_module(gpu->name) == nullptr &&
           !contains_any(gpu->name, {"SXM", "OAM", "Instinct MI3"}) &&
           !(has_switch && fits_nvswitch_board(*gpu)) && (listed == nullptr || !health::is_module(*listed));
  });
  return modules;
}

// A device that has left the bus shows little of itself, and is taken to be like the modules beside it.
bool leads_to_modules(const Node& node, const pci::Functions& modules, const pci::Address& subject) {
  const pci::Function* named = node.tree.find(subject);
  if (named == nullptr || named->role == pci::Role::nvswitch || (!named->id() && named->name.empty())) {
    return true;
  }
  pci::Functions gpus = node.gpus();
  std::erase_if(gpus, [&](const pci::Function* gpu) {
    return gpu->address != subject && !node.tree.is_below(*gpu, subject);
  });
  return !gpus.empty() && std::ranges::all_of(gpus, [&](const pci::Function* gpu) {
    return std::ranges::any_of(modules, [&](const pci::Function* known) {
      return known == gpu || (gpu->id() ? known->id() == gpu->id() : gpu->name.empty());
    });
  });
}

} // namespace

void fit_advice_to_hardware(const Node& node, Verdict& verdict) {
  const auto modules = gpus_on_baseboard(node);
  const auto is_on_board = [&](const pci::Address& subject) {
    return leads_to_modules(node, modules, subject);
  };
  verdict.reword([&](Finding& finding) {
    if (!modules.empty() && !finding.board_advice.empty() &&
        std::ranges::all_of(finding.subjects, is_on_board)) {
      finding.advice = finding.board_advice;
    }
  });
}

} // namespace gpuvet
