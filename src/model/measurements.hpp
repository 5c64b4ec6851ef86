#pragma once

#include <map>
#include <memory>
#include <string>

namespace gpuvet {

namespace active {
struct Results; // node/active/results.hpp
}

namespace probe {
struct Run;
}

// What active tests found, run now or read back.
struct Measurements {
  std::shared_ptr<const active::Results> active; // null when no GPU test is in the input
  // The runs of the probe that a bundle has attached, by file name. A damaged one is null.
  std::map<std::string, std::shared_ptr<const probe::Run>> probes;
};

} // namespace gpuvet
