#include "model/active/results.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace gpuvet::active {
namespace {

template <typename T, typename Key>
void replace_or_add(std::vector<T>& known, std::vector<T> later, Key key) {
  for (T& entry : later) {
    const auto same = std::ranges::find(known, std::invoke(key, entry), key);
    (same == known.end() ? known.emplace_back() : *same) = std::move(entry);
  }
}

template <typename T>
void add_all(std::vector<T>& known, std::vector<T> later) {
  std::ranges::move(later, std::back_inserter(known));
}

template <typename T, typename Key, typename Projection>
const T* entry_with(const std::vector<T>& entries, const Key& key, Projection projection) {
  const auto found = std::ranges::find(entries, key, projection);
  return found == entries.end() ? nullptr : &*found;
}

std::pair<pci::Address, pci::Address> ends_of(const PairResult& pair) {
  return {pair.from, pair.to};
}

} // namespace

Spread Spread::of(std::vector<double> samples) {
  std::ranges::sort(samples);
  const std::size_t count = samples.size();
  return {(samples.at((count - 1) / 2) + samples.at(count / 2)) / 2, samples.front(), samples.back()};
}

std::optional<double> Transfers::rate(Method method) const {
  const auto found = find(method);
  // The speed at which wrong data arrives is no bandwidth.
  if (found == end() || !found->second.rate || found->second.failed()) {
    return std::nullopt;
  }
  return found->second.rate->median;
}

bool Transfers::delivered(Method method) const {
  return contains(method) && at(method).outcome == Outcome::delivered;
}

bool WatchedGpu::must_rest() const {
  const auto rose = [&](CountedError kind) { return errors.contains(kind) && errors.at(kind) != 0; };
  return suffered(Slowdown::hardware_thermal) || suffered(Slowdown::power_brake) ||
         rose(CountedError::uncorrectable_memory) || rose(CountedError::remapped_rows) ||
         rose(CountedError::failed_retraining);
}

bool Soak::finished() const {
  return !devices.empty() && std::ranges::all_of(devices, &SoakedDevice::finished);
}

double Soak::seconds() const {
  return devices.empty() ? 0 : std::ranges::min(devices, {}, &SoakedDevice::seconds).seconds;
}

bool PairResult::broken() const {
  return !error.empty() || std::ranges::any_of(transfers, [](const auto& entry) {
    return is_direct(entry.first) && entry.second.failed();
  });
}

bool PairResult::verified() const {
  return advertised && !broken() &&
         std::ranges::all_of(std::array{Method::copy, Method::write, Method::read, Method::flag},
                             [&](Method method) { return transfers.delivered(method); });
}

const GpuResult* Results::gpu(const pci::Address& address) const {
  return entry_with(gpus, address, &GpuResult::address);
}

const PairResult* Results::pair(const pci::Address& from, const pci::Address& to) const {
  return entry_with(pairs, std::pair(from, to), ends_of);
}

const NcclRun* Results::run(Variant variant) const {
  return entry_with(nccl, variant, &NcclRun::variant);
}

bool Results::hung() const {
  return entry_with(stops, Reason::hang, &TestStop::reason) != nullptr;
}

std::string Results::name(const pci::Address& address) const {
  const GpuResult* known = gpu(address);
  return known != nullptr ? fmt::format("gpu{}", known->index) : address.str();
}

std::string Results::name(const PairResult& pair) const {
  return name(pair.from) + "->" + name(pair.to);
}

void Results::merge(Results later) {
  // Results of several boots, or partly pasted, are of no one boot. A worker's part names no host.
  if (later.pasted || !later.host.empty()) {
    const bool is_first = host.empty() && !pasted && gpus.empty();
    boot_id = is_first || boot_id == later.boot_id ? later.boot_id : "";
    started = is_first ? later.started : std::min(started, later.started);
  }
  simulated = simulated || later.simulated;
  pasted = pasted || later.pasted;
  guest = guest || later.guest;
  container = container || later.container;
  host = host.empty() ? later.host : host;
  driver = driver.empty() ? later.driver : driver;
  cuda_devices = later.cuda_devices ? later.cuda_devices : cuda_devices;
  replace_or_add(devices, std::move(later.devices), &DeviceResult::uuid);
  // An NCCL run lists its GPUs with no transfers, which must not hide those of another run.
  std::erase_if(later.gpus,
                [&](const GpuResult& it) { return it.transfers.empty() && gpu(it.address) != nullptr; });
  replace_or_add(gpus, std::move(later.gpus), &GpuResult::address);
  replace_or_add(pairs, std::move(later.pairs), ends_of);
  add_all(nccl, std::move(later.nccl));
  nccl_library = later.nccl_library.empty() ? nccl_library : later.nccl_library;
  if (later.soak) {
    soak = std::move(later.soak);
  }
  add_all(tools, std::move(later.tools));
  add_all(stops, std::move(later.stops));
  add_all(errors, std::move(later.errors));
  replace_or_add(driver_keys, std::move(later.driver_keys), std::identity{});
  replace_or_add(unwatched, std::move(later.unwatched), std::identity{});
  replace_or_add(settings, std::move(later.settings), std::identity{});
}

bool is_direct(Method method) {
  return method <= Method::both_ways;
}

std::string_view in_words(Method method) {
  constexpr std::array names{"copy-engine copy",
                             "kernel write",
                             "kernel read",
                             "peer atomics",
                             "flag between running kernels",
                             "copy both ways",
                             "staged copy",
                             "copy from the host",
                             "copy to the host",
                             "local copy by the driver",
                             "local copy by a kernel",
                             "all-reduce"};
  return names.at(static_cast<std::size_t>(method));
}

std::string transport_kinds(const NcclRun& run) {
  std::string kinds;
  for (const auto& [kind, channels] : run.transports) {
    kinds.append(kinds.empty() ? "" : " and ").append(kind);
  }
  return kinds;
}

std::string_view in_words(Variant variant) {
  constexpr std::array names{"as is", "with P2P forced", "with P2P disabled"};
  return names.at(static_cast<std::size_t>(variant));
}

std::string soak_time(double seconds) {
  constexpr double longest = 1e9; // A saved file can hold any number.
  const auto whole = static_cast<unsigned>(std::clamp(seconds, 0.0, longest));
  if (whole < 60) {
    return whole < 10 ? fmt::format("{:g} s", std::floor(seconds * 10) / 10) : fmt::format("{} s", whole);
  }
  const bool in_hours = whole >= 3600;
  const unsigned small = in_hours ? whole / 60 : whole;
  const auto large = fmt::format("{} {}", small / 60, in_hours ? "h" : "min");
  return small % 60 == 0 ? large : fmt::format("{} {} {}", large, small % 60, in_hours ? "min" : "s");
}

} // namespace gpuvet::active
