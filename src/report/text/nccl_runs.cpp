#include "report/measurements_report.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

// Small messages are bound by latency, and large ones by bandwidth.
void put_nccl_sweep(Page& page, const active::Results& results) {
  std::map<std::uint64_t, Row> by_size;
  std::vector<Row> rows{header_row({"size"})};
  for (const active::NcclRun& run : results.nccl) {
    for (const active::Transfer& size : run.sweep) {
      Row& row = by_size.try_emplace(size.bytes, Row{format_size(size.bytes)}).first->second;
      row.resize(rows.front().size(), "-");
      const double rate = size.rate ? size.rate->median : 0;
      row.push_back(size.failed() ? Cell("WRONG", Ink::red)
                    : rate > 0
                        ? Cell(fmt::format("{} ({:.0f})",
                                           gigabytes(rate * 2 * (run.ranks - 1) / std::max(run.ranks, 1)),
                                           1e6 * static_cast<double>(size.bytes) / rate))
                        : Cell("-"));
    }
    if (!run.sweep.empty()) {
      rows.front().emplace_back(in_words(run.variant), Ink::dim);
    }
  }
  for (auto& [bytes, row] : by_size) {
    rows.push_back(std::move(row));
  }
  if (!by_size.empty()) {
    page.title("By size: bus bandwidth in GB/s (and the time of one all-reduce in microseconds)");
    page.table(rows, 2);
  }
}

} // namespace

void put_nccl_runs(Page& page, const active::Results& results) {
  std::vector<Row> rows{
      header_row({"", "version", "ranks", "size", "algorithm", "bus", "values", "transport"})};
  for (const active::NcclRun& run : results.nccl) {
    std::vector<std::string> transports;
    transports.reserve(run.transports.size());
    for (const auto& [kind, channels] : run.transports) {
      transports.push_back(fmt::format("{} {}", channels, kind));
    }
    const bool right = run.transfer.outcome == active::Outcome::delivered;
    rows.push_back({fmt::format("{} {}", run.collective, in_words(run.variant)),
                    run.version.empty() ? "-" : run.version, run.ranks != 0 ? std::to_string(run.ranks) : "-",
                    run.transfer.bytes != 0 ? format_size(run.transfer.bytes) : "-",
                    with_spread(run.transfer.rate, 1e9), gigabytes(run.bus_rate),
                    right                   ? Cell("right", Ink::green)
                    : run.transfer.failed() ? Cell("WRONG", Ink::red)
                                            : Cell("unchecked", Ink::magenta),
                    transports.empty() ? "-" : join(transports, ", ")});
  }
  page.title("NCCL, in GB/s");
  page.table(rows, 2);
  if (!results.nccl_library.empty()) {
    page.paragraph("The library is " + results.nccl_library, {}, 2, Ink::dim);
  }
  put_nccl_sweep(page, results);
}

} // namespace gpuvet
