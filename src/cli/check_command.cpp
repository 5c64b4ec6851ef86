#include "cli/check_command.hpp"

#include "change/mig/requests.hpp"
#include "cli/active_gate.hpp"
#include "cli/console.hpp"
#include "cli/probe_commands.hpp"
#include "cli/source.hpp"
#include "gates/check.hpp"
#include "gates/driver/rules.hpp"
#include "gates/mig/drift.hpp"
#include "node/example.hpp"
#include "report/check_report.hpp"

#include <algorithm>

namespace gpuvet::cli {
namespace {

Result<> print_report(const Arguments& arguments, const Node& node, const Verdict& verdict) {
  return print(arguments.format() == "json" ? check_json(node, verdict)
                                            : check_text(node, verdict, output_style(arguments)));
}

void check_persisted_mig(const Node& node, Verdict& verdict) {
  const auto wanted = change::persisted_mig_section(node);
  if (!wanted) {
    verdict.add(
        Gate::driver,
        {driver::unseen_finding("the persisted state", wanted.error(),
                                "Run gpuvet as root. If the file is damaged, run `gpuvet persist` again.")});
  } else if (!wanted->empty()) {
    verdict.add(Gate::driver, mig_drift(node, *wanted, MigExpectation::persisted));
  }
}

Result<Exit> run_check(const Arguments& arguments) {
  const auto profile = arguments.has("--profile")
                           ? std::optional(TRY(load_profile(arguments.text("--profile"))))
                           : std::nullopt;
  TRY(check_application_options(arguments));
  TRY(check_active_options(arguments));
  Node node = TRY(load_node(arguments));
  if (arguments.has("--active")) {
    TRY(run_active_gate(node, arguments)); // check_node judges what this leaves in the node.
  }
  Verdict verdict = check_node(node, profile);
  check_persisted_mig(node, verdict);
  if (arguments.has("--url")) {
    verdict.add(Gate::application, TRY(run_application_gate(arguments)));
  }
  TRY(print_report(arguments, node, verdict));
  return exit_of(verdict, arguments.has("--strict"));
}

Result<Exit> run_demo(const Arguments& arguments) {
  const Node node = TRY(example_node());
  TRY(print_report(arguments, node, check_node(node)));
  return Exit::ok;
}

} // namespace

Exit exit_of(const Verdict& verdict, bool strict) {
  const bool warned = std::ranges::count(verdict.findings(), Severity::warn, &Finding::severity) != 0;
  if (verdict.status() == Status::fail || (strict && warned)) {
    return Exit::failed;
  }
  return verdict.status() == Status::unknown ? Exit::undecided : Exit::ok;
}

std::vector<Command> check_commands() {
  const Option verbose{"-v,--verbose", "", "Show notes and all evidence in full"};
  return {{"check", "Judge a machine gate by gate, and name the cause of each fault",
           source_options() + active_gate_options() + application_options() +
               Options{{"--profile", "FILE", "Also hold the machine against a hardware profile"},
                       {"--strict", "", "Exit with 1 on warnings too"},
                       verbose},
           run_check},
          {"demo", "Check an example server that is built in", {verbose}, run_demo}};
}

} // namespace gpuvet::cli
