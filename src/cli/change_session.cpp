#include "cli/change_session.hpp"

#include "cli/active_gate.hpp"
#include "cli/console.hpp"
#include "cli/p2p_fix.hpp"
#include "cli/probe_commands.hpp"
#include "cli/source.hpp"
#include "evidence/collect_changes.hpp"
#include "input/firmware_export.hpp"
#include "model/privacy/credentials.hpp"
#include "report/change_report.hpp"

#include <algorithm>
#include <cstdio>

namespace gpuvet::cli {
namespace {

using change::Standing;

Result<std::vector<std::string>> accepted_ids(const Arguments& arguments) {
  std::vector<std::string> ids;
  for (const auto& list : arguments.all("--accept")) {
    for (const auto id : split(list, ',')) {
      if (!change::Stop{std::string(id)}.is_judgement()) {
        return invalid("--accept: '{}' is not a judgement; only these can be accepted: {}", id,
                       join(change::judgement_ids(), ", "));
      }
      ids.emplace_back(id);
    }
  }
  return ids;
}

// A judgement that --accept has answered is no longer a question.
std::string plan_as_answered(change::Plan plan, const Arguments& arguments, Style style) {
  const auto accepted = accepted_ids(arguments).value_or(std::vector<std::string>{});
  const auto opening = plan_opening(plan, style);
  std::erase_if(plan.stops, [&](const change::Stop& stop) {
    const bool is_answered = std::ranges::count(accepted, stop.id) != 0;
    if (is_answered) {
      plan.notes.push_back(fmt::format("{} is accepted: {}", stop.id, stop.message));
    }
    return is_answered;
  });
  return opening + plan_text(plan, style);
}

// A command that the shell cannot find or run says nothing of the machine, so no record holds it as a
// failure.
Result<> check_server_command(const probe::Run& run) {
  const int status = run.launch && !run.ready_seconds ? run.launch->exit_status.value_or(0) : 0;
  if (status == 126 || status == 127) {
    return invalid("the shell cannot {} the command of --serve; give the program's whole path, since under "
                   "sudo PATH is root's",
                   status == 126 ? "run" : "find");
  }
  return {};
}

// The platform and driver gates always run, so they are not among these.
Result<std::vector<change::FurtherGate>> further_gates(const Arguments& arguments) {
  TRY(check_application_options(arguments));
  // A P2P recipe has a test of its own, which takes the options of --active and its place.
  const bool is_recipe = is_p2p_fix(arguments);
  TRY(check_active_options(is_recipe ? arguments.with("--active") : arguments));
  if (arguments.has("--profile") && !arguments.has("--url")) {
    return invalid(
        "--profile needs --url here; `gpuvet check --profile` holds the machine against the rest of it");
  }
  std::vector<change::FurtherGate> gates;
  if (arguments.has("--active") && !is_recipe) {
    gates.emplace_back([arguments](Node& node, VerdictInputs& /*inputs*/) -> Result<> {
      TRY(run_active_gate(node, arguments));
      return {};
    });
  }
  if (arguments.has("--url")) {
    gates.emplace_back([arguments](Node& node, VerdictInputs& inputs) -> Result<> {
      auto probed = TRY(probe_server(arguments, node));
      TRY(check_server_command(probed.run));
      inputs.probe = std::move(probed);
      return {};
    });
  }
  return gates;
}

} // namespace

Options journal_options() {
  return {{"--state-dir", "DIR", "Where the journal is kept (default /var/lib/gpuvet)"}};
}

Options session_options() {
  return Options{
             {"-y,--yes", "", "Do not ask"},
             {"--accept", "ID", "Accept a stop condition that is a judgement, such as isolation-loss", true},
             {"--reason", "TEXT", "Why, for the journal"},
             {"--dry-run", "", "Show what would be done, and change nothing"},
             {"--write-timeout", "TIME", "Take a write to be in doubt after this long (default 2m)"},
             {"-v,--verbose", "", "Show every file in full"}} +
         gate_options() + journal_options() + machine_options();
}

Result<change::Session> ChangeConsole::session() {
  const Root root = TRY(Root::from_environment());
  change::Session session{
      .root = root,
      .journal = change::Journal(m_arguments.text("--state-dir", root.resolve(paths::k_journal))),
      .collect = TRY(collect_options(m_arguments)),
      .reason = without_credentials(m_arguments.text("--reason")),
      .accepted = TRY(accepted_ids(m_arguments)),
      .dry_run = m_arguments.has("--dry-run"),
      .further_gates = TRY(further_gates(m_arguments)),
      .approve = [this](const change::Plan& plan,
                        std::vector<std::string>& accepted) { return approve(plan, accepted); },
      .progress = tell};
  session.write_timeout = TRY(m_arguments.duration("--write-timeout", session.write_timeout));
  if (m_arguments.has("--attach")) {
    session.firmware_export = TRY(read_firmware_export(m_arguments.text("--attach")).within("--attach"));
  }
  if (m_arguments.has("--confirm-within")) {
    session.confirm_within = TRY(m_arguments.duration("--confirm-within", {}));
  }
  return session;
}

bool ChangeConsole::approve(const change::Plan& plan, std::vector<std::string>& accepted) {
  const bool agreed = m_arguments.has("--yes") || m_arguments.has("--restore");
  if (m_arguments.format() == "text") {
    m_shown = true;
    m_stops_shown = plan.stops.size();
    if (!print(plan_as_answered(plan, m_arguments, output_style(m_arguments)))) {
      return false;
    }
  } else if (!agreed) {
    std::fputs(plan_as_answered(plan, m_arguments, {}).c_str(), stderr);
  }
  if (agreed) {
    return true;
  }
  for (const change::Stop& stop : plan.stops) {
    if (std::ranges::count(accepted, stop.id) == 0) {
      if (!ask(fmt::format("Accept {}?", stop.id))) {
        return false;
      }
      accepted.push_back(stop.id);
    }
  }
  return ask(plan.steps.empty() ? "Go on?" : "Take these steps?");
}

Result<Exit> ChangeConsole::report(const change::Outcome& outcome, bool simulated, Exit rolled_back) const {
  const Style style = output_style(m_arguments);
  const bool shows_plan = !m_shown || outcome.plan.stops.size() > m_stops_shown;
  const auto printed = print(m_arguments.format() == "json"
                                 ? outcome_json(outcome, simulated)
                                 : (shows_plan ? plan_as_answered(outcome.plan, m_arguments, style) : "") +
                                       outcome_text(outcome, simulated, style));
  // Once the machine has been touched, the status must tell of that, and not of the terminal.
  if (!printed && !outcome.record) {
    return Failure(printed.error());
  }
  switch (outcome.standing) {
  case Standing::refused: return Exit::failed;
  case Standing::pending: return Exit::pending;
  case Standing::rollback_pending: return rolled_back == Exit::ok ? Exit::pending : rolled_back;
  case Standing::rolled_back: return outcome.problems.empty() ? rolled_back : Exit::failed;
  case Standing::partly_changed: return Exit::partly_changed;
  default: return outcome.problems.empty() ? Exit::ok : Exit::failed;
  }
}

Options gate_options() {
  return Options{{"--active", "",
                  "Run the runtime gate too, which sends traffic; `apply` does so before and after"}} +
         active_options() + application_options() +
         Options{
             {"--profile", "FILE", "With --url: take the model and limits from its `application:` section"}};
}

} // namespace gpuvet::cli
