#pragma once

#include "model/pairs.hpp"
#include "report/text/terminal.hpp"

namespace gpuvet {

// The tree, pruned to GPUs, NICs, drives and NVSwitches unless the style is verbose, and the pair matrix.
std::string topology_text(const Node& node, Style style);
std::string topology_json(const Node& node, bool with_groups = false);

std::string route_text(const Node& node, const Pair& pair, Style style);
std::string route_json(const Node& node, const Pair& pair);

// The tree as table rows: each function's first cell is drawn with its branches.
struct TreeLine {
  std::string branches;
  const pci::Function* function = nullptr; // null on the line that names a root bus
  std::optional<pci::Bus> root;            // nothing where the place is unknown

  // 0 for a root bus, 1 for a function on it, and so on.
  std::size_t depth() const { return branches.size() / 2; }
};

std::vector<TreeLine> draw_tree(const Node& node, bool everything);

// The words that the terminal and the pictures share.
Cell kind_cell(const Node& node, const pci::Function& function);
Cell link_cell(const Node& node, const pci::Function& function);
// Red for a lost function, and yellow for a port that redirects.
Cell state_cell(const pci::Function& function);
Cell pair_cell(const Pair& pair);
std::optional<int> numa_node_of(const Node& node, pci::Bus root);
std::string root_title(const Node& node, const std::optional<pci::Bus>& root);
// Each row is a name and a value.
std::vector<Row> route_facts(const Node& node, const Pair& pair);

constexpr std::string_view k_matrix_legend =
    "PIX one switch; PXB several; PHB one host bridge; NODE two host bridges; SYS two NUMA nodes; NV NVLink; "
    "* ACS redirects; ? not in the input.";

// The address map: root windows, bridge windows and BARs, with what each level needs.
std::string bars_text(const Node& node, Style style);
std::string bars_json(const Node& node);

std::vector<Row> address_map_rows(const Node& node, bool everything);
std::string high_mmio_sentence(const Node& node);

} // namespace gpuvet
