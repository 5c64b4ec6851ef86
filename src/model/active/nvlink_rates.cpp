#include "model/active/nvlink_rates.hpp"

namespace gpuvet::active {
namespace {

struct NvlinkChip {
  std::uint16_t first; // PCI device ids
  std::uint16_t last;
  double rate; // of one link, one way: half of the figure that NVIDIA advertises
};

constexpr NvlinkChip k_nvlink_chips[] = {
    {0x15f0, 0x15ff, 20e9},    // GP100
    {0x1d80, 0x1dff, 25e9},    // GV100
    {0x1e00, 0x1eff, 25e9},    // TU102 and TU104
    {0x2080, 0x20ff, 25e9},    // GA100
    {0x2200, 0x223f, 14.06e9}, // GA102
    {0x2300, 0x237f, 25e9},    // GH100
    {0x2900, 0x297f, 50e9},    // B200 and GB200
    {0x3180, 0x31ff, 50e9},    // B300 and GB300
};

} // namespace

RouteFacts nvlink_route(const Pair& pair) {
  RouteFacts route{.kind = pair.route.kind, .over_nvlink = true};
  if (!pair.nvlinks) {
    return route;
  }
  route.link = fmt::format("NV{}", *pair.nvlinks);
  const auto id = pair.route.from->device.value_or(0);
  for (const NvlinkChip& chip : k_nvlink_chips) {
    if (id >= chip.first && id <= chip.last) {
      route.ceiling = *pair.nvlinks * chip.rate;
    }
  }
  return route;
}

} // namespace gpuvet::active
