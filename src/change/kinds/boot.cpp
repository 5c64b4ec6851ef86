#include "change/kinds/files.hpp"
#include "change/kinds/kinds.hpp"
#include "evidence/collect_settings.hpp"

#include <algorithm>

namespace gpuvet::change {
namespace {

constexpr std::string_view k_acs_parameter = "pci=disable_acs_redir=";
constexpr std::string_view k_grub_line = "GRUB_CMDLINE_LINUX=\"$GRUB_CMDLINE_LINUX ";

// The ports of each disable_acs_redir in a command line, where it may be one of several pci= options.
std::set<std::string> ports_without_redirect(std::string_view line) {
  std::set<std::string> ports;
  for (const auto word : split_words(line)) {
    for (const auto port : split(before(after(word, "disable_acs_redir=").value_or(""), ","), ';')) {
      if (!port.empty()) {
        ports.emplace(before(port, "\""));
      }
    }
  }
  return ports;
}

// The kernel keeps only the last disable_acs_redir, so ours names the ports of the present one too.
std::vector<std::string> merged_parameters(const Draft& draft, const std::string& own) {
  const auto wanted = join(draft.boot_parameters, " ");
  std::vector<std::string> words;
  const auto all = (contains(wanted, "iommu") ? "" : own + ' ') + wanted;
  for (const auto word : split_words(all)) {
    if (!word.starts_with(k_acs_parameter) && std::ranges::count(words, word) == 0) {
      words.emplace_back(word);
    }
  }
  if (auto ports = ports_without_redirect(own + ' ' + wanted); !ports.empty()) {
    ports.merge(ports_without_redirect(draft.node.host.command_line.value_or("")));
    words.push_back(std::string(k_acs_parameter) + join({ports.begin(), ports.end()}, ";"));
  }
  return words;
}

Json presence_in(std::string_view command_line, const std::string& parameter) {
  const auto line = replace_all(command_line, "\"", "");
  return {{"active", std::ranges::count(split_words(line), parameter) != 0}};
}

} // namespace

StepKind boot_parameter_step() {
  return {.name = "boot-parameter",
          .show = [](const Step&, const Json& value) -> std::string {
            return field_in<bool>(value, "active") ? "on the command line" : "not on the command line";
          },
          .read = [](const Machine& machine, const Step& step) -> Result<Json> {
            return presence_in(TRY(machine.text("/proc/cmdline")), step.target.name);
          },
          .write = [](const Machine&, const Step&) -> Result<Written> { return Written::pending; }};
}

Result<> add_boot_steps(Draft& draft) {
  if (draft.boot_parameters.empty()) {
    return {};
  }
  const Node& node = draft.node;
  const auto present = node.evidence->text(paths::k_grub_drop_in);
  const auto words = merged_parameters(
      draft, replace_all(before(after(present, k_grub_line).value_or(""), "\""), "\\;", ";"));
  // GRUB would end the command at a bare semicolon.
  const auto escaped = replace_all(join(words, " "), ";", "\\;");
  Steps steps;
  TRY(add_file_step(
      steps, node, paths::k_grub_drop_in,
      fmt::format("# Written by `gpuvet apply --at-boot`; `gpuvet rollback` takes it back.\n{}{}\"\n",
                  k_grub_line, escaped)));
  for (const auto& word : words) {
    Step step{.kind = "boot-parameter",
              .target = named_target(word),
              .before = presence_in(node.host.command_line.value_or(""), word),
              .after = {{"active", true}},
              .effect = Effect::reboot,
              .awaited = true};
    if (step.before != step.after) {
      steps.push_back(std::move(step));
    }
  }
  for (const Step& step : steps) {
    draft.add(Phase::prepare, step);
    draft.note(
        fmt::format("To activate the boot parameters, run `update-grub`, reboot, and run `gpuvet confirm`. "
                    "Where GRUB reads no drop-ins, as on Red Hat's systems, run `grubby --update-kernel=ALL "
                    "--args='{}'` instead. A rollback needs the same.",
                    escaped));
  }
  return {};
}

} // namespace gpuvet::change
