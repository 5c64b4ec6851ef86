#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/tar.hpp"
#include "cli/active_gate.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/source.hpp"
#include "gates/check.hpp"
#include "gates/runtime/rules.hpp"
#include "input/decode.hpp"
#include "input/load.hpp"
#include "input/probe/attached_runs.hpp"
#include "input/probe/run_json.hpp"
#include "report/comparison_report.hpp"
#include "report/html/html_report.hpp"

namespace gpuvet::cli {
namespace {

// A hang or a refusal leaves no figure to compare, so it shows only in these.
std::string alarm_ids(const Findings& findings) {
  std::set<std::string> ids;
  for (const Finding& finding : findings) {
    if (finding.severity != Severity::info && !finding.id.ends_with("-unverified")) {
      ids.insert(finding.id);
    }
  }
  return ids.empty() ? "none" : join({ids.begin(), ids.end()}, ", ");
}

Alarms alarms_of_measurements() {
  return {[](const active::Results& results) { return alarm_ids(runtime::judge(results)); },
          [](const probe::Run& run) {
            return alarm_ids(check_node({}, {.probe = {{run, {}}}, .tests_only = true}).findings());
          }};
}

// A saved run of the probe is a source too.
Result<Node> load_diff_side(const std::string& path) {
  if (path != "-" && is_folder(path)) {
    return TRY(load_files({path})).node;
  }
  const auto name = input_name(path);
  auto bytes = TRY(read_file(path, limits::k_input_size));
  const auto text = is_tar(bytes) ? std::nullopt : probe::saved_run_in(bytes);
  if (!text) {
    return load_bytes(name, std::move(bytes));
  }
  Node node;
  node.measurements.probes[name] = std::make_shared<probe::Run>(TRY(probe::parse_run(*text).within(name)));
  return node;
}

Result<Exit> run_diff(const Arguments& arguments) {
  TRY(check_active_options(arguments));
  if (arguments.has("--active") && arguments.has("B")) {
    return invalid("--active tests this machine, so give only the earlier state");
  }
  auto options = TRY(collect_options(arguments));
  options.thorough = true;
  Node before = TRY(load_diff_side(arguments.text("A")));
  Node after = arguments.has("B") ? TRY(load_diff_side(arguments.text("B")))
                                  : load_machine(TRY(Root::from_environment()), options).node;
  // A device that --gpu names may be the very one that has gone.
  for (const auto& selector : options.extra_gpus) {
    const auto earlier = add_named_gpus(before, {selector});
    if (const auto later = add_named_gpus(after, {selector}); !earlier && !later) {
      return Failure(later.error());
    }
  }
  if (arguments.has("--active")) {
    for (const Finding& finding : TRY(run_active_gate(after, arguments))) {
      if (finding.severity >= Severity::unknown) {
        tell(fmt::format("the tests found {}: {}", finding.id, finding.summary));
      }
    }
  }
  DiffReport report{arguments.text("A"), arguments.text("B", "this machine"),
                    before.simulated || after.simulated, diff_nodes(before, after, alarms_of_measurements())};
  for (const Node* side : {&before, &after}) {
    for (const Gap& gap : side->gaps) {
      report.diff.not_compared.insert(gap.subject);
    }
  }
  const auto format = arguments.format();
  TRY(deliver(arguments, format == "json"   ? diff_json(report)
                         : format == "html" ? diff_html(report)
                                            : diff_text(report, output_style(arguments))));
  return !report.diff.differences.empty()   ? Exit::failed
         : report.diff.not_compared.empty() ? Exit::ok
                                            : Exit::undecided;
}

} // namespace

Command diff_command() {
  return {"diff",
          "List what changed between two bundles, pastes or saved runs, or since one",
          Options{{"A", "PATH", "The earlier state", false, true},
                  {"B", "PATH", "The later state (default: this machine)"},
                  {"-v,--verbose", "", "List every pair's rates, and not only those of each kind of route"},
                  output_option()} +
              machine_options() + active_gate_options(),
          run_diff,
          {"text", "json", "html"}};
}

} // namespace gpuvet::cli
