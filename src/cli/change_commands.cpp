#include "base/files.hpp"
#include "change/engine/lock.hpp"
#include "change/engine/persist.hpp"
#include "change/kinds/mig/requests.hpp"
#include "change/plan/kind.hpp"
#include "change/plan/one_pair.hpp"
#include "cli/change_session.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/guest_options.hpp"
#include "cli/history_command.hpp"
#include "cli/p2p_fix.hpp"
#include "cli/source.hpp"
#include "input/firmware_export.hpp"
#include "model/guests.hpp"
#include "model/mig_layout.hpp"
#include "report/change_report.hpp"

#include <algorithm>
#include <array>

namespace gpuvet::cli {
namespace {

using change::Outcome;
using change::Session;
using change::Standing;

Result<change::Plan> plan_fix(const Node& node, const std::string& id, const change::PlanOptions& options) {
  change::Plan plan = TRY(make_plan(node, TRY(desired_fix(node, id, options))));
  const bool is_narrowed = !options.between.empty();
  if (is_narrowed && change::reaches_whole_machine(plan.steps)) {
    return invalid("the fix for {} changes the whole machine, so --between cannot narrow it", id);
  }
  const bool has_cure = std::ranges::any_of(
      change::all_kinds(), [&](const change::Kind& kind) { return std::ranges::count(kind.cures, id) != 0; });
  if (plan.steps.empty() && has_cure) {
    plan.notes.push_back(fmt::format("`gpuvet check` raises no alarm for {}{} that a step would cure.", id,
                                     is_narrowed ? " on this pair" : ""));
  } else if (plan.steps.empty()) {
    plan.notes.push_back(
        fmt::format("No step cures {0} itself, and `gpuvet check` shows no cause that one would "
                    "cure. `gpuvet explain {0}` says what else to try.",
                    id));
  }
  return plan;
}

// The planner that -f or --fix asks for. It puts the devices that a file names in the session's view.
// Where the operator is asked, the steps that activate boot settings are part of the question.
Result<change::Planner> chosen_planner(const Arguments& arguments, Session& session, bool asks = false) {
  if (arguments.has("--file") == arguments.has("--fix")) {
    return invalid("give either -f FILE, with a desired state or a saved plan, or --fix FINDING");
  }
  if (arguments.has("--passthrough") && !arguments.has("--fix")) {
    return invalid("--passthrough goes with --fix vfio-not-ready");
  }
  // That fix turns to the boot settings by itself where the IOMMU is off.
  if (arguments.has("--activate") && !arguments.has("--at-boot") &&
      arguments.text("--fix") != "vfio-not-ready") {
    return invalid("--activate goes with --at-boot");
  }
  if (is_p2p_fix(arguments) || arguments.has("--recipe")) {
    return p2p_planner(arguments, session);
  }
  const change::PlanOptions options{.reset = arguments.has("--reset"),
                                    .at_boot = arguments.has("--at-boot"),
                                    .label = arguments.text("--config"),
                                    .between = arguments.text("--between"),
                                    .activate = arguments.has("--activate") || asks};
  if (arguments.has("--between") && (!arguments.has("--fix") || options.between.empty())) {
    return invalid("--between narrows --fix to one pair, as in --fix acs-redirect --between gpu0,gpu1");
  }
  if (arguments.has("--fix")) {
    return change::Planner([options, id = arguments.text("--fix"),
                            asked = arguments.all("--passthrough")](Node node) -> Result<change::Plan> {
      TRY(ask_about_passthrough(node, asked));
      return plan_fix(node, id, options);
    });
  }
  auto request = TRY(read_request(arguments.text("--file"), options));
  session.watched = devices_named_in(request);
  session.mig_only =
      !request.saved && is_mig_only(request.desired) ? std::optional(request.desired) : std::nullopt;
  return change::Planner(
      [request = std::move(request)](const Node& node) { return plan_request(node, request); });
}

// A port that sleeps shows its registers only when woken, and a change wakes it anyway.
Result<Session> writing_session(ChangeConsole& console) {
  Session session = TRY(console.session());
  session.collect.wake = session.collect.wake || !session.dry_run;
  return session;
}

Result<Exit> run_state(const Arguments& arguments) {
  ChangeConsole console(arguments);
  const Node node = arguments.has("--from")
                        ? TRY(load_node(arguments))
                        : TRY(read_machine(TRY(console.session()), change::Depth::settings)).node;
  if (arguments.format() == "mig-parted") {
    TRY(print((node.simulated ? "# SIMULATED\n" : "") +
              TRY(parted_config(node, arguments.text("--config", "current")))));
    return Exit::ok;
  }
  const Json state = TRY(change::present_state(node));
  TRY(print(arguments.format() == "json" ? state_json(state, node.simulated)
                                         : state_text(state, node.simulated)));
  const auto unread = change::unread_settings(node);
  for (const auto& subject : unread) {
    tell(fmt::format("the state leaves out what could not be read: {}", subject));
  }
  return unread.empty() ? Exit::ok : Exit::undecided;
}

Result<Exit> run_plan(const Arguments& arguments) {
  ChangeConsole console(arguments);
  Session session = TRY(console.session());
  const auto planner = TRY(chosen_planner(arguments, session));
  bool simulated = session.root.simulated();
  Outcome outcome;
  if (arguments.has("--from")) {
    Node node = TRY(load_node(arguments));
    TRY(add_firmware_export(session.firmware_export, node));
    simulated = node.simulated;
    outcome.plan = TRY(planner(node));
  } else {
    outcome.plan = TRY(plan_here(session, planner));
  }
  const change::Plan& plan = outcome.plan;
  outcome.changed = plan.writes();
  outcome.standing = plan.is_refused()    ? Standing::refused
                     : plan.steps.empty() ? Standing::unchanged
                                          : Standing::planned;
  if (arguments.has("--output")) {
    TRY(write_output(arguments.text("--output"), outcome_json(outcome, simulated)));
  }
  const Exit status = TRY(console.report(outcome, simulated));
  if (arguments.has("--fix") && arguments.format() == "text" && !plan.steps.empty() && plan.desired) {
    const auto pair =
        arguments.has("--between") ? " --between " + printable(arguments.text("--between")) : "";
    const auto guests = arguments.has("--passthrough")
                            ? " --passthrough " + printable(join(arguments.all("--passthrough"), " "))
                            : "";
    TRY(print(fmt::format("\n# As a desired state; `gpuvet apply --fix {}{}{}{}` applies it.\n{}",
                          arguments.text("--fix"), pair, guests,
                          arguments.has("--at-boot") ? " --at-boot" : "", plan.desired->text)));
  }
  if (status == Exit::ok && arguments.has("--check") && !plan.steps.empty()) {
    return plan.writes() ? Exit::failed : Exit::pending;
  }
  return status;
}

Result<change::Hooks> chosen_hooks(const Arguments& arguments) {
  return change::Hooks{TRY(mig::parted::read_hooks(TRY(Yaml::load(arguments.text("--hooks"))))),
                       {{"MIG_PARTED_CONFIG_FILE", arguments.text("--file")},
                        {"MIG_PARTED_SELECTED_CONFIG", arguments.text("--config")},
                        {"MIG_PARTED_HOOKS_FILE", arguments.text("--hooks")},
                        {"MIG_PARTED_SKIP_RESET", arguments.has("--reset") ? "false" : "true"},
                        {"MIG_PARTED_MODE_CHANGE_ONLY", "false"},
                        {"MIG_PARTED_DEBUG", "false"}},
                       TRY(arguments.duration("--hook-timeout", std::chrono::minutes(5)))};
}

Result<Exit> apply_as_asked(const Arguments& arguments) {
  ChangeConsole console(arguments);
  Session session = TRY(writing_session(console));
  session.owners = TRY(gate_owners(arguments));
  const auto planner = TRY(chosen_planner(arguments, session, !arguments.has("--yes")));
  const auto apply = [&]() -> Result<Exit> {
    if (is_p2p_fix(arguments)) {
      return apply_p2p_fix(arguments, console, session, planner);
    }
    return console.report(TRY(change::apply(session, planner)), session.root.simulated());
  };
  const auto hooks = arguments.has("--hooks") ? std::optional(TRY(chosen_hooks(arguments))) : std::nullopt;
  if (!hooks || session.dry_run) {
    return apply();
  }
  if (!arguments.has("--yes")) {
    return invalid("--hooks needs --yes, since hooks stop services before the final plan can be shown; look "
                   "first with `gpuvet plan`");
  }
  Result<Exit> status = Exit::failed;
  const bool hooks_ran = TRY(between_hooks(session, planner, *hooks, [&] { status = apply(); }));
  return hooks_ran || !status || *status != Exit::ok ? status : Exit::failed;
}

Result<Exit> run_apply(const Arguments& arguments) {
  auto status = apply_as_asked(arguments);
  if (!status && !arguments.has("--dry-run")) {
    change::BeginMark(TRY(Root::from_environment())).set();
  }
  return status;
}

Result<Exit> run_confirm(const Arguments& arguments) {
  ChangeConsole console(arguments);
  const Session session = TRY(writing_session(console));
  return console.report(TRY(confirm(session, TRY(chosen_id(arguments)))), session.root.simulated(), Exit::ok);
}

Result<Exit> run_rollback(const Arguments& arguments) {
  ChangeConsole console(arguments);
  const Session session = TRY(writing_session(console));
  const auto id = TRY(chosen_id(arguments));
  return console.report(TRY(arguments.has("--abandon") ? abandon(session, id) : rollback(session, id)),
                        session.root.simulated(), Exit::ok);
}

Result<Outcome> persist_as_asked(const Arguments& arguments, Session session) {
  if (arguments.has("--restore")) {
    return restore(session, arguments.has("--early") ? change::BootStage::early : change::BootStage::late);
  }
  if (arguments.has("--remove")) {
    return remove_persisted(session);
  }
  std::optional<change::Desired> in_place;
  if (arguments.has("--file")) {
    const auto request =
        TRY(change::read_request(arguments.text("--file"), {.label = arguments.text("--config")}));
    session.watched = devices_named_in(request);
    in_place = request.desired;
  }
  return persist(session, TRY(Root().read_link("/proc/self/exe")), in_place);
}

Result<Exit> run_persist(const Arguments& arguments) {
  const std::array modes{arguments.has("--restore"), arguments.has("--remove"), arguments.has("--file")};
  if (std::ranges::count(modes, true) > 1 || (arguments.has("--early") && !arguments.has("--restore"))) {
    return invalid("-f, --remove and --restore exclude each other, and --early goes with --restore");
  }
  ChangeConsole console(arguments);
  const Session session = TRY(writing_session(console));
  return console.report(TRY(persist_as_asked(arguments, session)), session.root.simulated());
}

} // namespace

std::vector<Command> change_commands() {
  const Option attach{"--attach", "FILE", "A Redfish export of the BIOS settings, saved in this boot"};
  const Options request{
      {"-f,--file", "FILE",
       "A desired state, a saved plan, or mig-parted's config or checkpoint; - is stdin"},
      {"-c,--config", "LABEL", "Which config of a mig-parted file"},
      {"--fix", "FINDING", "Plan the smallest change that cures a finding, such as acs-redirect"},
      {"--between", "A,B", "With --fix: change only what this pair of devices needs, as in gpu0,gpu1"},
      passthrough_option(),
      {"--reset", "", "Let the plan reset a GPU where a change needs that"},
      recipe_option(),
      {"--at-boot", "", "Use boot parameters and drop-ins, and leave the running machine alone"},
      {"--activate", "", "With --at-boot: also rebuild the boot menu and the initramfs"},
      attach};
  const Options applying{
      {"--confirm-within", "TIME", "Roll back unless `gpuvet confirm` comes in this time"},
      owner_option(),
      {"--hooks", "FILE", "Run the hooks of this mig-parted hooks file around the change; needs --yes"},
      {"--hook-timeout", "TIME", "End a hook that runs longer than this (default 5m)"}};
  const Option id{"ID", "CHANGE", "A change's number in `gpuvet history` (default: the newest)"};
  return {{"state",
           "Print the machine's settings as a desired state",
           Options{{"-c,--config", "LABEL", "With --format mig-parted: its label (default current)"}} +
               source_options(),
           run_state,
           {"text", "json", "mig-parted"}},
          {"plan", "Show the steps that would bring about a desired state",
           request +
               Options{{"--check", "", "Exit with 1 when there is something to do"},
                       {"-o,--output", "FILE", "Save the plan, for `apply -f`"}} +
               journal_options() + source_options(),
           run_plan},
          {"apply", "Bring about a desired state, verify it, and roll back on any stop condition",
           request + applying + session_options(), run_apply},
          {"confirm", "Verify a change that is unconfirmed or was pending, and keep it",
           Options{id,
                   attach,
                   {"--accept", "ID", "Accept a judgement on a firmware change, such as device-moved", true},
                   {"-y,--yes", "", "Accepted for symmetry; nothing is asked"}} +
               gate_options() + journal_options() + machine_options(),
           run_confirm},
          {"rollback", "Restore the values from before a change",
           Options{id, {"--abandon", "", "Close a change that cannot be undone, and write nothing"}} +
               session_options(),
           run_rollback},
          history_command(),
          {"persist", "Make the confirmed changes return at every boot",
           Options{{"-f,--file", "FILE",
                    "Also keep this desired state, which the machine already has; - is stdin"},
                   {"-c,--config", "LABEL", "Which config of a mig-parted file"},
                   {"--remove", "", "Take the persisted state and its units away"},
                   {"--restore", "", "Apply the persisted state, as the units do"},
                   {"--early", "", "With --restore: only what goes before the drivers load"}} +
               session_options(),
           run_persist}};
}

} // namespace gpuvet::cli
