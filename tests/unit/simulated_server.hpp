#pragma once

#include "base/root.hpp"

#include <filesystem>
#include <string_view>

namespace gpuvet {

// A server generated from a description in YAML (docs/simulator.md), in a folder that goes with this object.
// Load its libraries in a worker only: a process keeps the first simulated driver that it loads.
class SimulatedServer {
public:
  explicit SimulatedServer(std::string_view description);
  SimulatedServer(const SimulatedServer&) = delete;
  SimulatedServer& operator=(const SimulatedServer&) = delete;
  ~SimulatedServer();

  Root root() const { return Root(m_folder / "root"); }

private:
  std::filesystem::path m_folder;
};

} // namespace gpuvet
