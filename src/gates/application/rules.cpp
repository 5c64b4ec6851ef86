#include "gates/application/rules.hpp"

#include "base/text.hpp"
#include "gates/application/answer_text.hpp"
#include "model/probe/metrics.hpp"

namespace gpuvet::application {

void note_deployment(const probe::Run& run, const Standard& standard, Findings& findings) {
  if (!standard.baseline) {
    return;
  }
  std::vector<std::string> changes;
  for (const auto& [name, field] : probe::k_deployment_fields) {
    const auto& now = run.deployment.*field;
    const auto& before = standard.baseline->deployment.*field;
    if (now != before) {
      changes.push_back(fmt::format("{} is {}, and was {}", replace_all(name, "_", " "),
                                    now.empty() ? "not stated" : now,
                                    before.empty() ? "not stated" : before));
    }
  }
  if (!changes.empty()) {
    findings.push_back(
        {.id = "llm-deployment",
         .severity = Severity::info,
         .summary = "Unlike in the baseline, " + join(changes, "; "),
         .expected = "the baseline's deployment, apart from the one thing under test",
         .observed = count_of(changes.size(), "difference"),
         .evidence = changes,
         .advice = "Change one thing at a time, so that a difference has one possible cause."});
  }
}

void note_fit(const probe::Run& run, const Standard& standard, Findings& findings) {
  const auto describe = [](const probe::Fit& fit) {
    std::vector<std::string> parts;
    if (fit.completions) {
      parts.emplace_back("it has no chat, so it was given text to continue");
    }
    if (fit.long_words) {
      parts.push_back(
          fmt::format("its context is short, so the long question had {} words", *fit.long_words));
    }
    if (fit.answer_tokens) {
      parts.push_back(fmt::format("an answer had room for {} tokens", *fit.answer_tokens));
    }
    if (fit.max_tokens) {
      parts.push_back(fmt::format("a timed request had room for {} tokens", *fit.max_tokens));
    }
    return parts.empty() ? "it took the whole workload" : join(parts, "; ");
  };
  const bool differs = standard.baseline && !run.is_timed_like(*standard.baseline);
  if (!run.is_complete() || (run.fit == probe::Fit{} && !differs)) {
    return;
  }
  Finding finding{.id = "llm-fit",
                  .severity = Severity::info,
                  .summary = fmt::format("The model was probed within its means: {}", describe(run.fit)),
                  .expected = "a model with chat, and a context that holds the workload",
                  .observed = describe(run.fit),
                  .evidence = {fmt::format("{} at {}", run.model, run.url)},
                  .advice = "Nothing to do, if the server is meant to be so.",
                  .brief = "workload cut down"};
  if (differs) {
    finding.severity = Severity::unknown;
    finding.summary = "The server takes other requests than the baseline's did, so the speeds do not compare";
    finding.expected = describe(standard.baseline->fit);
    finding.advice =
        "Start the server with the baseline's chat template and context, or save a new baseline.";
  }
  findings.push_back(std::move(finding));
}

Result<> check_baseline(const probe::Run& baseline) {
  if (!baseline.is_complete() || !probe::figure_of(baseline, probe::metrics().front())) {
    return invalid("this run did not finish, so it cannot be a baseline");
  }
  for (const probe::Answer& answer : baseline.answers) {
    if (const auto flaw = degeneracy(answer.reply)) {
      return invalid("this run cannot be a baseline, since its answer to '{}' is broken: {}", answer.name,
                     *flaw);
    }
  }
  return {};
}

} // namespace gpuvet::application
