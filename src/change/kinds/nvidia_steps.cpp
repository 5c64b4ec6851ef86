#include "change/kinds/nvidia_steps.hpp"

#include "change/kinds/probing.hpp"
#include "change/plan/holders.hpp"
#include "evidence/paths.hpp"
#include "input/decode.hpp"

#include <algorithm>
#include <ranges>

namespace gpuvet::change {
namespace {

using ModuleNames = std::vector<std::string>;

constexpr const char* k_profiling_option = "RestrictProfilingToAdminUsers";
constexpr const char* k_profiling_listed = "RmProfilingAdminOnly";
constexpr int k_deepest_dependency = 8;

void add_with_users(const KernelModules& loaded, const std::string& module, ModuleNames& stack, int depth) {
  if (!loaded.contains(module) || std::ranges::count(stack, module) != 0 || depth > k_deepest_dependency) {
    return;
  }
  for (const auto& user : loaded.at(module).users) {
    add_with_users(loaded, user, stack, depth + 1);
  }
  stack.push_back(module);
}

// The loaded modules that stand on NVIDIA's, and that itself, in the order of unloading.
ModuleNames module_stack(const KernelModules& loaded) {
  ModuleNames stack;
  add_with_users(loaded, "nvidia", stack, 0);
  return stack;
}

Json options_json(const ModuleOptions& loaded) {
  Json options = Json::object();
  for (const auto& [name, option] : loaded) {
    options[name] = option.value;
  }
  return options;
}

Result<Json> read_options(const Machine& machine) {
  auto text = machine.text(paths::k_nvidia_params);
  return options_json(parse_loaded_options(text.is(Error::Kind::absent) ? "" : TRY(std::move(text))));
}

Result<Json> read_shown_options(const Machine& machine, const Step& step) {
  const Json loaded = TRY(read_options(machine));
  Json shown = Json::object();
  for (const auto& name : field_in<std::vector<std::string>>(step.detail, "options")) {
    if (loaded.contains(name)) {
      shown[name] = loaded.at(name);
    }
  }
  return shown;
}

bool has_options(const Json& present, const Json& wanted) {
  return std::ranges::all_of(wanted.get_ref<const Json::object_t&>(), [&](const auto& option) {
    return present.value(option.first, Json()) == option.second;
  });
}

bool lists(const Json& list, const Json& item) {
  return std::count(list.begin(), list.end(), item) != 0;
}

std::string show_options(const Step& step, const Json& options) {
  std::vector<std::string> words;
  for (const auto& name : field_in<std::vector<std::string>>(step.detail, "options")) {
    if (options.contains(name)) {
      const auto value = field_in<std::string>(options, name);
      words.push_back(fmt::format("{}={}", name, value.empty() ? "\"\"" : value));
    }
  }
  return words.empty() ? "the default options" : join(words, " ");
}

bool is_loaded(const Json& value) {
  return !value.at("modules").empty();
}

// udev and the first CUDA program load further modules, which is no difference. Nor is an option that a
// driver, upgraded on disk, no longer has.
bool has_module(const Json& present, const Json& wanted) {
  Json options = wanted.at("options");
  options.update(present.at("options"));
  return is_loaded(present) == is_loaded(wanted) && has_options(options, wanted.at("options")) &&
         std::ranges::all_of(field_in<ModuleNames>(wanted, "modules"),
                             [&](const auto& module) { return lists(present.at("modules"), module); });
}

Result<Json> read_module(const Machine& machine, const Step& /*step*/) {
  return Json{{"modules", module_stack(parse_modules(TRY(machine.text("/proc/modules"))))},
              {"options", TRY(read_options(machine))}};
}

// Removing a module also removes those that only it needed, so the list is read again each time.
Result<> unload_stack(const Machine& machine) {
  for (const auto& module : module_stack(parse_modules(TRY(machine.text("/proc/modules"))))) {
    if (parse_modules(TRY(machine.text("/proc/modules"))).contains(module)) {
      TRY(machine.modprobe({"-r", module}));
    }
  }
  return {};
}

// The driver does not say which of its options were passed, so all are. An empty text is not the same as
// none, and is passed only to override the files.
std::vector<std::string> load_arguments(const Step& step) {
  std::vector<std::string> arguments{"nvidia"};
  for (const auto& item : step.after.at("options").items()) {
    const auto value = item.value().get<std::string>();
    if (!lists(step.detail.at("from_files"), item.key()) &&
        (!value.empty() || lists(step.detail.at("options"), item.key()))) {
      arguments.push_back(fmt::format("NVreg_{}={}", option_name(item.key()), as_parameter(value)));
    }
  }
  return arguments;
}

Result<Written> write_module(const Machine& machine, const Step& step) {
  // Any program that asks for a GPU loads the module, and may have done so since the unloading.
  if (!is_loaded(step.after) || !has_options(step.before.at("options"), step.after.at("options"))) {
    TRY(unload_stack(machine));
  }
  const auto wanted = field_in<ModuleNames>(step.after, "modules");
  for (const auto& module : std::views::reverse(wanted)) {
    TRY(machine.modprobe(module == "nvidia" ? load_arguments(step) : std::vector{module}));
  }
  return Written::done;
}

// After insmod, modprobe may know no such module, and then nothing could bring it back.
Result<> rehearse_module(const Machine& machine, const Step& step) {
  return is_loaded(step.after) ? machine.modprobe({"--dry-run", "nvidia"}) : Result<>();
}

Stops guard_module(const Node& node, const Step& step, std::span<const Step> earlier) {
  if (is_loaded(step.after)) {
    return {};
  }
  Stops stops = unload_stops(node, earlier);
  if (const NvidiaModule& known = node.driver.nvidia_module; known.is_replaced()) {
    stops.push_back(
        {"different-module",
         fmt::format("The loaded module is {}, and modprobe would load {} from {}. No rollback could "
                     "bring the first back.",
                     known.loaded.str(), known.installed.str(), known.installed_path)});
  }
  return stops;
}

// The options that a change has set, with what it set them to; null where it left one to its default.
Json changed_options(const Saved& saved) {
  const auto load = std::ranges::find_if(saved.taken, [](const Step& step) { return is_loaded(step.after); });
  Json changed = Json::object();
  for (const auto& item : saved.back.after.at("options").items()) {
    if (load != saved.taken.end() && load->after.at("options").value(item.key(), Json()) != item.value()) {
      changed[item.key()] = load->after.at("options").value(item.key(), Json());
    }
  }
  return changed;
}

void aim_module(const Saved& saved, Draft& draft) {
  const Step& last = saved.taken.back();
  const bool is_cut_short = !is_loaded(last.after) || last.progress != Progress::done;
  const bool is_there = !saved.back.before.is_null() && is_loaded(saved.back.before);
  if (!is_there && !is_cut_short) {
    draft.note("NVIDIA's module is not loaded, and stays so.");
    return;
  }
  // A run that was cut short has left what the module had in its own steps.
  const Json& latest = is_loaded(last.after) ? last.after : last.before;
  NvidiaLoad load{.options = (is_there ? saved.back.before : latest).at("options"),
                  .shown = field_in<std::set<std::string>>(saved.back.detail, "options"),
                  .modules = is_cut_short ? field_in<ModuleNames>(latest, "modules") : ModuleNames{}};
  const Json changed = changed_options(saved);
  for (const auto& item : changed.items()) {
    const Json& earlier = saved.back.after.at("options").at(item.key());
    const Json present = load.options.value(item.key(), earlier);
    if (present != earlier && present != item.value() && !item.value().is_null()) {
      draft.stop(
          "changed-since",
          fmt::format("NVreg_{} is loaded as {}, which is neither what this change saved ({}) nor what it "
                      "wrote ({}). The rollback would overwrite it.",
                      option_name(item.key()), present.dump(), earlier.dump(), item.value().dump()));
    }
    load.options[item.key()] = earlier;
  }
  for (const auto& [name, option] : draft.node.driver.stored_options.value_or(ModuleOptions{})) {
    load.shown.insert(listed_name(name));
  }
  add_nvidia_load(draft, std::move(load));
  if (draft.nvidia_options && !keeps_a_gpu_on_nvidia(draft)) {
    const auto settings = list_of(draft.node.gpus(), [&](const pci::Function* gpu) {
      return setting_key(device_target(draft.node, *gpu), "driver");
    });
    draft.stop("cannot-restore",
               "No GPU is bound to NVIDIA's driver, and its module does not load without one.", settings);
  }
}

} // namespace

void add_nvidia_load(Draft& draft, NvidiaLoad load) {
  const auto stack = module_stack(draft.node.host.modules);
  auto modules = std::move(load.modules);
  for (const auto& module : std::views::reverse(stack)) {
    if (std::ranges::count(modules, module) == 0) {
      modules.insert(modules.begin(), module);
    }
  }
  const Json unloaded = {{"modules", Json::array()}, {"options", Json::object()}};
  const Json present = {{"modules", stack}, {"options", loaded_nvidia_options(draft.node)}};
  const Json wanted = {{"modules", modules}, {"options", load.options}};
  Step step{.kind = "nvidia-module",
            .target = named_target("nvidia"),
            .before = present,
            .after = wanted,
            .detail = {{"options", load.shown}, {"from_files", load.from_files}}};
  if (same_value(present.at("options"), load.options)) {
    if (!has_module(present, wanted)) {
      draft.add(Phase::load, std::move(step));
    }
    return;
  }
  draft.nvidia_options = load.options;
  if (!stack.empty()) {
    Step unload = step;
    unload.after = unloaded;
    unload.disturbs =
        "every NVIDIA GPU leaves the driver, and loses its clocks, power limit and persistence mode";
    draft.add(Phase::unload, std::move(unload));
  }
  step.before = unloaded;
  draft.add(Phase::load, std::move(step));
}

Json loaded_nvidia_options(const Node& node) {
  return options_json(node.driver.loaded_options.value_or(ModuleOptions{}));
}

std::vector<std::string> pinned_modules(const KernelModules& loaded) {
  std::vector<std::string> pinned;
  for (const auto& module : module_stack(loaded)) {
    // The references on NVIDIA's own include those of the modules on it, and of gpuvet's look at the GPUs.
    if (module != "nvidia" && loaded.at(module).references > loaded.at(module).users.size()) {
      pinned.push_back(fmt::format("the module {} is in use, and cannot be unloaded", module));
    }
  }
  return pinned;
}

std::string listed_name(const std::string& option) {
  return option == k_profiling_option ? k_profiling_listed : option;
}

std::string option_name(const std::string& listed) {
  return listed == k_profiling_listed ? k_profiling_option : listed;
}

std::string as_parameter(const std::string& value) {
  const auto number = parse_module_number(value);
  return number > std::uint32_t{INT32_MAX} ? std::to_string(static_cast<std::int32_t>(*number)) : value;
}

std::vector<StepKind> nvidia_step_kinds() {
  return {{.name = "nvidia-module",
           .show =
               [](const Step& step, const Json& value) {
                 return is_loaded(value) ? "loaded with " + show_options(step, value.at("options"))
                                         : "unloaded";
               },
           .read = read_module,
           .write = write_module,
           .matches = has_module,
           .aim = aim_module,
           .is_own = [](const Step*, const Json&) { return true; }, // aim_module judges option by option.
           .guard = guard_module,
           .rehearse = rehearse_module,
           .in_passing = true},
          {.name = "nvidia-options",
           .show = show_options,
           .read = read_shown_options,
           .write = [](const Machine&, const Step&) -> Result<Written> { return Written::pending; },
           .matches = has_options}};
}

} // namespace gpuvet::change
