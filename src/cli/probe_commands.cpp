#include "cli/probe_commands.hpp"

#include "base/files.hpp"
#include "cli/check_command.hpp"
#include "cli/console.hpp"
#include "cli/probe_options.hpp"
#include "cli/process.hpp"
#include "measure/llm/serve.hpp"
#include "model/privacy/credentials.hpp"
#include "report/measurements_report.hpp"

#include <cerrno>

#include <sys/stat.h>
#include <unistd.h>

namespace gpuvet::cli {
namespace {

Options probe_deployment_options() {
  return {{"--model-revision", "TEXT", "Record the revision of the model's weights"},
          {"--image-digest", "TEXT", "Record the digest of the server's image"},
          {"--parallelism", "TEXT", "Record how the model is split, as in tp=4"},
          {"--label", "TEXT", "Record anything else about this run, as in 'P2P disabled'"}};
}

// This is checked before the run, which may take minutes.
Result<> check_probe_destination(const Arguments& arguments) {
  const auto path = arguments.text("--save");
  const auto folder = path.substr(0, path.rfind('/') + 1);
  if (::access(folder.empty() ? "." : folder.c_str(), W_OK) != 0) {
    return errno_failure(path, errno);
  }
  for (const char* option : {"--baseline", "--profile", "--api-key-file", "--ca-file"}) {
    struct stat output{};
    struct stat input{};
    if (::stat(path.c_str(), &output) == 0 && ::stat(arguments.text(option).c_str(), &input) == 0 &&
        output.st_dev == input.st_dev && output.st_ino == input.st_ino) {
      return invalid("--save would replace {}, the file of {}; choose another name", path, option);
    }
  }
  return {};
}

Result<> check_serving_options(const Arguments& arguments) {
  if (!arguments.has("--serve")) {
    return arguments.has("--control") ? invalid("--control needs --serve, to start the server a second time")
                                      : Result<>();
  }
  if (arguments.has("--from")) {
    return invalid("--serve starts a server on this machine, so it cannot go with --from");
  }
  return trim(arguments.text("--serve")).empty() ? invalid("--serve: the command is empty") : Result<>();
}

Result<probe::Run> run_planned_probe(const Arguments& arguments, const probe::ProbePlan& plan) {
  if (!arguments.has("--serve")) {
    return probe::run_probe(plan, tell);
  }
  return probe::serve_and_probe({arguments.text("--serve"), callers_environment()}, plan,
                                arguments.has("--control"), tell);
}

// A model server sends the same traffic as the tests do.
std::optional<probe::Fault> reason_to_hold_back(const Node& node) {
  const auto& results = node.measurements.active;
  if (results && results->hung()) {
    return probe::Fault{probe::Fault::Kind::held_back, "a GPU test hung"};
  }
  if (results && results->soak && results->soak->interrupted) {
    return probe::Fault{probe::Fault::Kind::held_back, "the soak was interrupted"};
  }
  if (results &&
      std::ranges::count(results->stops, active::Reason::declined, &active::TestStop::reason) != 0) {
    return probe::Fault{probe::Fault::Kind::held_back, "the GPU tests were declined"};
  }
  return std::nullopt;
}

Result<probe::Run> obtain_probe_run(const Arguments& arguments, const application::Standard& standard) {
  TRY(check_serving_options(arguments));
  if (arguments.has("--url")) {
    const probe::ProbePlan plan = TRY(plan_probe(arguments, standard));
    if (arguments.has("--save")) {
      TRY(check_probe_destination(arguments));
    }
    return run_planned_probe(arguments, plan);
  }
  for (const Option& option : probe_deployment_options() + Options{{"--save"}}) {
    if (arguments.has(option.key())) {
      return invalid("{} goes with --url, not with --from", option.key());
    }
  }
  probe::Run run = TRY(load_probe_run(arguments.text("--from")));
  TRY(check_saved_probe(arguments, standard, run));
  return run;
}

Result<Exit> run_probe_command(const Arguments& arguments) {
  if (arguments.has("--url") == arguments.has("--from")) {
    return invalid("give either --url, as in --url http://localhost:8000, or --from with a saved run");
  }
  const auto standard = TRY(load_probe_standard(arguments));
  if (arguments.has("--profile") && !standard.has_profile) {
    return invalid("{}: has no `application:` section, so it expects nothing of the server",
                   arguments.text("--profile"));
  }
  const probe::Run run = TRY(obtain_probe_run(arguments, standard));
  const Verdict verdict = check_node({}, {.probe = {{run, standard}}, .tests_only = true});
  const auto document = probe_json(run, standard.baseline, verdict);
  Result<> saved;
  if (const auto path = arguments.text("--save"); arguments.has("--save") && run.is_complete()) {
    saved = write_output(path, document);
  } else if (arguments.has("--save")) {
    tell(fmt::format("the run did not finish, so {} was not written", path));
  }
  TRY(print(arguments.format() == "json"
                ? document
                : probe_text(run, standard.baseline, verdict, output_style(arguments))));
  TRY(std::move(saved));
  return exit_of(verdict, arguments.has("--strict"));
}

} // namespace

Options application_options() {
  return {{"--url", "URL", "Question the OpenAI-compatible server at this address"},
          {"--serve", "COMMAND", "Start that server with this shell command, and stop it afterwards"},
          {"--control", "", "With --serve: probe it again with P2P off, and say whether P2P matters"},
          {"--model", "ID", "The model that it must serve (default: its only one)"},
          {"--api-key-file", "FILE", "Read its API key from here (default: GPUVET_API_KEY)"},
          {"--ca-file", "FILE", "Trust these certificates in place of the host's"},
          {"--wait", "TIME",
           "How long it may take to become ready (default: as for one request; 15m with --serve)"},
          {"--baseline", "FILE", "Hold its answers and speed against a run saved by `gpuvet probe --save`"},
          {"--tolerance", "PERCENT", "How much slower than the baseline still passes (default 10%)"},
          {"--concurrency", "N", "Timed requests in flight (default 4)"},
          {"--requests", "N", "Timed requests in all (default: 10 for each in flight)"},
          {"--max-tokens", "N", "Tokens in the answer to a timed request (default 64)"},
          {"--long-words", "N", "Words in the long question (default 1000)"}};
}

Result<> check_application_options(const Arguments& arguments) {
  if (arguments.has("--url")) {
    TRY(check_serving_options(arguments));
    const auto plan = TRY(plan_probe(arguments, TRY(load_probe_standard(arguments))));
    return arguments.has("--serve") && !arguments.has("--dry-run") ? probe::check_address_free(plan)
                                                                   : Result<>();
  }
  for (const Option& option : application_options()) {
    if (arguments.has(option.key())) {
      return invalid("{} needs --url", option.key());
    }
  }
  return {};
}

Result<application::ProbeResult> probe_server(const Arguments& arguments, const Node& node) {
  const auto standard = TRY(load_probe_standard(arguments));
  probe::ProbePlan plan = TRY(plan_probe(arguments, standard));
  if (standard.baseline) {
    plan.deployment = standard.baseline->deployment; // These commands state none, so none can differ.
  }
  if (const auto reason = reason_to_hold_back(node); reason && arguments.has("--serve")) {
    return application::ProbeResult{
        {.url = without_credentials(plan.endpoint.url), .workload = plan.workload, .obstacle = reason},
        standard};
  }
  return application::ProbeResult{TRY(run_planned_probe(arguments, plan)), standard};
}

std::vector<Command> probe_commands() {
  const Options own{
      {"--timeout", "TIME", "Give up on a request that has not finished by then (default 60s)"},
      {"--profile", "FILE", "Take the model, workload and limits from its `application:` section"},
      {"--save", "FILE", "Save the run, to serve as a baseline"},
      {"--from", "FILE", "Judge a saved run in place of a server"},
      {"--strict", "", "Exit with 1 on warnings too"},
      {"-v,--verbose", "", "Show notes and all evidence in full"}};
  return {{"probe", "Check that a model server answers rightly, and how fast",
           application_options() + own + probe_deployment_options(), run_probe_command}};
}

} // namespace gpuvet::cli
