#include "change/recipes/recipe_plan.hpp"

#include "base/units.hpp"
#include "change/kinds/boot.hpp"
#include "change/kinds/registry.hpp"
#include "evidence/collect_module.hpp"
#include "evidence/collect_settings.hpp"
#include "gates/driver/module.hpp"
#include "input/driver/decode_module.hpp"

#include <algorithm>

namespace gpuvet::change {
namespace {

constexpr const char* k_unsupported_p2p = "unsupported-p2p";
constexpr const char* k_registry_option = "RegistryDwords";
// These choose the path, so one that the recipe does not set must go.
constexpr const char* k_path_keys[] = {"RMForceP2PType", "RMPcieP2PType", "RMForceStaticBar1"};

RegistryWishes wishes_of(const Recipe& recipe) {
  RegistryWishes wishes;
  for (const RegistryKey& key : registry_keys({{k_registry_option, {std::string(recipe.keys)}}})) {
    wishes[key.name] = key.value;
  }
  for (const char* key : k_path_keys) {
    if (!recipe.keys.empty()) {
      wishes.emplace(key, std::nullopt);
    }
  }
  return wishes;
}

std::string setup_with(const Node& node, ModuleOptions options, const Recipe& recipe) {
  std::string& keys = options[k_registry_option].value;
  keys = merge_registry(keys, wishes_of(recipe));
  return driver::p2p_setup(node, options);
}

Result<Plan> plan_state(const Node& node, Json state) {
  state["version"] = k_state_version;
  return make_plan(node, {"the P2P recipe", state_yaml(state)});
}

// A size that is right already is named too, so that it comes back if a boot should lack it.
Json bar1_entries(const Node& node) {
  Json entries = Json::array();
  for (const pci::Function* gpu : driven_gpus(node)) {
    if (has_small_bar1(*gpu) || gpu->resizable_bar(1) != nullptr) {
      entries.push_back(
          {{"device", gpu->address.str()},
           {"bar", 1},
           {"size", has_small_bar1(*gpu) ? "max" : fmt::format("{}M", *gpu->bar(1)->size / k_mib)}});
    }
  }
  return entries;
}

bool can_grow_bar1(const Node& node) {
  const auto fix = desired_fix(node, "bar1-small", {});
  const auto file = fix ? Yaml::parse(fix->name, fix->text) : Failure(fix.error());
  const auto plan = plan_state(node, {{"bars", bar1_entries(node)}});
  return file && file->find("firmware") == nullptr && plan &&
         std::ranges::count(plan->stops, "system-device", &Stop::id) == 0;
}

std::optional<Stop> what_comes_first(const Node& node, const Recipe& recipe) {
  const auto gpus = driven_gpus(node);
  const auto small =
      std::ranges::find_if(gpus, [](const pci::Function* gpu) { return has_small_bar1(*gpu); });
  if (recipe.needs_whole_bar1 && small != gpus.end() && (*small)->sight == pci::Sight::full &&
      !can_grow_bar1(node)) {
    return Stop{
        "bar1-small",
        fmt::format("The recipe {} needs a BAR1 that covers the {} of {}, and it cannot grow while the "
                    "machine runs. The firmware step comes first: turn on Above 4G Decoding and Resizable "
                    "BAR, as `sudo gpuvet plan --fix bar1-small` shows. Then run this again.",
                    recipe.name, format_size(*(*small)->memory), node.label(**small))};
  }
  if (setup_with(node, *node.driver.loaded_options, recipe) !=
      setup_with(node, *node.driver.stored_options, recipe)) {
    return Stop{"driver-options",
                "The module has other registry keys than those on disk, so the next boot would "
                "not be what was tested. `gpuvet check` lists them. Reboot first."};
  }
  return std::nullopt;
}

Json recipe_state(const Node& node, const Recipe& recipe) {
  Json state = Json::object();
  // Where anything translates, the next boot would translate for a GPU that has an identity domain now.
  const bool translates = std::ranges::any_of(node.tree.functions, [](const auto& entry) {
    return entry.second.iommu == pci::IommuMode::translated;
  });
  pci::Functions ports;
  for (const pci::Function* gpu : driven_gpus(node)) {
    if (translates) {
      state["iommu"].push_back({{"device", gpu->address.str()}, {"domain", "identity"}});
    }
    // Clearing helps only where a switch could have joined the pair.
    for (const pci::Function* peer : driven_gpus(node)) {
      const Pair pair = pair_between(node, *gpu, *peer);
      for (const pci::Function* port : peer != gpu && pair.uses_pcie() && pair.route.detoured()
                                           ? pair.route.redirects
                                           : pci::Functions{}) {
        add_once(ports, port);
      }
    }
  }
  if (recipe.needs_whole_bar1) {
    state["bars"] = bar1_entries(node);
  }
  for (const pci::Function* port : ports) {
    state["acs"].push_back({{"port", port->address.str()}, {"redirect", false}});
  }
  for (const auto& [key, value] : wishes_of(recipe)) {
    state["nvidia"]["registry"][key] = or_null(value);
  }
  return state;
}

// The keys go to modprobe as an argument, and the drop-in waits for the test.
void keep_off_the_disk(Steps& steps) {
  for (Step& step : steps) {
    if (step.kind == "nvidia-module") {
      auto from_files = field_in<std::set<std::string>>(step.detail, "from_files");
      from_files.erase(k_registry_option);
      step.detail["from_files"] = from_files;
    } else if (step.kind == "file") {
      step.progress = Progress::deferred;
    }
  }
  std::ranges::stable_partition(steps, [](const Step& step) { return step.progress != Progress::deferred; });
}

Step verification_step(const Node& node, const RecipeChoice& choice) {
  const Recipe& recipe = *choice.recipe;
  const VerifiedP2p verified{std::string(recipe.name), recipe.needs_patch, node.driver.nvidia_module.loaded,
                             setup_with(node, *node.driver.loaded_options, recipe)};
  const auto& earlier = node.driver.nvidia_module.verified_p2p;
  return {.kind = "file",
          .target = named_target(paths::k_verified_p2p),
          .before = {{"content", or_null(earlier ? verified_p2p_text(*earlier) : "")}},
          .after = {{"content", verified_p2p_text(verified)}},
          .detail = {{"recipe", recipe.name}, {"next", choice.next != nullptr ? choice.next->name : ""}},
          .progress = Progress::deferred};
}

// The kinds' own notes are about making each setting by hand.
std::vector<std::string> recipe_notes(const Node& node, const Recipe& recipe, const Plan& plan) {
  std::vector<std::string> notes{
      fmt::format("The recipe is {}, with {}. {}. Source: {}.{}", recipe.name,
                  recipe.keys.empty() ? "the patched module and no key" : recipe.keys, in_words(recipe.proof),
                  recipe.source,
                  node.driver.branch() > k_last_branch_read
                      ? fmt::format(" The module's source was read up to driver {}.", k_last_branch_read)
                      : ""),
      "Every directed pair is then tested, with NCCL if it is installed, and compared with copying through "
      "the "
      "host. Wrong data, a hang or no gain rolls everything back.",
      "The deferred steps wait for that test, so a crash or a power cut before then boots the present "
      "configuration."};
  for (const Stop& caution : plan.cautions) {
    if (!caution.is_judgement()) {
      notes.push_back(caution.message);
    }
  }
  if (std::ranges::any_of(plan.steps,
                          [](const Step& step) { return step.target.name == paths::k_nvidia_drop_in; })) {
    notes.push_back(drop_in_note(node));
  }
  return notes;
}

} // namespace

Result<Plan> plan_recipe(const Node& node, const std::string& name) {
  TRY(present_state(node)); // It refuses pasted text.
  const RecipeChoice choice = choose_recipe(node, name);
  if (choice.recipe == nullptr && !choice.stop) {
    return Plan{.notes = {"No pair of GPUs lacks P2P. `gpuvet p2p` tests those that have it."}};
  }
  if (const auto stop = choice.stop ? choice.stop : what_comes_first(node, *choice.recipe)) {
    return Plan{.stops = {*stop}};
  }
  const Recipe& recipe = *choice.recipe;
  Plan plan = TRY(plan_state(node, recipe_state(node, recipe)));
  plan.desired.reset();
  if (plan.steps.empty() && driver::is_p2p_verified(Facts(node)) &&
      node.driver.nvidia_module.verified_p2p->recipe == recipe.name) {
    return Plan{.notes = {fmt::format("P2P was verified with the recipe {}, these cards and this module. "
                                      "`sudo gpuvet p2p` tests it again.",
                                      recipe.name)}};
  }
  keep_off_the_disk(plan.steps);
  plan.steps.push_back(verification_step(node, choice));
  plan.notes = recipe_notes(node, recipe, plan);
  plan.stops.insert(plan.stops.begin(),
                    {k_unsupported_p2p,
                     "NVIDIA does not support P2P on these cards, and this project has tried no "
                     "recipe on real cards. The test can hang the GPUs or crash the machine."});
  return plan;
}

TriedRecipe tried_recipe(const Steps& steps) {
  for (const Step& step : steps) {
    if (step.target.name == paths::k_verified_p2p && step.detail.is_object()) {
      return {optional_text_in(step.detail, "recipe"), optional_text_in(step.detail, "next")};
    }
  }
  return {};
}

std::optional<Stop> keys_resting_on(const Node& node, const Persisted& persisted) {
  for (const PersistedChange& change : persisted.changes) {
    if (std::ranges::count(change.accepted, k_unsupported_p2p) != 0 &&
        node.settings.own_file(paths::k_nvidia_drop_in).has_value()) {
      return Stop{"superseded", fmt::format("The P2P keys of change {0} stay on disk, and are unsafe without "
                                            "what the units restore. Run `gpuvet rollback {0}` first.",
                                            change.id)};
    }
  }
  return std::nullopt;
}

} // namespace gpuvet::change
