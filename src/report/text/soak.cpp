#include "report/measurements_report.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

Row soak_watch_cells(const active::WatchedGpu& gpu) {
  std::uint64_t errors = 0;
  std::uint64_t slowed = 0;
  for (const auto& [kind, count] : gpu.errors) {
    errors += count;
  }
  for (const auto& [kind, looks] : gpu.slowdowns) {
    slowed = std::max(slowed, gpu.suffered(kind) ? looks : 0);
  }
  return {gpu.hottest ? fmt::format("{} C", *gpu.hottest) : "-",
          slowed == 0 ? Cell("no") : Cell(fmt::format("{} of {} looks", slowed, gpu.looks), Ink::yellow),
          gpu.errors.empty() ? Cell("-")
                             : Cell(std::to_string(errors), errors == 0 ? Ink::plain : Ink::yellow)};
}

} // namespace

void put_soak(Page& page, const active::Results& results) {
  constexpr std::size_t short_uuid = 12;
  if (!results.soak || results.soak->devices.empty()) {
    return;
  }
  const active::Soak& soak = *results.soak;
  std::vector<Row> rows{
      header_row({"", "memory", "passes", "with host", "with peers", "hottest", "throttled", "errors"})};
  for (const active::SoakedDevice& device : soak.devices) {
    const auto amount = [](std::uint64_t bytes, bool is_wrong) {
      return is_wrong ? Cell("WRONG", Ink::red) : Cell(bytes != 0 ? format_size(bytes) : "-");
    };
    const auto& fault = device.fault;
    Row& row = rows.emplace_back(Row{
        device.mig ? device.uuid.substr(0, short_uuid) : results.name(device.address),
        amount(device.memory.bytes, device.memory.failed()), std::to_string(device.passes),
        amount(device.host_bytes, fault && !fault->peer), amount(device.peer_bytes, fault && fault->peer)});
    const auto gpu = std::ranges::find(soak.gpus, device.address, &active::WatchedGpu::address);
    const Row watched = gpu != soak.gpus.end() ? soak_watch_cells(*gpu) : Row{"-", "-", "-"};
    row.insert(row.end(), watched.begin(), watched.end());
  }
  const auto planned = active::soak_time(soak.planned_seconds);
  page.title(soak.finished()
                 ? "Soak of " + planned
                 : fmt::format("Soak, ended after {} of {}", active::soak_time(soak.seconds()), planned));
  page.table(rows, 2);
}

} // namespace gpuvet
