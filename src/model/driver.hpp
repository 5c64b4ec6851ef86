#pragma once

#include "base/result.hpp"
#include "model/gpu_health.hpp"
#include "model/module_options.hpp"
#include "model/nvidia_module.hpp"
#include "pci/address.hpp"

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace gpuvet {

// In NVML's order.
enum class P2pStatus { ok, chipset, gpu, topology, disabled, unsupported, unknown };

// nvidia-smi's codes: OK, CNS, GNS, TNS, DR, NS and U.
std::string_view to_string(P2pStatus status);
std::string_view in_words(P2pStatus status);

struct Bar1Usage {
  std::uint64_t total = 0;
  std::optional<std::uint64_t> used;
  std::optional<std::uint64_t> free;
};

struct Fabric {
  enum class State { not_started, in_progress, completed };

  State state = State::not_started;
  std::string failure; // empty when training succeeded
  // Reading it started the GPU, and the deadline left too little time for the GPU to register.
  bool may_be_starting = false;
};

// One GPU as NVIDIA's driver sees it. Empty strings are unknown.
struct DriverGpu {
  std::optional<pci::Address> address;
  std::optional<pci::DeviceId> id;
  std::optional<std::uint32_t> subsystem; // device << 16 | vendor
  std::optional<Error> error;             // The driver lists it, and cannot reach it.
  std::string uuid;
  std::string name;
  std::string serial;
  std::string vbios;
  std::optional<std::uint64_t> memory;
  std::optional<Bar1Usage> bar1;
  bool lacks_bar1 = false; // The driver says that it has no such figures.
  std::optional<bool> mig_enabled;
  std::optional<bool> display_active;
  std::optional<Fabric> fabric;
  int max_width = 0;
  int width = 0;

  std::optional<int> nvlinks; // active ones
  int nvlinks_to_switch = 0;
  GpuHealth health;
};

// What the driver says of one direction between two GPUs.
struct DriverPair {
  std::optional<P2pStatus> read;
  std::optional<P2pStatus> write;
  std::optional<P2pStatus> atomics;
  std::optional<int> nvlinks;
  bool lacks_status = false; // The driver says that it has no P2P status.
};

// Why the driver missed its deadline. One that is `slow` may be sound.
enum class DriverStall { other, slow, nvlink };

// NVIDIA's driver, from NVML and procfs or from nvidia-smi's text.
struct Driver {
  std::optional<bool> module_loaded;
  std::string module_version;
  NvidiaModule nvidia_module;
  std::string library_version;
  std::string cuda_version; // "12.8"

  // Whether NVML or nvidia-smi answered. The error is `not_collected` when neither was asked.
  Result<> answer = failure(Error::Kind::not_collected, "not in the input");
  DriverStall stall = DriverStall::other;
  bool version_mismatch = false;
  bool lists_all = false;
  std::map<int, DriverGpu> gpus; // by the driver's own index
  std::map<std::pair<int, int>, DriverPair> pairs;

  std::optional<ModuleOptions> loaded_options;
  std::optional<ModuleOptions> stored_options; // in modprobe.d and on the kernel's command line

  // 570 for "570.133.20"; 0 when unknown.
  int branch() const;
  const DriverGpu* gpu_at(const pci::Address& address) const;
  const DriverPair* pair_of(const pci::Address& from, const pci::Address& to) const;
};

} // namespace gpuvet
