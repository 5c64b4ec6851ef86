#include "change/kinds/boot.hpp"
#include "evidence/paths.hpp"

#include <algorithm>
#include <cerrno>

namespace gpuvet::change::iommu {
namespace {

constexpr std::string_view k_boot_advice =
    "--at-boot plans the boot parameter that can, iommu=pt for identity";

constexpr const char* k_no_domain = "off";

// "translated" is either of the kernel's two translating types.
bool is_type(const Json& present, const Json& wanted) {
  return present == wanted ||
         (wanted.at("type") == "translated" && field_in<std::string>(present, "type").starts_with("DMA"));
}

Result<std::string> parse_domain(const Yaml& value) {
  const std::map<std::string, std::string> types{{"identity", "identity"},
                                                 {"passthrough", "identity"},
                                                 {"translated", "translated"},
                                                 {"dma", "DMA"},
                                                 {"dma-fq", "DMA-FQ"}};
  const auto found = types.find(to_lower(trim(TRY(value.text()))));
  if (found == types.end()) {
    return value.error(
        fmt::format("'{}' is no domain; choose identity, translated, DMA or DMA-FQ", *value.text()));
  }
  return found->second;
}

void add_boot_parameters(Draft& draft, const std::string& type) {
  draft.boot_parameters.emplace_back(type != "identity"       ? "iommu.passthrough=0"
                                     : draft.node.host.is_arm ? "iommu.passthrough=1"
                                                              : "iommu=pt");
  if (type.starts_with("DMA")) {
    draft.boot_parameters.emplace_back(type == "DMA" ? "iommu.strict=1" : "iommu.strict=0");
  }
  draft.note("A boot parameter sets the domain of every device, not only of those that are named.");
}

void detach_group(Draft& draft, const pci::Function& function) {
  for (const pci::Function* member : group_members(draft.node, function)) {
    if (!member->is_bridge() && member->driver != "pci-stub") {
      draft.detached.insert(member->address);
    }
  }
}

Result<> plan_first_domain(Draft& draft, const Yaml& entry, const pci::Function& function,
                           const std::string& type) {
  TRY(draft.claim(entry, "the default domain at boot", type));
  TRY(turn_iommu_on(draft, entry));
  add_boot_parameters(draft, type);
  draft.add(Phase::configure, {.kind = "iommu-domain",
                               .target = device_target(draft.node, function),
                               .before = {{"type", k_no_domain}},
                               .after = {{"type", type}},
                               .effect = Effect::reboot,
                               .awaited = true});
  return {};
}

Result<> plan_group(Draft& draft, const Yaml& entry, const pci::Function& function, const std::string& type) {
  const Node& node = draft.node;
  if (!function.iommu_group && draft.options.at_boot) {
    return plan_first_domain(draft, entry, function, type);
  }
  if (!function.iommu_group) {
    return type == "identity"
               ? Result<>() // Nothing translates.
               : entry.error(fmt::format("no IOMMU manages {}; --at-boot turns it on", function.address));
  }
  TRY(draft.claim(entry, fmt::format("the domain of IOMMU group {}", *function.iommu_group), type));
  if (draft.options.at_boot) {
    TRY(draft.claim(entry, "the default domain at boot", type));
    add_boot_parameters(draft, type);
  } else {
    keep_for_device(draft, "iommu", function, {{"domain", type}}, group_members(node, function));
  }
  const auto members = group_members(node, function);
  Step step{.kind = "iommu-domain",
            .target = device_target(node, function),
            .before = {{"type", function.iommu_type}},
            .after = {{"type", type}},
            .detail = {{"members", members.size()}},
            .effect = draft.options.at_boot ? Effect::reboot : Effect::live,
            .awaited = draft.options.at_boot,
            .disturbs =
                fmt::format("the DMA of {}", join_some(pci::to_strings(pci::addresses_of(members)), 8))};
  if (is_type(step.before, step.after) || !draft.retyped_groups.insert(*function.iommu_group).second) {
    return {};
  }
  draft.treats("IOMMU domains");
  if (function.iommu_type.empty()) {
    draft.stop("evidence-missing", fmt::format("The domain of {} cannot be read.", function.address));
  }
  if (type == "identity" && node.needs_acs()) {
    draft.stop("acs-required", "This platform is built to work with the IOMMU translating and ACS on.");
  }
  if (!step.awaited) {
    detach_group(draft, function);
  }
  if (members.size() > 1 && !step.awaited) {
    draft.note(
        fmt::format("Kernels before 6.4 cannot change a group of several devices. That is tried first; {}.",
                    k_boot_advice));
  }
  draft.add(Phase::configure, std::move(step));
  return {};
}

Result<> plan(const Yaml& section, Draft& draft) {
  for (const Yaml* entry : TRY(section.items())) {
    const auto devices = TRY(devices_of(draft, *entry, {"device", "domain"}));
    const auto type = TRY(parse_domain(*TRY(entry->at("domain"))));
    for (const pci::Function* function : devices) {
      TRY(plan_group(draft, *entry, *function, type));
    }
  }
  return {};
}

void aim(const Saved& saved, Draft& draft) {
  const pci::Function* function = function_of(draft.node, saved.back);
  if (function != nullptr && !saved.is_met()) {
    detach_group(draft, *function);
    draft.add(Phase::configure, saved.back);
  }
}

Json state(const Node& node) {
  Json entries;
  for (const auto& [address, function] : node.tree.functions) {
    const bool is_peer =
        function.role == pci::Role::gpu || (function.role == pci::Role::nic && function.rdma);
    if (is_peer && (function.iommu_type == "identity" || function.iommu_type.starts_with("DMA"))) {
      entries.push_back({{"device", address.str()}, {"domain", function.iommu_type}});
    }
  }
  return entries;
}

// Where ACS sends a pair through a translating IOMMU, the translation is the part to fix.
Json fix(const Node& node, const Finding& finding) {
  Json entries;
  for (const auto& [address, function] : node.tree.functions) {
    const auto is_cause = [&, &peer = function](const pci::Address& subject) {
      return finding.id == "acs-redirect" ? node.tree.is_below(peer, subject) : subject == peer.address;
    };
    if ((function.role == pci::Role::gpu || function.rdma) && function.iommu == pci::IommuMode::translated &&
        !function.passed_through() && std::ranges::any_of(finding.subjects, is_cause)) {
      entries.push_back({{"device", address.str()}, {"domain", "identity"}});
    }
  }
  return entries;
}

Result<std::string> type_file(const Machine& machine, const Step& step) {
  const auto group = TRY(machine.link_name(paths::device(TRY(address_of(machine, step)), "iommu_group")));
  return fmt::format("{}/{}/type", paths::k_iommu_groups, group);
}

Result<Json> read(const Machine& machine, const Step& step) {
  if (!machine.exists(paths::device(TRY(address_of(machine, step)), "iommu_group"))) {
    return Json{{"type", k_no_domain}};
  }
  return Json{{"type", TRY(machine.text(TRY(type_file(machine, step))))}};
}

Result<Written> write(const Machine& machine, const Step& step) {
  const auto type = field_in<std::string>(step.after, "type");
  const auto forced =
      fmt::format("the kernel will not give the group this domain while it runs; {}", k_boot_advice);
  TRY(explained(machine.store(TRY(type_file(machine, step)), type == "translated" ? "DMA" : type),
                {{EBUSY, "a driver is still bound in the group"},
                 {EPERM, "a driver or a guest still owns the group's DMA"},
                 {EINVAL, forced},
                 {EACCES, "this needs root with CAP_SYS_RAWIO, and Linux 5.11 or later"}}));
  return Written::done;
}

// Stable kernels backport, so the kernel is asked: it refuses a shared group with EINVAL before it looks at
// drivers, and writing the present type changes nothing.
Result<> rehearse(const Machine& machine, const Step& step) {
  if (step.detail.at("members") == 1) {
    return {};
  }
  const auto path = TRY(type_file(machine, step));
  if (const auto tried = machine.store(path, TRY(machine.text(path)));
      !tried && tried.error().code == EINVAL) {
    return failure(Error::Kind::failed,
                   "this kernel cannot change the domain of a group of several devices; {}", k_boot_advice);
  }
  return {};
}

} // namespace
} // namespace gpuvet::change::iommu

gpuvet::change::Kind gpuvet::change::iommu_kind() {
  return {
      .section = "iommu",
      .plan = iommu::plan,
      .state = iommu::state,
      .steps = {{.name = "iommu-domain",
                 .show = [](const Step&, const Json& value) { return field_in<std::string>(value, "type"); },
                 .read = iommu::read,
                 .write = iommu::write,
                 .matches = iommu::is_type,
                 .aim = iommu::aim,
                 .rehearse = iommu::rehearse}},
      .boot_stage = [](const Json&) { return BootStage::early; },
      .cures = {"acs-redirect", "iommu-translated", "iommu-fault"},
      .fix = iommu::fix};
}
