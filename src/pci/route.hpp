#pragma once

#include "pci/link.hpp"

namespace gpuvet::pci {

// nvidia-smi's names, nearest first.
enum class RouteClass { pix, pxb, phb, node, sys };

std::string_view to_string(RouteClass kind);

// The way that requests take from one function to another. It points into the tree that it was traced in.
struct Route {
  const Function* from = nullptr;
  const Function* to = nullptr;
  std::optional<RouteClass> kind; // nothing when the input does not place both ends

  Functions up;                   // the bridges above `from`, nearest first, below `turn`
  const Function* turn = nullptr; // the nearest bridge above both; null when only the processor joins them
  Functions down;                 // the bridges from below `turn` down to `to`

  // Ports on both sides count: the far side redirects the completions of reads.
  Functions redirects;
  Functions unread; // ports that could redirect, whose ACS control was not seen

  IommuMode iommu = IommuMode::unknown;
  std::optional<Link> narrowest;
  int payload = 0;
  std::optional<double> ceiling; // bytes per second, one way

  // A switch could have joined the pair directly, and sends it through the processor instead.
  bool detoured() const { return turn != nullptr && !redirects.empty(); }
};

Route trace_route(const Tree& tree, const Function& from, const Function& to);

} // namespace gpuvet::pci
