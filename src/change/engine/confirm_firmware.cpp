// Judges the boots that follow a firmware step, or its rollback.

#include "change/engine/confirm_firmware.hpp"

#include "change/engine/baseline.hpp"
#include "change/engine/harm.hpp"
#include "change/engine/ownership.hpp"
#include "change/engine/transaction.hpp"
#include "change/kinds/firmware/proof.hpp"
#include "gates/rule.hpp"
#include "input/bundled.hpp"
#include "input/load.hpp"

#include <algorithm>

namespace gpuvet::change {
namespace {

// One good boot does not show that the firmware lays the machine out alike each time.
constexpr std::size_t k_boots_to_pass = 2;
// The boot that passed first. The second is held against it, so that what the change gained must last.
constexpr std::string_view k_first_boot = "first-boot.tar.gz";

Result<Node> saved_boot(const Session& session, int id, std::string_view name) {
  const auto path = session.journal.path_of(id, fmt::format("-{}", name));
  TRY(check_trusted(path));
  return TRY(load_files({path})).node;
}

class FirmwareBoot {
public:
  FirmwareBoot(const Session& session, const Record& record, Snapshot now, Node baseline)
      : m_session(session), m_transaction(session, record), m_now(std::move(now)),
        m_baseline(std::move(baseline)), m_undone(record.standing == Standing::rollback_pending),
        m_steps(m_undone ? record.undo : record.steps) {
    name_gpus_in_both(record.named_gpus, m_baseline, m_now.node);
  }

  Result<Outcome> run() {
    Record& record = m_transaction.record();
    const bool has_first = !m_undone && m_steps.front().detail.contains("has_effect");
    const auto first =
        has_first ? std::optional(TRY(saved_boot(m_session, record.id, k_first_boot))) : std::nullopt;
    review_devices(first ? *first : m_baseline, m_now.node, m_review);
    review_errors(m_baseline, m_now.node, m_review);
    prove_steps();
    if (!m_undone) {
      review_settings(first ? *first : m_baseline);
    }
    // A machine on which nobody has made the change yet is no evidence of it.
    if (m_unmet.empty() || is_harmed()) {
      TRY(m_transaction.attach(m_undone ? "reverted" : "after", m_now).within("this boot cannot be saved"));
    }
    if (m_unmet.empty() && !is_harmed()) {
      const auto known = faults_carried_over(m_baseline, m_now.node, record.earlier_faults);
      m_review.harm = m_transaction.judge(m_now.node, known, m_steps);
      if (!m_review.harm.empty() && is_only_undecided(known)) {
        m_review.harm.push_back(
            is_server_unreached()
                ? fmt::format(
                      "The server never became ready, so nothing has counted for or against this boot. "
                      "Correct its command or address, and confirm again. If the same ones worked "
                      "before the change, {}.",
                      way_out())
                : "Nothing has counted for or against this boot. Confirm again.");
        return refuse({.steps = m_undone ? record.undo : record.steps}, m_review.harm);
      }
    }
    Plan plan{
        .steps = m_undone ? record.undo : record.steps, .stops = m_review.stops, .notes = m_review.notes};
    if (is_harmed() || !m_unmet.empty()) {
      return stop(std::move(plan));
    }
    if (const auto open = refusal_reason(plan, m_session.accepted)) {
      return refuse(std::move(plan), {fmt::format("{}. Otherwise {}", *open, way_out())});
    }
    return pass(std::move(plan));
  }

private:
  bool is_harmed() const { return !m_review.harm.empty() || Plan{.stops = m_review.stops}.is_refused(); }

  // A wrong command, address, key or model looks like this. A fault that the server has printed does not.
  bool is_server_unreached() {
    const auto& probed = m_transaction.tested().inputs.probe;
    if (!probed || probed->run.ready_seconds) {
      return false;
    }
    const Verdict verdict = check_node({}, {.probe = probed, .tests_only = true});
    return std::ranges::none_of(verdict.checks(), [](const CheckResult& check) {
      return check.id == "llm-output" && check.status == Status::fail;
    });
  }

  // A test that was interrupted, or could not run, says nothing of the firmware.
  bool is_only_undecided(const std::vector<std::string>& known) {
    const auto has_failed = [&](Gate gate) {
      return m_transaction.record().gates.at(std::string(to_string(gate))) == "fail";
    };
    return !has_failed(Gate::runtime) && (!has_failed(Gate::application) || is_server_unreached()) &&
           new_faults(m_now.node, check_node(m_now.node), known, m_steps).empty();
  }

  std::string way_out() {
    const int id = m_transaction.record().id;
    return m_undone ? fmt::format("compare the firmware's settings with your export. If the machine is meant "
                                  "to differ now, `gpuvet rollback {} --abandon` closes the change",
                                  id)
                    : fmt::format("roll back: `gpuvet rollback {}` says how", id);
  }

  void prove_steps() {
    using Shown = firmware::Proof::Outcome;
    for (Step& step : m_steps) {
      const auto proof =
          (m_undone ? firmware::prove_reversal : firmware::prove_step)(step, m_baseline, m_now.node);
      step.detail["has_effect"] = proof.has_effect;
      step.detail["proof"] = proof.words;
      if (proof.outcome == Shown::unseen) {
        m_review.stops.push_back(
            {"firmware-unverified", proof.words + " Add a Redfish export with --attach, or vouch for it."});
      } else {
        (proof.outcome == Shown::holds ? m_review.notes : m_unmet).push_back(proof.words);
      }
    }
  }

  // One setting may bring another with it, as Above 4G Decoding does Resizable BAR. An update resets them.
  void review_settings(const Node& earlier) {
    const bool is_update =
        std::ranges::any_of(m_steps, [](const Step& step) { return step.target.name == firmware::k_bios; });
    for (const auto& words : firmware::other_settings_changed(m_steps, earlier, m_now.node)) {
      if (is_update) {
        m_review.stops.push_back({"settings-reset", words + ". Set it again, and reboot."});
      } else {
        m_review.notes.push_back(fmt::format("Besides, {}.", words));
      }
    }
    if (const auto names = firmware::other_attributes_changed(m_steps, earlier, m_now.node); !names.empty()) {
      m_review.notes.push_back(fmt::format("Other attributes have changed too: {}.", join_some(names, 8)));
    }
  }

  Outcome refuse(Plan plan, std::vector<std::string> problems) {
    if (const auto saved = m_session.journal.save(m_transaction.record()); !saved) {
      problems.push_back("the journal cannot be written: " + saved.error().message);
    }
    return {.standing = Standing::refused,
            .plan = std::move(plan),
            .record = m_transaction.record(),
            .problems = std::move(problems)};
  }

  // The boots that pass must come in a row.
  Outcome stop(Plan plan) {
    Record& record = m_transaction.record();
    auto problems = m_review.harm;
    append(problems, m_unmet);
    auto reasons = list_of(plan.stops, &Stop::message);
    append(reasons, problems);
    record.log(fmt::format("boot {} did not pass: {}", m_now.node.host.boot_id, reasons.front()));
    for (auto& reason : is_harmed() ? reasons : std::vector<std::string>{}) {
      add_unless_listed(record.problems, std::move(reason));
    }
    if (!m_undone) {
      record.steps.front().detail.erase("boots");
    }
    problems.push_back(is_harmed()
                           ? fmt::format("This boot does not pass, so {}.", way_out())
                           : fmt::format("See that the setting was saved, power the machine off and on, and "
                                         "confirm again; an export must be from this boot. Otherwise {}.",
                                         way_out()));
    return refuse(std::move(plan), std::move(problems));
  }

  Result<bool> count_boot() {
    Record& record = m_transaction.record();
    auto boots = m_undone ? std::vector<std::string>{} : firmware::passed_boots(record);
    const std::string& boot = m_now.node.host.boot_id;
    const std::size_t needed = m_undone ? 1 : k_boots_to_pass;
    if (std::ranges::count(boots, boot) == 0) {
      boots.push_back(boot);
      if (boots.size() < needed) {
        TRY(m_session.journal.attach(record.id, k_first_boot, TRY(pack_bundle(bundle_of(m_now)))));
      }
      record.log(fmt::format("boot {} passed ({} of {})", boot, boots.size(), needed));
    }
    m_steps.front().detail["boots"] = boots;
    return boots.size() >= needed;
  }

  Result<Outcome> pass(Plan plan) {
    Record& record = m_transaction.record();
    for (const Stop& accepted : plan.stops) {
      add_unless_listed(record.accepted, accepted.id);
      record.log(fmt::format("accepted {}: {}", accepted.id, accepted.message));
    }
    if (TRY(count_boot())) {
      record.standing = m_undone ? Standing::rolled_back : Standing::confirmed;
      record.boot_id = m_now.node.host.boot_id;
      for (Step& step : m_steps) {
        step.progress = Progress::done;
        step.detail["bios"] = m_now.node.host.bios;
      }
    }
    const Verdict verdict = check_node(m_now.node);
    for (const Finding& finding : verdict.findings()) {
      if (!m_undone && finding.severity != Severity::info && finding.caused_by.empty()) {
        plan.notes.push_back(fmt::format("`gpuvet check` shows {}: {}", finding.id, finding.summary));
      }
    }
    plan.steps = (m_undone ? record.undo : record.steps) = m_steps;
    return m_transaction.conclude(std::move(plan));
  }

  const Session& m_session;
  Transaction m_transaction;
  Snapshot m_now;
  Node m_baseline;
  bool m_undone;
  Steps m_steps; // with what this boot shows of them, which is journalled only if it passes
  BootReview m_review;
  std::vector<std::string> m_unmet;
};

} // namespace

Result<Outcome> confirm_firmware(const Session& session, const Record& record, Snapshot now) {
  if (now.node.host.boot_id.empty() || now.node.host.boot_id == record.boot_id) {
    Plan plan{.steps = record.standing == Standing::rollback_pending ? record.undo : record.steps};
    plan.notes = firmware::instructions(now.node, plan.steps);
    plan.notes.insert(plan.notes.begin(), "The machine has not rebooted yet.");
    return Outcome{.standing = record.standing, .plan = std::move(plan), .record = record};
  }
  if (now.node.inventory != Inventory::complete) {
    return Outcome{
        .standing = Standing::refused,
        .plan = {.stops = {{"evidence-missing", "Not every PCI device could be read; see `gpuvet check`."}}},
        .record = record};
  }
  auto baseline = saved_boot(session, record.id, "before.tar.gz");
  auto outcome = baseline ? FirmwareBoot(session, record, std::move(now), std::move(*baseline)).run()
                          : Failure(baseline.error());
  return std::move(outcome).within(fmt::format("change {} cannot be verified", record.id));
}

} // namespace gpuvet::change
