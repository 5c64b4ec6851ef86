// Says whether a change caused a difference. Only pairs have controls, so only they can show that.

#include "base/units.hpp"
#include "change/record/dossier.hpp"
#include "change/record/pair_tally.hpp"
#include "gates/rule.hpp"

#include <cmath>
#include <functional>

namespace gpuvet::change {
namespace {

std::string size_of_move(const std::vector<PairRates>& moved) {
  const Rate before = pooled(list_of(moved, &PairRates::before));
  const Rate after = pooled(list_of(moved, &PairRates::after));
  if (const auto share = share_moved(before, after)) {
    return fmt::format(", from {} to {} ({:+.0f}%)", format_rate(before.spread->median),
                       format_rate(after.spread->median), 100 * *share);
  }
  return before.state == Rate::State::failed  ? ", from failing to working"
         : after.state == Rate::State::failed ? ", from working to failing"
                                              : "";
}

// Why the pairs that moved do not prove the cause. Empty when they do.
std::string doubt_about(const Effects& effects, const PairTally& affected, const PairTally& controls) {
  const Reversal reversal(affected.moved);
  if (!controls.is_scatter()) {
    return "the controls moved as well";
  }
  if (!effects.confounders.empty()) {
    return "more than this change lies between the measurements";
  }
  if (affected.better != 0 && affected.better != affected.moved.size()) {
    return "some pairs got better and some worse";
  }
  if (2 * affected.moved.size() <= affected.compared) {
    return "no more than half of the pairs that it should affect moved";
  }
  if (!affected.stands_out_from(controls)) {
    return "the controls scatter by more than half as much as the affected pairs moved";
  }
  if (reversal.stayed != 0) {
    return "the rollback did not bring the earlier rates back";
  }
  if (!PairTally(effects.pairs.at(PairRole::control), &PairRates::reverted).is_scatter()) {
    return "the controls had moved after the rollback";
  }
  if (controls.compared == 0 && reversal.returned == 0) {
    return "nothing serves as a control, so only a rollback with --active can show the cause";
  }
  return {};
}

// "All 24 affected pairs", "2 of the 32 controls"
std::string so_many_of(std::size_t some, std::size_t all, std::string_view noun) {
  const auto whole = count_of(all, noun);
  return some == 0     ? "None of the " + whole
         : some == all ? fmt::format("{} {}", all > 2 ? "All" : "The", whole)
                       : fmt::format("{} of the {}", some, whole);
}

void explain_pairs(const PairTally& affected, const PairTally& controls, std::vector<std::string>& reasons) {
  reasons.push_back(affected.compared == 0
                        ? "No pair that was compared should be affected."
                        : fmt::format("{} moved beyond the noise{}.",
                                      so_many_of(affected.moved.size(), affected.compared, "affected pair"),
                                      size_of_move(affected.moved)));
  if (affected.better != 0 && affected.better != affected.moved.size()) {
    // One figure for all would hide either side.
    auto better = affected.moved;
    auto worse = affected.moved;
    const auto is_better = [](const PairRates& pair) { return PairTally({pair}).better != 0; };
    std::erase_if(better, std::not_fn(is_better));
    std::erase_if(worse, is_better);
    reasons.back() = fmt::format("Of {}, {} got better{}, and {} got worse{}.",
                                 count_of(affected.compared, "affected pair"), better.size(),
                                 size_of_move(better), worse.size(), size_of_move(worse));
  }
  if (controls.compared != 0) {
    const bool by_chance = !controls.moved.empty() && controls.is_scatter();
    reasons.push_back(
        fmt::format("{} moved{}.", so_many_of(controls.moved.size(), controls.compared, "control"),
                    by_chance ? " a little, as some do by chance" : size_of_move(controls.moved)));
  }
  if (const Reversal reversal(affected.moved); reversal.returned + reversal.stayed != 0) {
    reasons.push_back(
        fmt::format("{} that moved went back with the rollback.",
                    so_many_of(reversal.returned, reversal.returned + reversal.stayed, "pair")));
  }
}

// True when one has moved.
bool explain_workloads(const Effects& effects, std::vector<std::string>& reasons) {
  bool any = false;
  for (const WorkloadRates& workload : effects.workloads) {
    const Movement way = workload.moved_to(workload.after);
    if (way != Movement::better && way != Movement::worse) {
      continue;
    }
    any = true;
    const auto share = share_moved(workload.before, workload.after);
    const Movement back = workload.moved_to(workload.reverted);
    const auto* reversal = back == Movement::noise ? ", and was as before after the rollback"
                           : back == way           ? ", and stayed so after the rollback"
                                                   : "";
    reasons.push_back(fmt::format("The {} got {}{}{}.", workload.name, to_string(way),
                                  share ? fmt::format(" ({:+.0f}%)", 100 * *share) : "", reversal));
  }
  return any;
}

// Ranges that overlap around medians far apart do not show that nothing happened.
bool scatters_widely(const Effects& effects) {
  const auto is_far = [](const auto& it) {
    constexpr double widest = 0.2;
    return std::abs(share_moved(it.before, it.after).value_or(0)) > widest;
  };
  const auto& affected = effects.pairs.at(PairRole::affected);
  return std::ranges::any_of(effects.workloads, is_far) ||
         2 * std::ranges::count_if(affected, is_far) > std::ssize(affected);
}

std::vector<std::string> gates_that_changed(const Dossier& dossier) {
  std::vector<std::string> reasons;
  for (const Gate gate : k_gates) {
    const Inspection* before = dossier.judged(Moment::before, gate);
    const Inspection* after = dossier.judged(Moment::after, gate);
    if (before == nullptr || after == nullptr || before->gates.at(gate) == after->gates.at(gate)) {
      continue;
    }
    const Inspection* reverted = dossier.judged(Moment::reverted, gate);
    reasons.push_back(fmt::format("The {} gate went from {} to {}{}.", to_string(gate),
                                  to_string(before->gates.at(gate)), to_string(after->gates.at(gate)),
                                  reverted != nullptr ? fmt::format(", and gave {} after the rollback",
                                                                    to_string(reverted->gates.at(gate)))
                                                      : ""));
  }
  return reasons;
}

std::string why_unmeasured(const Dossier& dossier) {
  const auto tested = [&](Moment moment) {
    return dossier.judged(moment, Gate::runtime) != nullptr ||
           dossier.judged(moment, Gate::application) != nullptr;
  };
  if (dossier.at(Moment::after) == nullptr) {
    return "The machine has not been inspected with the change in effect.";
  }
  if (!tested(Moment::before)) {
    return "No test ran before the change. With --active or --url, apply measures before and after.";
  }
  return !tested(Moment::after)
             ? "No test ran with the change in effect."
             : "The tests left no rate that can be compared; see the gates and the bundles.";
}

Conclusion conclude_from_rates(const Dossier& dossier) {
  using enum Conclusion::Kind;
  const Effects& effects = dossier.effects;
  const PairTally affected(effects.pairs.at(PairRole::affected));
  const PairTally controls(effects.pairs.at(PairRole::control));
  const PairTally touched(effects.pairs.at(PairRole::touched));
  const bool has_pairs = affected.compared + controls.compared + touched.compared != 0;
  const bool has_workloads = std::ranges::any_of(
      effects.workloads, [](const WorkloadRates& it) { return it.moved_to(it.after) != Movement::unknown; });
  std::vector<std::string> reasons;
  if (has_pairs) {
    explain_pairs(affected, controls, reasons);
  }
  const bool workload_moved = explain_workloads(effects, reasons);
  if (!effects.confounders.empty()) {
    reasons.push_back(fmt::format("These changed too: {}.", join(effects.confounders, ", ")));
  }
  const auto gates = gates_that_changed(dossier);
  append(reasons, gates);
  const auto undecided = [&](std::string_view why) {
    return Conclusion{inconclusive, fmt::format("The effect of the change is not proven: {}.", why), reasons};
  };
  if (affected.unsteady + controls.unsteady != 0) {
    return undecided("the runs after it disagree on whether a pair works");
  }
  if (!has_pairs && !has_workloads) {
    // The gates are all that there is to tell, so the first of them leads.
    const auto lead = gates.empty() ? "" : gates.front() + ' ';
    std::erase(reasons, std::string(trim(lead)));
    reasons.push_back(why_unmeasured(dossier));
    return {not_measured,
            lead + "No speed was measured both before and after, so the effect on it is unknown.", reasons};
  }
  if (!affected.is_scatter()) {
    const auto doubt = doubt_about(effects, affected, controls);
    return doubt.empty() ? Conclusion{caused,
                                      fmt::format("The change caused the difference: {} got {}.",
                                                  count_of(affected.moved.size(), "pair"),
                                                  affected.better != 0 ? "better" : "worse"),
                                      reasons}
                         : undecided(doubt);
  }
  if (!controls.is_scatter() || !touched.is_scatter()) {
    return undecided("only pairs whose route it did not change moved");
  }
  if (workload_moved) {
    return undecided("a workload moved, and no pair of GPUs shows why");
  }
  if (affected.compared == 0 && !effects.pairs.at(PairRole::affected).empty()) {
    return undecided("the pairs that it should affect have no rates to compare");
  }
  if (scatters_widely(effects)) {
    return undecided("the samples scatter too widely to tell");
  }
  return {noise, "Any difference is noise: what was measured only scatters.", reasons};
}

} // namespace

std::string_view to_string(Conclusion::Kind kind) {
  constexpr std::array names{"caused", "noise", "inconclusive", "not-measured"};
  return names.at(static_cast<std::size_t>(kind));
}

Conclusion draw_conclusion(const Dossier& dossier) {
  Conclusion conclusion = conclude_from_rates(dossier);
  // No gain in speed outweighs a gate that broke.
  for (const Gate gate : k_gates) {
    const Inspection* before = dossier.judged(Moment::before, gate);
    const Inspection* after = dossier.judged(Moment::after, gate);
    if (conclusion.kind != Conclusion::Kind::not_measured && before != nullptr && after != nullptr &&
        before->gates.at(gate) != Status::fail && after->gates.at(gate) == Status::fail) {
      conclusion.headline.insert(0, fmt::format("The {} gate failed with this change. ", to_string(gate)));
    }
  }
  return conclusion;
}

} // namespace gpuvet::change
