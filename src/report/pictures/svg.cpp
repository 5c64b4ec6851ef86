#include "base/text.hpp"
#include "report/names.hpp"
#include "report/pictures/pictures.hpp"
#include "report/topology_report.hpp"

#include <algorithm>
#include <cmath>

namespace gpuvet {
namespace {

constexpr double k_margin = 8;
constexpr double k_heading_height = 26;
constexpr double k_processor_width = 36;
constexpr double k_box_width = 94;
constexpr double k_device_width = 290;
constexpr double k_box_height = 32;
constexpr double k_column_gap = 20;
constexpr double k_row_pitch = 38;
constexpr double k_text_inset = 6;
constexpr std::size_t k_device_characters = 46;

// The tree lies on its side, so that a large server grows downwards.
struct Box {
  TreeLine line;
  std::size_t column = 0;
  std::optional<std::size_t> parent;
  std::vector<std::size_t> children;
  double y = 0; // of its middle

  bool is_device() const { return line.function != nullptr && !line.function->is_bridge(); }
  double x() const {
    return k_margin + k_processor_width + k_column_gap +
           static_cast<double>(column) * (k_box_width + k_column_gap);
  }
  double right() const { return x() + (is_device() ? k_device_width : k_box_width); }
  std::string part() const {
    return line.function != nullptr ? line.function->address.str()
           : line.root              ? line.root->str()
                                    : "unplaced";
  }
};

// Each leaf gets a row, and each parent stands midway between its children.
std::vector<Box> lay_out_boxes(const Node& node, bool everything) {
  std::vector<Box> boxes;
  std::vector<std::size_t> path;
  for (TreeLine& line : draw_tree(node, everything)) {
    Box box{.column = line.depth()};
    box.line = std::move(line);
    path.resize(box.column);
    if (!path.empty()) {
      box.parent = path.back();
      boxes[path.back()].children.push_back(boxes.size());
    }
    path.push_back(boxes.size());
    boxes.push_back(std::move(box));
  }
  double y = k_heading_height + k_margin + k_box_height / 2;
  for (Box& box : boxes) {
    if (box.children.empty()) {
      box.y = std::exchange(y, y + k_row_pitch);
    }
  }
  for (auto box = boxes.rbegin(); box != boxes.rend(); ++box) {
    if (!box->children.empty()) {
      box->y = (boxes[box->children.front()].y + boxes[box->children.back()].y) / 2;
    }
  }
  return boxes;
}

Element add_rectangle(Element group, double x, double y, double width, double height) {
  return group.add("rect").set("x", x).set("y", y).set("width", width).set("height", height).set("rx", 4);
}

Element add_line_of_text(Element group, const Box& box, int line, std::string_view text) {
  return group.add("text", line == 0 ? "" : "small", text)
      .set("x", box.x() + k_text_inset)
      .set("y", box.y - 2.5 + 13 * line);
}

void draw_root_bus(Element group, const Node& node, const Box& box) {
  const auto numa = box.line.root ? numa_node_of(node, *box.line.root) : std::nullopt;
  add_line_of_text(group, box, 0, box.line.root ? box.line.root->str() : "unknown");
  add_line_of_text(group, box, 1,
                   numa            ? fmt::format("NUMA {}", *numa)
                   : box.line.root ? "root bus"
                                   : "place");
}

void draw_function(Element group, const Node& node, const Box& box) {
  const pci::Function& function = *box.line.function;
  const Cell kind = kind_cell(node, function);
  const Cell link = link_cell(node, function);
  const Cell state = state_cell(function);
  group.add("title", fmt::format("{} {} {} {} {}", function.address, kind.text, model_name(function),
                                 link.text, state.text));
  if (box.is_device()) {
    const Element first = add_line_of_text(group, box, 0, "");
    first.add("tspan", "name", shorten(kind.text, 15) + ' ');
    first.append_text(function.address.str() + ' ');
    const Cell& remark = function.lost || function.asleep ? state : link;
    first.add("tspan", css_class(remark.ink), remark.text);
    add_line_of_text(group, box, 1, shorten(model_name(function), k_device_characters));
    return;
  }
  const Cell& remark = !state.text.empty() ? state : !link.text.empty() ? link : kind;
  add_line_of_text(group, box, 0, function.address.str());
  add_line_of_text(group, box, 1, "")
      .add("tspan", css_class(remark.ink), replace_all(remark.text, "stream-port", "stream"));
}

std::string box_classes(const Box& box) {
  const pci::Function* function = box.line.function;
  if (function == nullptr) {
    return "box";
  }
  const Ink state = state_cell(*function).ink;
  return fmt::format("box {}{}", to_string(function->role),
                     state == Ink::red      ? " lost"
                     : state == Ink::yellow ? " redirects"
                                            : "");
}

void draw_wire(Element wires, const std::vector<Box>& boxes, const Box& box) {
  if (!box.parent && !box.line.root) {
    return;
  }
  const double left = box.x() - k_column_gap;
  const double from_y = box.parent ? boxes[*box.parent].y : box.y;
  wires.add("path", "wire", "")
      .set("data-part", box.part())
      .set("d", fmt::format("M{} {}h{}V{}H{}", left, from_y, k_column_gap / 2, box.y, box.x()));
}

} // namespace

std::string_view drawing_style() {
  return R"(
:root { color-scheme: light dark; --paper: #fff; --panel: #f3f5f7; --ink: #1b1f24; --faint: #59636e; --rule: #b9c1ca;
  --good: #17702f; --warn: #8a5a00; --bad: #c01c28; --unsure: #7a3db8; --route: #0b62d6;
  --gpu: #dff3e2; --nic: #e0ecfb; --amber: #ffeab8 }
@media screen and (prefers-color-scheme: dark) {
  :root { --paper: #12161b; --panel: #1d232b; --ink: #e4e9ee; --faint: #9ba6b2; --rule: #4a5561;
    --good: #62d27f; --warn: #f0bd4f; --bad: #ff8a85; --unsure: #cba3ff; --route: #6cb0ff;
    --gpu: #17351f; --nic: #172c47; --amber: #43330d } }
.drawing { background: var(--paper); font: 11px ui-monospace, "DejaVu Sans Mono", monospace }
.drawing text { fill: var(--ink) }
.drawing .small { font-size: 10px; fill: var(--faint) }
.drawing .name, .drawing .heading { font-weight: 700 }
.drawing .warn { fill: var(--warn); font-weight: 700 }
.drawing .bad { fill: var(--bad); font-weight: 700 }
.wire { fill: none; stroke: var(--rule); stroke-width: 1.5 }
.box rect { fill: var(--panel); stroke: var(--rule) }
.gpu rect { fill: var(--gpu) }
.nic rect { fill: var(--nic) }
.redirects rect { stroke: var(--warn) }
.lost rect { stroke: var(--bad); stroke-width: 2; stroke-dasharray: 4 3 }
)";
}

void draw_topology(Element svg, const Node& node, bool everything) {
  const auto boxes = lay_out_boxes(node, everything);
  const auto heading = heading_of(node);
  constexpr double character_width = 6.7;
  double width = k_margin + character_width * static_cast<double>(heading.size());
  double bottom = k_heading_height + k_margin + k_box_height;
  for (const Box& box : boxes) {
    width = std::max(width, box.right());
    bottom = std::max(bottom, box.y + k_box_height / 2);
  }
  svg.with_class("drawing").set("role", "img").set("aria-label", "The PCI tree");
  svg.set("viewBox", fmt::format("0 0 {:.0f} {:.0f}", width + k_margin, bottom + k_margin));
  svg.set("width", std::round(width + k_margin)).set("height", bottom + k_margin);
  svg.add("text", "heading", heading).set("x", k_margin).set("y", k_heading_height - k_margin);

  const Element wires = svg.add("g");
  const double top = k_heading_height + k_margin;
  const Element processor = svg.add("g", "box", "").set("data-part", k_processor_part);
  add_rectangle(processor, k_margin, top, k_processor_width, bottom - top);
  processor.add("text", "CPU").set("x", k_margin + 8).set("y", (top + bottom) / 2 + 4);
  for (const Box& box : boxes) {
    draw_wire(wires, boxes, box);
    const Element group = svg.add("g", box_classes(box), "").set("data-part", box.part());
    add_rectangle(group, box.x(), box.y - k_box_height / 2, box.right() - box.x(), k_box_height);
    (box.line.function == nullptr ? draw_root_bus : draw_function)(group, node, box);
  }
}

std::string topology_svg(const Node& node, bool everything) {
  const Markup document("svg");
  document.root().set("xmlns", "http://www.w3.org/2000/svg").add("style", drawing_style());
  draw_topology(document.root(), node, everything);
  return document.compact() + '\n';
}

} // namespace gpuvet
