// Requests that got no usable answer.

#include "base/text.hpp"
#include "gates/application/rules.hpp"
#include "model/probe/metrics.hpp"

namespace gpuvet::application {
namespace {

using probe::Fault;

std::string http_advice(int status) {
  if (status == 401 || status == 403) {
    return "Give the server's API key with --api-key-file, or in GPUVET_API_KEY.";
  }
  if (status == 400 || status == 413 || status == 422) {
    return "If the prompt is longer than the server's context, lower --long-words or --max-tokens, or leave "
           "them out.";
  }
  if (status == 429) {
    return "Lower --concurrency, or probe the server behind its rate limiter.";
  }
  if (status >= 502 && status <= 504) {
    return "If the model is still loading, raise --wait. Otherwise read the server's log.";
  }
  return status >= 500
             ? "Read the server's log, then run `gpuvet check` for a GPU error at the same time."
             : "Give --url the address of the OpenAI-compatible API itself, as in http://localhost:8000.";
}

Finding finding_for(const probe::Run& run, const Fault& fault) {
  const auto make = [&](std::string id, std::string summary, std::string expected, std::string advice) {
    const bool undecided = fault.kind == Fault::Kind::client || fault.kind == Fault::Kind::model_choice ||
                           fault.kind == Fault::Kind::held_back;
    return Finding{.id = std::move(id),
                   .severity = undecided ? Severity::unknown : Severity::fail,
                   .summary = std::move(summary),
                   .expected = std::move(expected),
                   .observed = fault.detail.empty() ? "no reason was given" : fault.detail,
                   .advice = std::move(advice),
                   .follows = {"llm-exited"}};
  };
  switch (fault.kind) {
  case Fault::Kind::unreachable:
    return make(
        "llm-unreachable", "No HTTP server answers at " + run.url, "a connection, and an HTTP answer",
        "Check that the server runs, and its address, port and scheme. If it is still starting, raise "
        "--wait.");
  case Fault::Kind::tls:
    return make(
        "llm-tls", "No trusted connection can be made to " + run.url,
        "a valid certificate for that name, from a trusted authority",
        "Name a private authority with --ca-file, and use the host name that is in the certificate. If "
        "the server has no TLS, use http://.");
  case Fault::Kind::timeout:
    return make("llm-timeout", "The server did not finish an answer in time",
                "a whole answer within --timeout",
                "If the model is just slow, raise --timeout. If it hangs on several GPUs, run `gpuvet p2p`.");
  case Fault::Kind::http:
    return make("llm-http",
                fault.status == 200 ? "The server does not speak the OpenAI API"
                                    : fmt::format("The server answered HTTP {}", fault.status),
                "HTTP 200 from an OpenAI-compatible API", http_advice(fault.status));
  case Fault::Kind::stream:
    return make("llm-stream", "The server's answer broke off, never ended or was malformed",
                "a stream of events that ends within the token limit",
                "Read the server's log for a crashed worker, then run `gpuvet check`. A gateway must pass "
                "server-sent events through.");
  case Fault::Kind::model:
    return make("llm-model", run.model.empty() ? "No model is served" : run.model + " is not served",
                run.model.empty() ? "a model" : run.model,
                "Start the server with that model, or correct the id in --model or the profile.");
  case Fault::Kind::model_choice:
    return make("llm-model", "Several models are served, and none was named", "one model to test",
                "Name it with --model.");
  case Fault::Kind::nan:
    return make("llm-answer", "The server answers HTTP 200, but its model computed NaN",
                "numbers that a working model could compute", k_corruption_advice);
  case Fault::Kind::held_back:
    return make(
        "llm-not-started", "The server was not started, since its GPU traffic could hang the machine",
        "GPU tests that ran to their end",
        "Follow the runtime gate's advice first. Without --active, the server is started regardless.");
  case Fault::Kind::client: break;
  }
  return make("llm-client", "gpuvet could not question the server", "a working libcurl.so.4 on this host",
              "Install libcurl (libcurl4 on Debian and Ubuntu), and check --ca-file and name resolution.");
}

void judge_timed_faults(const probe::Run& run, const Standard& standard, Findings& findings) {
  const auto replies = run.timed_replies();
  std::map<std::pair<Fault::Kind, int>, std::vector<const Fault*>> by_cause;
  for (const probe::Reply* reply : replies) {
    if (reply->fault) {
      by_cause[{reply->fault->kind, reply->fault->status}].push_back(&*reply->fault);
    }
  }
  const double rate = probe::error_rate(run).value_or(0);
  const double allowed = standard.profile.error_rate.value_or(0);
  for (const auto& [cause, faults] : by_cause) {
    Finding finding = finding_for(run, *faults.front());
    finding.summary += fmt::format(", for {} of {} timed requests", faults.size(), replies.size());
    finding.evidence = {
        fmt::format("the error rate is {:.3g}%, and the limit {:g}%", 100 * rate, 100 * allowed)};
    // A timeout ends the run, so its rate is not known. No rate of wrong arithmetic is allowed.
    if (rate <= allowed && run.is_complete() && cause.first != Fault::Kind::timeout &&
        cause.first != Fault::Kind::nan) {
      finding.severity = Severity::info;
    }
    findings.push_back(std::move(finding));
  }
}

} // namespace

void judge_faults(const probe::Run& run, const Standard& standard, Findings& findings) {
  const bool has_ended = run.launch && run.launch->exit_status;
  const auto add = [&](const Fault& fault, const std::string& stage) {
    findings.push_back(finding_for(run, fault));
    findings.back().evidence = {fmt::format("{}, {}", run.url, stage)};
    if (run.launch && !has_ended) {
      std::ranges::transform(run.launch->last_lines, std::back_inserter(findings.back().evidence),
                             [](const std::string& line) { return "output: " + line; });
    }
  };
  const auto known = findings.size();
  // A server that has ended cannot be reached, and `llm-exited` says why.
  if (has_ended && run.obstacle && !run.ready_seconds && run.obstacle->kind == Fault::Kind::unreachable) {
    return;
  }
  if (run.obstacle) {
    add(*run.obstacle, run.ready_seconds ? "after it had become ready" : "before it had produced any token");
  }
  for (const probe::Answer& answer : run.answers) {
    if (answer.reply.fault) {
      add(*answer.reply.fault, fmt::format("when asked '{}'", answer.name));
    }
  }
  judge_timed_faults(run, standard, findings);
  if (!run.is_complete() && findings.size() == known) {
    add({Fault::Kind::client, "the run stops early, and does not say why"}, "in a saved run");
  }
}

} // namespace gpuvet::application
