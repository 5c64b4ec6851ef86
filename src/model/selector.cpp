#include "model/selector.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

bool selects(std::string_view selector, const pci::Function& function) {
  const std::string lower = to_lower(selector);
  const auto index = parse_decimal(std::string_view(lower).substr(lower.starts_with("gpu") ? 3 : 0));
  return pci::parse_address(selector) == function.address ||
         (function.id() && pci::parse_device_id(selector) == function.id()) ||
         (index && function.gpu_index && std::cmp_equal(*index, *function.gpu_index)) ||
         (!function.uuid.empty() && lower == to_lower(function.uuid)) ||
         std::ranges::count(function.interfaces, selector) != 0;
}

} // namespace

Result<pci::Functions> select_all(const Node& node, std::string_view selector) {
  pci::Functions matches;
  for (const auto& [address, function] : node.tree.functions) {
    if (selects(selector, function)) {
      matches.push_back(&function);
    }
  }
  const auto stall =
      std::ranges::find(node.gaps, Error::Kind::timed_out, [](const Gap& gap) { return gap.error.kind; });
  if (matches.empty() && stall != node.gaps.end()) {
    return invalid("no device matches '{}', but not all of the machine could be read: {}", selector,
                   stall->error.message);
  }
  if (matches.empty() && node.gpus().empty() && !node.driver.gpus.empty()) {
    return invalid("no device matches '{}': the driver lists {}, but the input does not show where; add "
                   "`sudo lspci -nnvvv`",
                   selector, count_of(node.driver.gpus.size(), "GPU"));
  }
  if (matches.empty()) {
    return invalid(
        "no device matches '{}' (the machine has {}); give a PCI address, vendor:device, a UUID, gpuN or "
        "an interface name, as `gpuvet topo` lists them",
        selector, count_of(node.gpus().size(), "GPU"));
  }
  return matches;
}

Result<const pci::Function*> select_one(const Node& node, std::string_view selector) {
  const auto matches = TRY(select_all(node, selector));
  if (matches.size() > 1) {
    return invalid("'{}' matches {}; name one by its address", selector,
                   join_some(pci::to_strings(pci::addresses_of(matches))));
  }
  return matches.front();
}

} // namespace gpuvet
