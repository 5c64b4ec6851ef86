#include "report/each_report.hpp"

#include <algorithm>

namespace gpuvet {

std::string device_runs_text(const std::vector<DeviceRun>& runs, Style style) {
  std::vector<Row> rows{header_row({"device", "profile", "UUID", "time", "result"})};
  std::size_t succeeded = 0;
  for (const DeviceRun& run : runs) {
    Row& row = rows.emplace_back(
        Row{run.index, run.profile, run.uuid, run.status ? format_duration(run.time) : "-"});
    if (run.status == 0) {
      ++succeeded;
      row.emplace_back("ok", Ink::green);
    } else {
      row.emplace_back(run.status ? fmt::format("exit {}", *run.status)
                                  : "not run: " + run.status.error().message,
                       Ink::red);
    }
  }
  Page page(style);
  page.table(rows);
  const Status status = succeeded == runs.size() ? Status::pass : Status::fail;
  page.blank_line();
  page.paragraph(
      fmt::format("The command succeeded on {} of {}.", succeeded, count_of(runs.size(), "MIG device")),
      {to_string(status), ink_of(status)}, 6);
  return page.str();
}

} // namespace gpuvet
