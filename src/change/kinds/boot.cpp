#include "change/kinds/boot.hpp"

#include "change/plan/hazards.hpp"

#include <algorithm>

namespace gpuvet::change {
namespace {

// The kernel takes an address, a path from the root bus, or "pci:vendor:device", where 0 is any.
bool is_boot_name_of(std::string_view name, const Node& node, const pci::Function& port) {
  if (!name.starts_with("pci:")) {
    return pci::parse_address(name) == port.address || name == boot_name(device_target(node, port));
  }
  const auto parts = split(name, ':');
  const auto fits = [&](std::size_t index, std::optional<std::uint16_t> id) {
    return index < parts.size() && (parse_hex(parts[index]) == 0U || parse_hex(parts[index]) == id);
  };
  return fits(1, port.vendor) && fits(2, port.device);
}

bool boots_direct(const Node& node, const pci::Function& port, const std::vector<std::string>& names) {
  return std::ranges::any_of(names, [&](const auto& name) { return is_boot_name_of(name, node, port); });
}

// The kernel applies config_acs after disable_acs_redir, and takes the first entry that names a port.
Result<> check_acs_bits(const Node& node, const BootLine& line, const pci::Function& port, bool redirect) {
  const auto option = line.option(BootLine::Setting::acs_bits);
  for (const auto entry : split(after(option, "config_acs=").value_or(""), ';')) {
    if (!is_boot_name_of(after(entry, "@").value_or(""), node, port)) {
      continue;
    }
    const auto bits = before(entry, "@");
    const auto is_against = [&](std::size_t bit) {
      return bit < bits.size() && bits[bits.size() - 1 - bit] == (redirect ? '0' : '1');
    };
    if (is_against(2) || is_against(3)) { // ReqRedir and CmpltRedir
      return invalid("the boot parameter {} has the last word on the redirect of {}; change it, or take the "
                     "port out of it",
                     option, port.address);
    }
    break;
  }
  return {};
}

// The kernel keeps only the last list, so it must hold the host's ports too.
Result<std::vector<std::string>> wanted_direct_ports(const Draft& draft, const BootLine& line) {
  const Node& node = draft.node;
  auto names = line.direct_ports();
  pci::Functions direct;
  pci::Functions redirected;
  for (const auto& [address, port] : node.tree.functions) {
    const auto name = port.acs ? boot_name(device_target(node, port)) : "";
    const bool redirects = draft.redirected_at_boot.contains(name);
    const bool is_asked = std::ranges::count(draft.boot_parameters, "pci=disable_acs_redir=" + name) != 0;
    if (redirects || is_asked) {
      TRY(check_acs_bits(node, line, port, redirects));
    }
    if (redirects) {
      redirected.push_back(&port);
    } else if (is_asked || (port.acs && boots_direct(node, port, names))) {
      direct.push_back(&port);
    }
  }
  for (const pci::Function* port : redirected) {
    std::erase_if(names, [&](const std::string& name) { return is_boot_name_of(name, node, *port); });
  }
  for (const pci::Function* port : direct) {
    if (!boots_direct(node, *port, names)) {
      names.push_back(boot_name(device_target(node, *port)));
    }
  }
  return names;
}

// A domain that was set live is gone after a boot. A port's own group still has the kernel's default.
bool boots_unsafely(const Node& node, const pci::Function& port, const BootLine& line) {
  const auto domain = line.option(BootLine::Setting::domain);
  const bool is_on = port.iommu_group || line.option(BootLine::Setting::intel_iommu).ends_with("=on");
  const bool translates = domain.empty()
                              ? port.iommu == pci::IommuMode::translated || (is_on && !port.iommu_group)
                              : !contains_any(domain, {"=pt", "=1", "=on", "=y"});
  return translates && boots_direct(node, port, line.direct_ports());
}

void judge_next_boot(Draft& draft, const BootLine& before, const BootLine& after) {
  const Node& node = draft.node;
  for (const auto& [address, port] : node.tree.functions) {
    if (!port.acs || !boots_unsafely(node, port, after) || boots_unsafely(node, port, before)) {
      continue;
    }
    for (const pci::Function* function : endpoints_below(node, port)) {
      if (is_peer(*function)) {
        const Stop stop = misdelivery_stop(node, *function, port);
        draft.stop(stop.id, stop.message, stop.settings);
      }
    }
  }
}

// This variable ends the line of every entry but the recovery one. GRUB would stop at a bare semicolon.
std::string grub_drop_in(const std::vector<std::string>& words) {
  return words.empty()
             ? ""
             : fmt::format("# Written by `gpuvet apply --at-boot`; `gpuvet rollback` takes it back.\n"
                           "GRUB_CMDLINE_LINUX_DEFAULT=\"$GRUB_CMDLINE_LINUX_DEFAULT {}\"\n",
                           replace_all(join(words, " "), ";", "\\;"));
}

void leave_to_operator(Draft& draft, const BootHost& host, const BootLine& line) {
  const Error& why = draft.node.settings.boot.words.error();
  if (why.kind != Error::Kind::invalid && why.kind != Error::Kind::not_collected) {
    draft.stop("evidence-missing", fmt::format("The boot settings cannot be read: {}.", why.message));
  } else if (!line.words().empty()) {
    draft.note(
        fmt::format("gpuvet writes no boot parameter on this host, because {}. Add these at the end of "
                    "the kernel's command line yourself: `{}`. {}{}Then reboot, and apply this state "
                    "again, which checks them.",
                    why.message, join(line.words(), " "), host.advice, host.advice.empty() ? "" : " "));
  }
}

Result<> store_boot_line(Draft& draft, const BootLine& line) {
  const BootSettings& boot = draft.node.settings.boot;
  const BootHost& host = boot_host_named(boot.host);
  Steps steps;
  if (!boot.words) {
    leave_to_operator(draft, host, line);
  } else if (host.store == BootStore::drop_in) {
    TRY(add_file_step(steps, draft.node, host.path, grub_drop_in(line.words())));
  } else if (*boot.words != line.words()) {
    steps.push_back(boot_options_step(host, *boot.words, line.words()));
  }
  for (Step& step : steps) {
    if (host.store != BootStore::grubby || draft.options.activate) {
      draft.add(Phase::prepare, std::move(step));
    } else {
      draft.note(fmt::format("On this host a boot parameter is active as soon as it is stored, so gpuvet "
                             "stores it only with --activate. To do it yourself, run `{}`, reboot, and apply "
                             "this state again, which checks them.",
                             grubby_command(step)));
    }
  }
  return {};
}

} // namespace

std::string boot_name(const Target& port) {
  std::string name = port.path;
  return name.replace(name.find('/'), 1, ":");
}

Result<> turn_iommu_on(Draft& draft, const Yaml& entry) {
  const BootSettings& boot = draft.node.settings.boot;
  for (const char* option : {"iommu=off", "amd_iommu=off"}) {
    if (BootLine(draft.node).has_option(option) && (!boot.is_intel || option[0] != 'a')) {
      return entry.error(
          fmt::format("this host boots with {}, which no later parameter can undo; take it out "
                      "of the boot settings first",
                      option));
    }
  }
  if (boot.is_intel) {
    draft.boot_parameters.emplace_back("intel_iommu=on");
  }
  draft.note(
      boot.firmware_has_iommu
          ? "The IOMMU is off now. With it on, the kernel also turns on the ACS redirect of every port."
          : fmt::format("The firmware offers no IOMMU. During the reboot, turn on {} in its setup.",
                        boot.is_intel ? "VT-d" : "the IOMMU (AMD-Vi, or the SMMU on Arm)"));
  return {};
}

Result<> add_boot_steps(Draft& draft) {
  if (draft.boot_parameters.empty() && draft.redirected_at_boot.empty()) {
    return {};
  }
  const BootLine before(draft.node);
  BootLine line = before;
  std::vector<std::string> awaited;
  for (const auto& option : draft.boot_parameters) {
    if (!option.starts_with("pci=")) {
      add_unless_listed(awaited, line.set(option));
    }
  }
  if (!draft.redirected_at_boot.empty() || contains(join(draft.boot_parameters, " "), "pci=")) {
    const auto ports = TRY(wanted_direct_ports(draft, before));
    awaited.push_back(line.set_direct_ports(ports));
  }
  judge_next_boot(draft, before, line);
  TRY(store_boot_line(draft, line));
  for (const auto& word : awaited) {
    Step step{.kind = "boot-parameter",
              .target = named_target(word),
              .before = presence_in(draft.node.host.command_line.value_or(""), word),
              .after = {{"active", true}},
              .effect = Effect::reboot,
              .awaited = true};
    if (!word.empty() && step.before != step.after) {
      draft.add(Phase::prepare, std::move(step));
    }
  }
  return {};
}

} // namespace gpuvet::change
