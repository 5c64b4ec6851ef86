#pragma once

#include "measure/gpu/tests.hpp"

#include <atomic>

namespace gpuvet::active {

// What the workers of a soak share.
struct SoakBoard {
  std::size_t workers = 0;
  std::atomic<std::size_t> ready; // how many of them have their contexts
  std::atomic<bool> ending;       // The operator or a fault has ended it.
  std::atomic<unsigned> hottest;
};

// The work of one process: all whole GPUs, or one MIG device.
struct SoakShare {
  std::vector<TestDevice> devices;
  std::vector<Ends> pairs;
  bool watches = true;    // Of a GPU's MIG devices, the first does.
  std::size_t number = 0; // The first shows the progress.
};

// The body of a worker. Each Soak that it reports replaces the one before.
Result<> load_devices(const Bench& bench, const SoakShare& share, SoakBoard& board);

} // namespace gpuvet::active
