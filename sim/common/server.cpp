#include "common/server.hpp"

#include "common/p2p.hpp"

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
                      replays, max_generation, max_width, display, lost, health, failing, fabric, nvlinks,
                      routes)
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

} // namespace

const std::string& root() {
  static const std::string folder = find_root();
  return folder;
}

const Server& server() {
  static const auto description = with_module_p2p(read_description<Server>("/sim/driver.json"));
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
