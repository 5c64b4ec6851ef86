#pragma once

#include "change/kinds/firmware/settings.hpp"

// No register holds a setting of the firmware, so each is told by what it leaves behind.
namespace gpuvet::change::firmware {

Trace trace_above_4g(const Node& node);
Trace trace_high_mmio(const Node& node);
Trace trace_resizable_bar(const Node& node);
Trace trace_sriov(const Node& node);
Trace trace_iommu(const Node& node);
Trace trace_acs(const Node& node);
// For any other setting, such as CSM. Its amount is the GPUs with an address for every BAR.
Trace trace_placed_bars(const Node& node);

std::uint64_t largest_high_window(const pci::Tree& tree);

} // namespace gpuvet::change::firmware
