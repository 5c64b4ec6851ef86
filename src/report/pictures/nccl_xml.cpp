#include "report/pictures/pictures.hpp"
#include "report/topology_report.hpp"

#include <algorithm>
#include <set>

namespace gpuvet {
namespace {

// NCCL matches these spellings of sysfs, and takes any other for Gen3.
constexpr std::array k_nccl_speeds{"2.5 GT/s PCIe",  "5.0 GT/s PCIe",  "8.0 GT/s PCIe",
                                   "16.0 GT/s PCIe", "32.0 GT/s PCIe", "64.0 GT/s PCIe"};

// NCCL reads each attribute that is left out from the sysfs of the machine that it runs on.
Element add_nccl_device(Element parent, const Node& node, const pci::Function& function) {
  const Element element = parent.add("pci").set("busid", function.address.str());
  if (function.class_code) {
    element.set("class", fmt::format("{:#06x}00", *function.class_code));
  }
  if (const auto id = function.id()) {
    element.set("vendor", fmt::format("{:#06x}", id->vendor))
        .set("device", fmt::format("{:#06x}", id->device));
  }
  const auto links = pci::links_above(node.tree, function);
  if (!links.empty() && links.front().width != 0 && links.front().achievable_generation != 0) {
    const auto generation = std::min<std::size_t>(links.front().achievable_generation, k_nccl_speeds.size());
    element.set("link_speed", k_nccl_speeds.at(generation - 1)).set("link_width", links.front().width);
  }
  return element;
}

constexpr int k_no_numa_node = -1; // NCCL's own word for it

// The NUMA node of the device, or else of another one on its root bus.
int nccl_numa_id(const Node& node, const pci::Function& device) {
  const auto root = node.tree.root_bus(device);
  return device.numa_node.value_or(root ? numa_node_of(node, *root).value_or(k_no_numa_node)
                                        : k_no_numa_node);
}

} // namespace

Result<std::string> topology_nccl(const Node& node) {
  auto devices = node.gpus();
  if (devices.empty()) {
    return invalid("no GPU was seen, so there is no topology to give NCCL");
  }
  std::ranges::copy(node.nics(), std::back_inserter(devices));
  // To NCCL, "none" beside a real id would be a further socket.
  std::set<int> numa_ids;
  for (const pci::Function* device : devices) {
    numa_ids.insert(nccl_numa_id(node, *device));
  }
  if (numa_ids.contains(k_no_numa_node) && numa_ids.size() > 2) {
    return invalid(
        "the input shows the NUMA node of only some devices; use `sudo lspci -nnvvv`, or a bundle");
  }
  const Markup document("system");
  document.root().set("version", 1).set("name", node.simulated ? "SIMULATED" : "gpuvet");
  std::map<int, Element> processors;
  std::map<pci::Address, Element> switches;
  for (const pci::Function* device : devices) {
    if (!node.tree.root_bus(*device)) {
      return invalid("the input does not show where {} is; use `sudo lspci -nnvvv`, or a bundle",
                     node.label(*device));
    }
    const int numa = numa_ids.contains(k_no_numa_node) ? k_no_numa_node : nccl_numa_id(node, *device);
    if (!processors.contains(numa)) {
      processors.emplace(numa, document.root().add("cpu").set("numaid", numa));
    }
    // NCCL names a switch by its upstream port, and leaves out the ports that face down.
    Element parent = processors.at(numa);
    const auto bridges = node.tree.ancestors(*device);
    for (std::size_t above = bridges.size() / 2 * 2; above != 0; above -= 2) {
      const pci::Function& upstream = *bridges[above - 1];
      if (!switches.contains(upstream.address)) {
        switches.emplace(upstream.address, add_nccl_device(parent, node, upstream));
      }
      parent = switches.at(upstream.address);
    }
    add_nccl_device(parent, node, *device);
  }
  // NCCL's parser would take the blank for one more attribute.
  return replace_all(document.indented(), " />", "/>");
}

} // namespace gpuvet
