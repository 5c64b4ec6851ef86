#pragma once

#include "node/pairs.hpp"
#include "report/terminal.hpp"

namespace gpuvet {

// The tree, pruned to GPUs, NICs, drives and NVSwitches unless the style is verbose, and the pair matrix.
std::string topology_text(const Node& node, Style style);
std::string topology_json(const Node& node);

std::string route_text(const Node& node, const Pair& pair, Style style);
std::string route_json(const Node& node, const Pair& pair);

// The tree as table rows: each function's first cell is drawn with its branches.
struct TreeLine {
  std::string branches;
  const pci::Function* function = nullptr; // null on the line that names a root bus
  std::optional<pci::Bus> root;            // nothing where the place is unknown
};

std::vector<TreeLine> draw_tree(const Node& node, bool everything);

} // namespace gpuvet
