#include "input/paste/lspci_block.hpp"

#include "base/units.hpp"
#include "input/paste/lspci_lines.hpp"
#include "pci/config_decoder.hpp"
#include "pci/registers.hpp"

#include <algorithm>
#include <bit>

namespace gpuvet {
namespace {

using pci::PortType;

// "SrcValid+ TransBlk- ..."
std::uint32_t read_flags(std::string_view text, std::span<const pci::NamedBit> bits) {
  std::uint32_t value = 0;
  for (Scanner scanner(text); !scanner.done();) {
    if (const auto word = scanner.word(); word.ends_with('+')) {
      const auto bit = std::ranges::find(bits, word.substr(0, word.size() - 1), &pci::NamedBit::name);
      value |= bit == bits.end() ? 0 : bit->mask;
    }
  }
  return value;
}

// "ee000000-ef0fffff [size=17M]"; a closed window is "[disabled]", "None" or a reversed range.
std::optional<pci::Range> read_bridge_window(std::string_view text) {
  Scanner scanner(text);
  const auto first = scanner.hex();
  const auto last = scanner.skip("-") ? scanner.hex() : std::nullopt;
  return first > 0U && last ? pci::Range::between(*first, *last) : std::nullopt;
}

// "Memory at 7000000000 (64-bit, prefetchable) [size=16G]"; the address may be <unassigned> or <ignored>.
pci::Bar read_memory_region(int index, std::string_view text) {
  const auto start = hex_after(text, "Memory at ");
  return {.index = index,
          .prefetchable = contains(text, ", prefetchable"),
          .wide = contains(text, "64-bit"),
          .start = start > 0U ? start : std::nullopt,
          .size = parse_size(before(after(text, "[size=").value_or(""), "]")),
          .register_cleared = contains(text, "[virtual]")};
}

PortType read_port_type(std::string_view title) {
  constexpr std::pair<std::string_view, PortType> types[] = {{"Root Port", PortType::root_port},
                                                             {"Upstream Port", PortType::upstream},
                                                             {"Downstream Port", PortType::downstream},
                                                             {"Root Complex", PortType::integrated},
                                                             {"Bridge", PortType::to_pci}};
  const auto* type = std::ranges::find_if(types, [&](const auto& row) { return contains(title, row.first); });
  return type == std::end(types) ? PortType::endpoint : type->second;
}

// "BAR 1: current size: 256MB, supported: 64MB 128MB 256MB"
void read_resizable_bar(std::string_view line, pci::Function& function) {
  const auto index = decimal_after<std::uint8_t>(line, "BAR ");
  const auto size = parse_size(before(after(line, "current size: ").value_or(""), ","));
  if (!index || *index > 5 || !size) {
    return;
  }
  pci::ResizableBar entry{*index, *size, *size / k_mib};
  for (const auto word : split_words(after(line, "supported:").value_or(""))) {
    entry.supported |= std::bit_floor(parse_size(word).value_or(0) / k_mib);
  }
  std::erase_if(function.resizable, [&](const auto& earlier) { return earlier.index == entry.index; });
  function.resizable.push_back(entry);
}

bool may_have_shifted_acs(const pci::Function& function) {
  return function.device ? pci::has_shifted_acs(function)
                         : function.port_type == PortType::root_port &&
                               contains_any(function.name, {"Sunrise Point", "100 Series", "200 Series"});
}

} // namespace

void LspciBlock::read_region(std::optional<int> index, std::string_view text) {
  if (is_excerpt() && m_capability != Capability::sriov && is_vf_region(text)) {
    return;
  }
  const int number = index.value_or(m_next_bar); // `lspci -v` prints no numbers.
  m_unnumbered = !index;
  m_next_bar = number + (contains(text, "64-bit") ? 2 : 1);
  if (!contains(text, "Memory at ") || number > 5) {
    return;
  }
  if (m_capability == Capability::sriov) {
    m_function.sriov->bars.push_back(read_memory_region(number, text));
  } else if (m_capability == Capability::none) {
    m_function.ensure_bar(number) = read_memory_region(number, text);
  }
}

void LspciBlock::read_capability_title(std::string_view title) {
  m_denied = m_denied || contains(title, "<access denied>");
  title = after(title, "] ").value_or("");
  m_capability = Capability::other;
  if (title.starts_with("Express")) {
    m_capability = Capability::express;
    m_function.port_type = read_port_type(title);
  } else if (title.starts_with("Access Control Services")) {
    m_capability = Capability::acs;
    m_acs_listed = true;
  } else if (title.starts_with("Advanced Error Reporting")) {
    m_capability = Capability::aer;
  } else if (title.starts_with("Address Translation Service")) {
    m_capability = Capability::ats;
  } else if (title.starts_with("Single Root I/O")) {
    m_capability = Capability::sriov;
    m_function.sriov.emplace();
  } else if (title.starts_with("Physical Resizable BAR") || title.starts_with("Resizable BAR")) {
    m_capability = Capability::resizable_bar;
  } else if (contains(title, "Resizable BAR")) {
    m_capability = Capability::vf_resizable_bar;
  } else if (title.starts_with("Alternative Routing-ID")) {
    m_function.has_ari = true;
  } else if (const auto serial = after(title, "Device Serial Number ")) {
    const auto digits = replace_all(*serial, "-", "");
    m_function.serial = parse_hex(digits).value_or(0) + 1 > 1 ? digits : ""; // All zeros or ones is none.
  }
}

void LspciBlock::read_express(std::string_view line) {
  const auto speed = [&](std::string_view marker) {
    return pci::generation_of(after(line, marker).value_or(""));
  };
  const auto link = [&]() -> pci::LinkEnd& {
    return m_function.link ? *m_function.link : m_function.link.emplace();
  };
  if (m_register == "DevCtl") {
    m_function.max_payload =
        decimal_after<std::uint16_t>(line, "MaxPayload ").value_or(m_function.max_payload);
  } else if (m_register == "DevCtl2" && contains(line, "ARIFwd")) {
    m_function.ari_forwarding = contains(line, "ARIFwd+");
  } else if (contains(line, "AtomicOpsCap:")) {
    m_function.atomics = pci::Atomics{contains(line, "Routing+"), contains(line, "32bit+ 64bit+")};
  } else if (m_function.atomics && contains(line, "EgressBlck+")) {
    m_function.atomics->blocks_egress = true;
  } else if (line.starts_with("LnkCap:")) {
    link().max_generation = speed("Speed ");
    link().max_width = decimal_after<std::uint8_t>(line, "Width x").value_or(0);
  } else if (line.starts_with("LnkSta:")) {
    link().generation = speed("Speed ");
    link().width = decimal_after<std::uint8_t>(line, "Width x").value_or(0);
    m_downgraded = contains(after(line, "Width x").value_or(""), "(downgraded)");
  } else if (line.starts_with("LnkCtl2:")) {
    link().target_generation = speed("Target Link Speed: ");
    link().speed_change_disabled = contains(line, "SpeedDis+");
  }
}

void LspciBlock::read_extended(std::string_view label, std::string_view value, std::string_view line) {
  if (m_capability == Capability::aer) {
    pci::Aer& aer = m_function.aer ? *m_function.aer : m_function.aer.emplace();
    // A status counts only once its mask has been seen, which lspci prints next.
    if (label == "UESta" || label == "CESta") {
      (label == "UESta" ? aer.uncorrectable_mask : aer.correctable_mask) = ~std::uint32_t{0};
    }
    if (label == "UESta" || label == "UEMsk") {
      (label == "UESta" ? aer.uncorrectable_status : aer.uncorrectable_mask) =
          read_flags(value, pci::k_uncorrectable_bits);
    } else if (label == "CESta" || label == "CEMsk") {
      (label == "CESta" ? aer.correctable_status : aer.correctable_mask) =
          read_flags(value, pci::k_correctable_bits);
    }
  } else if (m_capability == Capability::ats && label == "ATSCtl") {
    m_function.ats_enabled = contains(value, "Enable+");
  } else if (m_capability == Capability::sriov) {
    const auto number = [&](std::string_view marker) {
      return decimal_after<std::uint16_t>(line, marker).value_or(0);
    };
    pci::Sriov& sriov = *m_function.sriov;
    if (label == "IOVCtl") {
      m_vfs_enabled = value.starts_with("Enable+");
    } else if (label == "Initial VFs") {
      sriov.total = number("Total VFs: ");
      sriov.enabled = m_vfs_enabled ? number("Number of VFs: ") : 0;
    } else if (label == "VF offset") {
      sriov.offset = number("VF offset: ");
      sriov.stride = number("stride: ");
    }
  }
}

// The lines above the first capability.
bool LspciBlock::read_general(std::string_view label, std::string_view value, std::string_view line) {
  const auto bridge = [&]() -> pci::Bridge& {
    return m_function.bridge ? *m_function.bridge : m_function.bridge.emplace();
  };
  if (is_first_verbose_line(line)) {
    m_verbose = true;
    m_expects_status = label == "Control";
    m_function.bars.clear();
    if (label == "Control") {
      m_function.decodes_memory = contains(value, "Mem+");
    } else {
      m_function.numa_node = decimal_after<int>(value, "NUMA node ");
      m_function.iommu_group = decimal_after<int>(value, "IOMMU group ");
    }
  } else if (label == "Subsystem") {
    const auto word = value.substr(value.rfind(' ') + 1);
    m_function.subsystem = pci::parse_device_id(word.starts_with('[') ? before(word.substr(1), "]") : word);
  } else if (label == "Physical Slot") {
    m_function.slot = value;
  } else if (label == "NUMA node") {
    m_function.numa_node = Scanner(value).decimal<std::uint16_t>();
  } else if (label == "IOMMU group") {
    m_function.iommu_group = Scanner(value).decimal<int>();
  } else if (label == "Bus") {
    bridge().secondary = hex_after<std::uint8_t>(value, "secondary=").value_or(0);
    bridge().subordinate = hex_after<std::uint8_t>(value, "subordinate=").value_or(0);
  } else if (label == "Memory behind bridge") {
    bridge().memory = read_bridge_window(value);
  } else if (label == "Prefetchable memory behind bridge") {
    bridge().prefetchable = read_bridge_window(value);
    bridge().windows_known = true;
  } else if (line.starts_with("!!! Unknown header type 7f")) {
    m_function.reads_all_ones = true;
  } else if (contains(line, "Memory at ") || line.starts_with("I/O ports at ")) {
    read_region(std::nullopt, line);
  } else if (label != "DeviceName") {
    return false;
  }
  return true;
}

bool LspciBlock::read(std::string_view line) {
  const auto label = before(line, ":");
  const bool labelled = label.size() < line.size();
  const auto value = labelled ? trim(line.substr(label.size() + 1)) : std::string_view();
  if (labelled && !contains(label, " ")) {
    m_register = label;
  }
  m_filtered = (std::exchange(m_expects_status, false) && label != "Status") || m_filtered;
  m_single_lines |= is_excerpt() ? single_line_bit(line) : 0;
  if (label == "Capabilities") {
    read_capability_title(value);
  } else if (label == "Kernel driver in use" || label == "Kernel modules") {
    m_function.driver = label == "Kernel modules" ? m_function.driver : std::string(value);
    m_saw_last_line = true;
  } else if (m_saw_last_line) {
    return false;
  } else if (label.starts_with("Region ")) {
    read_region(decimal_after<std::uint8_t>(label, "Region "), value);
  } else if (line.starts_with("BAR ") && m_capability != Capability::vf_resizable_bar) {
    read_resizable_bar(line, m_function);
    m_next_resizable = decimal_after<std::uint8_t>(line, "BAR ").value_or(0) + 1;
  } else if (label == "ACSCap") {
    m_acs_capability = static_cast<std::uint16_t>(read_flags(value, pci::k_acs_bits));
  } else if (label == "ACSCtl" && !m_acs_read) {
    m_function.acs =
        pci::Acs{m_acs_capability, static_cast<std::uint16_t>(read_flags(value, pci::k_acs_bits))};
    m_acs_read = true;
  } else if (m_capability == Capability::express || label == "LnkCap" || label == "LnkSta") {
    read_express(line); // A paste filtered by grep has these lines without their capability.
  } else if (m_capability != Capability::none) {
    read_extended(label, value, line);
  } else {
    return read_general(label, value, line);
  }
  return true;
}

bool LspciBlock::finish(Ending ending) {
  if (may_have_shifted_acs(m_function) && m_acs_read) {
    m_function.acs.reset();
    m_acs_read = false;
    m_acs_listed = true;
  }
  const bool past_regions = m_capability != Capability::none;
  const bool has_regions = m_next_bar != 0 || m_function.bridge;
  // A GPU that has no BAR at all decodes no memory, and only vfio takes it.
  const bool is_in_use = m_function.decodes_memory == true ||
                         (!m_function.driver.value_or("").empty() && !m_function.passed_through());
  const bool lost_regions =
      m_function.bars.empty() && m_function.class_code.value_or(0) >> 8 == 0x03 && is_in_use;
  const bool unfiltered = !is_excerpt() && !lost_regions && !ending.other_device &&
                          (past_regions ? has_regions || ending.blank_line
                                        : ending.blank_line && (ending.goes_on || has_regions));
  const bool whole = unfiltered && (ending.goes_on || saw_last_line());
  m_function.bars_known = m_function.bars_known || whole || (unfiltered && past_regions);
  if (!whole && m_function.sight == pci::Sight::none) {
    drop_doubtful_facts(ending.other_device);
  }
  if (m_denied) {
    m_function.sight = std::max(m_function.sight, pci::Sight::header);
    m_function.config_error = Error{Error::Kind::denied, "lspci ran without root"};
  } else if (whole) {
    m_function.sight =
        std::max(m_function.sight, m_acs_listed && !m_acs_read ? pci::Sight::standard : pci::Sight::full);
  }
  if (!m_config.empty()) {
    pci::decode_config(m_config, m_function);
  }
  return whole;
}

} // namespace gpuvet
