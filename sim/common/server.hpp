#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

// The simulated server as its driver sees it. sim/gpusim/driver.py writes it to ROOT/sim/driver.json.
namespace gpusim {

struct PciFunction {
  unsigned domain = 0;
  unsigned bus = 0;
  unsigned slot = 0;
  unsigned function = 0;
  unsigned id = 0; // device << 16 | vendor
  unsigned subsystem_id = 0;
};

struct NvLink {
  std::optional<PciFunction> peer; // None when the link is down.
  bool to_switch = false;
  std::map<std::string, long long> errors; // By counter; a GPU has only some of them.
};

// The way from one GPU to another, in NVML's numbers.
struct Route {
  unsigned level = 0;
  std::vector<unsigned> p2p; // The status of each capability.
  std::string fault;         // What the module's own choice of path does to the data; see p2p.hpp.
};

struct Fabric {
  unsigned state = 0;
  unsigned status = 0;
  unsigned clique = 0;
  unsigned health = 0;
  unsigned polls = 0; // How many of a process's first answers are "in progress".
};

struct Gpu {
  PciFunction pci;
  std::string uuid;
  std::string name;
  std::string vbios;
  std::optional<std::string> serial;
  unsigned minor_number = 0;
  std::uint64_t memory = 0;
  std::uint64_t bar1_total = 0;
  std::uint64_t bar1_used = 0;
  std::optional<bool> mig;
  unsigned replays = 0;
  unsigned max_generation = 0;
  unsigned max_width = 0;
  bool display = false;
  bool lost = false;
  std::map<std::string, long long, std::less<>> health; // What is not here is not supported.
  std::map<std::string, unsigned, std::less<>> failing; // The status of each reading that fails.
  std::optional<Fabric> fabric;
  std::vector<NvLink> nvlinks;
  std::vector<Route> routes; // To each GPU, by index.
};

struct Fault {
  bool hang = false;
  bool crash = false;
  unsigned status = 0;
};

using Faults = std::map<std::string, Fault, std::less<>>; // By function name.

struct Server {
  std::string library_version;
  int cuda_version = 0;
  std::vector<Gpu> gpus;
  Faults faults;
};

// Faults that only a long test finds. Times are seconds of modelled work in one process.
struct Wear {
  std::optional<std::uint64_t> bad_cell; // its offset in a device's memory
  std::string fault;
  double after = 0;
  double heating = 0; // degrees a second
};

// What CUDA knows of a GPU beyond that.
struct GpuRuntime {
  std::vector<std::string> path; // The sysfs folders from the root port down to the GPU.
  int numa = 0;
  std::string fault;
  unsigned long long throttle = 0;      // NVML's bits
  std::vector<std::string> peer_faults; // Towards each GPU, by index.
  Wear wear;
};

// Rates are bytes per second.
struct Speeds {
  std::optional<double> translated;
  double socket = 0;
  double nvlink = 0;
  double local = 0;
  double staged_share = 0;
};

// sim/gpusim/cuda.py writes it to ROOT/sim/cuda.json.
struct Runtime {
  std::vector<GpuRuntime> gpus; // In the order of Server::gpus.
  Faults faults;
  Speeds speeds;
  std::uint64_t computed = 0; // How many bytes of each operation are carried out.
  unsigned payload = 0;
  int nccl_version = 0;
  std::string nccl_fault;
  bool isolates = true;
  std::map<std::string, std::string> traffic_writes;
};

// The folder whose usr/lib this library was loaded from; failing that, GPUVET_ROOT.
const std::string& root();

// Read at first use. With no readable description, it has no library version and no GPUs.
const Server& server();

const Runtime& runtime();

// The N of /dev/nvidiaN at this moment; nothing while the GPU is not bound to the driver.
std::optional<unsigned> minor_of(const Gpu& gpu);
// Those that were bound at first use, which is what NVML counts.
const std::vector<const Gpu*>& bound_gpus();

// The version of the kernel module, if that is loaded at this moment.
std::optional<std::string> module_version();

} // namespace gpusim
