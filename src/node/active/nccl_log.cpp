#include "node/active/nccl_log.hpp"

#include <algorithm>

namespace gpuvet::active {
namespace {

constexpr std::size_t k_most_kept_lines = 16;

void keep_line(std::vector<std::string>& lines, std::string_view line) {
  if (lines.size() < k_most_kept_lines && std::ranges::count(lines, line) == 0) {
    lines.emplace_back(line);
  }
}

// "P2P/CUMEM/read", "SHM/direct/direct", "NET/IB/0/GDRDMA", and in old versions "direct shared memory".
void count_transport(std::string_view via, NcclRun& run) {
  const auto kind = contains(via, "shared memory") ? "SHM" : before(via, "/");
  if (kind == "P2P" || kind == "SHM" || kind == "NET") {
    ++run.transports[std::string(kind)];
  }
}

} // namespace

bool read_nccl_log_line(std::string_view line, NcclRun& run) {
  if (const auto diagnosis = after(line, "NCCL DIAG ")) {
    if (diagnosis->starts_with('[')) {
      keep_line(run.diagnostics, trim(*diagnosis));
    }
    return true;
  }
  if (const auto warning = after(line, "NCCL WARN ")) {
    keep_line(run.warnings, trim(*warning));
    return true;
  }
  if (const auto version = after(line, "NCCL version "); version && run.version.empty()) {
    run.version = Scanner(*version).take_while([](char c) { return is_digit(c) || c == '.'; });
  }
  const auto info = after(line, "NCCL INFO ");
  if (const auto via = after(info.value_or(""), " via "); via && contains(*info, " -> ")) {
    count_transport(trim(*via), run);
  }
  return info.has_value();
}

} // namespace gpuvet::active
