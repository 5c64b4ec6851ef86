#include "gates/driver/rules.hpp"
#include "gates/platform/rules.hpp"
#include "model/messages/message.hpp"

#include <algorithm>

namespace gpuvet::platform {
namespace {

using pci::Function;
using pci::Link;

// A slot of four lanes or more is a choice that boards make; fewer is a mining riser or a chipset port.
constexpr int k_narrowest_ordinary_slot = 4;

std::string link_ends(const Link& link) {
  return link.port ? fmt::format("{} to {}", *link.port, link.device)
                   : fmt::format("the link of {}", link.device);
}

struct NarrowPaths {
  pci::Functions devices;
  std::vector<std::string> evidence;

  void add(const Function* device, const std::string& line) {
    add_once(devices, device);
    if (std::ranges::count(evidence, line) == 0) {
      evidence.push_back(line);
    }
  }
};

// Keyed by the width that the path has, and the width that it could have.
using ByWidths = std::map<std::pair<int, int>, NarrowPaths>;

void sort_path(const Facts& facts, const Function& device, ByWidths& degraded, ByWidths& wired) {
  const auto links = pci::links_above(facts.node.tree, device);
  const auto& edge = pci::card_edge(facts.node.tree, device);
  if (links.empty() || !edge.link) {
    for (const LogEvent* event : facts.node.events(LogEvent::Kind::link_limited)) {
      const auto own = static_cast<int>(event->value);
      if (event->device == device.address && event->number < own && device.role == pci::Role::gpu) {
        wired[{event->number, own}].add(&device, "log: " + event->line);
      }
    }
    return;
  }
  const Link* narrowest = &links.front();
  bool is_degraded = false;
  for (const Link& link : links) {
    // In a guest the port is virtual, and the slot's own width is hidden.
    if (link.both_ends_known && link.width < link.capable_width && !facts.is_guest()) {
      degraded[{link.width, link.capable_width}].add(
          &device, fmt::format("{}: x{}, though both ends can do x{}", link_ends(link), link.width,
                               link.capable_width));
      is_degraded = true;
    }
    narrowest = link.width < narrowest->width && !facts.is_guest() ? &link : narrowest;
  }
  if (!is_degraded && narrowest->width < edge.link->max_width && device.role == pci::Role::gpu) {
    wired[{narrowest->width, edge.link->max_width}].add(
        &device, fmt::format("{}: x{}", link_ends(*narrowest), narrowest->width));
  }
}

pci::Functions devices_with_paths(const Facts& facts) {
  pci::Functions devices = facts.gpus;
  std::ranges::copy_if(facts.node.nics(), std::back_inserter(devices),
                       [](const Function* nic) { return nic->rdma && !nic->reads_all_ones; });
  return devices;
}

// An excerpt of nvidia-smi shows a GPU's width without its address.
void add_unplaced_gpus(const Node& node, Findings& findings) {
  driver::GpuList narrow{node};
  int narrowest = k_narrowest_ordinary_slot;
  for (const auto& [index, gpu] : node.driver.gpus) {
    if (!gpu.address && gpu.width != 0 && gpu.width < gpu.max_width) {
      narrow.add(index, fmt::format("x{} of x{}", gpu.width, gpu.max_width));
      narrowest = std::min(narrowest, gpu.width);
    }
  }
  narrow.report(findings,
                {.id = "link-width",
                 .severity = narrowest < k_narrowest_ordinary_slot ? Severity::warn : Severity::info,
                 .summary = fmt::format("The link of {} has fewer lanes than it could.", narrow.names()),
                 .expected = "all the lanes of the GPU",
                 .observed = "fewer",
                 .advice =
                     "If it stays so under load, the slot has no more lanes, or the card or riser is badly "
                     "seated. `sudo lspci -nnvvv` shows which."});
}

} // namespace

void check_link_widths(const Facts& facts, Findings& findings) {
  ByWidths degraded;
  ByWidths wired;
  for (const Function* device : devices_with_paths(facts)) {
    sort_path(facts, *device, degraded, wired);
  }
  add_unplaced_gpus(facts.node, findings);
  const auto add = [&](const ByWidths::value_type& entry, Severity severity, std::string summary,
                       std::string advice) {
    findings.push_back({.id = "link-width",
                        .severity = severity,
                        .subjects = pci::addresses_of(entry.second.devices),
                        .summary = std::move(summary),
                        .expected = fmt::format("x{}", entry.first.second),
                        .observed = fmt::format("x{}", entry.first.first),
                        .evidence = entry.second.evidence,
                        .advice = std::move(advice)});
  };
  for (const auto& entry : degraded) {
    add(entry, Severity::warn,
        fmt::format("A link on the way to {} trained at x{}, though both its ends can do x{}.",
                    facts.names(entry.second.devices), entry.first.first, entry.first.second),
        "Check again under load, since some GPUs narrow their link when idle. If it stays, reseat the card "
        "and its riser, and check the slot's bifurcation in the firmware.");
    findings.back().board_advice = messages::k_board_advice;
  }
  for (const auto& entry : wired) {
    add(entry, entry.first.first < k_narrowest_ordinary_slot ? Severity::warn : Severity::info,
        fmt::format("The path to {} is x{} at its narrowest, for a card that can do x{}.",
                    facts.names(entry.second.devices), entry.first.first, entry.first.second),
        facts.is_guest()
            ? "A guest cannot see the slot. Run gpuvet on the host."
            : "The slot, riser or switch has no more lanes. If transfers matter, use a wider slot that "
              "is wired to the CPU.");
  }
}

// A GPU's present speed is no evidence, because it drops to Gen1 when idle. Only settings that hold it down
// are.
void check_link_speeds(const Facts& facts, Findings& findings) {
  const pci::Tree& tree = facts.node.tree;
  NarrowPaths pinned;
  NarrowPaths slow;
  NarrowPaths capped;
  for (const Function* device : facts.is_guest() ? pci::Functions{} : devices_with_paths(facts)) {
    for (const Link& link : pci::links_above(tree, *device)) {
      const auto is_held = [&](const pci::Address& end) {
        return tree.find(end)->link.value_or(pci::LinkEnd{}).speed_change_disabled;
      };
      if (link.generation != 0 && link.generation < link.achievable_generation &&
          (is_held(link.device) || (link.port && is_held(*link.port)))) {
        pinned.add(device, fmt::format("{}: Gen{} of Gen{}, with SpeedDis set in Link Control 2",
                                       link_ends(link), link.generation, link.achievable_generation));
      } else if (link.both_ends_known && link.achievable_generation < link.capable_generation &&
                 tree.find(*link.port)->link->target_generation != link.achievable_generation) {
        slow.add(device, fmt::format("{}: Gen{}, though both ends can do Gen{}", link_ends(link),
                                     link.generation, link.capable_generation));
      } else if (link.both_ends_known && link.achievable_generation < link.capable_generation) {
        capped.add(device, fmt::format("{}: the target speed is Gen{}, though both ends can do Gen{}",
                                       link_ends(link), link.achievable_generation, link.capable_generation));
      }
    }
  }
  const auto add = [&](const NarrowPaths& paths, Finding finding) {
    if (!paths.devices.empty()) {
      finding.id = "link-speed";
      finding.subjects = pci::addresses_of(paths.devices);
      finding.evidence = paths.evidence;
      findings.push_back(std::move(finding));
    }
  };
  add(pinned,
      {.summary = fmt::format("The link to {} is slow, and autonomous speed changes are disabled on it.",
                              facts.names(pinned.devices)),
       .expected = "a link that can speed up under load",
       .observed = "held at a lower speed",
       .advice = "Check the speed under load. If it stays low, find the rule or script that sets bit 5 "
                 "of Link Control 2, and let it run only once the link is at full speed."});
  add(slow, {.summary = fmt::format("A switch's or NIC's link on the way to {} trained below its speed.",
                                    facts.names(slow.devices)),
             .expected = "the speed that both ends can do",
             .observed = "a lower speed, on a link that does not slow down when idle",
             .advice = "Reseat the card, riser or cable, and power the machine off and on.",
             .board_advice = std::string(messages::k_board_advice)});
  add(capped,
      {.severity = Severity::info,
       .summary = fmt::format("The port above {} is set below its top speed.", facts.names(capped.devices)),
       .expected = "the speed that both ends can do",
       .observed = "a lower target speed",
       .advice = "A cap is often deliberate, to keep a marginal link stable, and some drivers lower it "
                 "when idle. Otherwise set the slot's speed to Auto in the firmware, or see `sudo gpuvet "
                 "plan --fix link-speed`."});
}

} // namespace gpuvet::platform
