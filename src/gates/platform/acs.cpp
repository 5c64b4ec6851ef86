#include "gates/platform/rules.hpp"

namespace gpuvet::platform {
namespace {

using pci::Function;
using pci::IommuMode;

// What a redirect does to a pair, worst first.
enum class Effect {
  detour,      // A switch could have joined the pair.
  translation, // The pair crosses the processor anyway, but is sent through the IOMMU's tables.
  validation,  // Likewise, with no translation.
  required,    // The platform or a guest depends on it.
  virtual_port,
  bypassed, // The pair talks over NVLink.
  unused,   // It would be a hazard, but the driver gives the pair no P2P.
};

struct Redirected {
  pci::Functions ports;
  std::vector<std::string> pairs;
  bool translated = false;
  bool has_iommu = false;
};

std::optional<Effect> effect_on(const Facts& facts, const Pair& pair, bool needs_acs) {
  const pci::Route& route = pair.route;
  if (route.redirects.empty() || (!pair.uses_pcie() && !(pair.over_nvlink && route.detoured()))) {
    return std::nullopt;
  }
  if (pair.over_nvlink) {
    return Effect::bypassed;
  }
  if (facts.is_guest()) {
    return Effect::virtual_port;
  }
  if (needs_acs || route.from->passed_through() || route.to->passed_through()) {
    return Effect::required;
  }
  if (!route.detoured() && (route.iommu == IommuMode::identity || route.iommu == IommuMode::off)) {
    return Effect::validation;
  }
  if (pair.is_refused()) {
    return Effect::unused;
  }
  return route.detoured() ? Effect::detour : Effect::translation;
}

std::string detour_advice(const Facts& facts, const Redirected& redirected) {
  if (facts.node.host.role == HostRole::hypervisor) {
    return "This host runs guests, and clearing the redirect removes the isolation between the devices "
           "behind these ports. Clear it only where none of them will go to a guest: `sudo gpuvet plan "
           "--fix acs-redirect` lists them.";
  }
  if (!redirected.has_iommu) {
    return "No IOMMU is active, so the firmware set this: turn off its ACS item, which may show only while "
           "VT-d or the IOMMU is on. An add-in switch can ignore the menu, and the register decides: `sudo "
           "gpuvet plan --fix acs-redirect` shows how to clear it. That does not survive a reboot without "
           "`gpuvet persist`.";
  }
  return fmt::format(
      "`sudo gpuvet plan --fix acs-redirect` shows how to clear it{}. That does not survive a reboot or the "
      "port's resume: add --at-boot, or boot with {}pci=disable_acs_redir={} (quote it for GRUB). The "
      "register "
      "decides, whatever the firmware's ACS item says.",
      redirected.translated ? " after stopping translation, without which DMA can be misdelivered" : "",
      redirected.translated ? "iommu=pt and " : "",
      join(pci::to_strings(pci::addresses_of(redirected.ports)), ";"));
}

Finding redirect_finding(const Facts& facts, Effect effect, const Redirected& redirected) {
  const auto ports = count_of(redirected.ports.size(), "port");
  const auto pairs = join_some(redirected.pairs, 3);
  Finding finding{.id = "acs-redirect",
                  .severity = Severity::info,
                  .subjects = pci::addresses_of(redirected.ports),
                  .expected = "ReqRedir, CmpltRedir and EgressCtrl off on the route's ports",
                  .observed =
                      fmt::format("on at {}, affecting {}", ports, count_of(redirected.pairs.size(), "pair")),
                  .brief = "ACS redirects peer traffic"};
  for (const Function* port : redirected.ports) {
    finding.evidence.push_back(fmt::format("{}: ACS control {}", port->address, port->acs->str()));
  }
  switch (effect) {
  case Effect::detour:
    finding.severity = Severity::warn;
    finding.summary = fmt::format(
        "{} could meet in a switch, but ACS on {} sends the traffic through the CPU.", pairs, ports);
    finding.advice = detour_advice(facts, redirected);
    break;
  case Effect::translation:
    finding.severity = Severity::warn;
    finding.summary =
        fmt::format("ACS on {} sends the traffic of {} through the IOMMU{}.", ports, pairs,
                    redirected.translated ? ", which translates it. Together these can break P2P" : "");
    finding.advice = fmt::format(
        "These pairs cross the CPU whatever ACS says, so the IOMMU is the part to fix: boot with iommu=pt{}. "
        "Clear the redirect only if P2P is still slow or hangs after that.",
        redirected.translated ? ", or see `sudo gpuvet plan --fix acs-redirect`, which needs no reboot" : "");
    break;
  case Effect::validation:
    finding.summary =
        fmt::format("ACS is on at {}, but the pairs there cross the CPU anyway, untranslated.", ports);
    finding.advice = "Leave it, unless a measurement shows these pairs to be slow.";
    finding.cause = Finding::Cause::routine;
    break;
  case Effect::required:
    finding.summary = fmt::format("ACS redirects {}, which {} needs.", pairs,
                                  facts.node.needs_acs() ? "this platform" : "passthrough to a guest");
    finding.advice = facts.node.needs_acs() ? "Do not clear it. Each port here needs its own bits: check "
                                              "them with rdma-core's `rdma_topo check`."
                                            : "Do not clear it. For fast GPUDirect in a guest, enable ATS on "
                                              "the NIC and DirectTrans on its port.";
    break;
  case Effect::virtual_port:
    finding.summary =
        fmt::format("ACS is on at {}, but a guest's ports are virtual and route nothing.", ports);
    finding.advice = "A guest cannot see the real route. Run gpuvet on the host.";
    break;
  case Effect::bypassed:
    finding.summary = fmt::format("ACS redirects {} on PCIe, but they talk over NVLink.", pairs);
    finding.advice = "Nothing to do for these pairs.";
    finding.cause = Finding::Cause::routine;
    break;
  case Effect::unused:
    finding.summary = fmt::format("ACS would redirect {}, but the driver gives them no P2P.", pairs);
    finding.advice = "Before you turn P2P on, see `sudo gpuvet plan --fix acs-redirect`.";
    finding.cause = Finding::Cause::no_p2p;
    break;
  }
  return finding;
}

} // namespace

void check_redirects(const Facts& facts, Findings& findings) {
  const bool needs_acs = facts.node.needs_acs();
  std::map<Effect, Redirected> groups;
  for (const Pair& pair : facts.pairs) {
    const pci::Route& route = pair.route;
    const bool is_reverse =
        pair.between_gpus() ? route.to->address < route.from->address : route.to->role == pci::Role::gpu;
    const auto effect = is_reverse ? std::nullopt : effect_on(facts, pair, needs_acs);
    if (!effect) {
      continue;
    }
    Redirected& group = groups[*effect];
    group.pairs.push_back(
        fmt::format("{}-{}", facts.node.short_name(*route.from), facts.node.short_name(*route.to)));
    group.translated = group.translated || route.iommu == IommuMode::translated;
    group.has_iommu = group.has_iommu || route.iommu != IommuMode::off;
    for (const Function* port : route.redirects) {
      add_once(group.ports, port);
    }
  }
  for (const auto& [effect, redirected] : groups) {
    findings.push_back(redirect_finding(facts, effect, redirected));
  }
}

void check_acs_override(const Facts& facts, Findings& findings) {
  const Node& node = facts.node;
  const auto command_line = node.host.command_line.value_or("");
  const auto value = after(command_line, "pcie_acs_override=");
  const auto confirmations = node.events(LogEvent::Kind::acs_override);
  if (confirmations.empty() && (!value || is_logged(node, LogEvent::Cause::no_acs_override))) {
    return;
  }
  findings.push_back(
      {.id = "acs-override",
       .summary = "pcie_acs_override makes the IOMMU groups claim an isolation that the hardware may lack.",
       .expected = "IOMMU groups that follow the hardware",
       .observed =
           confirmations.empty() ? "the parameter is on the command line" : "the kernel applies the override",
       .evidence = {confirmations.empty()
                        ? fmt::format("command line: pcie_acs_override={}", before(*value, " "))
                        : "log: " + confirmations.front()->line},
       .advice =
           "It neither turns ACS off nor speeds up P2P. Remove it, unless you need it to split a group and "
           "trust every guest."});
}

} // namespace gpuvet::platform
