// Whether P2P matters to this workload, from the same probe with P2P off.

#include "base/text.hpp"
#include "gates/application/rules.hpp"
#include "model/probe/metrics.hpp"

#include <cmath>

namespace gpuvet::application {
namespace {

constexpr const char* k_harmful_p2p_advice =
    "Run `gpuvet p2p` with the server stopped, which names the pair and the cause. Until that is mended, set "
    "NCCL_P2P_DISABLE=1, leave GGML_CUDA_P2P unset, and give vLLM or SGLang --disable-custom-all-reduce.";

// The worst that a run shows, apart from its speed.
struct Soundness {
  Severity severity = Severity::info;
  std::string summary = "It answers rightly";

  Soundness(const probe::Run& run, const Standard& standard) {
    Findings findings;
    if (run.launch && run.launch->exit_status) {
      judge_launch(run, standard, findings);
    }
    judge_faults(run, standard, findings);
    judge_answers(run, standard, findings);
    for (const Finding& finding : findings) {
      if (finding.severity > severity) {
        severity = finding.severity;
        summary = finding.summary;
      }
    }
  }
};

struct ControlVerdict {
  Severity severity;
  std::string summary;
  std::string advice;
};

// The tails rest on a few requests, so only medians and throughput decide.
ControlVerdict verdict_on_speed(const probe::Run& run, double tolerance, std::vector<std::string>& evidence) {
  std::vector<std::string> better;
  std::vector<std::string> worse;
  for (const probe::Metric& metric : probe::metrics()) {
    const auto compared = probe::compare(run, *run.control, metric);
    if (!compared || metric.percentile > 50) {
      continue;
    }
    evidence.push_back(fmt::format("{} is {} with P2P and {} without", metric.title,
                                   metric.format(compared->now.value),
                                   metric.format(compared->before.value)));
    if (compared->shift != probe::Shift::noise && std::abs(compared->change) > tolerance) {
      (compared->shift == probe::Shift::better ? better : worse).push_back(evidence.back());
    }
  }
  if (!worse.empty() && better.empty()) {
    return {Severity::warn, "P2P slows this workload down: " + worse.back(), k_harmful_p2p_advice};
  }
  if (!better.empty()) {
    return {Severity::info,
            fmt::format("P2P matters to this workload: {}{}", better.back(),
                        worse.empty() ? "" : ", but " + worse.back()),
            "Keep P2P working on this machine."};
  }
  return {
      Severity::info,
      fmt::format("P2P does not matter to this workload: the speeds with and without it differ by noise, or "
                  "by less than {:g}%",
                  100 * tolerance),
      "Nothing to do. Another model, parallelism or --concurrency may depend on P2P all the same. llama.cpp "
      "copies between peers only when GGML_CUDA_P2P is set."};
}

ControlVerdict verdict_on_control(const probe::Run& run, const Standard& standard,
                                  std::vector<std::string>& evidence) {
  const probe::Run& control = *run.control;
  const Soundness with(run, standard);
  const Soundness without(control, standard);
  evidence = {"as it is: " + with.summary, "with P2P off: " + without.summary};
  const bool control_ran = control.launch && !control.launch->exit_status;
  if (control_ran && !control.launch->p2p_off) {
    return {Severity::warn, "The control says nothing about P2P, since P2P was not off in all its processes",
            "A script or sudo has undone the settings. While GPUVET_CONTROL is set, it must keep "
            "NCCL_P2P_DISABLE=1, leave GGML_CUDA_P2P unset, and give vLLM or SGLang "
            "--disable-custom-all-reduce."};
  }
  if (run.launch->p2p_off) {
    return {Severity::warn, "The control says nothing about P2P, since P2P was off in the first run too",
            "Take NCCL_P2P_DISABLE out of the command and the environment."};
  }
  if (with.severity == Severity::fail && without.severity == Severity::fail) {
    return {Severity::info, "The server fails with P2P off as well, so P2P is not the only cause",
            "Follow the other findings' advice."};
  }
  if (with.severity == Severity::fail && without.severity != Severity::unknown) {
    return {Severity::fail, "P2P breaks this workload: the server fails with it, and works without it",
            k_harmful_p2p_advice};
  }
  if (without.severity == Severity::fail || !run.is_complete() || !control.is_complete() ||
      !run.is_timed_like(control)) {
    return {Severity::warn, "The run with P2P off failed or took other requests, so the two do not compare",
            "Start the server by hand with NCCL_P2P_DISABLE=1, and read its output. NCCL then needs more of "
            "/dev/shm."};
  }
  if (with.severity == Severity::warn && without.severity == Severity::info && !standard.baseline) {
    return {Severity::warn, "The model gets answers wrong with P2P that it gets right without it",
            k_harmful_p2p_advice};
  }
  return verdict_on_speed(run, standard.profile.tolerance.value_or(k_default_tolerance), evidence);
}

} // namespace

void judge_control(const probe::Run& run, const Standard& standard, Findings& findings) {
  if (!run.control) {
    return;
  }
  std::vector<std::string> evidence;
  ControlVerdict verdict = verdict_on_control(run, standard, evidence);
  findings.push_back(
      {.id = "llm-control",
       .severity = verdict.severity,
       .summary = std::move(verdict.summary),
       .expected = "a server that is at least as good with P2P as without",
       .observed = "two runs, the second with P2P off",
       .evidence = std::move(evidence),
       .advice = std::move(verdict.advice),
       .brief = verdict.severity == Severity::fail ? "P2P breaks the model server" : "control without P2P"});
}

} // namespace gpuvet::application
