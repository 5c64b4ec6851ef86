#include "cli/check_command.hpp"

#include "change/kinds/mig/requests.hpp"
#include "cli/active_gate.hpp"
#include "cli/guest_options.hpp"
#include "cli/probe_commands.hpp"
#include "cli/saved_runtime.hpp"
#include "cli/source.hpp"
#include "cli/verdict_output.hpp"
#include "input/example.hpp"
#include "input/privacy/redact_node.hpp"
#include "report/redact_report.hpp"

namespace gpuvet::cli {
namespace {

// Like any program's output, a server's is reduced to the words that gpuvet knows.
void keep_known_output(probe::Run& run) {
  if (run.launch) {
    run.launch->last_lines.clear();
    for (messages::Sighting& sighting : run.launch->messages.list) {
      sighting.line = sighting.known_words;
    }
  }
  if (run.control) {
    probe::Run control = *run.control;
    keep_known_output(control);
    run.control = std::make_shared<probe::Run>(std::move(control));
  }
}

Result<Exit> run_check(const Arguments& arguments) {
  const auto profile = TRY(profile_option(arguments));
  TRY(check_verdict_options(arguments));
  TRY(check_application_options(arguments));
  TRY(check_active_options(arguments));
  Snapshot snapshot = TRY(load_snapshot(arguments));
  TRY(apply_passthrough_option(arguments, snapshot));
  Node& node = snapshot.node;
  TRY(add_saved_runtime(node, arguments));
  if (arguments.has("--active")) {
    TRY(run_active_gate(node, arguments)); // check_node judges what this leaves in the node.
  }
  auto probe = arguments.has("--url") ? std::optional(TRY(probe_server(arguments, node))) : std::nullopt;
  if (arguments.has("--redact")) {
    keep_judged(node, arguments.all("--from"));
    if (probe) {
      keep_known_output(probe->run);
    }
  }
  Verdict verdict = judge_node(node, profile, probe);
  if (arguments.has("--redact")) {
    TRY(redact_report(snapshot, verdict, profile, TRY(Root::from_environment())));
  }
  return deliver_verdict(arguments, node, verdict);
}

Result<Exit> run_demo(const Arguments& arguments) {
  const Node node = TRY(example_node());
  TRY(check_verdict_options(arguments));
  TRY(deliver_verdict(arguments, node, check_node(node)));
  return Exit::ok;
}

} // namespace

Result<std::optional<Profile>> profile_option(const Arguments& arguments) {
  return arguments.has("--profile") ? std::optional(TRY(load_profile(arguments.text("--profile"))))
                                    : std::nullopt;
}

Verdict judge_node(const Node& node, const std::optional<Profile>& profile,
                   const std::optional<application::ProbeResult>& probe) {
  return check_node(node, {.profile = profile,
                           .probe = probe,
                           .persisted_mig = change::persisted_mig_section(node),
                           .open_changes = true});
}

Exit exit_of(const Verdict& verdict, bool strict) {
  return fails(verdict, strict)                ? Exit::failed
         : verdict.status() == Status::unknown ? Exit::undecided
                                               : Exit::ok;
}

std::vector<Command> check_commands() {
  return {
      {"check", "Judge a machine gate by gate, and name the cause of each fault",
       source_options() + active_gate_options() + Options{saved_runtime_option()} + application_options() +
           Options{{"--profile", "FILE", "Also hold the machine against a hardware profile"},
                   {"--strict", "", "Exit with 1 on warnings too"},
                   passthrough_option(),
                   redact_option()} +
           verdict_options(),
       run_check, verdict_formats()},
      {"demo", "Check an example server that is built in", verdict_options(), run_demo, verdict_formats()}};
}

} // namespace gpuvet::cli
