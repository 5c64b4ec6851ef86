#include "gates/runtime/rules.hpp"

#include <algorithm>
#include <cmath>

namespace gpuvet::runtime {
namespace {

using active::NcclRun;
using active::Outcome;
using active::Variant;

constexpr double k_nccl_noise = 0.1;

std::string run_summary(const NcclRun& run) {
  return fmt::format("{} {}: {}{}{}", run.collective, in_words(run.variant),
                     run.bus_rate ? format_rate(*run.bus_rate) + " of bus bandwidth" : "no bandwidth",
                     run.transports.empty() ? "" : ", over ", transport_kinds(run));
}

void check_run(const Results& results, const NcclRun& run, Findings& findings) {
  const auto add = [&](const char* id, Severity severity, std::string summary, const char* expected,
                       std::string observed, const std::string& advice) {
    Finding finding{
        id, severity, {}, std::move(summary), expected, std::move(observed), {run_summary(run)}, advice};
    if (run.transfer.failed()) {
      for (const active::Transfer& size : run.sweep) {
        finding.evidence.push_back(
            fmt::format("at {}: {}", format_size(size.bytes), size.failed() ? damage_text(size) : "right"));
      }
      finding.brief = "NCCL gives wrong results";
      finding.follows = {"p2p-data", "host-data", "iommu-fault", "iommu-translated", "p2p-doubtful"};
    }
    add_new(findings, std::move(finding));
  };
  const NcclRun* control = results.run(Variant::p2p_disabled);
  if (run.transfer.failed()) {
    add("nccl-data", Severity::fail,
        fmt::format("NCCL's {} gave wrong results {}.", run.collective, in_words(run.variant)),
        "the right values on every rank", damage_text(run.transfer),
        control != nullptr && control->transfer.outcome == Outcome::delivered
            ? fmt::format("With P2P disabled the results are right, so set {}. `gpuvet p2p` names the pair "
                          "and the reason.",
                          settings_without_p2p(results))
            : "Run `gpuvet check --active` to find the GPU, link or pair at fault.");
  } else if (run.ranks == 1) {
    add("nccl-unverified", Severity::unknown, "NCCL ran with one rank, so nothing passed between GPUs.",
        "two ranks or more", "1 rank",
        "Use -g with the number of GPUs. Under mpirun, build nccl-tests with MPI=1: otherwise each process "
        "is rank 0 of its own job.");
  } else if (run.transfer.outcome == Outcome::unchecked && run.bus_rate) {
    add("nccl-unverified", Severity::unknown,
        "NCCL was timed, but nothing shows that its results were right.", "checked values",
        "no verdict on the values", "Run nccl-tests with -c 1, or run `gpuvet nccl`.");
  }
}

void check_diagnostics(const NcclRun& run, Findings& findings) {
  std::vector<std::string> problems;
  for (std::size_t i = 0; i < run.diagnoses.size(); ++i) {
    if (run.diagnoses[i] != active::Diagnosis::ok) {
      problems.push_back(run.diagnostics.at(i));
    }
  }
  if (problems.empty()) {
    return;
  }
  const auto worst = std::ranges::max_element(run.diagnoses);
  const bool failed = *worst == active::Diagnosis::broken_p2p;
  add_new(findings, {.id = "nccl-diagnostics",
                     .severity = failed ? Severity::fail : Severity::warn,
                     .summary = failed ? "NCCL's own diagnostics found pairs whose P2P does not work."
                                       : "NCCL's own diagnostics ask for a look.",
                     .expected = "[OK] on every line",
                     .observed = run.diagnostics.at(worst - run.diagnoses.begin()),
                     .evidence = problems,
                     .advice = "Run `gpuvet p2p` for the pair and the reason.",
                     .brief = "NCCL's diagnostics complain",
                     .follows = {"p2p-data", "iommu-translated", "acs-redirect"}});
}

bool comparable(const NcclRun& a, const NcclRun& b) {
  return a.bus_rate && b.bus_rate && a.ranks == b.ranks && a.ranks != 1 && a.collective == b.collective &&
         !a.transfer.failed() && !b.transfer.failed() && a.transfer.bytes == b.transfer.bytes;
}

void check_against_control(const Results& results, const NcclRun& run, Findings& findings) {
  const NcclRun* control = results.run(Variant::p2p_disabled);
  const bool compares = control != nullptr && comparable(run, *control);
  std::vector<std::string> evidence{run_summary(run)};
  if (compares) {
    evidence.push_back(run_summary(*control));
  }
  const double ratio = compares && control->bus_rate > 0.0 ? *run.bus_rate / *control->bus_rate : 1;
  // NCCL's log decides. Without it, only an equal speed is left to go by.
  const bool unused = run.transports.empty()
                          ? compares && std::abs(ratio - 1) < k_nccl_noise
                          : !run.transports.contains("P2P") && run.transports.contains("SHM");
  if (unused) {
    findings.push_back(
        {.id = "nccl-p2p-unused",
         .severity = Severity::info,
         .summary = fmt::format("NCCL {} P2P when run {}, so this says nothing about P2P.",
                                run.transports.empty() ? "seems not to have used" : "did not use",
                                in_words(run.variant)),
         .expected = "P2P, where it is faster",
         .observed = run.transports.empty() ? "the same speed as with P2P disabled" : "host memory",
         .evidence = evidence,
         .advice = "By default NCCL avoids P2P between GPUs that only the processor joins, and it cannot "
                   "use P2P that the driver does not offer. `gpuvet p2p` tests every pair."});
  } else if (ratio < 1 - k_nccl_noise) {
    const bool forced = run.variant == Variant::p2p_forced;
    findings.push_back(
        {.id = "nccl-p2p-slower",
         .severity = forced ? Severity::info : Severity::warn,
         .summary = fmt::format("NCCL is slower {} than with P2P disabled{}.", in_words(run.variant),
                                forced ? ", so do not raise NCCL_P2P_LEVEL on this machine" : ""),
         .expected = "at least " + format_rate(*control->bus_rate),
         .observed = format_rate(*run.bus_rate),
         .evidence = evidence,
         .advice =
             forced ? "Do not raise NCCL_P2P_LEVEL on this machine."
                    : fmt::format(
                          "`gpuvet p2p` names the slow pairs and the reason. Until that is mended, set {}.",
                          settings_without_p2p(results)),
         .brief = "NCCL slower with P2P",
         .follows = {"p2p-slower-than-staged", "iommu-translated", "acs-redirect"}});
  }
}

} // namespace

bool has_multicast(const Results& results) {
  return std::ranges::any_of(results.nccl, &NcclRun::nvls);
}

std::string settings_without_p2p(const Results& results) {
  return has_multicast(results) ? "NCCL_P2P_DISABLE=1 NCCL_NVLS_ENABLE=0" : "NCCL_P2P_DISABLE=1";
}

void check_nccl(const Results& results, Findings& findings) {
  for (const NcclRun& run : results.nccl) {
    check_run(results, run, findings);
    check_diagnostics(run, findings);
    if (run.variant != Variant::p2p_disabled && run.bus_rate && results.run(run.variant) == &run) {
      check_against_control(results, run, findings);
    }
  }
  if (!results.settings.empty()) {
    findings.push_back(
        {.id = "test-setting",
         .summary = fmt::format("A setting that is meant for tests is in force: {}.",
                                join_some(results.settings, 2)),
         .expected = "no such setting in production",
         .observed = results.settings.front(),
         .evidence = results.settings,
         .advice = "Remove it, unless a test on this machine shows that it is needed. GGML_CUDA_P2P must be "
                   "unset: 0 turns it on too.",
         .brief = "test setting in force"});
  }
}

} // namespace gpuvet::runtime
