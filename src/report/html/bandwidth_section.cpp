#include "gates/runtime/rules.hpp"
#include "report/html/sections.hpp"
#include "report/measurements_report.hpp"
#include "report/topology_report.hpp"

#include <algorithm>
#include <functional>

namespace gpuvet {
namespace {

struct HeatCell {
  Cell figure;
  std::string remark;
  double share = 0; // how deep the colour is, from 0 to 1
};

void add_heat_map(Element section, const std::vector<std::string>& names,
                  const std::function<HeatCell(std::size_t, std::size_t)>& cell_at) {
  const Element table = section.add("div", "scroll", "").add("table", "grid", "");
  const Element head = table.add("tr");
  head.add("th");
  for (std::size_t from = 0; from < names.size(); ++from) {
    head.add("th", names[from]);
    const Element row = table.add("tr");
    row.add("th", names[from]);
    for (std::size_t to = 0; to < names.size(); ++to) {
      const HeatCell heat = from == to ? HeatCell{} : cell_at(from, to);
      const bool stands_out = heat.figure.ink != Ink::green && heat.figure.ink != Ink::dim;
      row.add("td", stands_out ? css_class(heat.figure.ink) : "", heat.figure.text)
          .set("style", fmt::format("--share:{:.2f}", std::clamp(heat.share, 0.0, 1.0)))
          .add("small", heat.remark);
    }
  }
}

void add_measured_rates(Element section, const active::Results& results) {
  section.add(
      "p",
      fmt::format("{} copies from row to column, in GB/s and as a share of the route's computed ceiling. "
                  "Deeper is closer to it. (): no P2P, staged through the host. ?: the data was not checked.",
                  results.simulated ? "Simulated" : "Measured"));
  const auto names =
      list_of(results.gpus, [&](const active::GpuResult& gpu) { return results.name(gpu.address); });
  add_heat_map(section, names, [&](std::size_t from, std::size_t to) {
    const auto* pair = results.pair(results.gpus[from].address, results.gpus[to].address);
    if (pair == nullptr) {
      return HeatCell{.remark = "not tested"};
    }
    HeatCell heat{.figure = rate_cell(results, *pair), .remark = pair->route.over_nvlink ? "NVLink" : ""};
    const auto rate =
        pair->advertised ? runtime::direct_rate(*pair) : pair->transfers.rate(active::Method::staged);
    if (const auto ceiling = pair->route.ceiling; rate && ceiling > 0 && heat.figure.ink != Ink::red) {
      heat.share = *rate / *ceiling;
      heat.remark = fmt::format("{:.0f}% of {}", 100 * heat.share, gigabytes(ceiling));
    }
    return heat;
  });
}

void add_ceilings(Element section, const Node& node) {
  section.add("p").append_prose(
      "Nothing was measured: `gpuvet check --active` does that. These are the computed ceilings of the "
      "PCIe routes from row to column, in GB/s. Deeper is closer to the best of them.");
  const auto gpus = node.gpus();
  const auto names = list_of(gpus, [&](const auto* gpu) { return node.short_name(*gpu); });
  double best = 1;
  for (const Pair& pair : all_pairs(node)) {
    best = pair.between_gpus() ? std::max(best, pair.route.ceiling.value_or(0)) : best;
  }
  add_heat_map(section, names, [&](std::size_t from, std::size_t to) {
    const Pair pair = pair_between(node, *gpus[from], *gpus[to]);
    const auto ceiling = pair.route.ceiling;
    return HeatCell{ceiling ? gigabytes(ceiling) : "?", pair.over_nvlink ? "has NVLink" : "",
                    ceiling.value_or(0) / best};
  });
}

} // namespace

void add_bandwidth_section(const WebPage& page, const Node& node) {
  if (const auto& results = node.measurements.active; results && !results->pairs.empty()) {
    add_measured_rates(page.section("bandwidth", "Bandwidth"), *results);
  } else if (node.gpus().size() > 1) {
    add_ceilings(page.section("bandwidth", "Bandwidth"), node);
  }
}

} // namespace gpuvet
