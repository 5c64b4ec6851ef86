#include "gates/platform/readiness.hpp"
#include "gates/platform/rules.hpp"
#include "model/messages/message.hpp"
#include "pci/roles.hpp"

#include <algorithm>
#include <set>

namespace gpuvet::platform {
namespace {

using pci::Function;

Finding lost_gpu(const Node& node, const Function& gpu) {
  Finding finding{
      .id = "gpu-lost",
      .severity = Severity::fail,
      .subjects = {gpu.address},
      .summary = fmt::format("{} has fallen off the bus.", node.label(gpu)),
      .expected = "the GPU answers, and keeps its configuration",
      .advice =
          "Power the machine off and on: a warm reboot often does not bring a GPU back. If it "
          "happens again, check the card's cooling, its power cables and supply, then its riser and slot.",
      .board_advice = std::string(messages::k_board_advice),
      .brief = "fell off the bus"};
  if (gpu.reads_all_ones) {
    finding.observed = "its config space reads all ones";
    finding.evidence.push_back(fmt::format("{}: every config register reads ffffffff", gpu.address));
  } else if (std::ranges::any_of(gpu.bars, &pci::Bar::register_cleared)) {
    finding.observed = "it answers again, but was reset behind its driver's back";
    finding.evidence.push_back(fmt::format("{}: the BAR registers are cleared", gpu.address));
  } else {
    finding.observed = "only this boot's kernel log shows it";
  }
  append(finding.evidence, log_evidence(node, LogEvent::Kind::fell_off_bus, gpu.address, 1));
  append(finding.evidence, log_evidence(node, LogEvent::Kind::inaccessible, gpu.address, 1));

  auto path = node.tree.ancestors(gpu);
  const auto highest_lost =
      std::find_if(path.rbegin(), path.rend(), [](const auto* bridge) { return bridge->reads_all_ones; });
  if (highest_lost != path.rend()) {
    finding.summary = fmt::format("{} is cut off: the bridge {} above it has fallen off the bus.",
                                  node.label(gpu), (*highest_lost)->address);
  }
  path.insert(path.begin(), &gpu);
  bool had_errors = false;
  for (const Function* hop : path) {
    const auto errors = bus_errors_of(node, *hop);
    append(finding.evidence, errors.evidence);
    had_errors = had_errors || !errors.evidence.empty();
  }
  if (had_errors) {
    finding.advice =
        "Its path shows link errors, so suspect the riser, cable or slot first, then power and cooling. "
        "Power the machine off and on: a warm reboot often does not bring a GPU back.";
  }
  return finding;
}

void find_lost_devices(const Node& node, Findings& findings) {
  const auto gpus = node.gpus();
  pci::Functions lost;
  for (const auto& [address, function] : node.tree.functions) {
    const bool matters = function.role == pci::Role::nic || function.role == pci::Role::nvme ||
                         function.role == pci::Role::nvswitch;
    if (!function.reads_all_ones || !matters) {
      continue;
    }
    const Function* highest = &function;
    for (const Function* bridge : node.tree.ancestors(function)) {
      highest = bridge->reads_all_ones ? bridge : highest;
    }
    if (std::ranges::none_of(gpus,
                             [&](const auto* gpu) { return node.tree.is_below(*gpu, highest->address); })) {
      add_once(lost, highest);
    }
  }
  for (const Function* device : lost) {
    const Function& function = *device;
    const pci::Address& address = function.address;
    findings.push_back({.id = "device-lost",
                        .severity = Severity::fail,
                        .subjects = {address},
                        .summary = fmt::format("The {} {} has fallen off the bus.", to_string(function.role),
                                               node.label(function)),
                        .expected = "the device answers",
                        .observed = "its config space reads all ones",
                        .evidence = {fmt::format("{}: every config register reads ffffffff", address)},
                        .advice = "Power the machine off and on. If it happens again, reseat the device.",
                        .board_advice = std::string(messages::k_board_advice),
                        .brief = "fell off the bus"});
  }
}

// Hot-plug slots make the kernel forget a GPU whose link went down, so only the log remembers it.
void find_removed_gpus(const Node& node, Findings& findings) {
  if (!node.log || !node.listed || node.inventory != Inventory::complete) {
    return;
  }
  std::set<pci::Address> known;
  for (const auto& [address, logged] : node.log->devices.functions) {
    if (pci::role_of(logged) == pci::Role::gpu && !logged.bars.empty()) {
      known.insert(address);
    }
  }
  // The boot's own lines may have left the log's ring buffer.
  for (const LogEvent* event : node.events(LogEvent::Kind::fell_off_bus)) {
    if (event->device) {
      known.insert(*event->device);
    }
  }
  for (const auto& address : known) {
    if (node.tree.find(address) != nullptr) {
      continue;
    }
    auto evidence = log_evidence(node, LogEvent::Kind::fell_off_bus, address, 1);
    const bool fell = !evidence.empty();
    if (const Function* logged = node.log->devices.find(address); logged != nullptr && logged->id()) {
      evidence.push_back(fmt::format("log: {} was enumerated as {}", address, logged->id()->str()));
    }
    findings.push_back(
        {.id = "gpu-lost",
         .severity = fell ? Severity::fail : Severity::warn,
         .subjects = {address},
         .summary = fmt::format("The GPU that the kernel found at {} is no longer on the bus.", address),
         .expected = "the GPU is still listed",
         .observed = "only this boot's kernel log has it",
         .evidence = evidence,
         .advice = "Unless somebody removed it on purpose, its link went down: check its cooling, power and "
                   "cable, and power the machine off and on.",
         .board_advice =
             "Unless somebody removed it on purpose, its link went down. Power the machine off and on. If "
             "it recurs, read the BMC's log and have the board examined.",
         .brief = "gone from the bus"});
  }
}

// Graphics in the processor are the host's GPU where they serve guests. Many that could never do.
bool judge_shared_graphics(const Node& node, Findings& findings) {
  for (const Function* gpu : node.tree.with_role(pci::Role::integrated_gpu)) {
    if (!vfs_of(node, *gpu).empty() || (gpu->sriov && gpu->sriov->enabled != 0) || gpu->passed_through() ||
        node.passthrough.reserves(gpu->address) || !node.passthrough.assignments_of(gpu->address).empty()) {
      return true;
    }
    if (const int total =
            gpu->sriov ? gpu->sriov->total : node.settings.of(gpu->address).total_vfs.value_or(0);
        total != 0) {
      findings.push_back(
          {.id = "no-gpu",
           .severity = node.passthrough.has_hypervisor ? Severity::info : Severity::warn,
           .subjects = {gpu->address},
           .summary = fmt::format("The only GPU is the processor's own, {}, which has SR-IOV and no VFs yet.",
                                  gpu->address),
           .expected = "a GPU card, or VFs",
           .observed = "integrated graphics only",
           .evidence = {fmt::format("{}: {} possible", gpu->address, count_of(total, "VF"))},
           .advice =
               fmt::format("If a card is fitted, check its power cables and seating. To share this GPU among "
                           "guests, create VFs with an `sriov:` section. {}.",
                           vf_prerequisites(*gpu))});
      return true;
    }
  }
  return false;
}

} // namespace

void check_presence(const Facts& facts, Findings& findings) {
  const Node& node = facts.node;
  for (const Function* gpu : node.gpus()) {
    if (gpu->lost) {
      findings.push_back(lost_gpu(node, *gpu));
    }
  }
  find_removed_gpus(node, findings);
  const bool explained = !findings.empty();
  find_lost_devices(node, findings);

  if (node.gpus().empty() && node.inventory == Inventory::complete && facts.seen.device_list && !explained &&
      !judge_shared_graphics(node, findings)) {
    const bool has_integrated = !node.tree.with_role(pci::Role::integrated_gpu).empty();
    findings.push_back(
        {.id = "no-gpu",
         .severity = Severity::fail,
         .summary = has_integrated ? "No GPU is on the PCI bus, apart from the processor's own."
                                   : "No GPU is on the PCI bus.",
         .expected = "at least one GPU",
         .observed = "none",
         .evidence = {fmt::format("{} listed", count_of(node.tree.functions.size(), "PCI function"))},
         .advice = facts.is_guest() ? "This is a virtual machine: pass a GPU through to it on the host."
                                    : "If a card is fitted, check its power cables and seating, and that the "
                                      "firmware enables its slot. --gpu counts another device as a GPU."});
    if (!node.inventory_confirmed) {
      findings.back().severity = Severity::unknown;
      findings.back().summary = "The listing has no GPU, but nothing shows that it is whole.";
      findings.back().advice.insert(0, "Add `lspci -tv` or `sudo dmesg` to settle it. ");
    }
  }
}

} // namespace gpuvet::platform
