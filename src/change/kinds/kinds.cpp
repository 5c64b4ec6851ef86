#include "change/kinds/kinds.hpp"

#include "change/kinds/probing.hpp"
#include "change/plan/holders.hpp"
#include "evidence/collect_users.hpp"
#include "evidence/paths.hpp"
#include "input/decode.hpp"

#include <algorithm>

namespace gpuvet::change {
namespace {

// ASPEED, Huawei, and the Matrox G200 that the others build in.
bool is_bmc_screen(const pci::Function& function) {
  return function.id() == pci::DeviceId{0x1a03, 0x2000} || function.id() == pci::DeviceId{0x19e5, 0x1711} ||
         (function.vendor == 0x102b && function.device >= 0x0522 && function.device <= 0x0538);
}

} // namespace

const std::vector<Kind>& all_kinds() {
  static const std::vector kinds{firmware_kind(), iommu_kind(), bars_kind(), drivers_kind(), sriov_kind(),
                                 nvidia_kind(),   links_kind(), acs_kind(),  mig_kind()};
  return kinds;
}

BootStage boot_stage_of(const KeptEntry& item) {
  const auto kind = std::ranges::find(all_kinds(), item.section, &Kind::section);
  return kind == all_kinds().end() ? BootStage::late : kind->boot_stage(item.entry);
}

Result<> add_shared_steps(Draft& draft) {
  TRY(add_vf_steps(draft));
  foresee_bar_growth(draft);
  keep_minors(draft);
  add_binding_steps(draft);
  return add_boot_steps(draft);
}

Result<pci::Functions> devices_of(const Draft& draft, const Yaml& entry,
                                  const std::vector<std::string>& keys) {
  TRY(entry.expect_keys(keys));
  return draft.select(*TRY(entry.at("device")));
}

void keep_for_device(Draft& draft, const std::string& section, const pci::Function& function,
                     const Json& values, const pci::Functions& sharing) {
  const Target target = device_target(draft.node, function);
  if (target.vf) {
    draft.note(
        fmt::format("`persist` does not restore the {} entry of a VF, which is absent at boot.", section));
    return;
  }
  Json entry = {{"device", target.address}};
  entry.update(values);
  const auto part = values.contains("bar") ? " BAR " + values.at("bar").dump() : "";
  const auto first = std::ranges::find_if_not(sharing, &pci::Function::is_bridge);
  const auto key = (first == sharing.end() ? target : device_target(draft.node, **first)).key();
  draft.keep(section, key + part, std::move(entry), {target});
}

bool require_registers(Draft& draft, const pci::Function& function) {
  if (function.sight != pci::Sight::full) {
    draft.stop("evidence-missing", fmt::format("The registers of {} were not read: {}.", function.address,
                                               function.asleep         ? "it is asleep; pass --wake"
                                               : function.config_error ? function.config_error->message
                                                                       : "name it with --gpu"));
  }
  return function.sight == pci::Sight::full;
}

bool has_bmc(const Node& node) {
  return node.settings.has_ipmi || std::ranges::any_of(node.tree.functions, [](const auto& entry) {
           return is_bmc_screen(entry.second);
         });
}

void stop_where_risky(Draft& draft) {
  const Node& node = draft.node;
  if (node.host.role == HostRole::guest) {
    draft.stop("virtual-machine", "This is a guest. Its ports and BARs are virtual, so a change here does "
                                  "not alter the real hardware: make it on the host.");
  }
  if (!has_bmc(node)) {
    draft.stop("no-recovery-console", "No BMC is in sight. If this change hangs the machine, somebody must "
                                      "be able to reach its console and its power switch.");
  }
}

Stops lockdown_stops(const Node& node, std::string_view advice) {
  if (node.host.lockdown.empty() || node.host.lockdown == "none") {
    return {};
  }
  return {{"lockdown", fmt::format("The kernel is locked down ({}), and lets nobody write config space. {}",
                                   node.host.lockdown, advice)}};
}

pci::Functions group_members(const Node& node, const pci::Function& function) {
  pci::Functions members;
  for (const auto& [address, other] : node.tree.functions) {
    if (&other == &function || (function.iommu_group && other.iommu_group == function.iommu_group)) {
      members.push_back(&other);
    }
  }
  return members;
}

pci::Functions endpoints_below(const Node& node, const pci::Function& port) {
  pci::Functions below;
  for (const auto& [address, function] : node.tree.functions) {
    if (!function.is_bridge() && (&function == &port || node.tree.is_below(function, port.address))) {
      below.push_back(&function);
    }
  }
  return below;
}

const pci::Function* function_of(const Node& node, const Step& step) {
  const auto address = pci::parse_address(step.target.address);
  const pci::Function* function = address ? node.tree.find(*address) : nullptr;
  return function != nullptr && step.target.vf ? find_vf(node, *function, *step.target.vf) : function;
}

Result<pci::Address> address_of(const Machine& machine, const Step& step) {
  auto address = pci::parse_address(step.target.address);
  if (!address || !machine.exists(paths::device(*address))) {
    return failure(Error::Kind::failed, "{} is gone", step.target.address);
  }
  if (step.target.vf) {
    address = pci::parse_address(
        TRY(machine.link_name(paths::device(*address, fmt::format("virtfn{}", *step.target.vf)))));
  }
  return address ? Result<pci::Address>(*address)
                 : failure(Error::Kind::absent, "{} does not exist", step.target.str());
}

Result<> check_unheld(const Machine& machine, const pci::Address& device) {
  const auto open = parse_open_files(TRY(read_open_devices(machine.root())));
  const auto files = open.empty() ? "" : TRY(read_device_files(machine.root(), device));
  const auto holders = processes_holding(open, split_lines(files));
  return holders.empty() ? Result<>()
                         : failure(Error::Kind::failed, "{} is in use: {}", device, join_some(holders, 8));
}

} // namespace gpuvet::change
