#include "pci/link.hpp"

#include <algorithm>

namespace gpuvet::pci {
namespace {

constexpr int k_packet_overhead = 24;
constexpr int k_first_flit_generation = 6;

double lane_rate(int generation) {
  if (generation <= 2) {
    return generation * 2.5e9 * 8 / 10 / 8;
  }
  const double transfers = 8e9 * (1 << std::min(generation - 3, 4));
  return transfers * (generation >= k_first_flit_generation ? 236.0 / 256 : 128.0 / 130) / 8;
}

int lower_known(int a, int b) {
  return a == 0 || b == 0 ? a + b : std::min(a, b);
}

// Switches and RDMA NICs stay at the speed that they trained at. Other devices, and the switch on a GPU's own
// card, may lower it to save power.
bool idles_slowly(const Function& device) {
  const bool on_card = device.is_bridge() && (device.vendor == k_vendor_amd_gpu ||
                                              device.vendor == k_vendor_intel || device.device == 0x1470);
  return on_card || !(device.is_bridge() || device.rdma);
}

Link join_ends(const Function* port, const Function& device) {
  const LinkEnd upper = port != nullptr ? port->link.value_or(LinkEnd{}) : LinkEnd{};
  const LinkEnd lower = device.link.value_or(LinkEnd{});
  Link link{.device = device.address,
            .width = lower.width != 0 ? lower.width : upper.width,
            .generation = lower.generation != 0 ? lower.generation : upper.generation,
            .capable_width = lower_known(upper.max_width, lower.max_width),
            .capable_generation = lower_known(upper.max_generation, lower.max_generation),
            .both_ends_known = upper.max_width != 0 && lower.max_width != 0};
  if (port != nullptr) {
    link.port = port->address;
  }
  // Some ports hardwire the target field; a link running above it proves that.
  const int target = upper.target_generation >= link.generation ? upper.target_generation : 0;
  link.achievable_generation = std::max(lower_known(link.capable_generation, target), link.generation);
  return link;
}

} // namespace

double Link::raw_rate() const {
  return lane_rate(achievable_generation) * width;
}

std::string link_name(int generation, int width) {
  return generation == 0 ? fmt::format("x{}", width) : fmt::format("Gen{} x{}", generation, width);
}

double payload_ceiling(int generation, int width, int payload) {
  return lane_rate(generation) * width * payload / (payload + k_packet_overhead);
}

const Function& card_edge(const Tree& tree, const Function& function) {
  const bool may_have_switch = function.role == Role::gpu &&
                               (function.vendor == k_vendor_amd_gpu || function.vendor == k_vendor_intel);
  const auto above = may_have_switch ? tree.ancestors(function) : Functions{};
  // The first Vega cards give their switch AMD's processor vendor id.
  const auto is_on_card = [&](const Function& bridge, PortType type) {
    const bool is_vega =
        bridge.vendor == k_vendor_amd && (bridge.device == 0x1470 || bridge.device == 0x1471);
    return (bridge.vendor == function.vendor || is_vega) && bridge.port_type == type;
  };
  const bool has_switch = above.size() >= 2 && is_on_card(*above[0], PortType::downstream) &&
                          is_on_card(*above[1], PortType::upstream);
  return has_switch ? *above[1] : function;
}

std::vector<Link> links_above(const Tree& tree, const Function& function, const Function* below) {
  const Function* device = &card_edge(tree, function);
  auto ports = tree.ancestors(*device);
  ports.push_back(nullptr);
  std::vector<Link> links;
  for (const Function* port : ports) {
    if (device == nullptr || device == below) {
      break;
    }
    if (!device->faces_down() && device->link) {
      if (Link link = join_ends(port, *device); link.width != 0) {
        link.achievable_generation =
            link.generation == 0 || idles_slowly(*device) ? link.achievable_generation : link.generation;
        links.push_back(link);
      }
    }
    device = port;
  }
  return links;
}

} // namespace gpuvet::pci
