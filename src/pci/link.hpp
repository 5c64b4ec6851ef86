#pragma once

#include "pci/tree.hpp"

namespace gpuvet::pci {

// A physical link, from what both ends report. Zero means unknown.
struct Link {
  std::optional<Address> port; // nothing when the upper end is not in the input
  Address device;
  int width = 0;
  int generation = 0;            // now; an idle GPU drops to 1
  int capable_width = 0;         // the lower of the two ends
  int capable_generation = 0;    // the lower of the two ends
  int achievable_generation = 0; // also held to the port's target speed
  bool both_ends_known = false;

  // Bytes per second in one direction, at the achievable speed and the present width.
  double raw_rate() const;
};

// "Gen4 x16"
std::string link_name(int generation, int width);

// What is left of a link's raw rate after the 24 bytes of header and framing on each packet.
double payload_ceiling(int generation, int width, int payload);

// The function whose link plugs into the slot. Radeon and Arc cards carry their own switch, and the link
// behind it says nothing about the slot.
const Function& card_edge(const Tree& tree, const Function& function);

// The links from the card's edge upwards, to the root port or as far as the bridge `below`.
std::vector<Link> links_above(const Tree& tree, const Function& function, const Function* below = nullptr);

} // namespace gpuvet::pci
