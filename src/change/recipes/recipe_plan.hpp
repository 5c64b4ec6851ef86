#pragma once

#include "change/engine/persisted.hpp"
#include "change/recipes/choice.hpp"

namespace gpuvet::change {

// The steps of a recipe. Those that write to the disk come last, as `deferred`, for `try_recipe` to take. The
// plan has no desired state, since applying that would skip the test.
Result<Plan> plan_recipe(const Node& node, const std::string& name);

// The recipe that these steps try, and the one to try after it. Both are empty for any other change.
struct TriedRecipe {
  std::string name;
  std::string next;
};

TriedRecipe tried_recipe(const Steps& steps);

// The stop for taking the persisted state away from under a recipe's keys.
std::optional<Stop> keys_resting_on(const Node& node, const Persisted& persisted);

} // namespace gpuvet::change
