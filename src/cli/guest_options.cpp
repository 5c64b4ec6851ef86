#include "cli/guest_options.hpp"

#include "cli/source.hpp"
#include "input/decode_passthrough.hpp"
#include "model/guests.hpp"

namespace gpuvet::cli {
namespace {

Result<> read_for_guests(const Arguments& arguments, Snapshot& snapshot) {
  if (!arguments.has("--from")) {
    look_closer_for_guests(snapshot, TRY(Root::from_environment()), TRY(collect_options(arguments)).timeout);
  }
  return {};
}

} // namespace

Option passthrough_option() {
  return {"--passthrough", "SELECTOR", "Judge this device as one that is to go to a virtual machine", true};
}

Result<> apply_passthrough_option(const Arguments& arguments, Snapshot& snapshot) {
  if (arguments.has("--passthrough")) {
    TRY(read_for_guests(arguments, snapshot));
  }
  return ask_about_passthrough(snapshot.node, arguments.all("--passthrough"));
}

Result<Node> load_node_for_guests(const Arguments& arguments) {
  Snapshot snapshot = TRY(load_snapshot(arguments));
  TRY(read_for_guests(arguments, snapshot));
  return std::move(snapshot.node);
}

} // namespace gpuvet::cli
