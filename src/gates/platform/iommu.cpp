#include "gates/log/rules.hpp"
#include "gates/platform/rules.hpp"

#include <algorithm>

namespace gpuvet::platform {
namespace {

using pci::Function;

std::string translation_evidence(const Function& device) {
  if (!device.iommu_type.empty()) {
    return fmt::format("{}: IOMMU group {} has type {}", device.address, *device.iommu_group,
                       device.iommu_type);
  }
  return device.iommu_group ? fmt::format("{}: in IOMMU group {}", device.address, *device.iommu_group)
                            : fmt::format("{}: under an IOMMU", device.address);
}

std::string translation_advice(const Facts& facts, std::string_view finding) {
  if (facts.node.needs_acs()) {
    return "This platform is built to work with the IOMMU on. Leave it, and follow the vendor's guide.";
  }
  if (facts.is_guest()) {
    return "This is the guest's virtual IOMMU: boot the guest with iommu=pt, unless it passes devices on. "
           "Only gpuvet on the host can judge the host's IOMMU and ACS.";
  }
  if (facts.node.host.role == HostRole::hypervisor) {
    return fmt::format("Boot with iommu=pt, or see `sudo gpuvet plan --fix {}`. Do not turn the IOMMU off: "
                       "guests need it, and keep their isolation under iommu=pt.",
                       finding);
  }
  return fmt::format("Boot with iommu=pt (iommu.passthrough=1 on Arm), or see `sudo gpuvet plan --fix {}`, "
                     "which needs no reboot. Until then, keep P2P off: set NCCL_P2P_DISABLE=1, and leave "
                     "GGML_CUDA_P2P unset.",
                     finding);
}

std::string stray_fault_advice(const Node& node, const pci::Functions& peers) {
  if (node.inventory != Inventory::complete || !std::ranges::all_of(peers, &Function::bars_known)) {
    return "Add the output of `sudo lspci -nnvvv`, which shows whether the address lies in a peer's BAR. If "
           "it came during P2P, boot with iommu=pt, and set NCCL_P2P_DISABLE=1 until then.";
  }
  return "The address lies in no peer's BAR, so the driver or the device's firmware may have used a stale "
         "mapping. Try iommu=pt or another driver version. A device on an external port stays translated "
         "even then.";
}

struct PeerBar {
  const Function* owner;
  int index;
};

std::optional<PeerBar> peer_bar_at(const pci::Functions& peers, const Function& source,
                                   std::uint64_t address) {
  for (const Function* peer : peers) {
    for (const pci::Bar& bar : peer->bars) {
      if (peer != &source && bar.start && bar.size && pci::Range{*bar.start, *bar.size}.holds(address)) {
        return PeerBar{peer, bar.index};
      }
    }
  }
  return std::nullopt;
}

std::string_view code_of_fault(const LogEvent& fault) {
  if (fault.kind == LogEvent::Kind::iommu_fault) {
    return "dma";
  }
  return fault.cause == LogEvent::Cause::interrupt ? "interrupt" : "request";
}

// `faults` are those of one device, with the refused addresses first.
Finding fault_finding(const Facts& facts, const pci::Functions& peers,
                      const std::vector<const LogEvent*>& faults) {
  const Node& node = facts.node;
  const LogEvent& first = *faults.front();
  const Function* source = first.device ? node.tree.find(*first.device) : nullptr;
  const auto devices = first.device ? std::set{*first.device} : std::set<pci::Address>();
  const auto name = logs::device_names(node, devices, "a device");
  std::size_t count = 0;
  for (const LogEvent* fault : faults) {
    count += fault->repeats;
  }
  Finding finding{.id = "iommu-fault",
                  .subjects = {devices.begin(), devices.end()},
                  .summary = fmt::format("The IOMMU blocked DMA by {}.", name),
                  .expected = "no IOMMU faults",
                  .observed = fmt::format("{} in this boot's kernel log", count_of(count, "fault")),
                  .evidence = {"log: " + first.line},
                  .advice = stray_fault_advice(node, peers),
                  .brief = "IOMMU blocked its DMA"};
  if (first.kind == LogEvent::Kind::iommu_error) {
    finding.summary =
        fmt::format("The IOMMU refused {} {}.",
                    first.cause == LogEvent::Cause::interrupt ? "interrupts from" : "requests by", name);
    finding.advice =
        "Update the machine's firmware, which describes each device to the IOMMU, then try iommu=pt. "
        "A device that has lost power or its link gives such errors too.";
    finding.brief = "IOMMU refused its requests";
    finding.follows = {"gpu-lost"};
  }
  for (const LogEvent* fault : faults) {
    const bool has_address = source != nullptr && fault->kind == LogEvent::Kind::iommu_fault;
    const auto hit = has_address ? peer_bar_at(peers, *source, fault->value) : std::nullopt;
    finding.codes[std::string(hit ? "peer-dma" : code_of_fault(*fault))] += fault->repeats;
    if (hit && finding.severity != Severity::fail) {
      finding.severity = Severity::fail;
      finding.subjects.push_back(hit->owner->address);
      finding.summary = fmt::format("The IOMMU blocked peer traffic from {} to {}: the data never arrived.",
                                    name, node.label(*hit->owner));
      finding.evidence = {"log: " + fault->line, fmt::format("{:#x} lies inside BAR {} of {}", fault->value,
                                                             hit->index, hit->owner->address)};
      finding.advice = translation_advice(facts, finding.id);
      finding.brief = "IOMMU blocked peer traffic";
    }
  }
  return finding;
}

} // namespace

void check_translation(const Facts& facts, Findings& findings) {
  pci::Functions translated;
  pci::Functions without_p2p;
  for (const Pair& pair : facts.pairs) {
    // A device handed to a guest must be translated, and the host's driver sends it nothing.
    if (pair.uses_pcie() && pair.route.from->iommu == pci::IommuMode::translated &&
        !pair.route.from->passed_through() && !pair.route.to->passed_through()) {
      add_once(pair.is_refused() ? without_p2p : translated, pair.route.from);
    }
  }
  const bool is_unused = translated.empty();
  translated = is_unused ? without_p2p : translated;
  if (translated.empty()) {
    logs::note_iommu_state(facts, findings);
    return;
  }
  const bool by_design = facts.node.needs_acs();
  Finding finding{.id = "iommu-translated",
                  .severity = by_design ? Severity::info : Severity::warn,
                  .subjects = pci::addresses_of(translated),
                  .summary =
                      fmt::format("The IOMMU translates for {}{}", facts.names(translated),
                                  by_design ? ", as this platform expects."
                                            : ", so P2P can hang, crawl or silently deliver wrong data."),
                  .expected = "an identity domain, or no IOMMU",
                  .observed = facts.node.iommu_inferred ? "a translating domain, inferred from the kernel log"
                                                        : "a translating domain",
                  .advice = translation_advice(facts, "iommu-translated"),
                  .brief = "IOMMU translates P2P"};
  if (is_unused && !by_design) {
    finding.severity = Severity::info;
    finding.summary = fmt::format("The IOMMU translates for {}, but the driver gives them no P2P to disturb.",
                                  facts.names(translated));
    finding.advice =
        "Before you turn P2P on, boot with iommu=pt, or see `sudo gpuvet plan --fix iommu-translated`.";
    finding.cause = Finding::Cause::no_p2p;
  }
  for (const Function* device : translated) {
    finding.evidence.push_back(translation_evidence(*device));
  }
  findings.push_back(std::move(finding));
}

void check_iommu_faults(const Facts& facts, Findings& findings) {
  constexpr std::size_t most_doubtful = 8;
  const Node& node = facts.node;
  std::map<std::optional<pci::Address>, std::vector<const LogEvent*>> by_source;
  for (const auto kind : {LogEvent::Kind::iommu_fault, LogEvent::Kind::iommu_error}) {
    for (const LogEvent* event : node.events(kind)) {
      by_source[event->device].push_back(event);
    }
  }
  if (by_source.empty()) {
    return;
  }
  auto peers = node.gpus();
  std::ranges::copy_if(node.nics(), std::back_inserter(peers), &Function::rdma);
  const logs::Relevance relevance(facts);
  std::size_t doubtful = 0;
  for (const auto& [source, faults] : by_source) {
    const Function* function = source ? node.tree.find(*source) : nullptr;
    // Outside a guest, the first bus holds only the processor's and the chipset's own devices.
    const bool is_built_in = source && source->bus == pci::Bus{} && !facts.is_guest();
    const bool may_matter = !is_built_in && (function == nullptr || !function->is_bridge()) &&
                            relevance.of(source) != logs::Relevance::Answer::no;
    if (std::ranges::count(peers, function) != 0 || (may_matter && doubtful++ < most_doubtful)) {
      findings.push_back(fault_finding(facts, peers, faults));
    }
  }
}

} // namespace gpuvet::platform
