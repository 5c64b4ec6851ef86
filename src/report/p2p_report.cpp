#include "report/p2p_report.hpp"

#include "base/lists.hpp"

namespace gpuvet {
namespace {

// CUDA takes a unique prefix, and UUIDs do not depend on its ordering.
std::string visible_devices_of(const active::Results& results, const runtime::GpuGroup& group) {
  constexpr std::size_t short_uuid = 12;
  return join(
      list_of(group.members,
              [&](const pci::Address& member) { return results.gpu(member)->uuid.substr(0, short_uuid); }),
      ",");
}

void put_all_reduce_gain(Page& page, const change::P2pGain& gain) {
  std::vector<std::string> rates;
  if (gain.earlier_bus_rate) {
    rates.push_back(format_rate(*gain.earlier_bus_rate) + " before");
  }
  for (const active::NcclRun& run : gain.results.nccl) {
    if (run.bus_rate) {
      rates.push_back(fmt::format("{} {}", format_rate(*run.bus_rate), in_words(run.variant)));
    }
  }
  page.blank_line();
  page.paragraph(
      gain.results.nccl.empty()
          ? "NCCL is not installed, so no all-reduce was run."
          : fmt::format("NCCL's all-reduce gave the right sums. Bus bandwidth: {}.", join(rates, ", ")));
}

} // namespace

std::string gain_text(const change::P2pGain& gain, Style style) {
  constexpr std::size_t indent = 18;
  const active::Results& results = gain.results;
  Page page(style);
  page.paragraph(fmt::format("{}P2P is verified on every directed pair, with the recipe {}",
                             results.simulated ? "SIMULATED (every figure comes from a model): " : "",
                             gain.recipe),
                 {}, 0, Ink::bold);
  std::vector<Row> rows{header_row({"PAIR", "STAGED", "DIRECT", "GAIN", ""})};
  rows.reserve(gain.pairs.size() + 1);
  for (const change::PairGain& pair : gain.pairs) {
    rows.push_back({fmt::format("{}->{}", results.name(pair.from), results.name(pair.to)),
                    format_rate(pair.staged),
                    format_rate(pair.direct),
                    {fmt::format("{:.1f}x", pair.factor()), pair.factor() < 1 ? Ink::yellow : Ink::green},
                    {pair.crosses_sockets ? "across sockets" : "", Ink::dim}});
  }
  page.table(rows, 2);
  put_all_reduce_gain(page, gain);
  page.title("Recommended");
  for (const runtime::GpuGroup& group : gain.advice.groups) {
    const auto names =
        list_of(group.members, [&](const pci::Address& member) { return results.name(member); });
    page.paragraph(fmt::format("{}: {}.", join(names, ", "), group.reason),
                   &group == &gain.advice.groups.front() ? "  best group" : "  next group", indent);
    page.paragraph("CUDA_VISIBLE_DEVICES=" + visible_devices_of(results, group), {}, indent, Ink::dim);
  }
  for (const runtime::ProgramSetting& setting : gain.advice.settings) {
    page.paragraph(fmt::format("{}: {}.", setting.setting, setting.reason), "  " + setting.program, indent);
  }
  return page.str() + '\n';
}

Json gain_json(const change::P2pGain& gain) {
  const auto pair_json = [](const change::PairGain& pair) {
    return Json{{"from", pair.from.str()}, {"to", pair.to.str()},
                {"staged", pair.staged},   {"direct", pair.direct},
                {"gain", pair.factor()},   {"crosses_sockets", pair.crosses_sockets}};
  };
  const auto group_json = [&](const runtime::GpuGroup& group) {
    return Json{{"members", pci::to_strings(group.members)},
                {"slowest", group.slowest},
                {"visible_devices", visible_devices_of(gain.results, group)}};
  };
  const auto setting_json = [](const runtime::ProgramSetting& setting) {
    return Json{{"program", setting.program}, {"setting", setting.setting}, {"reason", setting.reason}};
  };
  return {{"recipe", gain.recipe},
          {"pairs", list_of(gain.pairs, pair_json)},
          {"nccl_ran", !gain.results.nccl.empty()},
          {"groups", list_of(gain.advice.groups, group_json)},
          {"settings", list_of(gain.advice.settings, setting_json)}};
}

Json module_json(const NvidiaModule& known) {
  const auto build_json = [](const ModuleBuild& build, const std::string& path) {
    return Json{{"version", or_null(build.version)},
                {"kind", or_null(build.kind)},
                {"srcversion", or_null(build.srcversion)},
                {"build_id", or_null(build.build_id)},
                {"path", or_null(path)}};
  };
  if (known.loaded.version.empty()) {
    return {};
  }
  return {{"loaded", build_json(known.loaded, known.loaded_path())},
          {"taint", or_null(known.taint)},
          {"installed",
           known.installed_path.empty() ? Json() : build_json(known.installed, known.installed_path)}};
}

} // namespace gpuvet
