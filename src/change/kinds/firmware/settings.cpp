#include "change/kinds/firmware/settings.hpp"

#include "base/units.hpp"
#include "change/kinds/firmware/traces.hpp"

#include <algorithm>

namespace gpuvet::change::firmware {
namespace {

constexpr std::string_view k_moves_addresses = "the addresses of all devices' BARs may move";

// Supermicro ends each name with a number that differs between releases: Above4GDecoding_0041.
std::string bare_name(std::string_view name) {
  constexpr std::size_t digits = 4;
  if (const auto mark = name.find_last_of("_#"); mark != std::string_view::npos &&
                                                 name.size() - mark == digits + 1 &&
                                                 parse_hex(name.substr(mark + 1))) {
    name = name.substr(0, mark);
  }
  std::string bare = to_lower(name);
  std::erase_if(bare, [](char c) { return contains(" _-./()", std::string_view(&c, 1)); });
  return bare;
}

// AMI's firmware repeats the attribute's name in front of each value.
std::string value_of_attribute(std::string_view name, std::string_view value) {
  return plain_value(value.size() > name.size() && value.starts_with(name) ? value.substr(name.size())
                                                                           : value);
}

} // namespace

// The attributes are those of Supermicro, Dell, Lenovo, HPE, Cisco and NVIDIA's DGX, and of the AMI and AMD
// code that other boards are built on.
const std::vector<Setting>& known_settings() {
  static const std::vector<Setting> settings{
      {.name = k_above_4g,
       .aliases = "Above4G MmioAbove4Gb DevicesandIOPorts_PCI64BitResourceAllocation "
                  "PCI64BitResourceAllocation MemoryMappedIOAbove4GB PCIS006",
       .hint = "Dell calls it Memory Mapped I/O above 4 GB, and Lenovo PCI 64-Bit Resource Allocation. It "
               "may need CSM off, and a system that boots through UEFI.",
       .disturbs = k_moves_addresses,
       .trace = trace_above_4g,
       .always_shows = true},
      {.name = k_high_mmio,
       .aliases = "MMIOHighGranularitySize MMIOHighGranularity MMIOHighSize",
       .hint = "Menus call it MMIO High Granularity Size or MMIO High Size. A larger size will do too.",
       .disturbs = k_moves_addresses,
       .trace = trace_high_mmio},
      {.name = k_resizable_bar,
       .aliases = "ReBAR Re_SizeBARSupport ResizeBAR ResizableBARSupport",
       .hint = "Menus also call it Re-Size BAR Support. It needs Above 4G Decoding.",
       .disturbs = "the GPUs' BARs change their size, and all others may move",
       .trace = trace_resizable_bar},
      {.name = k_sriov,
       .aliases = "SR_IOVSupport SriovGlobalEnable DevicesandIOPorts_SRIOV SRIOVEnable",
       .hint = "Dell calls it SR-IOV Global Enable.",
       .disturbs = "buses may be renumbered, and network interfaces renamed with them",
       .trace = trace_sriov},
      {.name = k_iommu,
       .aliases = "VT-d IntelVTD AMD-Vi IntelVTforDirectedI_O_VT_d DevicesandIOPorts_IntelVTforDirectedIOVTd "
                  "IntelProcVtd ProcAmdIoVt VTdSupport CbsCmnGnbNbIOMMU",
       .hint = "Intel's boards call it VT-d, or VT for Directed I/O.",
       .disturbs = "every device's DMA, and passthrough to guests",
       .trace = trace_iommu},
      {.name = k_acs,
       .aliases = "ACSEnable ACSControl PCIeACSCTL Processors_PCIeACSCTL AccessControlService "
                  "CbsCmnGnbACSEnable",
       .hint = "Menus call it ACS Enable, ACS Control, PCIe ACSCTL or Access Control Service. With an IOMMU, "
               "Linux turns ACS on wherever a port has it.",
       .disturbs = "the routes between devices, and the IOMMU groups",
       .trace = trace_acs},
      {.name = k_bios,
       .aliases = "BIOSVersion BIOSUpdate",
       .hint = "An update can reset the settings, so compare them with your export before the system starts.",
       .disturbs = "any setting may return to its default",
       .trace = [](const Node&) { return Trace{}; }}};
  return settings;
}

const Setting& setting_named(std::string_view name) {
  static const Setting other{.trace = trace_placed_bars};
  const auto bare = bare_name(name);
  const auto is_it = [&](std::string_view word) { return bare_name(word) == bare; };
  const auto found = std::ranges::find_if(known_settings(), [&](const Setting& setting) {
    return is_it(setting.name) || std::ranges::any_of(split_words(setting.aliases), is_it);
  });
  return found != known_settings().end() ? *found : other;
}

bool is_same_setting(std::string_view first, std::string_view second) {
  const Setting& known = setting_named(first);
  return known.name.empty() ? bare_name(first) == bare_name(second) : &known == &setting_named(second);
}

std::string plain_value(std::string_view value) {
  const auto word = fmt::format(" {} ", to_lower(trim(value)));
  if (contains_any(word, {" enabled ", " enable ", " on ", " true ", " yes "}) &&
      split_words(word).size() == 1) {
    return std::string(k_enabled);
  }
  if (contains_any(word, {" disabled ", " disable ", " off ", " false ", " no "}) &&
      split_words(word).size() == 1) {
    return std::string(k_disabled);
  }
  return std::string(trim(value));
}

bool value_meets(std::string_view setting, std::string_view present, std::string_view wanted) {
  const auto name = setting_named(setting).name;
  if (name == k_high_mmio && parse_size(present) && parse_size(wanted)) {
    return parse_size(present) >= parse_size(wanted);
  }
  return to_lower(present) == to_lower(wanted) ||
         (name == k_bios && to_lower(present).starts_with(to_lower(wanted) + ' '));
}

std::optional<Attribute> attribute_of(const Node& node, std::string_view setting) {
  if (setting_named(setting).name == k_bios) {
    return node.host.bios.empty() ? std::nullopt : std::optional(Attribute{"DMI", node.host.bios});
  }
  std::vector<std::string> names;
  std::vector<std::string> values;
  for (const auto& [name, value] : node.firmware_settings) {
    if (!value.empty() && is_same_setting(setting, name)) {
      names.push_back(name);
      add_unless_listed(values, value_of_attribute(name, value));
    }
  }
  return names.empty() ? std::nullopt : std::optional(Attribute{join_some(names), join(values, " and ")});
}

std::optional<bool> looks_like(const Node& node, std::string_view setting, std::string_view value) {
  const Setting& known = setting_named(setting);
  if (known.name == k_high_mmio) {
    if (largest_high_window(node.tree) >= parse_size(value).value_or(0)) {
      return true;
    }
    return high_shortage(node.tree) ? std::optional(false) : std::nullopt;
  }
  const auto on = known.trace(node).on;
  return on && (value == k_enabled || value == k_disabled) ? std::optional(*on == (value == k_enabled))
                                                           : std::nullopt;
}

} // namespace gpuvet::change::firmware
