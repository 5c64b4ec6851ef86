#include "cli/source.hpp"

#include "input/load.hpp"

namespace gpuvet::cli {
namespace {

Result<Snapshot> load_in_detail(const Arguments& arguments, NvmlDetail detail) {
  auto options = TRY(collect_options(arguments));
  options.nvml = detail;
  Snapshot snapshot = arguments.has("--from") ? TRY(load_files(arguments.all("--from")))
                                              : load_machine(TRY(Root::from_environment()), options);
  TRY(add_named_gpus(snapshot.node, options.extra_gpus));
  return snapshot;
}

} // namespace

Options machine_options() {
  return {{"--gpu", "SELECTOR", "Count a further device as a GPU, with no driver expected", true},
          {"--timeout", "TIME", "Give up on whatever has not answered by then (default 10s)"},
          {"--wake", "", "Read sleeping devices too, which wakes them"}};
}

Options source_options() {
  return Options{{"--from", "PATH", "Read a file, a folder or - (stdin) in place of this machine", true}} +
         machine_options();
}

Option redact_option() {
  return {"--redact", "", "Keep only what is judged, and replace names, serials, addresses and UUIDs"};
}

Result<CollectOptions> collect_options(const Arguments& arguments) {
  CollectOptions options{.wake = arguments.has("--wake"), .extra_gpus = arguments.all("--gpu")};
  options.timeout = TRY(arguments.duration("--timeout", options.timeout));
  return options;
}

Result<Snapshot> load_snapshot(const Arguments& arguments) {
  // The page shows the status of every route.
  return load_in_detail(arguments, arguments.format() == "html" ? NvmlDetail::all : NvmlDetail::judged);
}

Result<Node> load_node(const Arguments& arguments) {
  return TRY(load_in_detail(arguments, NvmlDetail::all)).node;
}

} // namespace gpuvet::cli
