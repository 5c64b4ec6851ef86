#include "common/server.hpp"

#include <nlohmann/json.hpp>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <fstream>

#include <dlfcn.h>

template <typename T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void from_json(const json& source, std::optional<T>& value) {
    value = source.is_null() ? std::nullopt : std::optional<T>(source.get<T>());
  }
};

namespace gpusim {

// Only reading is needed, and the library's own macro would define writing too.
#define GPUSIM_READ_FROM_JSON(Type, ...)                                                                     \
  void from_json(const nlohmann::json& nlohmann_json_j, Type& nlohmann_json_t) {                             \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_FROM, __VA_ARGS__))                               \
  }

GPUSIM_READ_FROM_JSON(PciFunction, domain, bus, slot, function, id, subsystem_id)
GPUSIM_READ_FROM_JSON(NvLink, peer, to_switch, errors)
GPUSIM_READ_FROM_JSON(Route, level, p2p)
GPUSIM_READ_FROM_JSON(Fabric, state, status, clique, health, polls)
GPUSIM_READ_FROM_JSON(Gpu, pci, uuid, name, vbios, serial, minor_number, memory, bar1_total, bar1_used, mig,
                      replays, generation, width, max_generation, max_width, display, lost, health, failing,
                      fabric, nvlinks, routes)
GPUSIM_READ_FROM_JSON(Fault, hang, crash, status)
GPUSIM_READ_FROM_JSON(Server, library_version, cuda_version, gpus, faults)
GPUSIM_READ_FROM_JSON(Wear, bad_cell, fault, after, heating)
GPUSIM_READ_FROM_JSON(GpuRuntime, path, numa, fault, throttle, peer_faults, wear)
GPUSIM_READ_FROM_JSON(Speeds, translated, socket, nvlink, local, staged_share)
GPUSIM_READ_FROM_JSON(Runtime, gpus, faults, speeds, computed, payload, nccl_version, nccl_fault, isolates,
                      traffic_writes)

namespace {

std::string find_root() {
  Dl_info self{};
  if (::dladdr(reinterpret_cast<void*>(&find_root), &self) != 0) {
    const std::string path = self.dli_fname;
    const auto folder = path.substr(0, path.rfind('/'));
    constexpr std::string_view k_libraries = "/usr/lib";
    if (folder.ends_with(k_libraries)) {
      return folder.substr(0, folder.size() - k_libraries.size());
    }
  }
  const char* named = std::getenv("GPUVET_ROOT");
  return named != nullptr ? named : "";
}

template <typename Description>
Description read_description(const char* name) {
  const auto path = root() + name;
  try {
    return nlohmann::json::parse(std::ifstream(path)).get<Description>();
  } catch (const nlohmann::json::exception& error) {
    std::fprintf(stderr, "simulated driver: cannot read %s: %s\n", path.c_str(), error.what());
    return {};
  }
}

// The key of the module as it was last loaded.
std::optional<unsigned long> force_p2p_key() {
  std::ifstream parameters(root() + "/proc/driver/nvidia/params");
  for (std::string line; std::getline(parameters, line);) {
    // Only a whole name counts: recipes also set CLForceP2P.
    for (const std::string_view key : {"\"ForceP2P=", ";ForceP2P=", " ForceP2P="}) {
      if (const auto at = line.find(key); line.starts_with("RegistryDwords:") && at != std::string::npos) {
        return std::strtoul(line.c_str() + at + key.size(), nullptr, 0);
      }
    }
  }
  return std::nullopt;
}

// With ForceP2P the driver skips every check, and echoes the key.
Server with_forced_p2p(Server description) {
  const auto key = force_p2p_key();
  if (!key) {
    return description;
  }
  constexpr std::array k_statuses{4U, 0U, 5U, 5U}; // disabled by the key, OK, and not supported
  const auto status = [&](int shift) { return k_statuses.at(*key >> shift & 3); };
  for (Gpu& gpu : description.gpus) {
    for (Route& route : gpu.routes) {
      const bool over_nvlink = route.p2p[2] == 0;
      route.p2p = over_nvlink ? std::vector{0U, 0U, 0U, 0U, status(0)}
                              : std::vector{status(0), status(4), route.p2p[2], status(8), status(0)};
    }
  }
  return description;
}

} // namespace

const std::string& root() {
  static const std::string folder = find_root();
  return folder;
}

const Server& server() {
  static const auto description = with_forced_p2p(read_description<Server>("/sim/driver.json"));
  return description;
}

const Runtime& runtime() {
  static const auto description = read_description<Runtime>("/sim/cuda.json");
  return description;
}

std::optional<unsigned> minor_of(const Gpu& gpu) {
  std::array<char, 32> address{};
  std::snprintf(address.data(), address.size(), "%04x:%02x:%02x.%x", gpu.pci.domain, gpu.pci.bus,
                gpu.pci.slot, gpu.pci.function);
  std::ifstream file(root() + "/sim/kernel/minors/" + address.data());
  unsigned minor = gpu.minor_number;
  return !file || file >> minor ? std::optional(minor) : std::nullopt;
}

const std::vector<const Gpu*>& bound_gpus() {
  static const auto bound = [] {
    std::vector<const Gpu*> gpus;
    for (const Gpu& gpu : server().gpus) {
      if (minor_of(gpu)) {
        gpus.push_back(&gpu);
      }
    }
    return gpus;
  }();
  return bound;
}

std::optional<std::string> module_version() {
  std::string version;
  if (root().empty() || !(std::ifstream(root() + "/sys/module/nvidia/version") >> version)) {
    return std::nullopt;
  }
  return version;
}

} // namespace gpusim
