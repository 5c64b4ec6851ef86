// The `floors` of a profile, whose file has them in GB/s.

#include "base/units.hpp"
#include "compare/profile.hpp"
#include "compare/rates.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

constexpr double k_floor_unit = 1e9;

Result<double> read_floor_rate(const Yaml& value) {
  const double rate = TRY(value.real());
  if (rate > 0 && rate < 1e6) {
    return rate * k_floor_unit;
  }
  return value.error("expected a rate in GB/s, such as 21.5");
}

Result<RateFloor> read_all_reduce_floor(const Yaml& entry) {
  TRY(entry.expect_keys({"rate", "ranks", "size"}));
  RateFloor floor{.method = active::Method::all_reduce, .rate = TRY(read_floor_rate(*TRY(entry.at("rate"))))};
  if (const Yaml* ranks = entry.find("ranks")) {
    floor.ranks = static_cast<int>(std::min<std::uint64_t>(TRY(ranks->number()), 1U << 20));
  }
  if (const Yaml* size = entry.find("size")) {
    floor.size = TRY(size->size());
  }
  return floor;
}

Result<RateFloor> read_gpu_floor(int gpu, const Yaml& value, const Profile& profile) {
  using enum active::Method;
  const double rate = TRY(read_floor_rate(value));
  if (value.key() == "from_host" || value.key() == "to_host") {
    return RateFloor{value.key() == "from_host" ? to_gpu : from_gpu, {gpu}, rate};
  }
  if (!value.key().starts_with("gpu")) {
    return value.error("expected from_host, to_host or a peer, such as gpu1");
  }
  const int peer = TRY(read_gpu_number(value.key(), value, profile));
  if (peer == gpu) {
    return value.error("a GPU is not its own peer");
  }
  return RateFloor{copy, {gpu, peer}, rate};
}

std::string floor_figure(double rate) {
  return fmt::format("{:.4g}", rate / k_floor_unit);
}

} // namespace

std::string RateFloor::name() const {
  switch (method) {
  case active::Method::all_reduce: return "NCCL's all-reduce";
  case active::Method::to_gpu: return fmt::format("host->gpu{}", gpus.front());
  case active::Method::from_gpu: return fmt::format("gpu{}->host", gpus.front());
  default: return fmt::format("gpu{}->gpu{}", gpus.front(), gpus.back());
  }
}

std::vector<RateFloor> capture_floors(const Node& node, const active::Results& results, double margin) {
  const auto gpus = pci::addresses_of(node.gpus());
  std::vector<RateFloor> floors;
  for (const MeasuredRate& measured : measured_rates(results)) {
    const auto numbers = list_of(measured.gpus, [&](const pci::Address& gpu) {
      return static_cast<int>(std::ranges::find(gpus, gpu) - gpus.begin());
    });
    const bool is_collective = measured.gpus.empty();
    if (std::ranges::count(numbers, std::ssize(gpus)) == 0 && measured.rate.median > 0 &&
        !is_too_short(measured.bytes, measured.rate.median)) {
      floors.push_back({measured.method, numbers, measured.rate.median * (1 - margin), measured.ranks,
                        is_collective ? measured.bytes : 0});
    }
  }
  return floors;
}

Result<std::vector<RateFloor>> read_floors(const Yaml& section, const Profile& profile) {
  std::vector<RateFloor> floors;
  for (const Yaml* entry : TRY(section.entries())) {
    if (entry->key() == "all_reduce") {
      floors.push_back(TRY(read_all_reduce_floor(*entry)));
      continue;
    }
    const int gpu = TRY(read_gpu_number(entry->key(), *entry, profile));
    for (const Yaml* value : TRY(entry->entries())) {
      floors.push_back(TRY(read_gpu_floor(gpu, *value, profile)));
    }
  }
  return floors;
}

std::string floors_yaml(const std::vector<RateFloor>& floors) {
  std::map<int, std::map<int, std::string>> rows; // by GPU, then by peer, with the host in front
  std::string collective;
  for (const RateFloor& floor : floors) {
    const auto figure = floor_figure(floor.rate);
    if (floor.method == active::Method::all_reduce) {
      collective = fmt::format("  all_reduce: {{rate: {}, ranks: {}, size: {}}}\n", figure, floor.ranks,
                               floor.size % k_mib == 0 ? fmt::format("{}MiB", floor.size / k_mib)
                                                       : std::to_string(floor.size));
    } else if (floor.method == active::Method::copy) {
      rows[floor.gpus.front()][floor.gpus.back()] = fmt::format("gpu{}: {}", floor.gpus.back(), figure);
    } else if (floor.method == active::Method::to_gpu) {
      rows[floor.gpus.front()][-2] = "from_host: " + figure;
    } else {
      rows[floor.gpus.front()][-1] = "to_host: " + figure;
    }
  }
  std::string text = floors.empty()
                         ? ""
                         : "\n# The least rates for `check --active`, in GB/s: of each GPU with the "
                           "host and to each peer, and NCCL's.\nfloors:\n";
  for (const auto& [gpu, cells] : rows) {
    text += fmt::format("  gpu{}: {{{}}}\n", gpu,
                        join(list_of(cells, [](const auto& cell) { return cell.second; }), ", "));
  }
  return text + collective;
}

} // namespace gpuvet
