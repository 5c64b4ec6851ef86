#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gpuvet::mig {

struct Engines {
  int copy = 0;
  int decoders = 0;
  int encoders = 0;
  int jpeg = 0;
  int ofa = 0;
};

// A kind of GPU instance, or of compute instance within one. The first is placed in memory units, of which a
// GPU has 4, 8 or 12 so far, and the second in compute slices.
struct Profile {
  std::string name;
  std::string alias;  // The name that follows from its size, where the driver's differs.
  unsigned index = 0; // NVML's constant for it, which is the same on every board.
  std::optional<unsigned> id;
  int slices = 0;
  int limit = 0;
  int size = 0;
  std::vector<int> starts; // Empty where they are not known.
  std::optional<std::uint64_t> memory;
  std::optional<int> sms;
  std::optional<Engines> engines;
  std::optional<bool> p2p;
  std::optional<bool> graphics;
  std::optional<int> remaining; // How many more the driver says that it could make.
};

using Profiles = std::vector<Profile>;

} // namespace gpuvet::mig
