#include "base/files.hpp"
#include "cli/active_gate.hpp"
#include "cli/check_command.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/source.hpp"
#include "report/measurements_report.hpp"

namespace gpuvet::cli {
namespace {

Result<std::vector<std::size_t>> group_sizes(const Arguments& arguments) {
  std::vector<std::size_t> sizes;
  for (const auto& text : arguments.all("--group")) {
    if (sizes.emplace_back(parse_decimal(text).value_or(0)) < 2) {
      return invalid("--group: '{}' is not a number of GPUs from 2 up", text);
    }
  }
  return sizes;
}

Result<active::Results> results_for(const Arguments& arguments, const Node& node,
                                    const active::TestPlan& request) {
  if (!arguments.has("--from")) {
    return measure_gpus(node, arguments, request);
  }
  for (const char* option : {"--only", "--size", "--deadline", "--verify-only", "--nccl-library"}) {
    if (arguments.has(option)) {
      return invalid("{} steers a test, and with --from none is run", option);
    }
  }
  if (!node.measurements.active) {
    return invalid("the input holds no saved results, and no output of a GPU test that gpuvet reads");
  }
  return *node.measurements.active;
}

Result<Exit> run_and_report(const Arguments& arguments, const active::TestPlan& request) {
  const auto sizes = TRY(group_sizes(arguments));
  const auto profile = TRY(profile_option(arguments));
  Node node = TRY(load_node(arguments));
  const auto results = TRY(results_for(arguments, node, request));
  node.measurements.active = std::make_shared<active::Results>(results);
  const Verdict verdict = check_node(node, {.profile = profile, .tests_only = true});
  const auto advice = runtime::recommend(results, sizes);
  if (advice.groups.size() < sizes.size()) {
    tell("--group: too few sound GPUs were timed to make every group");
  }
  // The results are printed even if saving them fails, and saved even if printing fails.
  const bool wants_json = arguments.format() == "json";
  const auto json =
      wants_json || arguments.has("--output") ? measurements_json(results, verdict, advice) : "";
  const auto saved = arguments.has("--output") ? write_output(arguments.text("--output"), json) : Result<>();
  TRY(print(wants_json ? json : measurements_text(results, verdict, advice, output_style(arguments))));
  TRY(saved);
  return exit_of(verdict, arguments.has("--strict"));
}

Result<Exit> run_p2p(const Arguments& arguments) {
  const auto timing = arguments.has("--verify-only") ? active::Timing::none : active::Timing::full;
  return run_and_report(arguments, {.transfers = true, .timing = timing});
}

// The run with P2P disabled goes first, so that its result can explain a later hang.
Result<Exit> run_nccl(const Arguments& arguments) {
  using enum active::Variant;
  return run_and_report(arguments, {.nccl = {p2p_disabled, as_is, p2p_forced}});
}

} // namespace

std::vector<Command> active_commands() {
  const Options shared = source_options() + gpu_test_options() +
                         Options{{"--yes", "", "Run even where the configuration predicts a hang or a crash"},
                                 {"-o,--output", "FILE", "Also save the results, for --from and diff"},
                                 {"--strict", "", "Exit with 1 on warnings too"},
                                 {"-v,--verbose", "", "Show every pair, notes and all evidence in full"}};
  const Options for_pairs{
      {"--profile", "FILE", "Also require the pairs and the device count of a hardware profile"},
      {"--verify-only", "", "Check the data, and time nothing"},
      {"--group", "N", "Recommend the best group of this many GPUs (default 2, 4 and 8)", true}};
  return {{"p2p", "Prove that data moves between each pair of GPUs, and measure how fast", for_pairs + shared,
           run_p2p},
          {"nccl", "Run a checked all-reduce as is, with P2P forced, and with P2P disabled",
           Options{nccl_library_option()} + shared, run_nccl}};
}

} // namespace gpuvet::cli
