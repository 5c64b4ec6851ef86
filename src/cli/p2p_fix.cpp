#include "cli/p2p_fix.hpp"

#include "change/engine/persist.hpp"
#include "change/recipes/recipe_plan.hpp"
#include "change/recipes/trial.hpp"
#include "cli/active_gate.hpp"
#include "cli/console.hpp"
#include "report/p2p_report.hpp"

namespace gpuvet::cli {

Option recipe_option() {
  return {.name = "--recipe",
          .value = "NAME",
          .help = "With --fix p2p-unavailable: try this recipe, not the first that fits",
          .choices = change::recipe_names()};
}

bool is_p2p_fix(const Arguments& arguments) {
  return arguments.text("--fix") == "p2p-unavailable";
}

Result<change::Planner> p2p_planner(const Arguments& arguments, const change::Session& session) {
  if (!is_p2p_fix(arguments)) {
    return invalid("--recipe goes with --fix p2p-unavailable");
  }
  if (arguments.has("--at-boot")) {
    return invalid(
        "a P2P recipe is tested before anything goes to disk, so it has no --at-boot; to set the IOMMU "
        "at boot first, use `--fix iommu-translated --at-boot`");
  }
  if (arguments.has("--only") || arguments.has("--between")) {
    return invalid("a P2P recipe acts on every GPU of the driver, so it cannot be narrowed to some");
  }
  const auto program = TRY(Root().read_link("/proc/self/exe"));
  return change::Planner([name = arguments.text("--recipe"), journal = session.journal,
                          is_here = !arguments.has("--from"), program](const Node& node) {
    auto plan = change::plan_recipe(node, name);
    if (plan && is_here) {
      if (!plan->kept.empty() && !plan->steps.empty()) {
        plan->notes.push_back(
            "A verified result is also persisted, to restore its domains, BARs and ports. " +
            change::units_note(program));
      }
      note_earlier_trial(journal, *plan);
    }
    return plan;
  });
}

Result<Exit> apply_p2p_fix(const Arguments& arguments, const ChangeConsole& console,
                           const change::Session& session, const change::Planner& planner) {
  // The judgement `unsupported-p2p` has asked about the hazards of the test.
  const change::GpuTest test = [agreed = arguments.with("--yes")](const Node& node, bool is_baseline) {
    using enum active::Variant;
    return measure_gpus(
        node, agreed,
        {.transfers = true,
         .timing = active::Timing::brief,
         .nccl = is_baseline ? std::vector{as_is} : std::vector{p2p_disabled, as_is, p2p_forced}});
  };
  auto [outcome, gain] = TRY(try_recipe(session, planner, test, TRY(Root().read_link("/proc/self/exe"))));
  if (gain) {
    outcome.p2p = gain_json(*gain);
    // The status must tell of the change, and not of the terminal.
    std::ignore =
        arguments.format() == "text" ? print(gain_text(*gain, output_style(arguments))) : Result<>();
  }
  return console.report(outcome, session.root.simulated());
}

} // namespace gpuvet::cli
