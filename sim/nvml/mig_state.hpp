#pragma once

#include "common/server.hpp"
#include "nvidia/nvml_mig_abi.hpp"

#include <mutex>

// A GPU's MIG tables and state, which live in ROOT/sim/mig. docs/mig.md describes the files.
namespace gpusim::mig {

// A profile of either level.
struct Profile {
  std::string name;
  unsigned index = 0;
  unsigned id = 0;
  unsigned slices = 0;
  unsigned limit = 0;
  unsigned long long memory_mib = 0;
  unsigned sms = 0;
  gpuvet::nvml::EngineCounts engines{};
  unsigned size = 0;
  std::vector<unsigned> starts;
};

struct Table {
  bool ampere = false;    // The mode survives a reboot, and changing it takes a reset.
  bool can_reset = false; // A guest cannot reset its GPU.
  bool privileged = false;
  std::vector<Profile> profiles;
  std::map<unsigned, std::vector<Profile>> compute_profiles; // By the id of the GPU instance's profile.
};

// A serial number is never used twice, so that the handle of what was destroyed stays invalid.
struct Instance {
  unsigned serial = 0;
  unsigned id = 0;
  unsigned profile_id = 0;
  unsigned start = 0;
};

struct Compute : Instance {
  unsigned instance_id = 0;
  unsigned index = 0; // of its MIG device
  std::string uuid;
  std::string name;
  unsigned long long memory = 0;
  unsigned sms = 0;
};

struct State {
  bool current = false;
  bool pending = false;
  unsigned last_serial = 0;
  std::vector<Instance> instances;
  std::vector<Compute> computes;
};

struct Process {
  unsigned pid = 0;
  std::string device; // a UUID
  unsigned long long memory = 0;
};

// Hold this while using what table() and state() give.
std::unique_lock<std::recursive_mutex> lock_threads();

// Only for a GPU that has MIG.
const Table& table(const Gpu& gpu);
const State& state(const Gpu& gpu);
// Runs `edit` on a copy of the state, with other processes locked out, and stores the copy on success.
gpuvet::nvml::Status change(const Gpu& gpu, const std::function<gpuvet::nvml::Status(State&)>& edit);

bool enabled(const Gpu& gpu);
std::vector<Process> processes();

// Null where no item has that value.
template <typename Items, typename Value, typename Field>
auto* find(Items& items, const Value& value, Field field) {
  for (auto& item : items) {
    if (item.*field == value) {
      return &item;
    }
  }
  return static_cast<decltype(items.data())>(nullptr);
}

} // namespace gpusim::mig
