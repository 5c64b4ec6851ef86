#pragma once

#include "model/active/tool_runs.hpp"
#include "pci/route.hpp"

#include <map>
#include <optional>
#include <string>
#include <vector>

// What the GPU tests found. It holds all that judging needs, so a saved run gets the same verdict elsewhere.
namespace gpuvet::active {

// Over the samples of one measurement.
struct Spread {
  double median = 0;
  double low = 0;
  double high = 0;

  static Spread of(std::vector<double> samples);
};

enum class Method {
  copy,      // to the peer, by the copy engine
  write,     // to the peer, by a kernel
  read,      // from the peer, by a kernel
  atomics,   // on the peer's memory
  flag,      // from a running kernel to one that runs on the peer
  both_ways, // two opposite copies at once; the rate is their sum
  staged,    // to the peer with no peer access, and so through host memory
  to_gpu,
  from_gpu,
  local_copy,
  local_kernel,
  all_reduce,
};

enum class Outcome {
  unchecked, // Only a rate is known.
  delivered,
  unchanged, // The destination kept what it held before.
  zeros,
  ones,
  corrupt,
  mirrored, // The writer reads its data back, and the owner does not have it.
  unseen,   // A running kernel never saw the flag.
};

struct Transfer {
  Outcome outcome = Outcome::unchecked;
  std::uint64_t bytes = 0;
  std::uint64_t wrong_bytes = 0; // in whole 16-byte elements
  std::uint64_t first_wrong = 0;
  std::optional<Spread> rate; // bytes per second

  bool failed() const { return outcome > Outcome::delivered; }
};

struct Transfers : std::map<Method, Transfer> {
  std::optional<double> rate(Method method) const;
  bool delivered(Method method) const;
};

// A whole GPU or a MIG device, as a process limited to it finds it.
struct DeviceResult {
  std::string uuid;
  std::string name;
  pci::Address address;
  std::uint64_t memory = 0;
  std::vector<std::string> visible; // the UUIDs that the process saw
  Transfer kernel;
  std::optional<std::uint64_t> share; // a MIG device's memory according to NVML
  bool exceeded_share = false;
};

struct LoadedLink {
  pci::Address device; // its lower end
  int generation = 0;  // the best that was seen during a transfer
  int width = 0;
  int achievable_generation = 0;
  int capable_width = 0;
  bool speed_change_disabled = false;
};

struct GpuResult {
  pci::Address address;
  int index = 0;
  std::string uuid;
  std::string name;
  bool display = false;
  bool translated = false; // Its DMA goes to a translating IOMMU domain.
  std::optional<std::uint64_t> memory;
  std::optional<std::uint64_t> bar1;
  std::optional<std::uint64_t> largest_bar1; // that the card offers
  bool numa_local = false; // Its host buffer was allocated from a processor of its own NUMA node.
  std::optional<double> host_ceiling;
  Transfers transfers;
  std::vector<LoadedLink> links;
  std::vector<std::string> throttling;
};

// Why a GPU's clocks are low. Idleness and the ordinary power cap do not count.
enum class Slowdown { hardware_thermal, power_brake, software_thermal, hardware };
// What a GPU counts.
enum class CountedError {
  uncorrectable_memory,
  remapped_rows,
  failed_retraining,
  retraining,
  link,
  corrected_memory,
};

// What NVML showed of a GPU during a soak. Temperatures are degrees Celsius.
struct WatchedGpu {
  pci::Address address;
  std::uint64_t looks = 0;
  std::optional<unsigned> first_temperature;
  std::optional<unsigned> hottest;
  std::optional<unsigned> limit;
  std::optional<unsigned> hottest_memory;
  std::optional<unsigned> memory_limit;
  std::map<Slowdown, std::uint64_t> slowdowns;  // how many of the looks showed each
  std::map<CountedError, std::uint64_t> errors; // how far each rose, for those that the GPU counts

  // One look proves nothing, since a change of clocks can show as a slowdown.
  bool suffered(Slowdown slowdown) const {
    return slowdowns.contains(slowdown) && slowdowns.at(slowdown) > 1;
  }
  // More load would do harm, or show nothing new.
  bool must_rest() const;
};

// A transfer that went wrong in a soak.
struct SoakFault {
  Method method = Method::copy;
  std::optional<pci::Address> peer;
  Transfer transfer;
};

// A whole GPU or a MIG device in a soak.
struct SoakedDevice {
  std::string uuid;
  pci::Address address;
  bool mig = false;
  double seconds = 0;
  bool finished = false;
  std::uint64_t passes = 0; // over all free memory
  Transfer memory;          // the latest pass
  std::uint64_t host_bytes = 0;
  std::uint64_t peer_bytes = 0;
  std::optional<SoakFault> fault;
};

struct Soak {
  double planned_seconds = 0;
  bool interrupted = false;
  std::vector<SoakedDevice> devices; // none when it did not start
  std::vector<WatchedGpu> gpus;

  bool finished() const;
  // How long every device has been under load.
  double seconds() const;
};

// A pair's route, as it was when the pair was measured.
struct RouteFacts {
  std::optional<pci::RouteClass> kind;
  bool over_nvlink = false;
  bool translated = false; // The traffic passes an IOMMU that translates it.
  bool detoured = false;
  std::vector<pci::Address> redirects;
  bool redirects_known = false;
  std::string link; // the narrowest
  std::optional<double> ceiling;
};

// `from` does the work, and the memory of `to` is the peer's.
struct PairResult {
  pci::Address from;
  pci::Address to;
  bool advertised = false;
  std::string error; // why the advertised access could not be enabled
  Transfers transfers;
  std::optional<Spread> latency; // seconds
  std::optional<Spread> staged_latency;
  RouteFacts route;

  // Some direct transfer went wrong.
  bool broken() const;
  // Every direct test ran, and its data arrived.
  bool verified() const;
};

enum class Variant { as_is, p2p_forced, p2p_disabled };

// Failures that have nothing to do with a pair's P2P.
enum class NcclFault { multicast, gpudirect, shared_memory };
enum class Diagnosis { ok, notice, broken_p2p };

struct NcclRun {
  Variant variant = Variant::as_is;
  std::string version;
  std::string collective = "all-reduce";
  int ranks = 0;
  Transfer transfer; // Its rate is the algorithm bandwidth.
  std::optional<double> bus_rate;
  std::vector<Transfer> sweep; // every size, smallest first; `transfer` is the last, or the first that failed
  bool nvls = false;           // NVLink multicast was available to it.
  std::map<std::string, int> transports; // channels by kind: P2P, SHM, NET
  std::vector<std::string> diagnostics;
  std::vector<std::string> warnings;
  std::vector<Diagnosis> diagnoses; // one for each line of the diagnostics
  std::optional<NcclFault> fault;   // the first that a warning shows
};

enum class TestStage { start, device, host, p2p, nccl };
enum class Reason {
  no_gpu,
  no_library,
  declined,
  busy,
  missing,
  error,
  hang,
  crash,
  skipped,
  cut,
  bad_library,
  hidden, // by CUDA_VISIBLE_DEVICES
};

using Ends = std::pair<pci::Address, pci::Address>;

// Why peer traffic could hang or crash the machine.
struct Hazards {
  std::vector<std::string> reasons;
  bool translated = false; // One is that the IOMMU translates.
};

// Something that was not tested, or not to the end.
struct TestStop {
  TestStage stage = TestStage::start;
  Reason reason = Reason::error;
  std::vector<pci::Address> subjects;
  std::string step;
  std::string message;
  int code = 0;                   // CUDA's status
  std::optional<Variant> variant; // of the NCCL run that stopped
  bool translated = false;        // It was declined because the IOMMU translates.
  std::optional<std::pair<std::string, std::string>> mismatch; // Fabric Manager's version and the driver's
};

// Errors that the hardware counted or the kernel logged during the tests.
struct LoadError {
  pci::Address device;
  std::string what;
  std::uint64_t count = 0;
  bool fatal = false;
  bool logged = false; // `what` quotes the log; otherwise it names a counter.
};

struct Results {
  bool simulated = false;
  bool pasted = false;    // Another program measured it.
  bool stands_in = false; // It was saved earlier in this boot, and no test ran now.
  std::string host;
  std::string boot_id;
  std::string started; // UTC
  std::string driver;
  std::vector<std::string> driver_keys; // registry keys, as in "ForceP2P=0x11 is loaded"
  bool guest = false;
  bool container = false;
  std::optional<int> cuda_devices; // MIG devices included; nothing under CUDA_VISIBLE_DEVICES

  std::vector<DeviceResult> devices;
  std::vector<GpuResult> gpus;
  std::vector<PairResult> pairs;
  std::vector<NcclRun> nccl;
  std::string nccl_library; // the path of the one that was tried, or of one that was not trusted
  std::optional<Soak> soak;
  std::vector<ToolRun> tools;
  std::vector<TestStop> stops;
  std::vector<LoadError> errors;
  std::vector<std::string> unwatched; // the kinds of error that could not be compared
  std::vector<std::string> settings;  // "NAME=value in PLACE", for those that are meant for tests

  const GpuResult* gpu(const pci::Address& address) const;
  const PairResult* pair(const pci::Address& from, const pci::Address& to) const;
  const NcclRun* run(Variant variant) const;
  bool hung() const;
  // "gpu0", or the address.
  std::string name(const pci::Address& address) const;
  // "gpu0->gpu1"
  std::string name(const PairResult& pair) const;

  // Takes over what `later` holds. An entry for the same device, GPU or pair replaces the earlier one.
  void merge(Results later);
};

bool is_direct(Method method);
// "kernel write"
std::string_view in_words(Method method);
std::string_view in_words(Variant variant);
// "12 s", "4 min 30 s" or "2 h 5 min"
std::string soak_time(double seconds);
// "P2P and SHM"
std::string transport_kinds(const NcclRun& run);

} // namespace gpuvet::active
