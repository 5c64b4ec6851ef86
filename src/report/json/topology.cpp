#include "report/guest_report.hpp"
#include "report/json/common.hpp"
#include "report/topology_report.hpp"

#include <cmath>

namespace gpuvet {
namespace {

using pci::Function;

Json link_end_json(const pci::LinkEnd& link) {
  return {{"generation", nonzero_or_null(link.generation)},
          {"width", link.width},
          {"max_generation", nonzero_or_null(link.max_generation)},
          {"max_width", nonzero_or_null(link.max_width)},
          {"target_generation", nonzero_or_null(link.target_generation)}};
}

void add_capabilities(Json& json, const Function& function) {
  json["capabilities_seen"] = function.sight == pci::Sight::full;
  json["port_type"] = function.port_type ? Json(to_string(*function.port_type)) : Json();
  json["link"] = function.link ? link_end_json(*function.link) : Json();
  json["max_payload"] = nullptr;
  const auto& acs = function.acs;
  json["acs"] = acs ? Json{{"capability", acs->capability & 0x7f},
                           {"control", acs->control},
                           {"redirects", acs->redirects()}}
                    : Json();
  json["ats_enabled"] = or_null(function.ats_enabled);
  json["ari"] = function.has_ari || function.sight == pci::Sight::full ? Json(function.has_ari) : Json();
  json["ari_forwarding"] = or_null(function.ari_forwarding);
  const auto& sriov = function.sriov;
  json["sriov"] =
      sriov ? Json{{"total", sriov->total}, {"enabled", sriov->enabled}, {"bars", sriov->bars}} : Json();
  json["resizable_bars"] = Json::array();
  for (const auto& bar : function.resizable) {
    json["resizable_bars"].push_back({{"index", bar.index}, {"size", bar.size}, {"largest", bar.largest()}});
  }
  const auto& errors = function.errors;
  json["aer"] = errors ? Json{{"correctable", errors->correctable},
                              {"nonfatal", errors->nonfatal},
                              {"fatal", errors->fatal}}
                       : Json();
}

// The nulls hold the places of the keys that with_properties fills in.
Json device_json(const Function& function) {
  Json json{{"bdf", function.address},
            {"id", or_null(function.id())},
            {"role", to_string(function.role)},
            {"parent", or_null(function.parent)},
            {"name", or_null(function.name)},
            {"gpu_index", or_null(function.gpu_index)},
            {"uuid", or_null(function.uuid)},
            {"slot", or_null(function.slot)},
            {"numa_node", nullptr},
            {"driver", or_null(function.driver)},
            {"interfaces", function.interfaces},
            {"physical_function", or_null(function.physical_function)},
            {"lost", function.lost},
            {"bars", function.bars},
            {"windows", nullptr},
            {"iommu_group", or_null(function.iommu_group)},
            {"iommu", nullptr}};
  if (function.bridge && function.bridge->windows_known) {
    json["windows"] = {{"memory", or_null(function.bridge->memory)},
                       {"prefetchable", or_null(function.bridge->prefetchable)}};
  }
  add_capabilities(json, function);
  return json;
}

Json p2p_json(const DriverPair* pair) {
  const auto code = [](const std::optional<P2pStatus>& status) {
    return status ? Json(to_string(*status)) : Json();
  };
  return pair == nullptr ? Json()
                         : Json{{"read", code(pair->read)},
                                {"write", code(pair->write)},
                                {"atomics", code(pair->atomics)}};
}

Json pair_json(const Pair& pair) {
  const pci::Route& route = pair.route;
  pci::Functions hops = route.up;
  if (route.turn != nullptr) {
    hops.push_back(route.turn);
  }
  hops.insert(hops.end(), route.down.begin(), route.down.end());
  const auto& link = route.narrowest;
  return {{"from", route.from->address},
          {"to", route.to->address},
          {"class", route.kind ? Json(to_string(*route.kind)) : Json()},
          {"nvlinks", or_null(pair.nvlinks)},
          {"over_nvlink", pair.over_nvlink},
          {"p2p", p2p_json(pair.driver)},
          {"redirects", addresses_json(route.redirects)},
          {"redirects_known", route.kind && route.unread.empty()},
          {"hops", addresses_json(hops)},
          {"common_bridge", route.turn != nullptr ? Json(route.turn->address) : Json()},
          {"iommu", route.iommu == pci::IommuMode::unknown ? Json() : Json(to_string(route.iommu))},
          {"narrowest_link", link ? Json{{"port", or_null(link->port)},
                                         {"device", link->device},
                                         {"generation", nonzero_or_null(link->achievable_generation)},
                                         {"width", link->width}}
                                  : Json()},
          {"payload", nonzero_or_null(route.payload)},
          {"ceiling_bytes_per_second", route.ceiling ? Json(std::llround(*route.ceiling)) : Json()}};
}

} // namespace

std::string topology_json(const Node& node, bool with_groups) {
  Json devices = Json::array();
  for (const auto& [address, function] : node.tree.functions) {
    devices.push_back(with_properties(device_json(function), Property::List::devices, node, function));
  }
  Json json{{"schema", "gpuvet.topology/1"},
            {"simulated", node.simulated},
            {"complete", node.inventory == Inventory::complete},
            {"host", host_json(node)},
            {"devices", std::move(devices)},
            {"routes", list_of(all_pairs(node), pair_json)}};
  if (with_groups) {
    json["groups"] = groups_json(node);
  }
  return to_text(json);
}

std::string route_json(const Node& node, const Pair& pair) {
  Json json{{"schema", "gpuvet.route/1"}, {"simulated", node.simulated}};
  json.update(pair_json(pair));
  return to_text(json);
}

} // namespace gpuvet
