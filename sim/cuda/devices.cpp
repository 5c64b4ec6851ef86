// Which devices a process sees, and which of them can reach each other.

#include "cuda/state.hpp"
#include "nvidia/nvml_abi.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace gpusim {
namespace {

using gpuvet::cuda::OpaqueContext;
using Candidates = std::vector<OpaqueContext>;

// Nothing while MIG is off. docs/mig.md describes the file.
std::optional<Candidates> mig_devices(std::size_t index) {
  const Gpu& gpu = server().gpus[index];
  std::string boot_id;
  std::ifstream(root() + "/proc/sys/kernel/random/boot_id") >> boot_id;
  std::ifstream state(root() + "/sim/mig/" + gpu.uuid + "/state");
  Candidates found;
  std::string boot;
  bool current = false;
  bool pending = false;
  for (std::string word; state >> word;) {
    if (word == "boot") {
      state >> boot;
    } else if (word == "mode") {
      state >> current >> pending;
    } else if (word == "device") {
      OpaqueContext& device = found.emplace_back(OpaqueContext{.gpu = index, .mig = true});
      state >> device.uuid >> device.name >> device.memory;
      device.name = gpu.name + " MIG " + device.name;
    }
  }
  if (boot != boot_id) { // A reboot ends every instance, and only Ampere keeps the mode.
    bool ampere = false;
    std::string word;
    std::ifstream(root() + "/sim/mig/" + gpu.uuid + "/profiles") >> word >> ampere;
    return ampere && pending ? std::optional(Candidates()) : std::nullopt;
  }
  return current ? std::optional(found) : std::nullopt;
}

bool is_usable(std::size_t index) {
  const GpuRuntime& facts = runtime().gpus.at(index);
  std::error_code ignored;
  const auto driver = std::filesystem::read_symlink(root() + facts.path.back() + "/driver", ignored);
  return driver.filename() == "nvidia" && !server().gpus[index].lost && facts.fault != "absent";
}

Candidates all_devices() {
  Candidates found;
  for (std::size_t index = 0; index < server().gpus.size(); ++index) {
    const Gpu& gpu = server().gpus[index];
    if (is_usable(index)) {
      const auto own = mig_devices(index).value_or(Candidates{{index, gpu.uuid, gpu.name, gpu.memory}});
      found.insert(found.end(), own.begin(), own.end());
    }
  }
  return found;
}

// The list ends at the first entry that names nothing.
Candidates named_devices(const Candidates& all, const std::string& list) {
  Candidates found;
  std::istringstream entries(list);
  for (std::string entry; std::getline(entries, entry, ',');) {
    const auto match = std::ranges::find_if(all, [&](const OpaqueContext& device) {
      return entry == std::to_string(device.gpu) || (entry.size() > 4 && device.uuid.starts_with(entry));
    });
    if (match == all.end()) {
      break;
    }
    found.push_back(*match);
  }
  return found;
}

} // namespace

std::deque<OpaqueContext>& devices() {
  static std::deque<OpaqueContext> visible;
  return visible;
}

gpuvet::cuda::Status find_devices() {
  using gpuvet::cuda::Status;
  const auto version = module_version();
  if (version && version != server().library_version) {
    return Status::driver_mismatch;
  }
  if (std::ranges::any_of(server().gpus, [](const Gpu& gpu) {
        using enum gpuvet::nvml::FabricState;
        const auto state = static_cast<gpuvet::nvml::FabricState>(gpu.fabric.value_or(Fabric{}).state);
        return state == not_started || state == in_progress;
      })) {
    return Status::system_not_ready;
  }
  Candidates found = version ? all_devices() : Candidates();
  const char* list = std::getenv("CUDA_VISIBLE_DEVICES");
  if (list != nullptr && runtime().isolates) {
    found = named_devices(found, list);
  }
  // As before R570, a process that could see a MIG device sees the first one and nothing else.
  if (const auto mig = std::ranges::find(found, true, &OpaqueContext::mig); mig != found.end()) {
    found = {*mig};
  }
  devices().assign(found.begin(), found.end());
  return found.empty() ? Status::no_device : Status::success;
}

bool can_access(Context from, Context to) {
  const auto& statuses = server().gpus[from->gpu].routes[to->gpu].p2p;
  return from != to && statuses[0] == 0 && statuses[1] == 0;
}

const std::string& peer_fault(Context from, Context to) {
  const std::string& stated = runtime().gpus[from->gpu].peer_faults[to->gpu];
  return stated.empty() ? server().gpus[from->gpu].routes[to->gpu].fault : stated;
}

} // namespace gpusim
