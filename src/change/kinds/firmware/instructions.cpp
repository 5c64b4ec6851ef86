#include "base/units.hpp"
#include "change/kinds/firmware/firmware.hpp"

#include <bit>

namespace gpuvet::change::firmware {
namespace {

std::string task_of(const Step& step) {
  const auto value = show_value(step, step.after);
  const std::string_view back = step.detail.contains("reverses") ? " back" : "";
  return step.target.name == k_bios ? fmt::format("flash the BIOS{} to {}", back, value)
                                    : fmt::format("set {}{} to {}", step.target.name, back, value);
}

// Firmware aligns the aperture to its own size and places it above RAM, which takes one more address bit.
std::string hint_for_guest(const Step& step) {
  const auto size = step.target.name == k_high_mmio ? parse_size(value_in(step.after)) : std::nullopt;
  return "This is a guest, so the setting belongs to its definition on the host." +
         (size ? fmt::format(" QEMU with OVMF takes -fw_cfg name=opt/ovmf/X-PciMmio64Mb,string={} and a CPU "
                             "of at least {} address bits; VMware takes pciPassthru.64bitMMIOSizeGB={}.",
                             *size / k_mib, std::bit_width(*size), *size / k_gib)
               : "");
}

std::string what_to_have(const Node& node) {
  if (node.host.role == HostRole::guest) {
    return "Have at hand the guest's console and a copy of its definition, in case it does not come back.";
  }
  return fmt::format(
      "Have at hand {}, in case the machine does not come back, and an export or photographs of "
      "the present settings.",
      has_bmc(node) ? "the BMC's console (try it now)" : "a screen and a keyboard (no BMC is in sight)");
}

} // namespace

std::vector<std::string> instructions(const Node& node, const Steps& steps) {
  std::vector<std::string> lines;
  for (const Step& step : steps) {
    const auto attribute = step.target.name == k_bios ? std::nullopt : attribute_of(node, step.target.name);
    std::string hint(setting_named(step.target.name).hint);
    if (node.host.role == HostRole::guest) {
      hint = hint_for_guest(step);
    } else if (attribute) {
      hint = fmt::format("Its attribute is {}.", attribute->name);
    }
    lines.emplace_back(
        trim(fmt::format("gpuvet only records this step. Yours is to {}. {}", task_of(step), hint)));
  }
  lines.push_back(what_to_have(node));
  return lines;
}

std::vector<std::string> passed_boots(const Record& record) {
  using Words = std::vector<std::string>;
  return read_fields([&] { return field_in<Words>(record.steps.front().detail, "boots"); }).value_or(Words{});
}

std::string what_is_awaited(const Record& record) {
  const bool undone = record.standing == Standing::rollback_pending;
  if (!undone && !passed_boots(record).empty()) {
    return fmt::format(
        "PENDING: change {} has passed one boot of two. Change nothing, power the machine off and "
        "on again, and run `gpuvet confirm`.",
        record.id);
  }
  return fmt::format(
      "PENDING: {}change {} waits for you. Now {}, and change nothing else. Then power the machine "
      "off and on, and run `gpuvet confirm`.",
      undone ? "the rollback of " : "", record.id,
      join(list_of(undone ? record.undo : record.steps, task_of), ", "));
}

} // namespace gpuvet::change::firmware
