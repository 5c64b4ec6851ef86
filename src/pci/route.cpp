#include "pci/route.hpp"

#include <algorithm>
#include <array>

namespace gpuvet::pci {
namespace {

RouteClass class_through_processor(const Route& route, Bus from_root, Bus to_root) {
  if (from_root == to_root) {
    return RouteClass::phb;
  }
  const auto& a = route.from->numa_node;
  const auto& b = route.to->numa_node;
  return a && b && a != b ? RouteClass::sys : RouteClass::node;
}

void inspect_acs(const Function& port, Route& route) {
  if (port.acs && port.acs->redirects()) {
    route.redirects.push_back(&port);
  } else if (!port.acs && port.sight != Sight::full) {
    route.unread.push_back(&port);
  }
}

void find_redirects(Route& route) {
  const Function& from_top = route.up.empty() ? *route.from : *route.up.back();
  const Function& to_top = route.down.empty() ? *route.to : *route.down.front();
  // On an endpoint or an upstream port, ACS governs only the traffic between the functions of one device.
  const bool siblings = from_top.address.same_device(to_top.address);

  Functions hops{route.from};
  hops.insert(hops.end(), route.up.begin(), route.up.end());
  if (route.turn != nullptr) {
    hops.push_back(route.turn);
  }
  hops.insert(hops.end(), route.down.begin(), route.down.end());
  hops.push_back(route.to);
  for (const Function* hop : hops) {
    const bool may_be_port = hop->faces_down() || (hop->is_bridge() && !hop->port_type);
    if (may_be_port || (siblings && (hop == &from_top || hop == &to_top))) {
      inspect_acs(*hop, route);
    }
  }
  std::ranges::sort(route.redirects, {}, &Function::address);
}

IommuMode combined_mode(IommuMode a, IommuMode b) {
  for (const auto mode :
       {IommuMode::blocked, IommuMode::translated, IommuMode::unknown, IommuMode::identity}) {
    if (a == mode || b == mode) {
      return mode;
    }
  }
  return IommuMode::off;
}

void find_ceiling(const Tree& tree, Route& route) {
  // A redirected packet climbs to the root port and comes back, so the switch's uplink limits it too.
  const Function* top = route.detoured() ? nullptr : route.turn;
  for (const Function* end : {route.from, route.to}) {
    const auto links = links_above(tree, *end, top);
    if (links.empty() || links.front().device != card_edge(tree, *end).address) {
      route.narrowest.reset();
      return;
    }
    for (const Link& link : links) {
      if (!route.narrowest || link.raw_rate() < route.narrowest->raw_rate()) {
        route.narrowest = link;
      }
      for (const Function* side :
           {tree.find(link.device), link.port ? tree.find(*link.port) : nullptr, end}) {
        if (side != nullptr && side->max_payload != 0) {
          route.payload = route.payload == 0 ? side->max_payload : std::min(route.payload, side->max_payload);
        }
      }
    }
  }
  if (route.payload != 0 && route.narrowest->achievable_generation != 0) {
    route.ceiling =
        payload_ceiling(route.narrowest->achievable_generation, route.narrowest->width, route.payload);
  }
}

} // namespace

std::string_view to_string(RouteClass kind) {
  constexpr std::array names{"PIX", "PXB", "PHB", "NODE", "SYS"};
  return names.at(static_cast<std::size_t>(kind));
}

Route trace_route(const Tree& tree, const Function& from, const Function& to) {
  Route route{.from = &from, .to = &to, .up = tree.ancestors(from), .down = tree.ancestors(to)};
  while (!route.up.empty() && !route.down.empty() && route.up.back() == route.down.back()) {
    route.turn = route.up.back();
    route.up.pop_back();
    route.down.pop_back();
  }
  std::ranges::reverse(route.down);
  route.iommu = combined_mode(from.iommu, to.iommu);

  const auto from_root = tree.root_bus(from);
  const auto to_root = tree.root_bus(to);
  if (route.turn != nullptr) {
    route.kind = route.up.size() <= 1 && route.down.size() <= 1 ? RouteClass::pix : RouteClass::pxb;
  } else if (from_root && to_root) {
    route.kind = class_through_processor(route, *from_root, *to_root);
  }
  find_redirects(route);
  if (route.kind) {
    find_ceiling(tree, route);
  }
  return route;
}

} // namespace gpuvet::pci
