#include "input/active/benchmark_text.hpp"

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
    // "transport/nvls.cc:244 NCCL WARN Cuda failure": only the source file tells what was being done.
    // From 2.30.7, "(function)" stands after it.
    auto head = trim(before(line, "NCCL WARN "));
    head = head.ends_with(')') ? head.substr(0, head.rfind(" (")) : head;
    const auto source = head.substr(head.rfind(' ') + 1);
    keep_line(run.warnings, contains(source, ".cc:") ? fmt::format("{}: {}", source, trim(*warning))
                                                     : std::string(trim(*warning)));
    return true;
  }
  if (const auto version = after(line, "NCCL version "); version && run.version.empty()) {
    run.version = Scanner(*version).take_while([](char c) { return is_digit(c) || c == '.'; });
  }
  const auto info = after(line, "NCCL INFO ");
  if (const auto via = after(info.value_or(""), " via "); via && contains(*info, " -> ")) {
    count_transport(trim(*via), run);
  }
  run.nvls = run.nvls || contains(info.value_or(""), "NVLS multicast support is available");
  return info.has_value();
}

std::optional<NcclFault> nccl_fault_in(std::string_view warning) {
  if (contains_any(warning, {"nvls.cc", "multicast.cc"}) &&
      contains_any(warning, {"Cuda failure", "Failed to bind"}) && !contains(warning, "out of memory")) {
    return NcclFault::multicast;
  }
  // Status 4 is a local protection error. The others, such as 12, come from the network.
  if (contains(warning, "Got completion") &&
      contains_any(warning, {"error 4,", "status=4 ", "IBV_WC_LOC_PROT_ERR"})) {
    return NcclFault::gpudirect;
  }
  if (contains(warning, "/dev/shm/") && contains_any(warning, {"failed to extend", "Error while creating"})) {
    return NcclFault::shared_memory;
  }
  return std::nullopt;
}

bool blames_nccl_library(std::string_view message) {
  // It was built for a newer CUDA than the driver's, or holds no code for this GPU.
  return contains_any(message, {"driver version is insufficient",
                                "API call is not supported in the installed CUDA driver",
                                "compiled with an unsupported toolchain", "no kernel image is available",
                                "named symbol not found", "invalid device function"});
}

} // namespace gpuvet::active
