#pragma once

#include "change/engine/engine.hpp"
#include "change/recipes/gain.hpp"

namespace gpuvet::change {

// Tests the GPUs of a machine that has just been read. The baseline needs no run with P2P forced or disabled.
using GpuTest = std::function<Result<active::Results>(const Node&, bool is_baseline)>;

struct RecipeOutcome {
  Outcome outcome;
  std::optional<P2pGain> gain; // once it is verified and kept
};

// `apply`, for a plan of `plan_recipe`. `program` is the gpuvet that restores the result at boot. If an
// earlier trial was cut short, this only says what happened, and undoes it.
Result<RecipeOutcome> try_recipe(Session session, const Planner& planner, const GpuTest& test,
                                 const std::string& program);

// Warns of an earlier trial of the plan's recipe that came to nothing.
void note_earlier_trial(const Journal& journal, Plan& plan);

} // namespace gpuvet::change
