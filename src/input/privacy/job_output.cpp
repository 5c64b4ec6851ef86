#include "input/privacy/job_output.hpp"

#include "base/scanner.hpp"
#include "input/active/benchmark_text.hpp"
#include "input/privacy/log_records.hpp"
#include "model/privacy/withheld.hpp"
#include "nvidia/cuda_abi.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

// The signs that nccl_fault_in looks for, and the fixed wording of NCCL, nccl-tests and CUDA.
constexpr std::string_view k_cause_phrases[] = {"nvls.cc",
                                                "multicast.cc",
                                                "driver version is insufficient",
                                                "no kernel image is available",
                                                "Cuda failure",
                                                "Failed to bind",
                                                "Got completion",
                                                "error 4,",
                                                "status=4 ",
                                                "IBV_WC_LOC_PROT_ERR",
                                                "/dev/shm/",
                                                "failed to extend",
                                                "Error while creating",
                                                "No space left on device",
                                                "Connection closed",
                                                "Connection refused",
                                                "Test NCCL failure",
                                                "Test CUDA failure",
                                                "Test timeout",
                                                "unhandled cuda error",
                                                "unhandled system error",
                                                "internal error",
                                                "invalid argument",
                                                "invalid usage",
                                                "remote process exited",
                                                "out of memory",
                                                "illegal memory access",
                                                "Error 802",
                                                "system not yet initialized"};

std::string_view version_at_start(std::string_view text) {
  return Scanner(text).take_while([](char c) { return is_digit(c) || c == '.'; });
}

std::string cause_in(std::string_view line) {
  if (const auto rest = after(line, active::k_fabric_manager_mismatch)) {
    const auto head = before(line, active::k_fabric_manager_mismatch);
    return fmt::format("version {}{}{}", version_at_start(head.substr(head.rfind(' ') + 1)),
                       active::k_fabric_manager_mismatch, version_at_start(*rest));
  }
  std::map<std::size_t, std::string_view> found;
  for (const auto phrase : k_cause_phrases) {
    if (const auto at = line.find(phrase); at != std::string_view::npos) {
      found.emplace(at, phrase);
    }
  }
  std::string kept;
  for (const auto& [at, phrase] : found) {
    kept += fmt::format("{} ", phrase);
  }
  return kept.append(k_withheld);
}

} // namespace

void rewrite_quoted_texts(active::Results& results,
                          const std::function<std::string(std::string_view)>& rewrite) {
  const auto rewrite_each = [&](std::vector<std::string>& texts) {
    std::ranges::transform(texts, texts.begin(), rewrite);
  };
  for (active::NcclRun& run : results.nccl) {
    rewrite_each(run.warnings);
    rewrite_each(run.diagnostics);
  }
  for (active::TestStop& stop : results.stops) {
    stop.message = rewrite(stop.message);
  }
  for (active::ToolRun& run : results.tools) {
    for (active::ToolProblem& problem : run.problems) {
      problem.message = rewrite(problem.message);
    }
  }
  for (active::LoadError& error : results.errors) {
    error.what = rewrite(error.what);
  }
  rewrite_each(results.settings);
}

void keep_judged(active::Results& results) {
  results.nccl_library = results.nccl_library.empty() ? "" : k_withheld; // It may lie in a user's home.
  for (active::ToolRun& run : results.tools) {
    for (active::ToolProblem& problem : run.problems) {
      problem.message = cause_in(problem.message);
    }
  }
  for (active::NcclRun& run : results.nccl) {
    std::ranges::transform(run.warnings, run.warnings.begin(), cause_in);
  }
  for (active::TestStop& stop : results.stops) {
    const bool quotes_output = stop.stage == active::TestStage::nccl ||
                               stop.code == static_cast<int>(cuda::Status::system_not_ready);
    if ((stop.reason == active::Reason::error && quotes_output) ||
        stop.reason == active::Reason::bad_library) {
      stop.message = cause_in(stop.message);
    }
  }
  for (active::LoadError& error : results.errors) {
    error.what = without_names(error.what);
  }
}

} // namespace gpuvet
