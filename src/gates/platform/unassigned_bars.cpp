#include "base/units.hpp"
#include "gates/log/rules.hpp"
#include "gates/platform/rules.hpp"
#include "pci/address_space.hpp"

#include <algorithm>
#include <bit>

namespace gpuvet::platform {
namespace {

using pci::Function;
using pci::Pool;

// The devices that lack room under one root bus.
struct Starved {
  std::optional<pci::Bus> root;
  Pool pool = Pool::high;
  pci::Functions devices;
};

struct Shortfall {
  std::string window;
  pci::Demand needed;
  std::optional<std::uint64_t> offered;
  bool at_root = true;

  bool is_short() const { return offered && needed.size > *offered; }
};

std::vector<Starved> find_starved(const Facts& facts) {
  std::vector<Starved> groups;
  for (const auto& [address, function] : facts.node.tree.functions) {
    const bool matters = std::ranges::count(facts.gpus, &function) != 0 ||
                         function.role == pci::Role::nvswitch || function.role == pci::Role::nic ||
                         function.role == pci::Role::nvme;
    const auto unassigned = [](const pci::Bar& bar) { return !bar.start; };
    if (!matters || function.reads_all_ones || std::ranges::none_of(function.bars, unassigned)) {
      continue;
    }
    const bool lacks_high = std::ranges::any_of(
        function.bars, [](const pci::Bar& bar) { return !bar.start && pci::pool_of(bar) == Pool::high; });
    const Starved key{facts.node.tree.root_bus(function), lacks_high ? Pool::high : Pool::low};
    auto group = std::ranges::find_if(
        groups, [&](const Starved& g) { return g.root == key.root && g.pool == key.pool; });
    (group == groups.end() ? groups.emplace_back(key) : *group).devices.push_back(&function);
  }
  return groups;
}

// The root window, if it is too small; otherwise the highest bridge window on the way down that is.
Shortfall find_shortfall(const pci::Tree& tree, const Starved& starved) {
  const pci::AddressSpace space(tree);
  Shortfall root;
  if (starved.root) {
    root = {fmt::format("root bus {}", starved.root->str()), space.on_root_bus(*starved.root, starved.pool),
            space.offered(*starved.root, starved.pool)};
  }
  const auto bridges = tree.ancestors(*starved.devices.front());
  for (auto at = bridges.rbegin(); at != bridges.rend() && !root.is_short(); ++at) {
    const auto& bridge = (*at)->bridge;
    if (!bridge || !bridge->windows_known) {
      continue;
    }
    const auto& window = starved.pool == Pool::high ? bridge->prefetchable : bridge->memory;
    Shortfall here{fmt::format("bridge {}", (*at)->address), space.below_bridge(**at, starved.pool),
                   window ? window->size : 0, false};
    if (here.is_short()) {
      return here;
    }
  }
  return root;
}

std::string guest_advice(const Node& node) {
  const pci::AddressSpace space(node.tree);
  std::vector<pci::Demand> demands;
  std::optional<pci::Bus> previous;
  for (const auto& [address, function] : node.tree.functions) {
    if (function.on_root_bus && std::exchange(previous, address.bus) != address.bus) {
      demands.push_back(space.on_root_bus(address.bus, Pool::high));
    }
  }
  const pci::Demand total = pci::pack(demands);
  if (!total.exact || total.size == 0) {
    return "Enlarge the guest's 64-bit MMIO aperture to twice the sum of its GPUs' BARs, which `gpuvet bars` "
           "shows on the host (QEMU with OVMF: opt/ovmf/X-PciMmio64Mb; VMware: pciPassthru.64bitMMIOSizeGB).";
  }
  // Firmware aligns the aperture to its own size and places it above RAM, which takes one more address bit.
  const std::uint64_t aperture = std::max(std::bit_ceil(total.size), k_gib);
  const auto bits = static_cast<int>(std::bit_width(aperture));
  auto advice =
      fmt::format("Give the guest a 64-bit MMIO aperture of {}: on QEMU with OVMF, -fw_cfg "
                  "name=opt/ovmf/X-PciMmio64Mb,string={}; on VMware, pciPassthru.64bitMMIOSizeGB={}.",
                  format_size(aperture), aperture / k_mib, aperture / k_gib);
  if (node.host.address_bits && *node.host.address_bits < bits) {
    advice +=
        fmt::format(" Its CPU has {} address bits and needs at least {}: use -cpu host,host-phys-bits=on.",
                    *node.host.address_bits, bits);
  }
  return advice;
}

std::string starvation_advice(const Facts& facts, const Starved& starved, const Shortfall& shortfall) {
  if (starved.pool == Pool::high && facts.is_guest()) {
    return guest_advice(facts.node);
  }
  if (pci::high_mmio(facts.node.tree) == pci::HighMmio::absent) {
    return "Turn on Above 4G Decoding in the firmware and turn off CSM, then power the machine off and on.";
  }
  if (starved.pool == Pool::low && shortfall.at_root && shortfall.is_short()) {
    return "The space below 4 GiB is full. Turn off CSM and unused on-board devices in the firmware, lower "
           "its MMCFG base or TOLUD, or move a card to another root bus.";
  }
  if (shortfall.at_root && shortfall.is_short()) {
    return "Raise the firmware's high MMIO size (MMIO High Granularity or MMIO High Size), or move a card to "
           "another root bus. Turning Resizable BAR off also lowers the need.";
  }
  if (starved.pool == Pool::low && pci::high_mmio(facts.node.tree) == pci::HighMmio::in_use) {
    return "Boot once with pci=realloc=on, which lets the kernel enlarge the bridge's 32-bit window; it is "
           "an experiment, since some machines need pci=realloc=off. For a guest, raise its root port's "
           "mem-reserve.";
  }
  return "Check that Above 4G Decoding is on in the firmware. Then boot once with pci=realloc=on, which lets "
         "the kernel resize bridge windows; it is an experiment, since some machines need pci=realloc=off.";
}

std::vector<std::string> starvation_evidence(const Node& node, const Starved& starved) {
  std::vector<std::string> evidence;
  for (const Function* device : starved.devices) {
    for (const pci::Bar& bar : device->bars) {
      if (!bar.start) {
        evidence.push_back(fmt::format("{} BAR {} ({}) has no address", device->address, bar.index,
                                       bar.size ? format_size(*bar.size) : "size unknown"));
      }
    }
  }
  const auto& first = starved.devices.front()->address;
  append(evidence, log_evidence(node, LogEvent::Kind::bar_failed, first, 1));
  append(evidence, log_evidence(node, LogEvent::Kind::bar_rejected, first, 1));
  switch (pci::high_mmio(node.tree)) {
  case pci::HighMmio::absent:
    evidence.emplace_back("no root window lies above 4 GiB: Above 4G Decoding looks off");
    break;
  case pci::HighMmio::in_use:
    evidence.emplace_back("addresses above 4 GiB are in use: Above 4G Decoding is on");
    break;
  case pci::HighMmio::offered:
    evidence.emplace_back("a root window lies above 4 GiB, with nothing in it");
    break;
  case pci::HighMmio::unknown: break;
  }
  return evidence;
}

// The kernel retries, so a boot's log that was cut short decides nothing unless the driver agrees. An excerpt
// was chosen by somebody, and is judged for what it shows.
bool is_certain(const Node& node, const Function& device) {
  return !device.bars_from_log || node.log->boot_finished || !node.log->has_start ||
         !log_evidence(node, LogEvent::Kind::bar_rejected, device.address).empty();
}

Finding starvation_finding(const Facts& facts, const Starved& starved) {
  const Node& node = facts.node;
  const Shortfall shortfall = find_shortfall(node.tree, starved);
  Finding finding{.id = "bar-unassigned",
                  .severity = Severity::fail,
                  .subjects = pci::addresses_of(starved.devices),
                  .summary =
                      fmt::format("The platform gave {} no address for a BAR, so no driver can use {}",
                                  facts.names(starved.devices), starved.devices.size() == 1 ? "it" : "them"),
                  .expected = "an address for every BAR",
                  .observed = "the input does not show which window ran out",
                  .evidence = starvation_evidence(node, starved),
                  .advice = starvation_advice(facts, starved, shortfall),
                  .brief = "BAR has no address"};
  if (starved.pool == Pool::high && node.source != Source::text &&
      ((shortfall.at_root && shortfall.is_short()) || pci::high_mmio(node.tree) == pci::HighMmio::absent)) {
    finding.advice += " `sudo gpuvet plan --fix bar-unassigned` shows this as a step that gpuvet verifies.";
  }
  if (shortfall.offered) {
    const auto needed = (shortfall.needed.exact ? "" : "more than ") + format_size(shortfall.needed.size);
    finding.expected = fmt::format("{} of {} address space under {}, alignment included", needed,
                                   starved.pool == Pool::high ? "64-bit" : "32-bit", shortfall.window);
    finding.observed = fmt::format("{} offered", format_size(*shortfall.offered));
    if (facts.is_guest() && node.host.address_bits) {
      finding.observed += fmt::format(", in a guest with {} address bits", *node.host.address_bits);
    }
    if (shortfall.is_short()) {
      finding.summary += fmt::format(": {} needs {} and offers {}, a shortfall of {}", shortfall.window,
                                     needed, format_size(*shortfall.offered),
                                     format_size(shortfall.needed.size - *shortfall.offered));
    }
  }
  finding.summary += '.';
  if (starved.devices.front()->bars_from_log) {
    finding.summary += node.log->has_start
                           ? " Only the kernel log shows this."
                           : " Only a part of the kernel log shows this, with no later assignment.";
  }
  if (std::ranges::none_of(starved.devices, [&](const auto* device) { return is_certain(node, *device); })) {
    finding.severity = Severity::unknown;
    finding.summary = fmt::format("The log shows {} failing to get a BAR, and stops before any retry.",
                                  facts.names(starved.devices));
    finding.advice = "Add the output of `sudo lspci -nnvvv` and the whole of `sudo dmesg`.";
  } else if (std::ranges::all_of(starved.devices, [](const auto* device) {
               return device->role == pci::Role::nic || device->role == pci::Role::nvme;
             })) {
    finding.severity = Severity::warn;
  }
  return finding;
}

} // namespace

void check_unassigned_bars(const Facts& facts, Findings& findings) {
  for (const Starved& starved : find_starved(facts)) {
    findings.push_back(starvation_finding(facts, starved));
  }
  logs::check_logged_bars(facts, findings);
}

} // namespace gpuvet::platform
