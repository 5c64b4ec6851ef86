#pragma once

#include "pci/config_space.hpp"
#include "pci/function.hpp"

namespace gpuvet {

// Reads "Vendor Device [vvvv:dddd] (rev a1)", as lspci prints it with or without -n or -nn. A function that
// already has other ids is an error: the input then mixes two machines.
Result<> read_lspci_description(std::string_view text, pci::Function& function);

// Reads "VGA compatible controller [0300]", or just the name or the number.
std::uint16_t read_lspci_class(std::string_view text);

// The lines that lspci prints under one function. They are known by their labels, since pasting loses tabs.
class LspciBlock {
public:
  // What follows the last line. lspci -v ends each block with a blank line, which grep drops.
  struct Ending {
    bool blank_line = false;
    bool goes_on = false;      // The listing does, so the block was not cut.
    bool other_device = false; // lines of a device whose own line was dropped
  };

  explicit LspciBlock(pci::Function& function) : m_function(function) {}

  // Lines may be missing between those that the block gets.
  void set_filtered() { m_filtered = true; }
  // Whether the line must be another function's, since this one has had it, or what lspci prints after it.
  bool is_past(std::string_view line) const;

  // False when the line is not one that lspci prints with -v or -k.
  bool read(std::string_view line);
  bool read_hex_row(std::string_view line) { return m_config.add_row(line); }
  bool defer_hex_rows(std::string_view rows) { return m_config.defer_extended_rows(rows); }

  // True when the block is whole, so that what it lacks is not there.
  bool finish(Ending ending);

  pci::Function& function() const { return m_function; }
  bool verbose() const { return m_verbose; }
  // lspci prints the driver and the modules last, before any hex rows.
  bool saw_last_line() const { return m_saw_last_line || !m_config.empty(); }
  bool names_drivers() const { return m_saw_last_line; }
  bool expects_details() const { return !is_excerpt() && !saw_last_line(); }
  bool link_downgraded() const { return m_downgraded; }

private:
  enum class Capability { none, express, acs, aer, ats, sriov, resizable_bar, vf_resizable_bar, other };

  bool is_excerpt() const { return m_filtered || !m_verbose; }
  void drop_doubtful_facts(bool other_device_follows);
  bool read_general(std::string_view label, std::string_view value, std::string_view line);
  void read_region(std::optional<int> index, std::string_view text);
  void read_capability_title(std::string_view title);
  void read_express(std::string_view line);
  void read_extended(std::string_view label, std::string_view value, std::string_view line);

  pci::Function& m_function;
  pci::ConfigSpace m_config;
  Capability m_capability = Capability::none;
  std::string_view m_register; // the label that an unlabelled line continues
  int m_next_bar = 0;
  int m_next_resizable = 0;
  std::uint32_t m_single_lines = 0; // a bit for each row of k_single_lines that it has had
  bool m_verbose = false;
  bool m_filtered = false;
  bool m_expects_status = false;
  bool m_unnumbered = false;
  bool m_downgraded = false;
  bool m_denied = false;
  bool m_saw_last_line = false;
  bool m_acs_listed = false;
  bool m_acs_read = false;
  bool m_vfs_enabled = false;
  std::uint16_t m_acs_capability = 0;
};

} // namespace gpuvet
