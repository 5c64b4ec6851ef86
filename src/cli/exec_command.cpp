#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/process.hpp"
#include "cli/source.hpp"
#include "report/each_report.hpp"

#include <algorithm>

namespace gpuvet::cli {
namespace {

Result<Exit> run_exec(const Arguments& arguments) {
  const Root root = TRY(Root::from_environment());
  const Duration timeout = TRY(collect_options(arguments)).timeout;
  const Duration wait = TRY(arguments.duration("--wait", {}));
  const ClaimedJob job{arguments.all("COMMAND"), callers_environment(), tell};
  if (arguments.has("--each")) {
    const auto runs = TRY(run_on_each_device(root, {arguments.all("--mig"), timeout, wait}, job));
    TRY(print(device_runs_text(runs, output_style(arguments))));
    return std::ranges::all_of(runs, [](const DeviceRun& run) { return run.status == 0; }) ? Exit::ok
                                                                                           : Exit::failed;
  }
  if (!arguments.has("--mig")) {
    return invalid("--mig is required, unless --each is given; see `gpuvet exec --help`");
  }
  auto claim = claim_free_device(root, arguments.text("--mig"), timeout, wait);
  if (claim.is(Error::Kind::timed_out)) {
    tell(claim.error().message);
    return Exit::failed;
  }
  return static_cast<Exit>(TRY(run_with_claim(job, TRY(std::move(claim)))));
}

} // namespace

Command exec_command() {
  return {
      "exec",
      "Run a command on a free MIG device, and exit with its status",
      {{"--mig", "PROFILE", "The kind of device, such as 1g.5gb"},
       {"--each", "", "Run it on every MIG device at once, or on each of that kind, and list the results"},
       {"--wait", "TIME", "Wait this long for one to come free, or with --each for all"},
       {"--timeout", "TIME", "Give up on a driver that has not answered by then (default 10s)"},
       {"COMMAND", "WORD", "The command and its arguments, after --", true, true}},
      run_exec,
      {"text"}};
}

} // namespace gpuvet::cli
