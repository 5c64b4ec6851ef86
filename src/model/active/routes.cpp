#include "model/active/routes.hpp"

#include "model/active/nvlink_rates.hpp"
#include "model/pairs.hpp"

#include <algorithm>

namespace gpuvet::active {
namespace {

std::optional<double> host_ceiling(const pci::Tree& tree, const pci::Function& gpu) {
  int payload = gpu.max_payload;
  for (const pci::Function* bridge : tree.ancestors(gpu)) {
    payload = bridge->max_payload != 0 ? std::min(payload, bridge->max_payload) : payload;
  }
  std::optional<double> ceiling;
  for (const pci::Link& link : pci::links_above(tree, gpu)) {
    if (payload != 0 && link.achievable_generation != 0) {
      const double rate = pci::payload_ceiling(link.achievable_generation, link.width, payload);
      ceiling = std::min(rate, ceiling.value_or(rate));
    }
  }
  return ceiling;
}

void describe_tested_gpu(const Node& node, const pci::Function& function, GpuResult& gpu) {
  gpu.index = function.gpu_index.value_or(gpu.index);
  gpu.host_ceiling = host_ceiling(node.tree, function);
  gpu.translated = function.iommu == pci::IommuMode::translated && !node.needs_acs();
  gpu.memory = function.memory;
  if (const DriverGpu* known = node.driver.gpu_at(gpu.address); known != nullptr && gpu.name.empty()) {
    gpu.name = known->name;
  }
  if (const pci::Bar* aperture = function.aperture()) {
    const pci::ResizableBar* resizable = function.resizable_bar(aperture->index);
    gpu.bar1 = aperture->size;
    gpu.largest_bar1 = resizable != nullptr ? std::optional(resizable->largest()) : std::nullopt;
  }
}

std::vector<std::string> describe_driver_keys(const Driver& driver) {
  std::vector<std::string> lines;
  if (!driver.loaded_options) {
    return lines;
  }
  const auto loaded = registry_keys(*driver.loaded_options);
  lines.reserve(loaded.size());
  for (const RegistryKey& key : loaded) {
    lines.push_back(fmt::format("{}={} is loaded", key.name, key.text));
  }
  for (const RegistryKey& key : registry_keys(driver.stored_options.value_or(ModuleOptions{}))) {
    if (std::ranges::count(loaded, key) == 0) {
      lines.push_back(fmt::format("{}={} is only on disk", key.name, key.text));
    }
  }
  return lines;
}

} // namespace

RouteFacts route_facts(const Node& node, const pci::Address& from, const pci::Address& to) {
  const pci::Function* source = node.tree.find(from);
  const pci::Function* target = node.tree.find(to);
  if (source == nullptr || target == nullptr) {
    return {};
  }
  const Pair pair = pair_between(node, *source, *target);
  const pci::Route& route = pair.route;
  if (pair.over_nvlink) {
    return nvlink_route(pair);
  }
  // Traffic that turns in a switch never reaches the IOMMU.
  const bool may_reach_processor = route.turn == nullptr || route.detoured() || !route.unread.empty();
  return {.kind = route.kind,
          .translated = route.iommu == pci::IommuMode::translated && may_reach_processor && !node.needs_acs(),
          .detoured = route.detoured(),
          .redirects = pci::addresses_of(route.redirects),
          .redirects_known = route.unread.empty(),
          .link = route.narrowest
                      ? pci::link_name(route.narrowest->achievable_generation, route.narrowest->width)
                      : "",
          .ceiling = route.ceiling};
}

void describe_routes(const Node& node, Results& results) {
  results.guest = node.host.role == HostRole::guest;
  results.container = node.host.in_container;
  results.driver = results.driver.empty() ? node.driver.module_version : results.driver;
  results.driver_keys = describe_driver_keys(node.driver);
  for (GpuResult& gpu : results.gpus) {
    if (const pci::Function* function = node.tree.find(gpu.address)) {
      describe_tested_gpu(node, *function, gpu);
    }
  }
  for (PairResult& pair : results.pairs) {
    pair.route = route_facts(node, pair.from, pair.to);
  }
}

} // namespace gpuvet::active
