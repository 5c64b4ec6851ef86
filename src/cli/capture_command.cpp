#include "base/json.hpp"
#include "cli/active_gate.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/profile_file.hpp"
#include "cli/source.hpp"
#include "gates/check.hpp"
#include "gates/mig/drift.hpp"
#include "input/load.hpp"

#include <algorithm>

namespace gpuvet::cli {
namespace {

constexpr std::chrono::days k_review_period{180};
constexpr std::uint64_t k_usual_margin = 20;
constexpr std::uint64_t k_widest_margin = 90;

Result<> read_capture_options(const Arguments& arguments, Profile& profile) {
  profile.name = arguments.text("--name", profile.name);
  profile.revision = arguments.text("--revision", profile.revision);
  profile.review_by = arguments.has("--review-by") ? parse_date(arguments.text("--review-by"))
                                                   : profile.review_by.value_or(today() + k_review_period);
  if (!profile.review_by) {
    return invalid("--review-by: '{}' is not a date such as 2027-01-31", arguments.text("--review-by"));
  }
  auto earlier_owners = std::exchange(profile.owners, {});
  for (const auto& owner : arguments.all("--owner")) {
    const auto name = after(owner, "=");
    if (name &&
        std::ranges::none_of(k_gates, [&](Gate gate) { return to_string(gate) == before(owner, "="); })) {
      return invalid("--owner: '{}' is no gate; they are platform, driver, runtime and application",
                     before(owner, "="));
    }
    for (const Gate gate : k_gates) {
      if (name ? to_string(gate) == before(owner, "=") : !profile.owners.contains(gate)) {
        profile.owners[gate] = name.value_or(owner);
      }
    }
  }
  profile.owners.merge(earlier_owners);
  return {};
}

// A thorough reading also shows whether NCCL is installed.
Result<Node> load_node_to_capture(const Arguments& arguments) {
  if (arguments.has("--from")) {
    return load_node(arguments);
  }
  auto options = TRY(collect_options(arguments));
  options.thorough = true;
  Node node = load_machine(TRY(Root::from_environment()), options).node;
  TRY(add_named_gpus(node, options.extra_gpus));
  return node;
}

void capture_abilities(const Node& node, double margin, Profile& profile) {
  profile.gpudirect_rdma = observe(node).gpudirect_rdma == k_gpudirect_possible;
  const auto& results = node.measurements.active;
  if (results && !results->pasted) {
    profile.floors = capture_floors(node, *results, margin);
  }
  const bool has_peers = profile.cuda_devices > 1;
  const bool ran = std::ranges::count(profile.floors, active::Method::all_reduce, &RateFloor::method) != 0;
  const bool was_tried =
      results && std::ranges::count(results->stops, active::TestStage::nccl, &active::TestStop::stage) != 0;
  // NCCL often lives in a container or a virtual environment, so only a test takes the requirement away.
  profile.nccl = ran || (has_peers && !was_tried && (profile.nccl || !node.host.nccl_version.empty()));
  if (has_peers && !profile.nccl) {
    tell("the profile does not require NCCL, because none was found on this node; `nccl: true` would");
  }
}

// Floors for only a part of the node would let bad nodes pass.
const Finding* obstacle_to_floors(const Verdict& verdict) {
  const auto found = std::ranges::find_if(verdict.findings(), [](const Finding& finding) {
    return finding.gate == Gate::runtime && finding.severity == Severity::unknown;
  });
  return found == verdict.findings().end() ? nullptr : &*found;
}

std::set<std::string> warnings_at_capture(const Verdict& verdict, const Profile& profile) {
  std::set<std::string> warnings;
  for (const Finding& finding : verdict.findings()) {
    if (finding.severity == Severity::warn) {
      warnings.insert(finding.id);
      if (finding.gate == Gate::runtime && !profile.floors.empty()) {
        tell(fmt::format("the floors may be too low. {}", finding.summary));
      }
    }
  }
  return warnings;
}

Result<Exit> run_capture(const Arguments& arguments) {
  TRY(check_active_options(arguments));
  const auto margin = TRY(arguments.number("--margin", k_usual_margin));
  if (margin > k_widest_margin) {
    return invalid("--margin: {} is not a percentage from 0 to {}", margin, k_widest_margin);
  }
  if (arguments.has("--margin") && !arguments.has("--active") && !arguments.has("--from")) {
    return invalid("--margin sets the floors for bandwidth, which are measured only with --active");
  }
  Node node = TRY(load_node_to_capture(arguments));
  if (node.redacted && arguments.has("--pin")) {
    return invalid("--pin needs the real serial numbers, and this bundle is redacted");
  }
  Profile profile = capture_profile(node, arguments.has("--pin"));
  const auto path = arguments.text("--output", "-");
  const auto earlier = read_earlier_profile(path);
  if (earlier) {
    keep_choices(*earlier, profile);
  }
  TRY(read_capture_options(arguments, profile));
  if (arguments.has("--active")) {
    TRY(run_active_gate(node, arguments));
  }
  const Verdict verdict = check_node(node);
  if (verdict.status() == Status::fail) {
    tell(fmt::format("no profile was written, because this node fails `gpuvet check`: {}",
                     verdict.findings().front().summary));
    return Exit::failed;
  }
  if (node.inventory != Inventory::complete) {
    tell("no profile was written, because the input lists only some of the devices");
    return Exit::undecided;
  }
  if (!node.inventory_confirmed) {
    tell("no profile was written, because nothing shows that the listing is whole; add `lspci -tv` or "
         "`sudo dmesg`");
    return Exit::undecided;
  }
  if (const Finding* obstacle = obstacle_to_floors(verdict);
      obstacle != nullptr && arguments.has("--active")) {
    tell(fmt::format("no profile was written, because not everything could be measured. {} {}",
                     obstacle->summary, obstacle->advice));
    return Exit::undecided;
  }
  capture_abilities(node, static_cast<double>(margin) / 100, profile);
  if (verdict.status() == Status::unknown) {
    tell(fmt::format("the profile leaves out what was not readable. {}", verdict.findings().front().summary));
  }
  const auto warnings = warnings_at_capture(verdict, profile);
  const auto kept = earlier ? kept_sections(*earlier, profile) : ProfileSections{};
  const auto text = (node.simulated ? "# Captured from a SIMULATED machine.\n" : "") +
                    profile_yaml(profile, mig_profile_section(node), warnings, kept);
  if (path != "-") {
    TRY(save_profile(path, text));
  }
  if (earlier) {
    tell_profile_changes(*earlier, kept, text);
  }
  const std::size_t floors = (kept.contains("floors") ? earlier->profile : profile).floors.size();
  if (arguments.format() == "json") {
    TRY(print(to_text({{"schema", "gpuvet.capture/1"},
                       {"path", path == "-" ? Json() : Json(path)},
                       {"simulated", node.simulated},
                       {"devices", profile.devices->size()},
                       {"floors", floors},
                       {"profile", text}})));
  } else {
    TRY(print(path == "-" ? text
                          : fmt::format("Wrote {}: {}{}.\n", printable(path),
                                        count_of(profile.devices->size(), "device"),
                                        floors == 0 ? "" : " and " + count_of(floors, "floor"))));
  }
  return Exit::ok;
}

} // namespace

Command capture_command() {
  // Floors are for all GPUs, at the size that `check` uses.
  Options tests = active_gate_options();
  std::erase_if(tests,
                [](const Option& option) { return option.name == "--only" || option.name == "--size"; });
  return {"profile capture", "Write the profile of a good node, to accept others against",
          Options{{"-o,--output", "FILE", "The YAML file to write (default: stdout)"},
                  {"--pin", "", "Tie it to this node's serial numbers, UUIDs and addresses"},
                  {"--name", "NAME", "What to call it (default: the machine's model)"},
                  {"--revision", "TEXT", "The hardware revision (default: the board's)"},
                  {"--owner", "[GATE=]NAME", "Who answers for a gate, or for all", true},
                  {"--review-by", "DATE", "When it goes stale (default: in 180 days)"},
                  {"--margin", "PERCENT",
                   "With --active, how far below each measured rate its floor is (default 20)"}} +
              tests + source_options(),
          run_capture};
}

} // namespace gpuvet::cli
