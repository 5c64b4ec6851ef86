#pragma once

#include "model/node.hpp"

// What gpuvet knows of the firmware's settings: their names, and how they show in a running system.
namespace gpuvet::change::firmware {

constexpr std::string_view k_above_4g = "Above 4G Decoding";
constexpr std::string_view k_high_mmio = "High MMIO Size";
constexpr std::string_view k_resizable_bar = "Resizable BAR";
constexpr std::string_view k_sriov = "SR-IOV";
constexpr std::string_view k_iommu = "IOMMU";
constexpr std::string_view k_acs = "ACS";
constexpr std::string_view k_bios = "BIOS";

constexpr std::string_view k_enabled = "Enabled";
constexpr std::string_view k_disabled = "Disabled";

// How far a machine shows a setting's effect.
struct Trace {
  std::optional<bool> on;
  std::optional<std::uint64_t> amount; // It rises when the setting is turned on or raised.
  std::string words;                   // "no root window lies above 4 GiB"
};

struct Setting {
  std::string_view name;
  std::string_view aliases; // what menus and the vendors' attributes call it, with blanks between
  std::string_view hint;    // for whoever looks for it in the firmware's setup
  std::string_view disturbs;
  Trace (*trace)(const Node&);
  bool always_shows = false; // With no trace of it, it is not in force, whatever an attribute says.
};

// In the order in which to change them.
const std::vector<Setting>& known_settings();
// By any of its names. Another setting gets a row with no name.
const Setting& setting_named(std::string_view name);
bool is_same_setting(std::string_view first, std::string_view second);

// "Enable", "on" and "true" are all "Enabled". Other values stay as they are.
std::string plain_value(std::string_view value);
// A size is met by a larger one, and a BIOS version with or without its date.
bool value_meets(std::string_view setting, std::string_view present, std::string_view wanted);

// A value that the firmware itself states, through the kernel or in an export.
struct Attribute {
  std::string name;
  std::string value;
};

std::optional<Attribute> attribute_of(const Node& node, std::string_view setting);
// Whether the machine looks as it would with that value. Nothing when that cannot be told.
std::optional<bool> looks_like(const Node& node, std::string_view setting, std::string_view value);

// The root bus that lacks the most 64-bit address space.
struct Shortage {
  pci::Bus root;
  std::uint64_t needed = 0;
  std::uint64_t offered = 0;
};

std::optional<Shortage> high_shortage(const pci::Tree& tree);
// The size that covers a GPU's memory, or the most that it offers. Nothing unless its aperture can be
// resized.
std::optional<std::uint64_t> full_aperture(const pci::Function& gpu);
pci::Tree with_full_apertures(const Node& node);

} // namespace gpuvet::change::firmware
