#include "change/recipes/choice.hpp"

#include "base/lists.hpp"
#include "base/units.hpp"
#include "gates/driver/module.hpp"
#include "gates/driver/rules.hpp"

#include <algorithm>

namespace gpuvet::change {
namespace {

// Each chip has a block of device ids.
constexpr int k_ids_of_a_chip = 0x80;

RecipeChoice without_recipe(std::string why) {
  return {.stop = Stop{"no-recipe", std::move(why)}};
}

std::string card_names(const Driver& driver) {
  std::vector<std::string> names;
  for (const auto& [index, gpu] : driver.gpus) {
    add_unless_listed(names, gpu.name);
  }
  return join(names, " and ");
}

bool needs_a_recipe(const Driver& driver) {
  return std::ranges::any_of(driver.pairs, [&](const auto& entry) {
    const DriverPair& pair = entry.second;
    const DriverGpu& gpu = driver.gpus.at(entry.first.first);
    const bool is_consumer_card = driver::lacks_stock_p2p(gpu.name) || !recipes_for(gpu).empty();
    return pair.read != P2pStatus::ok || pair.write != P2pStatus::ok ||
           (is_consumer_card && pair.nvlinks.value_or(0) == 0);
  });
}

std::optional<Stop> unfit_machine(const Node& node) {
  const Driver& driver = node.driver;
  const bool is_whole = std::ranges::all_of(driver.gpus, [](const auto& entry) {
    return entry.second.id && entry.second.memory && !entry.second.error;
  });
  if (!driver.answer || !driver.loaded_options || !driver.stored_options || !is_whole ||
      driven_gpus(node).size() != driver.gpus.size()) {
    return Stop{"evidence-missing",
                "A recipe needs NVIDIA's driver to answer for every GPU, and its options to "
                "be readable. Run this on the host, and see `gpuvet check`."};
  }
  return std::nullopt;
}

std::optional<Stop> unfit_for(const Node& node, const Recipe& recipe) {
  const NvidiaModule& known = node.driver.nvidia_module;
  if (recipe.needs_patch && !driver::has_p2p_patch(node.driver)) {
    return Stop{"patched-module-needed",
                fmt::format("The {} needs a patched open module that maps peers through BAR1, as in {}. The "
                            "loaded module, {} {}, shows no such patch, and gpuvet ships none. Build one for "
                            "exactly this driver version, reboot, and run this again.",
                            card_names(node.driver), recipe.source, known.loaded.kind, known.loaded.version)};
  }
  if (known.is_replaced()) {
    return Stop{"no-recipe",
                fmt::format("The loaded module is {}, and a reload or reboot would bring {} from "
                            "{}. Install the one that you mean to keep, and reboot first.",
                            known.loaded.str(), known.installed.str(), known.installed_path)};
  }
  for (const pci::Function* gpu : recipe.needs_whole_bar1 ? driven_gpus(node) : pci::Functions{}) {
    const auto* resizable = gpu->resizable_bar(1);
    if (has_small_bar1(*gpu) && gpu->sight == pci::Sight::full &&
        (resizable == nullptr || resizable->largest() < gpu->memory)) {
      return Stop{"no-recipe", fmt::format("The recipe {} maps all of a card's memory through BAR1, and {} "
                                           "offers no BAR1 for its {}. No motherboard setting changes that.",
                                           recipe.name, node.label(*gpu), format_size(*gpu->memory))};
    }
  }
  return std::nullopt;
}

} // namespace

pci::Functions driven_gpus(const Node& node) {
  pci::Functions gpus = node.gpus();
  std::erase_if(gpus, [&](const pci::Function* gpu) { return node.driver.gpu_at(gpu->address) == nullptr; });
  return gpus;
}

bool has_small_bar1(const pci::Function& gpu) {
  return gpu.bar(1) == nullptr || gpu.bar(1)->size < gpu.memory;
}

RecipeChoice choose_recipe(const Node& node, const std::string& name) {
  const Driver& driver = node.driver;
  if (auto stop = unfit_machine(node)) {
    return {.stop = std::move(stop)};
  }
  if (!needs_a_recipe(driver)) {
    return {};
  }
  const DriverGpu& first = driver.gpus.begin()->second;
  Recipes fitting = recipes_for(first);
  if (std::ranges::any_of(driver.gpus, [&](const auto& entry) {
        return entry.second.id->device / k_ids_of_a_chip != first.id->device / k_ids_of_a_chip ||
               recipes_for(entry.second) != fitting;
      })) {
    return without_recipe(
        fmt::format("No recipe is known for different chips in one machine: {}. A key would "
                    "force P2P between all of them.",
                    card_names(driver)));
  }
  if (fitting.empty()) {
    return without_recipe(fmt::format(
        "No recipe is known for the {}. `gpuvet route gpu0 gpu1` shows what the driver says.", first.name));
  }
  const int oldest = fitting.front()->first_branch;
  const bool is_patched = driver::has_p2p_patch(driver);
  std::erase_if(fitting, [&](const Recipe* recipe) {
    return driver.branch() < recipe->first_branch || driver.branch() > recipe->last_branch ||
           (is_patched && !recipe->needs_patch);
  });
  if (fitting.empty()) {
    return without_recipe(
        is_patched
            ? fmt::format("No recipe is known for the {} with a patched module. `gpuvet p2p` tests it.",
                          first.name)
            : fmt::format("No recipe is known for the {} with driver {}. The first needs {} or later.",
                          first.name, driver.module_version, oldest));
  }
  const auto& verified = driver.nvidia_module.verified_p2p;
  auto chosen = std::ranges::find(fitting, name.empty() && verified ? verified->recipe : name, &Recipe::name);
  if (chosen == fitting.end() && !name.empty()) {
    const auto names = list_of(fitting, [](const Recipe* recipe) { return std::string(recipe->name); });
    return without_recipe(fmt::format("The recipe {} does not fit the {} with this module. These do: {}.",
                                      name, first.name, join(names, ", ")));
  }
  if (chosen == fitting.end() || (name.empty() && (*chosen)->needs_patch && !is_patched)) {
    chosen = fitting.begin();
  }
  return {*chosen, chosen + 1 == fitting.end() ? nullptr : chosen[1], unfit_for(node, **chosen)};
}

} // namespace gpuvet::change
