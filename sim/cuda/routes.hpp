#pragma once

#include <cstddef>

// The time that transfers take. It follows from the links, ACS words and IOMMU groups that sysfs shows when a
// process first asks, so that a change to the server changes it. GPUs are indices into Server::gpus.
namespace gpusim {

struct Cost {
  double rate = 0;    // bytes per second
  double latency = 0; // seconds

  double seconds(std::size_t bytes) const { return latency + static_cast<double>(bytes) / rate; }
};

Cost local_cost();
Cost host_cost(std::size_t gpu);
Cost staged_cost(std::size_t from, std::size_t to);
Cost direct_cost(std::size_t from, std::size_t to);

} // namespace gpusim
