#include "input/paste/lspci_reader.hpp"

#include "base/units.hpp"
#include "input/device_limits.hpp"
#include "input/paste/lspci_lines.hpp"
#include "input/paste/prefixes.hpp"
#include "pci/roles.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

// A link's speed is left out, since it drops when the device is idle.
void compare_listings(const pci::Function& earlier, const pci::Function& later, OneMachine& one_machine) {
  const auto compare = [&](std::string_view what, auto value_of) {
    one_machine.compare(fmt::format("{} of {}", what, later.address), value_of(earlier), value_of(later));
  };
  compare("the serial number", [](const pci::Function& seen) { return seen.serial; });
  compare("the ACS control", [](const pci::Function& seen) { return seen.acs ? seen.acs->str() : ""; });
  compare("the link width", [](const pci::Function& seen) {
    return seen.link && seen.link->width != 0 ? fmt::format("x{}", seen.link->width) : "";
  });
  for (const pci::Bar& bar : later.bars) {
    compare(fmt::format("BAR {}", bar.index), [&](const pci::Function& seen) {
      const pci::Bar* own = seen.bar(bar.index);
      return own == nullptr ? "" : !own->start ? "unassigned" : own->size ? format_size(*own->size) : "";
    });
  }
}

} // namespace

// "0d:00.0"; with -PP, "00:02.0/0b:00.0/0d:00.0"; with -P, "00:02.0/00.0/00.0".
Result<std::optional<pci::Address>> LspciReader::read_path(Scanner& scanner) {
  auto address = pci::scan_address(scanner);
  for (bool is_top = true; address && scanner.skip("/"); is_top = false) {
    TRY(check_function_count(m_node.tree.functions.size()));
    pci::Function& bridge = m_node.tree.ensure(*address);
    bridge.on_root_bus = is_top;
    bridge.class_code = bridge.class_code.value_or(pci::k_class_pci_bridge);
    address = pci::scan_address(scanner, address->bus.domain);
    if (!address && !bridge.bridge) {
      return invalid("`lspci -P` leaves out the bus numbers; use -PP, or add -v");
    }
    if (!address) {
      address = pci::scan_slot(scanner, {bridge.address.bus.domain, bridge.bridge->secondary});
    }
    if (address) {
      m_node.tree.ensure(*address).parent = bridge.address;
    }
  }
  return address;
}

Result<bool> LspciReader::read_header(std::string_view line, std::size_t indent, bool after_blank) {
  Scanner scanner(line);
  if (Scanner ahead(line); !pci::scan_address(ahead)) {
    return false;
  }
  close_block({.blank_line = after_blank, .goes_on = true}); // A path may need that block's bus numbers.
  close_unnamed();
  const auto address = TRY(read_path(scanner));
  if (!address || !(scanner.done() || is_blank(scanner.rest().front()))) {
    return false;
  }
  const auto text = trim(scanner.rest());
  const auto description = after(text, ": ");
  const bool grouped = m_groups.add(*address, indent, after_blank);
  if (!description && !(grouped && !text.empty())) {
    m_bare_address = address;
    return false;
  }
  pci::Function& function = m_node.tree.ensure(*address);
  if (m_closed.contains(*address)) {
    m_earlier = function;
  }
  // A loop may lay the line out in columns, and add the driver.
  const auto driver = grouped ? after(text, " Driver: ") : std::nullopt;
  const auto named = driver ? before(text, " Driver: ") : text;
  const auto kind = contains(named, ": ") ? before(named, ": ") : before(named, "  ");
  TRY(read_lspci_description(trim(named.substr(std::min(kind.size() + 1, named.size()))), function));
  function.class_code = read_lspci_class(kind);
  function.driver = driver ? std::optional(std::string(trim(*driver))) : function.driver;
  function.reads_all_ones = contains(text, "(rev ff)");
  m_block.emplace(function);
  m_title_at_margin = indent == 0;
  if (m_filtered) {
    m_block->set_filtered();
  } else if (!grouped) {
    m_one_machine.note_listed(function);
    m_has_start = m_has_start || (address->bus.number == 0 && address->device == 0);
  }
  return true;
}

// Inside a capability any line is taken, so the layout must tell where other output starts.
bool LspciReader::continues_block(std::string_view raw, std::string_view line, bool after_blank) {
  const bool indented = raw.data() != line.data();
  if (!m_layout) {
    // What `lspci -vvv | grep ACSCtl` prints after a plain listing belongs to no function.
    const bool opens_block = contains_any(
        before(line, ":"), {"Subsystem", "Control", "Flags", "Physical Slot", "DeviceName", "Kernel "});
    m_layout = Layout{indented, after_blank && opens_block};
  }
  return (indented || !m_layout->indented) && (!after_blank || m_layout->double_spaced);
}

Result<bool> LspciReader::read_line(std::string_view raw, std::string_view line) {
  TRY(check_function_count(
      std::max({m_node.tree.functions.size(), m_groups.size(), m_node.fragments.unnamed.size()})));
  const bool after_blank = std::exchange(m_after_blank, false);
  if (const auto address = std::exchange(m_bare_address, {}); address && line.starts_with("00: ")) {
    m_block.emplace(m_node.tree.ensure(*address));
    m_has_start = true;
  }
  if (m_block && m_block->read_hex_row(line)) {
    return true;
  }
  const auto indent = static_cast<std::size_t>(line.data() - raw.data());
  if (const auto member = m_groups.strip(line)) {
    close_block({.blank_line = after_blank, .goes_on = true});
    TRY(read_header(*member, indent + 1, after_blank));
    return true;
  }
  if (TRY(read_header(line, indent, after_blank)) || read_detail(raw, line, after_blank)) {
    return true;
  }
  if (indent == 0) {
    m_groups.end_group();
  }
  return read_unnamed(line) || TRY(m_tree_reader.read(raw));
}

// Most of a large listing is hex rows, and the indented lines in the middle of a block.
bool LspciReader::read_continuation(std::string_view raw) {
  if (!m_block || raw.size() < 3) {
    return false;
  }
  if (raw[0] != '\t') {
    return m_block->defer_hex_rows(raw) || (is_hex_row(raw) && m_block->read_hex_row(trim(raw)));
  }
  const auto line = trim(raw);
  if (!m_title_at_margin || !m_block->expects_details() || line.empty() || !is_alphanumeric(line.front()) ||
      (raw[1] != '\t' && (line.starts_with("Kernel ") || is_first_verbose_line(line)))) {
    return false;
  }
  m_block->read(line);
  return true;
}

bool LspciReader::read_detail(std::string_view raw, std::string_view line, bool after_blank) {
  if (line == "--") { // grep puts this between the passages that it prints.
    m_dropped_devices = m_dropped_devices || m_block.has_value();
    close_block({});
    close_unnamed();
  }
  if (!m_block) {
    return false;
  }
  if (is_elision(line)) {
    m_block->set_filtered();
    return true;
  }
  if (!m_shows_any_driver && (line.starts_with("Kernel driver") || line.starts_with("Subsystem:"))) {
    m_shows_any_driver = !contains_any(to_lower(line), {"nvidia", "amd"});
  }
  const bool continues = continues_block(raw, line, after_blank);
  if (continues && m_block->is_past(line)) {
    m_dropped_devices = m_mixed_devices = true;
    close_block({.other_device = true});
    return false;
  }
  if (continues && m_block->read(line)) {
    return true;
  }
  if (!continues || m_block->saw_last_line()) {
    close_block({.blank_line = after_blank, .goes_on = after_blank && m_has_start});
  }
  return false;
}

// Takes only the lines that are surely lspci's, since nothing tells where they end.
bool LspciReader::read_unnamed(std::string_view line) {
  if (m_block || !is_lspci_detail(line)) {
    return false;
  }
  if (m_unnamed_block && m_unnamed_block->is_past(line)) {
    close_unnamed();
  }
  if (!m_unnamed_block) {
    m_unnamed_block.emplace(m_unnamed).set_filtered();
  }
  m_unnamed_block->read(line);
  return true;
}

void LspciReader::close_unnamed() {
  if (!m_unnamed_block) {
    return;
  }
  if (m_unnamed.link) {
    m_node.fragments.links.push_back(
        {std::nullopt, *m_unnamed.link, m_unnamed_block->link_downgraded(), m_picks_nvidia});
  }
  m_unnamed_block.reset();
  m_node.fragments.unnamed.push_back(std::exchange(m_unnamed, {}));
}

void LspciReader::close_block(LspciBlock::Ending ending) {
  if (!m_block) {
    return;
  }
  const bool whole = m_block->finish(ending);
  const pci::Function& function = m_block->function();
  if (m_earlier && !m_earlier->reads_all_ones && !function.reads_all_ones && !ending.other_device) {
    compare_listings(*m_earlier, function, m_one_machine);
  }
  if (function.link && function.link->max_width == 0 && pci::role_of(function) == pci::Role::gpu) {
    m_node.fragments.links.push_back(
        {function.address, *function.link, m_block->link_downgraded(), !ending.other_device});
  }
  m_earlier.reset();
  m_names_drivers = m_names_drivers || m_block->names_drivers();
  if (whole) {
    m_whole.insert(function.address);
  }
  if (whole || (m_block->names_drivers() && !m_filtered && !ending.other_device)) {
    m_closed.insert(function.address);
  }
  m_block.reset();
  m_layout.reset();
}

void LspciReader::read_blank_line() {
  m_after_blank = true;
  m_filtered = m_filtered && !m_block; // grep prints no blank line, so its output has ended.
}

void LspciReader::start_section(std::string_view command) {
  close_block({.blank_line = m_after_blank, .goes_on = m_after_blank && m_has_start});
  close_unnamed();
  m_groups.end_group();
  const bool is_lspci = contains(command, "lspci");
  m_filtered = is_lspci && picks_single_lines(command);
  m_picks_nvidia = is_lspci && contains_any(command, {"-d 10de:", "-d10de:"});
  m_shows_any_driver = m_shows_any_driver || (is_lspci && !m_filtered);
}

bool LspciReader::end_text() {
  const bool cut = m_block && m_block->verbose() && !m_after_blank && !m_block->saw_last_line();
  start_section({});
  m_cut = m_cut || cut;
  return cut;
}

bool LspciReader::is_risky_last_line(std::string_view line) const {
  return (m_block && m_block->verbose() && !m_block->saw_last_line() && !line.starts_with("Kernel ")) ||
         (line.starts_with("Lnk") && line.ends_with("x1"));
}

} // namespace gpuvet
