// `options vfio-pci ids=` would take every card of a model. So the initramfs sets driver_override by place,
// which keeps every other driver away until vfio's own module loads from the root file system.
#include "change/kinds/binding.hpp"
#include "change/kinds/boot.hpp"
#include "change/plan/holders.hpp"
#include "evidence/collect_settings.hpp"

#include <algorithm>

namespace gpuvet::change {
namespace {

constexpr std::string_view k_written_at_boot =
    "# Written by `gpuvet apply --at-boot`; `gpuvet rollback` takes it back.\n";

// It uses only what is built into a shell. A driver that is built into the kernel has bound already.
constexpr std::string_view k_reserve_function = R"(read -r line </proc/cmdline
case " $line " in *" gpuvet.restore=0 "*) exit 0 ;; esac
reserve() { # PLACE VENDOR:DEVICE DRIVER
  for device in /sys/bus/pci/devices/$1; do
    read -r vendor <"$device/vendor" && read -r model <"$device/device" || continue
    [ "${vendor#0x}:${model#0x}" = "$2" ] || continue
    echo "$3" >"$device/driver_override"
    [ ! -e "/sys/bus/pci/drivers/$3/${device##*/}" ] || continue
    [ ! -e "$device/driver" ] || echo "${device##*/}" >"$device/driver/unbind"
    echo "${device##*/}" >/sys/bus/pci/drivers_probe
  done
}
)";

struct Reservation {
  std::string id;
  std::string driver;
};

using Reservations = std::map<std::string, Reservation>; // by quoted place

// "'0000:00:04.0/*:00.0'", which outlasts a renumbering of buses.
std::string reserved_place(const Target& device) {
  return fmt::format("'{}'", replace_all(boot_name(device), "/", "/*:"));
}

Reservations stored_reservations(const Node& node) {
  const auto script = node.settings.own_file(paths::k_reserve_script).value_or("");
  Reservations stored;
  for (const auto line : split_lines(script)) {
    if (const auto words = split_words(line); words.size() == 4 && words[0] == "reserve") {
      stored[std::string(words[1])] = {std::string(words[2]), std::string(words[3])};
    }
  }
  return stored;
}

Result<> store_reservations(Draft& draft, const InitramfsTool& tool, const Reservations& reservations) {
  auto script = fmt::format("{}{}", k_written_at_boot, k_reserve_function);
  std::vector<std::string> modules;
  for (const auto& [place, reservation] : reservations) {
    script += fmt::format("reserve {} {} {}\n", place, reservation.id, reservation.driver);
    add_unless_listed(modules, reservation.driver);
  }
  // No hook may name a script that is not there, so the script comes first and goes last.
  std::vector<std::pair<std::string, std::string>> files{
      {paths::k_reserve_script, script},
      {paths::k_reserved_modules, fmt::format("{}{}\n", k_written_at_boot, join(modules, "\n"))}};
  for (const InitramfsFile& file : tool.files) {
    const auto rest = file.text.starts_with("#!") ? file.text.find('\n') + 1 : 0;
    files.emplace_back(file.path, fmt::format("{}{}{}", file.text.substr(0, rest), k_written_at_boot,
                                              file.text.substr(rest)));
  }
  if (reservations.empty()) {
    std::ranges::reverse(files);
  }
  Steps steps;
  for (const auto& [path, text] : files) {
    TRY(add_file_step(steps, draft.node, path, reservations.empty() ? "" : text));
  }
  for (Step& step : steps) {
    draft.add(Phase::prepare, std::move(step));
  }
  return {};
}

// A holder does not matter, since nothing is unbound now. What the system needs in order to boot does.
void judge_reservation(Draft& draft, const pci::Function& function) {
  const Node& node = draft.node;
  if (const auto unseen = unseen_users(node)) {
    draft.stop(unseen->id, unseen->message);
  }
  if (const auto uses = node.users.system_uses.find(function.address);
      uses != node.users.system_uses.end() && !uses->second.empty()) {
    draft.stop("system-device", fmt::format("{} {}, so the machine cannot boot without it.",
                                            node.label(function), uses->second.front()));
  }
  if (node.settings.of(function.address).boot_vga) {
    draft.note(
        fmt::format("{} shows the console, which will go dark early in every boot. gpuvet.restore=0 on "
                    "the kernel's command line brings it back for one boot.",
                    node.label(function)));
  }
}

void await_driver(Draft& draft, const pci::Function& function, const std::string& word) {
  const Binding present = Binding::of(draft.node, function);
  if (Binding::named(word).is_met_by(present) || present.driver == word) {
    return;
  }
  if (is_stub_driver(word)) {
    judge_reservation(draft, function);
  }
  Step step = binding_step(device_target(draft.node, function), present, Binding::named(word));
  step.effect = Effect::reboot;
  step.awaited = true;
  draft.add(Phase::attach, std::move(step));
}

} // namespace

pci::Functions future_group(const Node& node, const pci::Function& function) {
  if (function.iommu_group) {
    return group_members(node, function);
  }
  pci::Functions card;
  for (const auto& [address, other] : node.tree.functions) {
    if (!other.physical_function && before(address.str(), ".") == before(function.address.str(), ".")) {
      card.push_back(&other);
    }
  }
  return card;
}

Result<> reserve_at_boot(Draft& draft) {
  const Node& node = draft.node;
  const auto stored = stored_reservations(node);
  auto reservations = stored;
  std::vector<pci::Address> taken;
  bool lacks_iommu = false;
  for (const auto& [address, word] : draft.drivers) {
    const pci::Function& function = *node.tree.find(address);
    const Target target = device_target(node, function);
    if (is_stub_driver(word)) {
      reservations[reserved_place(target)] = {target.id, word};
      lacks_iommu = lacks_iommu || !function.iommu_group;
    } else if (word == k_no_driver || !stored.contains(reserved_place(target))) {
      continue;
    }
    for (const pci::Function* member :
         is_stub_driver(word) ? pci::Functions{} : future_group(node, function)) {
      if (member == &function || !draft.drivers.contains(member->address)) {
        reservations.erase(reserved_place(device_target(node, *member)));
      }
    }
    await_driver(draft, function, word);
    taken.push_back(address);
  }
  for (const pci::Address& address : taken) {
    draft.drivers.erase(address);
  }
  const InitramfsTool* tool = initramfs_tool_named(node.settings.boot.initramfs);
  if (taken.empty()) {
    return {};
  }
  if (tool != nullptr && lacks_iommu && !node.settings.boot.words) {
    draft.note(
        "No device is reserved yet, since vfio needs the IOMMU. Apply this state again once that is on.");
    return {};
  }
  if (tool == nullptr) {
    draft.note(
        fmt::format("gpuvet cannot add to this host's initramfs, and writes nothing for {}. Apply the "
                    "drivers without --at-boot and run `gpuvet persist`, or have the initramfs write the "
                    "driver's name to each device's driver_override.",
                    join_some(pci::to_strings(taken))));
    return {};
  }
  return store_reservations(draft, *tool, reservations);
}

} // namespace gpuvet::change
