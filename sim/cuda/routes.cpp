#include "cuda/routes.hpp"

#include "common/server.hpp"
#include "nvidia/nvml_abi.hpp"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <span>

namespace gpusim {
namespace {

// These figures are made up, but for the first: saturated links are reported at 99.4% of their ceiling.
constexpr double k_link_efficiency = 0.994;
constexpr double k_detour_share = 0.5;
constexpr double k_slow_share = 0.25;
constexpr double k_direct_latency = 1.2e-6;
constexpr double k_staged_latency = 12e-6;

struct Hop {
  double rate = 0;
  bool redirects = false;
  bool translates = false;
};

class Config {
public:
  explicit Config(const std::string& path) { std::ifstream(path).read(m_bytes, sizeof m_bytes); }

  unsigned word(unsigned offset) const {
    unsigned short value = 0;
    std::memcpy(&value, m_bytes + offset % (sizeof m_bytes - 1), sizeof value);
    return value;
  }

  unsigned payload() const {
    for (unsigned at = word(0x34) & 0xfc, left = 48; at != 0 && left != 0;
         at = word(at) >> 8 & 0xfc, --left) {
      if ((word(at) & 0xff) == 0x10) {
        return 128U << (word(at + 8) >> 5 & 7);
      }
    }
    return runtime().payload;
  }

  bool redirects() const {
    for (unsigned at = 0x100, left = 480; at != 0 && left != 0; at = word(at + 2) >> 4 & 0xffc, --left) {
      if (word(at) == 0x000d) {
        return (word(at + 6) & 0x2c) != 0;
      }
    }
    return false;
  }

private:
  char m_bytes[4096] = {};
};

Hop read_hop(const std::string& folder) {
  double transfers = 2.5;
  double lanes = 1;
  std::string domain;
  std::ifstream(folder + "/current_link_speed") >> transfers;
  std::ifstream(folder + "/current_link_width") >> lanes;
  std::ifstream(folder + "/iommu_group/type") >> domain;
  const Config config(folder + "/config");
  const double payload = config.payload();
  const double encoding = transfers < 8 ? 0.8 : 128.0 / 130;
  return {transfers * 1e9 * encoding / 8 * lanes * payload / (payload + 24) * k_link_efficiency,
          config.redirects(), domain.starts_with("DMA")};
}

const Hop& hop(const std::string& folder) {
  static std::map<std::string, Hop> hops;
  const auto known = hops.find(folder);
  return known != hops.end() ? known->second : hops[folder] = read_hop(root() + folder);
}

double slowest(std::span<const std::string> path) {
  double rate = hop(path.back()).rate;
  for (const auto& folder : path) {
    rate = std::min(rate, hop(folder).rate);
  }
  return rate;
}

bool redirected(std::span<const std::string> path) {
  return std::ranges::any_of(path.first(path.size() - 1),
                             [](const auto& port) { return hop(port).redirects; });
}

double active_nvlinks(std::size_t gpu) {
  return static_cast<double>(std::ranges::count_if(server().gpus[gpu].nvlinks,
                                                   [](const NvLink& link) { return link.peer.has_value(); }));
}

double pcie_rate(std::size_t from, std::size_t to) {
  const GpuRuntime& source = runtime().gpus[from];
  const GpuRuntime& target = runtime().gpus[to];
  const auto [up_start, down_start] = std::ranges::mismatch(source.path, target.path);
  const std::span up(up_start, source.path.end());
  const std::span down(down_start, target.path.end());
  const bool share_switch = up_start != source.path.begin();
  if (share_switch && !redirected(up) && !redirected(down)) {
    return std::min(slowest(up), slowest(down));
  }
  const Speeds& speeds = runtime().speeds;
  double rate = std::min(slowest(source.path), slowest(target.path)) * (share_switch ? k_detour_share : 1);
  if (source.numa != target.numa) {
    rate = std::min(rate, speeds.socket);
  }
  return hop(source.path.back()).translates ? std::min(rate, speeds.translated.value_or(rate)) : rate;
}

} // namespace

Cost local_cost() {
  return {runtime().speeds.local, k_direct_latency};
}

Cost host_cost(std::size_t gpu) {
  const GpuRuntime& facts = runtime().gpus[gpu];
  return {slowest(facts.path) * (facts.fault == "slow-link" ? k_slow_share : 1), k_direct_latency};
}

Cost staged_cost(std::size_t from, std::size_t to) {
  return {std::min(host_cost(from).rate, host_cost(to).rate) * runtime().speeds.staged_share,
          k_staged_latency};
}

Cost direct_cost(std::size_t from, std::size_t to) {
  using namespace gpuvet::nvml;
  const auto& statuses = server().gpus[from].routes[to].p2p;
  const bool nvlink = statuses[static_cast<unsigned>(P2pCapability::nvlink)] == 0;
  const double rate = nvlink ? std::min(active_nvlinks(from), active_nvlinks(to)) * runtime().speeds.nvlink
                             : pcie_rate(from, to);
  return {rate * (runtime().gpus[from].peer_faults[to] == "slow" ? k_slow_share : 1), k_direct_latency};
}

} // namespace gpusim
