#include "base/units.hpp"
#include "gates/runtime/rules.hpp"
#include "report/check_report.hpp"
#include "report/measurements_report.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

using active::Method;
using active::PairResult;
using active::Results;

constexpr std::size_t k_advice_indent = 13;

Cell transfer_cell(const active::Transfers& transfers, Method method) {
  const auto found = transfers.find(method);
  if (found == transfers.end()) {
    return {"-", Ink::dim};
  }
  const active::Transfer& transfer = found->second;
  return transfer.failed() ? Cell("WRONG", Ink::red)
         : transfer.rate   ? Cell(with_spread(transfer.rate, 1e9))
                           : Cell("ok");
}

void put_matrix(Page& page, const Results& results) {
  std::vector<Row> rows{{""}};
  for (const active::GpuResult& from : results.gpus) {
    rows.front().emplace_back(results.name(from.address), Ink::dim);
    Row row{{results.name(from.address), Ink::dim}};
    for (const active::GpuResult& to : results.gpus) {
      const PairResult* pair = results.pair(from.address, to.address);
      row.push_back(pair != nullptr ? rate_cell(results, *pair) : Cell(".", Ink::dim));
    }
    rows.push_back(std::move(row));
  }
  page.title("Copies from row to column, in GB/s");
  page.table(rows, 2);
  page.paragraph("(): no P2P, staged through the host. ?: the data was not checked.", {}, 2, Ink::dim);
}

std::string route_name(const PairResult& pair) {
  const active::RouteFacts& route = pair.route;
  return route.over_nvlink ? "NVLink"
         : route.kind      ? std::string(trim(fmt::format("{} {}", to_string(*route.kind), route.link)))
                           : "unknown";
}

// The slowest pair stands for each kind of route, unless all are asked for.
void put_pairs(Page& page, const Results& results) {
  std::vector<const PairResult*> shown;
  for (const PairResult& pair : results.pairs) {
    const auto alike = std::ranges::find_if(shown, [&](const PairResult* other) {
      return !page.style().verbose && route_name(*other) == route_name(pair) &&
             other->advertised == pair.advertised;
    });
    if (alike == shown.end()) {
      shown.push_back(&pair);
    } else if (runtime::direct_rate(pair) < runtime::direct_rate(**alike)) {
      *alike = &pair;
    }
  }
  std::vector<Row> rows{header_row(
      {"pair", "route", "copy", "write", "read", "both", "staged", "ceiling", "latency", "staged"})};
  for (const PairResult* pair : shown) {
    Row& row = rows.emplace_back(Row{results.name(*pair), route_name(*pair)});
    for (const Method method :
         {Method::copy, Method::write, Method::read, Method::both_ways, Method::staged}) {
      row.push_back(transfer_cell(pair->transfers, method));
    }
    row.insert(row.end(), {gigabytes(pair->route.ceiling), with_spread(pair->latency, 1e-6),
                           with_spread(pair->staged_latency, 1e-6)});
  }
  page.title(page.style().verbose
                 ? "Every pair, in GB/s and microseconds"
                 : "The slowest pair on each kind of route, in GB/s and microseconds (--verbose shows all)");
  page.table(rows, 2);
}

void put_host_transfers(Page& page, const Results& results) {
  std::vector<Row> rows{header_row({"", "address", "to GPU", "from GPU", "ceiling", "link under load"})};
  for (const active::GpuResult& gpu : results.gpus) {
    if (gpu.transfers.empty()) {
      continue;
    }
    const bool seen = !gpu.links.empty() && gpu.links.front().width != 0;
    rows.push_back({results.name(gpu.address), gpu.address.str(),
                    transfer_cell(gpu.transfers, Method::to_gpu),
                    transfer_cell(gpu.transfers, Method::from_gpu), gigabytes(gpu.host_ceiling),
                    seen ? pci::link_name(gpu.links.front().generation, gpu.links.front().width) : "-"});
    if (gpu.transfers.contains(Method::local_copy)) {
      rows.front().resize(rows.back().size());
      rows.front().insert(rows.front().end(), {{"driver's copy", Ink::dim}, {"kernel's copy", Ink::dim}});
      rows.back().insert(rows.back().end(), {transfer_cell(gpu.transfers, Method::local_copy),
                                             transfer_cell(gpu.transfers, Method::local_kernel)});
    }
  }
  if (rows.size() > 1) {
    page.title("Host transfers, in GB/s");
    page.table(rows, 2);
  }
}

void put_advice(Page& page, const Results& results, const runtime::Recommendations& advice) {
  constexpr std::size_t short_uuid =
      12; // CUDA takes a unique prefix, and UUIDs do not depend on its ordering.
  page.title("Recommended");
  for (const runtime::GpuGroup& group : advice.groups) {
    std::vector<std::string> names;
    std::vector<std::string> uuids;
    for (const pci::Address& member : group.members) {
      names.push_back(results.name(member));
      uuids.push_back(results.gpu(member)->uuid.substr(0, short_uuid));
    }
    page.paragraph(fmt::format("{}: {}.", join(names, ", "), group.reason),
                   fmt::format("  {} GPUs", names.size()), k_advice_indent);
    if (!uuids.front().empty()) {
      page.paragraph("CUDA_VISIBLE_DEVICES=" + join(uuids, ","), {}, k_advice_indent, Ink::dim);
    }
  }
  for (const runtime::ProgramSetting& setting : advice.settings) {
    page.paragraph(fmt::format("{}: {}.", setting.setting, setting.reason), "  " + setting.program,
                   k_advice_indent);
  }
}

std::string tool_summary(const active::ToolRun& run) {
  const auto name = runtime::tool_name(run.tool);
  if (std::ranges::count(run.problems, active::ToolFault::unchecked, &active::ToolProblem::fault) != 0) {
    return fmt::format("{} checked no data", name);
  }
  if (std::ranges::any_of(run.problems,
                          [](const auto& it) { return it.fault != active::ToolFault::no_peer_access; })) {
    return fmt::format("{} reported {}", name,
                       run.passed.empty() ? "problems"
                                          : "problems, and passed " + count_of(run.passed.size(), "test"));
  }
  std::vector<double> rates;
  for (const active::ToolRate& rate : run.rates) {
    if (rate.from && rate.to) {
      rates.push_back(rate.rate);
    }
  }
  if (run.passed.empty()) {
    return fmt::format("{} finished no test", name);
  }
  if (rates.empty()) {
    return fmt::format("{} passed {}", name, count_of(run.passed.size(), "test"));
  }
  const auto spread = active::Spread::of(rates);
  const auto range = spread.low == spread.high ? "" : gigabytes(spread.low) + " to ";
  return fmt::format("{} reported no wrong data, with P2P at {}{}", name, range, format_rate(spread.high));
}

// What went wrong is counted where there is any, so that no line about a failure counts successes.
std::string measurements_summary(const Results& results) {
  std::vector<std::string> parts;
  const auto say = [&](const auto& items, std::string_view noun, auto is_wrong, std::string_view wrong,
                       auto is_right, std::string_view right, std::string_view neither) {
    const auto wrongs = std::ranges::count_if(items, is_wrong);
    const auto rights = std::ranges::count_if(items, is_right);
    const auto all = count_of(items.size(), noun);
    if (wrongs != 0 || rights != 0) {
      parts.push_back(
          fmt::format("{} of {} {}", wrongs != 0 ? wrongs : rights, all, wrongs != 0 ? wrong : right));
    } else if (!items.empty()) {
      parts.push_back(fmt::format("{} {}", all, neither));
    }
  };
  const auto delivered = [](const active::Transfer& it) { return it.outcome == active::Outcome::delivered; };
  say(
      results.devices, "device", [](const auto& it) { return it.kernel.failed(); }, "left wrong data",
      [&](const auto& it) { return delivered(it.kernel); }, "ran a checked kernel", "ran no checked kernel");
  say(results.pairs, "directed pair", &PairResult::broken, "failed over P2P", &PairResult::verified,
      "delivered the right data over P2P",
      std::ranges::any_of(results.pairs, &PairResult::advertised) ? "had no P2P data checked"
                                                                  : "had no P2P to test");
  say(
      results.nccl, "NCCL run", [](const auto& it) { return it.transfer.failed(); }, "gave wrong results",
      [&](const auto& it) { return delivered(it.transfer); }, "gave the right results",
      "gave no checked results");
  if (results.soak && results.soak->finished()) {
    parts.push_back(fmt::format("{} soaked for {}", count_of(results.soak->devices.size(), "device"),
                                active::soak_time(results.soak->planned_seconds)));
  }
  std::ranges::transform(results.tools, std::back_inserter(parts), tool_summary);
  return join(parts, "; ");
}

// The reason for a verdict other than a pass stands next to it.
std::string closing_line(const Results& results, const Verdict& verdict) {
  auto summary = measurements_summary(results);
  if (verdict.findings().empty() || verdict.findings().front().severity == Severity::info) {
    return summary;
  }
  const Finding& worst = verdict.findings().front();
  const auto reason = worst.brief.empty() ? worst.summary : worst.brief + '.';
  return summary.empty() ? reason : fmt::format("{} Tested: {}.", reason, summary);
}

} // namespace

std::string with_spread(const std::optional<active::Spread>& spread, double unit) {
  if (!spread) {
    return "-";
  }
  const double value = spread->median / unit;
  const double share = spread->median > 0 ? 50 * (spread->high - spread->low) / spread->median : 0;
  return fmt::format("{:.{}f}{}", value, value < 10 ? 2 : 1,
                     share >= 0.5 ? fmt::format(" ±{:.0f}%", share) : "");
}

std::string gigabytes(std::optional<double> rate) {
  return rate ? std::string(before(format_rate(*rate), " ")) : "-";
}

Cell rate_cell(const Results& results, const PairResult& pair) {
  const auto stop =
      std::ranges::find(results.stops, std::vector{pair.from, pair.to}, &active::TestStop::subjects);
  if (pair.broken() || stop != results.stops.end()) {
    const bool hung = stop != results.stops.end() && stop->reason == active::Reason::hang;
    return {hung ? "HUNG" : pair.broken() && pair.error.empty() ? "WRONG" : "ERROR", Ink::red};
  }
  if (!pair.advertised) {
    const Cell staged = transfer_cell(pair.transfers, Method::staged);
    return {fmt::format("({})", before(staged.text, " ")), staged.ink == Ink::red ? Ink::red : Ink::dim};
  }
  const auto rate = runtime::direct_rate(pair);
  if (!pair.verified()) {
    return {(rate ? gigabytes(rate) : "") + "?", Ink::magenta};
  }
  return {rate ? gigabytes(rate) : "ok", runtime::slower_than_staged(pair) ? Ink::yellow : Ink::green};
}

void put_test_summary(Page& page, const Results& results) {
  if (const auto summary = measurements_summary(results); !summary.empty()) {
    page.blank_line();
    page.paragraph(summary, "Tested:", 8);
  }
  if (!results.pairs.empty()) {
    put_matrix(page, results);
  }
  put_soak(page, results);
}

std::string measurements_text(const Results& results, const Verdict& verdict,
                              const runtime::Recommendations& advice, Style style) {
  Page page(style);
  const std::string place = !results.host.empty() ? results.host
                            : results.pasted      ? "Pasted output"
                                                  : "This machine";
  page.paragraph(fmt::format("{}{}{}{}", results.simulated ? "SIMULATED " : "", place,
                             results.driver.empty() ? "" : ": driver " + results.driver,
                             results.simulated ? " (every figure comes from a model)" : ""),
                 {}, 0, Ink::bold);
  put_host_transfers(page, results);
  if (!results.pairs.empty()) {
    put_pairs(page, results);
    put_matrix(page, results);
  }
  if (!results.nccl.empty()) {
    put_nccl_runs(page, results);
  }
  put_soak(page, results);
  put_findings(page, verdict);
  if (!advice.groups.empty() || !advice.settings.empty()) {
    put_advice(page, results, advice);
  }
  page.blank_line();
  page.paragraph(closing_line(results, verdict), {to_string(verdict.status()), ink_of(verdict.status())}, 9);
  return page.str();
}

} // namespace gpuvet
