#include "report/names.hpp"
#include "report/pictures/pictures.hpp"
#include "report/topology_report.hpp"

namespace gpuvet {
namespace {

// Graphviz expands backslash sequences and HTML entities even between quotes.
std::string dot_label(std::vector<std::string> lines) {
  std::erase(lines, "");
  for (auto& line : lines) {
    line = replace_all(replace_all(replace_all(printable(line), "\\", "\\\\"), "\"", "\\\""), "&", "&amp;");
  }
  return fmt::format("label=\"{}\"", join(lines, "\\n"));
}

std::string dot_function(const Node& node, const pci::Function& function) {
  const Cell state = state_cell(function);
  const char* fill = state.ink == Ink::red             ? "mistyrose"
                     : state.ink == Ink::yellow        ? "moccasin"
                     : function.role == pci::Role::gpu ? "honeydew"
                     : function.role == pci::Role::nic ? "aliceblue"
                                                       : "white";
  return fmt::format("  \"{}\" [{}, fillcolor={}];\n", function.address,
                     dot_label({kind_cell(node, function).text, function.address.str(),
                                function.is_bridge() ? "" : model_name(function), state.text}),
                     fill);
}

} // namespace

std::string topology_dot(const Node& node, bool everything) {
  std::string text = fmt::format("graph gpuvet {{\n  graph [rankdir=LR, labelloc=t, {}];\n"
                                 "  node [shape=box, style=filled, fillcolor=white];\n",
                                 dot_label({heading_of(node)}));
  std::vector<std::string> path;
  for (const TreeLine& line : draw_tree(node, everything)) {
    path.resize(line.depth());
    if (line.function == nullptr) {
      path.push_back(root_title(node, line.root));
      text += fmt::format("  \"{}\" [shape=ellipse];\n", path.back());
      continue;
    }
    text += dot_function(node, *line.function);
    text += fmt::format("  \"{}\" -- \"{}\" [{}];\n", path.back(), line.function->address,
                        dot_label({link_cell(node, *line.function).text}));
    path.push_back(line.function->address.str());
  }
  return text + "}\n";
}

} // namespace gpuvet
