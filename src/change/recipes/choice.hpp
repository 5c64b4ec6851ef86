#pragma once

#include "change/plan/plan.hpp"
#include "change/recipes/recipes.hpp"

namespace gpuvet::change {

struct RecipeChoice {
  const Recipe* recipe = nullptr; // Null, with no stop, means that the machine needs none.
  const Recipe* next = nullptr;   // what to try if it fails
  std::optional<Stop> stop;
};

// With no `name`, it takes the one that was verified here, or else the first that fits.
RecipeChoice choose_recipe(const Node& node, const std::string& name);

// Those that NVIDIA's driver has, since its keys act on all of them.
pci::Functions driven_gpus(const Node& node);
bool has_small_bar1(const pci::Function& gpu);

} // namespace gpuvet::change
