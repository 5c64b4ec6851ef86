#include "change/kinds/nvidia_steps.hpp"

#include "change/holders.hpp"
#include "evidence/paths.hpp"

#include <algorithm>
#include <ranges>

namespace gpuvet::change {
namespace {

constexpr const char* k_profiling_option = "RestrictProfilingToAdminUsers";
constexpr const char* k_profiling_listed = "RmProfilingAdminOnly";

Result<Json> read_options(const Machine& machine, const Step& step) {
  auto text = machine.text(paths::k_nvidia_params);
  const auto loaded = parse_loaded_options(text.is(Error::Kind::absent) ? "" : TRY(std::move(text)));
  Json options = Json::object();
  for (const Json& name : step.detail.at("options")) {
    if (const auto found = loaded.find(name.get<std::string>()); found != loaded.end()) {
      options[found->first] = found->second.value;
    }
  }
  return options;
}

bool has_options(const Json& present, const Json& wanted) {
  return std::ranges::all_of(wanted.get_ref<const Json::object_t&>(), [&](const auto& option) {
    return present.value(option.first, Json()) == option.second;
  });
}

std::string show_options(const Step& /*step*/, const Json& options) {
  std::vector<std::string> words;
  for (const auto& item : options.items()) {
    const auto value = item.value().get<std::string>();
    words.push_back(fmt::format("{}={}", item.key(), value.empty() ? "\"\"" : value));
  }
  return words.empty() ? "no such options" : join(words, " ");
}

bool is_loaded(const Machine& machine, const Json& module) {
  return machine.exists("/sys/module/" + module.get<std::string>());
}

Result<Json> read_module(const Machine& machine, const Step& step) {
  Json modules = Json::array();
  for (const Json& module : step.detail.at("modules")) {
    if (is_loaded(machine, module)) {
      modules.push_back(module);
    }
  }
  return Json{{"modules", modules}, {"options", TRY(read_options(machine, step))}};
}

// A change loads with no arguments, which proves the drop-in. Its undoing passes the earlier options, since
// those may have differed from the files.
Result<Written> write_module(const Machine& machine, const Step& step) {
  const Json& wanted = step.after.at("modules");
  const bool must_unload =
      wanted.empty() || !has_options(step.before.at("options"), step.after.at("options"));
  for (const Json& module : must_unload ? step.detail.at("modules") : Json::array()) {
    if (is_loaded(machine, module)) {
      TRY(machine.modprobe({"-r", module.get<std::string>()}));
    }
  }
  for (const Json& module : std::views::reverse(wanted.get_ref<const Json::array_t&>())) {
    std::vector arguments{module.get<std::string>()};
    if (module == "nvidia" && step.detail.contains("undoing")) {
      for (const auto& item : step.after.at("options").items()) {
        arguments.push_back(
            fmt::format("NVreg_{}={}", option_name(item.key()), item.value().get<std::string>()));
      }
    }
    TRY(machine.modprobe(arguments));
  }
  return Written::done;
}

void add_with_users(std::string_view list, const std::string& module, std::vector<std::string>& stack,
                    int depth) {
  const auto lines = split_lines(list);
  const auto line = std::ranges::find(lines, module, [](std::string_view text) { return before(text, " "); });
  if (line == lines.end() || std::ranges::count(stack, module) != 0 || depth > 8) {
    return;
  }
  if (const auto words = split_words(*line); words.size() > 3) {
    for (const auto user : split(words[3], ',')) {
      add_with_users(list, std::string(user), stack, depth + 1);
    }
  }
  stack.push_back(module);
}

} // namespace

std::vector<std::string> nvidia_module_stack(const Node& node) {
  const auto list = node.evidence->text("/proc/modules");
  std::vector<std::string> stack;
  for (const char* module : {"nvidia_peermem", "nvidia_uvm", "nvidia_modeset", "nvidia"}) {
    add_with_users(list, module, stack, 0);
  }
  return stack;
}

std::string listed_name(const std::string& option) {
  return option == k_profiling_option ? k_profiling_listed : option;
}

std::string option_name(const std::string& listed) {
  return listed == k_profiling_listed ? k_profiling_option : listed;
}

std::vector<StepKind> nvidia_step_kinds() {
  return {{.name = "nvidia-module",
           .show =
               [](const Step& step, const Json& value) {
                 return value.at("modules").empty()
                            ? "unloaded"
                            : "loaded with " + show_options(step, value.at("options"));
               },
           .read = read_module,
           .write = write_module,
           .matches =
               [](const Json& present, const Json& wanted) {
                 return present.at("modules") == wanted.at("modules") &&
                        has_options(present.at("options"), wanted.at("options"));
               },
           .undo =
               [](const Step& step) {
                 Steps undo(1, reversed(step));
                 undo.front().detail["undoing"] = true;
                 return undo;
               },
           .guard =
               [](const Node& node, const Step& step, std::span<const Step>) {
                 return step.after.at("modules").empty() ? unload_stops(node) : Stops{};
               }},
          {.name = "nvidia-options",
           .show = show_options,
           .read = read_options,
           .write = [](const Machine&, const Step&) -> Result<Written> { return Written::pending; },
           .matches = has_options}};
}

} // namespace gpuvet::change
