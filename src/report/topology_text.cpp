#include "report/names.hpp"
#include "report/topology_report.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

using pci::Function;

Cell kind_cell(const Node& node, const Function& function) {
  if (function.gpu_index || !function.interfaces.empty()) {
    return {node.short_name(function), Ink::bold};
  }
  const bool is_port = function.is_bridge() && function.port_type;
  return {is_port ? to_string(*function.port_type) : to_string(function.role),
          is_port ? Ink::dim : Ink::plain};
}

// A link is shown at its lower end, at the speed that it can reach: an idle GPU runs slower.
Cell link_cell(const Node& node, const Function& function) {
  const auto links = pci::links_above(node.tree, function);
  if (links.empty() || links.front().device != function.address) {
    return {};
  }
  const pci::Link& link = links.front();
  const auto name = pci::link_name(link.achievable_generation, link.width);
  return link.width < link.capable_width
             ? Cell(fmt::format("{} of x{}", name, link.capable_width), Ink::yellow)
             : Cell(name);
}

Cell state_cell(const Function& function) {
  if (function.lost) {
    return {"lost", Ink::red};
  }
  if (function.asleep) {
    return {"asleep", Ink::dim};
  }
  if (function.faces_down() && function.acs && function.acs->redirects()) {
    return {"ACS redirect", Ink::yellow};
  }
  if (function.is_bridge() || !function.driver) {
    return {};
  }
  return function.driver->empty() ? "no driver" : *function.driver;
}

std::string root_title(const Node& node, const std::optional<pci::Bus>& root) {
  if (!root) {
    return "place unknown";
  }
  const auto placed = std::ranges::find_if(node.tree.functions, [&](const auto& entry) {
    return entry.second.numa_node && node.tree.root_bus(entry.second) == root;
  });
  return root->str() +
         (placed == node.tree.functions.end() ? "" : fmt::format(" (NUMA {})", *placed->second.numa_node));
}

void put_tree(Page& page, const Node& node) {
  std::vector<Row> rows;
  for (const TreeLine& line : draw_tree(node, page.style().verbose)) {
    if (line.function == nullptr) {
      rows.push_back({{root_title(node, line.root), Ink::bold}});
      continue;
    }
    const Function& function = *line.function;
    auto name = function.is_bridge() && !page.style().verbose ? "" : model_name(function);
    if (!function.slot.empty() && !function.is_bridge()) {
      name += fmt::format(", slot {}", function.slot);
    }
    rows.push_back({line.branches + function.address.str(), kind_cell(node, function),
                    link_cell(node, function), state_cell(function), name});
  }
  page.table(rows);
}

Cell pair_cell(const Pair& pair) {
  const pci::Route& route = pair.route;
  if (pair.over_nvlink) {
    return {pair.nvlinks ? fmt::format("NV{}", *pair.nvlinks) : "NV", Ink::green};
  }
  if (!route.kind) {
    return {"?", Ink::dim};
  }
  const std::string name(to_string(*route.kind));
  if (!route.redirects.empty()) {
    return {name + '*', route.detoured() ? Ink::yellow : Ink::plain};
  }
  return route.unread.empty() ? Cell(name, route.turn != nullptr ? Ink::green : Ink::plain)
                              : Cell(name + '?');
}

// GPUs run across, and GPUs and NICs down, since a server can have many more NICs.
void put_matrix(Page& page, const Node& node) {
  const auto gpus = node.gpus();
  auto peers = gpus;
  std::ranges::copy_if(node.nics(), std::back_inserter(peers),
                       [&](const Function* nic) { return nic->rdma || page.style().verbose; });
  if (gpus.empty() || peers.size() < 2) {
    return;
  }
  std::vector<Row> rows{{""}};
  for (const Function* gpu : gpus) {
    rows.front().emplace_back(node.short_name(*gpu), Ink::bold);
  }
  for (const Function* peer : peers) {
    Row& row = rows.emplace_back(Row{{node.short_name(*peer), Ink::bold}});
    for (const Function* gpu : gpus) {
      row.push_back(gpu == peer ? Cell("-", Ink::dim) : pair_cell(pair_between(node, *peer, *gpu)));
    }
  }
  page.blank_line();
  page.table(rows);
  page.blank_line();
  page.paragraph("PIX one switch; PXB several; PHB one host bridge; NODE two host bridges; SYS two NUMA "
                 "nodes; NV NVLink; "
                 "* ACS redirects; ? not in the input. `gpuvet route A B` follows one pair.",
                 {}, 0, Ink::dim);
}

} // namespace

std::string topology_text(const Node& node, Style style) {
  Page page(style);
  put_heading(page, node);
  page.blank_line();
  put_tree(page, node);
  put_matrix(page, node);
  if (node.gpus().empty()) {
    page.blank_line();
    page.line("No GPU was seen.");
  }
  return page.str();
}

} // namespace gpuvet
