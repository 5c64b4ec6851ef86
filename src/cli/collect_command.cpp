#include "base/files.hpp"
#include "base/json.hpp"
#include "base/limits.hpp"
#include "cli/active_gate.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/source.hpp"
#include "input/active/input.hpp"
#include "input/active/stored.hpp"
#include "input/bundled.hpp"
#include "input/decode.hpp"
#include "input/driver/gpu_facts.hpp"
#include "input/privacy/withhold.hpp"
#include "model/privacy/credentials.hpp"

#include <algorithm>

namespace gpuvet::cli {
namespace {

Result<std::map<std::string, std::string>> read_attachments(const Arguments& arguments) {
  std::map<std::string, std::string> attachments;
  std::size_t room = limits::k_attachments_size;
  for (const auto& path : arguments.all("--attach")) {
    const auto name = path == "-" ? "stdin" : replace_all(printable(base_name(path)), "\\", "_");
    const auto [entry, is_new] = attachments.emplace(name, TRY(read_file(path, room).within("--attach")));
    if (!is_new) {
      return invalid("--attach: two files are called {}; rename one", name);
    }
    room -= entry->second.size();
  }
  return attachments;
}

// Much is absent on any machine, so only what exists and could not be read is worth a mention.
std::vector<Error> unreadable_in(const Evidence& evidence) {
  std::vector<Error> errors;
  for (const auto& [path, reading] : evidence.entries()) {
    if ((reading.is(Error::Kind::denied) || reading.is(Error::Kind::timed_out)) &&
        std::ranges::count(errors, reading.error()) == 0) {
      errors.push_back(reading.error());
    }
  }
  return errors;
}

// Attached results are read now, because damaged or foreign ones would make the bundle unreadable.
Result<> add_test_results(const Arguments& arguments, Node& node,
                          std::map<std::string, std::string>& attachments) {
  constexpr const char* own_name = "active-tests.json";
  active::ResultsReader attached;
  TRY(attached.read_attachments(attachments).within("--attach"));
  TRY(std::move(attached).add_to(node).within("--attach"));
  if (!arguments.has("--active")) {
    return {};
  }
  if (attachments.contains(own_name)) {
    return invalid("--attach: --active needs the name {}; rename that file", own_name);
  }
  const auto findings = TRY(run_active_gate(node, arguments));
  attachments[own_name] = to_text(active::to_document(*node.measurements.active));
  for (const Finding& finding : findings) {
    if (finding.severity >= Severity::unknown) {
      tell(fmt::format("the bundle records {}: {}", finding.id, finding.summary));
    }
  }
  return {};
}

Result<Exit> run_collect(const Arguments& arguments) {
  const Root root = TRY(Root::from_environment());
  TRY(check_active_options(arguments));
  auto attachments = TRY(read_attachments(arguments));
  auto options = TRY(collect_options(arguments));
  options.thorough = true;
  Snapshot snapshot = decode_live(collect(root, options, nvml_queries()), root);
  Node& node = snapshot.node;
  TRY(add_named_gpus(node, options.extra_gpus));
  TRY(add_test_results(arguments, node, attachments));

  Bundle bundle = bundle_of(snapshot);
  for (const auto& [name, content] : attachments) {
    bundle.attachments[name] = TRY(shown_attachment(content, Keep::harmless).within(name).within("--attach"));
  }
  bundle.provenance["owner"] = without_credentials(arguments.text("--owner"));
  bundle.provenance["ticket"] = without_credentials(arguments.text("--ticket"));
  if (arguments.has("--redact")) {
    bundle = TRY(redact(bundle, root));
  }
  const auto path = arguments.text("--output");
  if (path == "-") {
    TRY(print(TRY(pack_bundle(bundle))));
    return Exit::ok;
  }
  TRY(save_bundle(bundle, path));

  const auto unreadable = list_of(unreadable_in(bundle.evidence), &Error::message);
  if (!unreadable.empty()) {
    tell(fmt::format("the bundle records what could not be read: {}", join_some(unreadable, 3)));
  }
  TRY(print(arguments.format() == "json"
                ? to_text({{"schema", "gpuvet.collect/1"},
                           {"path", path},
                           {"simulated", bundle.simulated},
                           {"redacted", bundle.redacted},
                           {"functions", node.tree.functions.size()},
                           {"gpus", node.gpus().size()},
                           {"unreadable", unreadable}})
                : fmt::format("Wrote {}: {}{}{}, {}.\n", printable(path),
                              bundle.simulated ? "simulated, " : "", bundle.redacted ? "redacted, " : "",
                              count_of(node.tree.functions.size(), "PCI function"),
                              count_of(node.gpus().size(), "GPU"))));
  return Exit::ok;
}

} // namespace

Command collect_command() {
  return {"collect", "Save this machine's evidence as a bundle",
          Options{{"-o,--output", "FILE", "The .tar.gz to write, or - for stdout", false, true},
                  {"--attach", "FILE", "Add a file, such as a Redfish BIOS export", true},
                  redact_option(),
                  {"--owner", "NAME", "Who is responsible, for the record"},
                  {"--ticket", "ID", "The ticket that this belongs to"}} +
              machine_options() + active_gate_options(),
          run_collect};
}

} // namespace gpuvet::cli
