// A tool's work cannot be read back, so a stamp says from which settings it last ran to its end.
#include "base/sha256.hpp"
#include "change/kinds/boot.hpp"
#include "evidence/collect_settings.hpp"

#include <algorithm>

namespace gpuvet::change {
namespace {

// What is built from the boot settings.
struct BootProduct {
  const char* name;
  const char* stamp;
  Phase phase; // The loader's tools copy the initramfs, so they go last.
  std::vector<std::string> commands;
  std::vector<std::string> sources; // the targets of the steps that it is built from
  bool is_awaited = false;          // The running kernel lacks something that it would bring.
};

std::vector<std::string> for_each_kernel(std::string_view command, const BootSettings& boot) {
  if (!contains(command, "VERSION IMAGE")) {
    return {std::string(command)};
  }
  return list_of(boot.kernels,
                 [&](const auto& kernel) { return replace_all(command, "VERSION IMAGE", kernel); });
}

std::vector<BootProduct> boot_products(const Node& node, const Steps& steps) {
  const auto awaits = [&](std::initializer_list<std::string_view> kinds) {
    return std::ranges::any_of(
        steps, [&](const Step& step) { return step.awaited && std::ranges::count(kinds, step.kind) != 0; });
  };
  const BootSettings& boot = node.settings.boot;
  std::vector<BootProduct> products;
  if (const InitramfsTool* tool = initramfs_tool_named(boot.initramfs)) {
    auto sources = list_of(tool->files, [](const InitramfsFile& file) { return std::string(file.path); });
    sources.insert(sources.end(), {paths::k_reserve_script, paths::k_nvidia_drop_in});
    const auto is_stored = [&](const char* path) { return node.settings.own_file(path).has_value(); };
    products.push_back({"the initramfs",
                        paths::k_initramfs_stamp,
                        Phase::partition,
                        {std::string(tool->command)},
                        std::move(sources),
                        (awaits({"driver"}) && is_stored(paths::k_reserve_script)) ||
                            (awaits({"nvidia-options"}) && is_stored(paths::k_nvidia_drop_in))});
  }
  if (const BootHost& host = boot_host_named(boot.host); boot.words && host.store != BootStore::grubby) {
    products.push_back({"the boot menu",
                        paths::k_loader_stamp,
                        Phase::route,
                        for_each_kernel(host.command, boot),
                        {host.path},
                        awaits({"boot-parameter", "acs"})});
  }
  return products;
}

const Step* step_writing(const Steps& steps, std::string_view name) {
  const auto found = std::ranges::find(steps, name, [](const Step& step) { return step.target.name; });
  return found == steps.end() ? nullptr : &*found;
}

bool changes_source(const BootProduct& product, const Steps& steps) {
  return std::ranges::any_of(product.sources, [&](const auto& path) { return step_writing(steps, path); });
}

std::string source_digest(const BootProduct& product, const Node& node, const Steps& steps) {
  const BootSettings& boot = node.settings.boot;
  Json sources = boot.earlier_words;
  for (const auto& path : product.sources) {
    if (const Step* step = step_writing(steps, path)) {
      sources.push_back(step->after.front());
    } else if (node.settings.own_files.contains(path)) {
      sources.push_back(or_null(node.settings.own_file(path).value_or("")));
    } else {
      sources.push_back(*boot.words);
    }
  }
  return sha256(to_text(sources));
}

std::string as_typed(const std::vector<std::string>& commands) {
  const auto short_command = [](const std::string& command) {
    return command.substr(before(command, " ").rfind('/') + 1);
  };
  return fmt::format("`{}`", join(list_of(commands, short_command), " && "));
}

std::vector<std::string> commands_of(const Step& step) {
  return field_in<std::vector<std::string>>(step.detail, "commands");
}

Result<Json> read_stamp(const Machine& machine, const Step& step) {
  auto stamp = machine.text(field_in<std::string>(step.detail, "stamp"));
  return Json{{"built_from", stamp.is(Error::Kind::absent) ? Json() : Json(TRY(std::move(stamp)))}};
}

Result<Written> run_activation(const Machine& machine, const Step& step) {
  const auto stamp = field_in<std::string>(step.detail, "stamp");
  TRY(put_own_file(machine, stamp, "unfinished"));
  for (const auto& command : commands_of(step)) {
    const auto words = split_words(command);
    TRY(machine.run(std::string(words.at(0)), {words.begin() + 1, words.end()}));
  }
  return put_own_file(machine, stamp, step.after.at("built_from"));
}

Step activation_step(const BootProduct& product, const Node& node, const Steps& steps) {
  const auto stamp = node.settings.own_file(product.stamp).value_or("");
  const auto digest = source_digest(product, node, steps);
  // The operator may have run the tool on other settings since, so the stamp must change all the same.
  return {.kind = "activate",
          .target = named_target(product.name),
          .before = {{"built_from", or_null(stamp)}},
          .after = {{"built_from", stamp == digest ? digest + " again" : digest}},
          .detail = {{"stamp", product.stamp}, {"commands", product.commands}}};
}

// Kernels may have come and gone since the change.
void aim_activation(const Saved& saved, Draft& draft) {
  if (saved.is_met()) {
    return;
  }
  Step step = saved.back;
  Phase phase = Phase::route;
  for (const BootProduct& product : boot_products(draft.node, {})) {
    if (step.target.name == product.name) {
      step.detail["commands"] = product.commands;
      phase = product.phase;
    }
  }
  draft.add(phase, std::move(step));
}

} // namespace

StepKind activation_step_kind() {
  return {.name = "activate",
          .show =
              [](const Step& step, const Json& value) {
                return same_value(value, step.after) ? "rebuilt by " + as_typed(commands_of(step))
                                                     : "as it is";
              },
          .read = read_stamp,
          .write = run_activation,
          .aim = aim_activation,
          .is_own = [](const Step*, const Json&) { return true; },
          .patience = 10};
}

void add_activation(const Node& node, const PlanOptions& options, Plan& plan) {
  std::vector<std::string> commands;
  for (const BootProduct& product : boot_products(node, plan.steps)) {
    const bool changes = changes_source(product, plan.steps);
    const auto stamp = node.settings.own_file(product.stamp).value_or("");
    const auto digest = source_digest(product, node, plan.steps);
    if (!changes && (!product.is_awaited || stamp.starts_with(digest))) {
      continue;
    }
    if (!options.activate) {
      commands.insert(commands.end(), product.commands.begin(), product.commands.end());
      continue;
    }
    plan.steps.push_back(activation_step(product, node, plan.steps));
  }
  if (!commands.empty()) {
    plan.notes.push_back(fmt::format("The next boot has this only after {}. Run that before you reboot, or "
                                     "have gpuvet run it with --activate.",
                                     as_typed(commands)));
  }
}

std::string drop_in_note(const Node& node) {
  const InitramfsTool* tool = initramfs_tool_named(node.settings.boot.initramfs);
  return fmt::format("If the module loads from the initramfs, the next boot sees the drop-in only after {}.",
                     tool != nullptr ? as_typed({std::string(tool->command)}) : "you have rebuilt that");
}

void undo_activation(const Node& node, const Steps& later, Plan& plan) {
  if (step_writing(plan.steps, paths::k_grub_drop_in) != nullptr &&
      boot_host_named(node.settings.boot.host).store != BootStore::drop_in) {
    plan.notes.emplace_back("This host does not read GRUB's drop-in. If you added its parameters in another "
                            "way, take them out again.");
  }
  for (const BootProduct& product : boot_products(node, plan.steps)) {
    if (!changes_source(product, plan.steps) || step_writing(plan.steps, product.name) != nullptr) {
      continue;
    }
    if (step_writing(later, product.name) != nullptr) {
      plan.steps.push_back(activation_step(product, node, plan.steps));
    } else {
      plan.notes.push_back(fmt::format("If {} was rebuilt since the change, run {} after this rollback. The "
                                       "next boot has the change otherwise.",
                                       product.name, as_typed(product.commands)));
    }
  }
}

} // namespace gpuvet::change
