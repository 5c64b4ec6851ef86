#include "input/active/input.hpp"

#include "base/clean_text.hpp"
#include "input/active/benchmark_text.hpp"
#include "input/active/stored.hpp"
#include "input/privacy/job_output.hpp"
#include "model/active/routes.hpp"
#include "model/privacy/credentials.hpp"

#include <algorithm>

namespace gpuvet::active {
namespace {

std::string version_in(std::string_view word) {
  const auto version = Scanner(word).take_while([](char c) { return is_digit(c) || c == '.'; });
  return std::string(version.substr(0, version.find_last_not_of('.') + 1));
}

void classify_stop(TestStop& stop) {
  for (const Variant variant : {Variant::as_is, Variant::p2p_forced, Variant::p2p_disabled}) {
    stop.variant = stop.step.ends_with(in_words(variant)) ? variant : stop.variant;
  }
  if (const auto rest = after(stop.message, k_fabric_manager_mismatch)) {
    const auto head = before(stop.message, k_fabric_manager_mismatch);
    stop.mismatch.emplace(version_in(head.substr(head.rfind(' ') + 1)), version_in(*rest));
  }
}

// NCCL tags every problem INFO, so only the words tell a failure from a notice.
Diagnosis diagnosis_in(std::string_view line) {
  if (line.starts_with("[OK]") || contains(line, "p2p: temporarily enabled")) {
    return Diagnosis::ok;
  }
  return contains_any(line, {"p2p: only ", "P2P edges verified", "p2p: write mismatch", "p2p: read mismatch"})
             ? Diagnosis::broken_p2p
             : Diagnosis::notice;
}

// NCCL returns "unhandled cuda error" for everything, and gives the reason in a warning.
void find_library_fault(const Results& results, TestStop& stop) {
  if (stop.stage != TestStage::nccl || stop.reason != Reason::error) {
    return;
  }
  for (const NcclRun& run : results.nccl) {
    const auto telling = std::ranges::find_if(run.warnings, blames_nccl_library);
    if (run.variant == stop.variant && telling != run.warnings.end()) {
      stop.message = *telling;
    }
  }
  stop.reason = blames_nccl_library(stop.message) ? Reason::bad_library : stop.reason;
}

} // namespace

void classify_causes(Results& results) {
  for (TestStop& stop : results.stops) {
    classify_stop(stop);
    find_library_fault(results, stop);
  }
  for (NcclRun& run : results.nccl) {
    run.diagnoses.resize(run.diagnostics.size());
    std::ranges::transform(run.diagnostics, run.diagnoses.begin(), diagnosis_in);
    for (const std::string& warning : run.warnings) {
      run.fault = run.fault ? run.fault : nccl_fault_in(warning);
    }
  }
  for (LoadError& error : results.errors) {
    error.logged = error.what.starts_with("log: ");
  }
}

Result<bool> ResultsReader::read(std::string_view text) {
  auto results =
      is_stored(text) ? std::optional(TRY(restore(TRY(clean_document(text))))) : read_benchmarks(text);
  if (results) {
    rewrite_quoted_texts(*results, [](std::string_view line) { return without_credentials(line); });
    classify_causes(*results);
    m_found.push_back(std::move(*results));
  }
  return results.has_value();
}

Result<> ResultsReader::read_attachments(const std::map<std::string, std::string>& attachments) {
  for (const auto& [name, content] : attachments) {
    if (const auto text = clean_text(content)) {
      TRY(read(*text).within(name));
    }
  }
  return {};
}

Result<> ResultsReader::add_to(Node& node) && {
  if (m_found.empty()) {
    return {};
  }
  Results all;
  // Figures that were never checked must not replace those that were.
  std::ranges::stable_partition(m_found, &Results::pasted);
  for (Results& results : m_found) {
    if (!results.host.empty() && !node.host.name.empty() && results.host != node.host.name &&
        !node.redacted) {
      return invalid("results that were measured on {} cannot be joined with input from {}", results.host,
                     node.host.name);
    }
    if (results.pasted && node.listed && node.inventory_confirmed &&
        results.gpus.size() > node.gpus().size()) {
      return invalid("results of {} cannot be joined with input from a machine that has {}",
                     count_of(results.gpus.size(), "GPU"), node.gpus().size());
    }
    if (results.pasted && node.listed) {
      describe_routes(node, results);
    }
    node.host.name = node.host.name.empty() ? results.host : node.host.name;
    all.merge(std::move(results));
  }
  node.simulated = all.simulated = node.simulated || all.simulated;
  node.measurements.active = std::make_shared<Results>(std::move(all));
  return {};
}

} // namespace gpuvet::active
