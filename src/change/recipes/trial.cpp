#include "change/recipes/trial.hpp"

#include "change/engine/choice.hpp"
#include "change/engine/persist.hpp"
#include "change/engine/transaction.hpp"
#include "change/recipes/recipe_plan.hpp"
#include "gates/runtime/rules.hpp"

#include <algorithm>

namespace gpuvet::change {
namespace {

bool waits_for_test(const Step& step) {
  return step.progress == Progress::deferred;
}

std::string what_to_try_next(const Steps& steps) {
  if (std::ranges::any_of(steps,
                          [](const Step& step) { return step.kind == "bar-size" && !step.error.empty(); })) {
    return "BAR1 cannot grow while the machine runs: turn on Above 4G Decoding and Resizable BAR in the "
           "firmware, "
           "and run this again";
  }
  const TriedRecipe tried = tried_recipe(steps);
  return tried.next.empty()
             ? fmt::format("no other recipe than {} is left for these cards", tried.name)
             : fmt::format("the next recipe is {0}: `sudo gpuvet apply --fix p2p-unavailable --recipe {0}`",
                           tried.next);
}

// Whether every step before the test was taken.
bool reached_test(const Steps& steps) {
  return std::ranges::all_of(steps, [](const Step& step) {
    return waits_for_test(step) || step.progress == Progress::done || step.progress == Progress::skipped;
  });
}

std::string what_happened(const Record& record, bool has_rebooted) {
  std::string moment = "while it was setting the machine up";
  if (!record.problems.empty()) {
    moment = fmt::format("before it had undone its failure ({})", record.problems.front());
  } else if (record.standing == Standing::rolling_back) {
    moment = "while it was being rolled back";
  } else if (std::ranges::none_of(record.steps, waits_for_test)) {
    moment = "while it was writing the verified result to disk";
  } else if (reached_test(record.steps)) {
    moment = has_rebooted ? "during the test, which may have crashed the machine" : "during the test";
  }
  return fmt::format("change {} was trying the P2P recipe {}, and was cut short {}{}", record.id,
                     tried_recipe(record.steps).name, moment,
                     has_rebooted ? "; the machine has rebooted since" : "");
}

Result<Outcome> undo_cut_trial(Session session, const Record& record) {
  const auto boot = session.root.read("/proc/sys/kernel/random/boot_id", k_kib).value_or(record.boot_id);
  const auto story = what_happened(record, trim(boot) != record.boot_id);
  session.further_gates.clear();
  session.reason = story;
  Outcome outcome = TRY(rollback(session, record.id));
  // With no record, the lock is taken: that trial is still running.
  if (outcome.record) {
    outcome.problems.insert(outcome.problems.begin(), story);
    outcome.problems.push_back(
        fmt::format("the same command tries that recipe again; {}", what_to_try_next(record.steps)));
  }
  return outcome;
}

class RecipeTrial {
public:
  RecipeTrial(const Session& session, const GpuTest& test, const std::string& program)
      : m_session(session), m_test(test), m_program(program) {}

  Result<RecipeOutcome> run(const Planner& planner) && {
    Session session = m_session;
    session.approve = [this](const Plan& plan, std::vector<std::string>& accepted) {
      return m_session.approve(plan, accepted) && (refusal_reason(plan, accepted) || take_baseline());
    };
    session.further_gates.insert(session.further_gates.begin(),
                                 [this](Node& node, VerdictInputs&) { return run_gate(node); });
    session.once_verified = [this](Transaction& transaction, const Node& node) {
      return keep_verified(transaction, node);
    };
    Outcome outcome = TRY(change::apply(session, planner));
    if (!m_baseline_faults.empty()) {
      outcome.problems = m_baseline_faults;
    }
    const bool is_kept = outcome.record && outcome.record->is_in_force();
    if (outcome.record && !is_kept && !tried_recipe(outcome.plan.steps).name.empty()) {
      explain_failure(outcome);
    }
    return RecipeOutcome{std::move(outcome), is_kept ? std::move(m_gain) : std::nullopt};
  }

private:
  // P2P that is offered already may be unsafe until the change is made. The test times staged copies too.
  Result<> measure_baseline() {
    const Node node = TRY(read_machine(m_session, Depth::settings)).node;
    m_was_offered = std::ranges::any_of(node.driver.pairs, [](const auto& entry) {
      return entry.second.read == P2pStatus::ok && entry.second.nvlinks.value_or(0) == 0;
    });
    if (!m_was_offered) {
      m_session.progress("measuring the baseline: copies through the host");
      m_before = TRY(m_test(node, true));
    }
    return {};
  }

  bool take_baseline() {
    if (const auto measured = measure_baseline(); !measured) {
      m_baseline_faults.push_back("the baseline cannot be measured: " + measured.error().message);
    }
    for (const Finding& finding : m_before ? runtime::judge(*m_before) : Findings{}) {
      if (finding.severity == Severity::fail || finding.severity == Severity::unknown) {
        m_baseline_faults.push_back(
            fmt::format("the baseline found {}: {} {}", finding.id, finding.summary, finding.advice));
      }
    }
    return m_baseline_faults.empty();
  }

  // Until the change has its record, the gate's result is the baseline.
  Result<> run_gate(Node& node) {
    const auto records = TRY(m_session.journal.read_all());
    const bool has_begun = !records.empty() && records.back().standing == Standing::running;
    if (has_begun) {
      m_session.progress("testing every pair");
      m_after = TRY(m_test(node, false));
    }
    if (const auto& results = has_begun ? m_after : m_before) {
      node.measurements.active = std::make_shared<active::Results>(*results);
    }
    return {};
  }

  // What restores the domains and sizes goes in before the keys, which are unsafe without them.
  Result<> write_to_disk(Transaction& transaction, const Node& node) const {
    Record& record = transaction.record();
    // From here on, a reboot alone would not undo a change that was killed.
    if (!m_session.confirm_within) {
      TRY(start_watchdog(m_session, record.id));
    }
    // The plan knew the last file only by its meaning, and it may be damaged or edited.
    record.steps.back().before = TRY(transaction.runner().read(record.steps.back()));
    const Steps units =
        record.kept.empty() ? Steps{} : TRY(steps_to_keep(m_session.root, node, record, m_program));
    const auto place = std::ranges::find_if(record.steps, waits_for_test) - record.steps.begin();
    record.steps.insert(record.steps.begin() + place, units.begin(), units.end());
    for (Step& step : std::span(record.steps).subspan(static_cast<std::size_t>(place))) {
      step.progress = Progress::planned;
    }
    TRY(transaction.advance());
    // From here on a rollback takes the change out of the persisted state, which later changes may share.
    record.steps.erase(record.steps.begin() + place, record.steps.begin() + place + std::ssize(units));
    if (!units.empty()) {
      record.log("persisted");
    }
    return {};
  }

  std::vector<std::string> keep_verified(Transaction& transaction, const Node& node) {
    Record& record = transaction.record();
    m_gain = weigh_gain(m_before.value_or(active::Results{}), m_after.value_or(active::Results{}),
                        pci::addresses_of(driven_gpus(node)));
    m_gain->recipe = tried_recipe(record.steps).name;
    if (!m_gain->problems.empty()) {
      return m_gain->problems;
    }
    const auto [least, most] = std::ranges::minmax(m_gain->pairs, {}, &PairGain::factor);
    record.log(fmt::format(
        "verified the P2P recipe {}: {} directed pairs, at {:.1f} to {:.1f} times the staged rate",
        m_gain->recipe, m_gain->pairs.size(), least.factor(), most.factor()));
    const auto written = write_to_disk(transaction, node);
    return written ? std::vector<std::string>{} : std::vector{written.error().message};
  }

  void explain_failure(Outcome& outcome) const {
    const Steps& steps = outcome.plan.steps;
    const bool has_failed_itself =
        m_after && (!m_gain || !m_gain->problems.empty()) && !Interruptions::seen();
    if (m_was_offered) {
      outcome.problems.emplace_back("the driver offered P2P before this change, and still does: until a test "
                                    "passes, set NCCL_P2P_DISABLE=1 and leave GGML_CUDA_P2P unset");
    } else if (outcome.record->is_unsettled() && std::ranges::any_of(steps, waits_for_test)) {
      outcome.problems.emplace_back(
          "no key was written to disk, so a reboot brings the earlier configuration "
          "back; run this command again after it");
    }
    if (has_failed_itself || std::ranges::any_of(steps, [](const Step& step) {
          return step.kind == "bar-size" && !step.error.empty();
        })) {
      outcome.problems.push_back(what_to_try_next(steps));
    }
  }

  const Session& m_session;
  const GpuTest& m_test;
  const std::string& m_program;
  bool m_was_offered = false;
  std::optional<active::Results> m_before;
  std::optional<active::Results> m_after;
  std::vector<std::string> m_baseline_faults;
  std::optional<P2pGain> m_gain;
};

} // namespace

Result<RecipeOutcome> try_recipe(Session session, const Planner& planner, const GpuTest& test,
                                 const std::string& program) {
  const auto records = session.journal.read_all().value_or(Records{});
  const Record* open = newest(records, std::mem_fn(&Record::is_unsettled));
  if (open != nullptr && !tried_recipe(open->steps).name.empty()) {
    return RecipeOutcome{TRY(undo_cut_trial(session, *open))};
  }
  session.reason = session.reason.empty() ? "turn P2P on" : session.reason;
  return RecipeTrial(session, test, program).run(planner);
}

void note_earlier_trial(const Journal& journal, Plan& plan) {
  const TriedRecipe tried = tried_recipe(plan.steps);
  const auto records = journal.read_all().value_or(Records{});
  const Record* last = newest(records, [&](const Record& record) {
    return !tried.name.empty() && tried_recipe(record.steps).name == tried.name;
  });
  if (last != nullptr && std::ranges::any_of(last->steps, waits_for_test) && reached_test(last->steps)) {
    plan.notes.push_back(fmt::format("Change {0} tried this recipe, and did not pass the test: see `gpuvet "
                                     "history {0}`. If nothing is different now, {1}.",
                                     last->id, what_to_try_next(plan.steps)));
  }
}

} // namespace gpuvet::change
