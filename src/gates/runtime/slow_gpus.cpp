// Does one GPU exchange data more slowly than its peers do over the same kind of route?

#include "gates/runtime/rules.hpp"
#include "model/messages/message.hpp"

#include <algorithm>

namespace gpuvet::runtime {
namespace {

constexpr double k_behind_peers = 0.75;
constexpr double k_far_behind_peers = 0.5;

bool have_like_routes(const active::RouteFacts& a, const active::RouteFacts& b) {
  const auto pcie = [](const active::RouteFacts& it) {
    return std::tie(it.kind, it.detoured, it.translated);
  };
  return !a.link.empty() && a.link == b.link && a.ceiling == b.ceiling &&
         (a.over_nvlink || pcie(a) == pcie(b));
}

// The upper quartile, so that a second slow GPU does not hide the first.
std::optional<double> rate_without(const Results& results, const PairResult& pair, const pci::Address& gpu) {
  std::vector<double> rates;
  for (const PairResult& other : results.pairs) {
    if (other.from != gpu && other.to != gpu && have_like_routes(pair.route, other.route)) {
      if (const auto rate = direct_rate(other)) {
        rates.push_back(*rate);
      }
    }
  }
  std::ranges::sort(rates);
  return rates.empty() ? std::nullopt : std::optional(rates[rates.size() * 3 / 4]);
}

struct PeerLag {
  const PairResult* best = nullptr; // the GPU's pair that comes nearest to its like
  double rate = 0;
  double usual = 0;

  double share() const { return rate / usual; }
};

// Only a GPU that is slow with all of its peers, and with two at least, is itself to blame.
std::optional<PeerLag> lag_of(const Results& results, const pci::Address& gpu,
                              pci::Address PairResult::* end) {
  PeerLag lag;
  int compared = 0;
  for (const PairResult& pair : results.pairs) {
    const auto rate = pair.*end == gpu ? direct_rate(pair) : std::nullopt;
    const auto usual = rate ? rate_without(results, pair, gpu) : std::nullopt;
    if (usual > 0.0) {
      const PeerLag own{&pair, *rate, *usual};
      if (own.share() >= k_behind_peers) {
        return std::nullopt;
      }
      lag = compared++ == 0 || own.share() > lag.share() ? own : lag;
    }
  }
  return compared > 1 ? std::optional(lag) : std::nullopt;
}

} // namespace

void check_slow_gpus(const Results& results, Findings& findings) {
  for (const active::GpuResult& gpu : results.gpus) {
    const auto sending = lag_of(results, gpu.address, &PairResult::from);
    const auto receiving = lag_of(results, gpu.address, &PairResult::to);
    if (!sending && !receiving) {
      continue;
    }
    const PeerLag lag = sending ? *sending : *receiving;
    const bool over_nvlink = lag.best->route.over_nvlink;
    const Cause cause = find_cause(results, *lag.best, Trouble::slow);
    if (!over_nvlink && !cause.words.empty() && !cause.by_design) {
      continue; // The finding about its link or its route says more.
    }
    const char* verb = sending ? "sends" : "receives";
    const auto name = results.name(gpu.address);
    findings.push_back(
        {.id = "gpu-slow",
         .severity = lag.share() < k_far_behind_peers ? Severity::fail : Severity::warn,
         .subjects = {gpu.address},
         .summary =
             fmt::format("{} ({}) {} over {} at {} at most, where its peers reach {}.", name, gpu.address,
                         sending && receiving ? "sends and receives" : verb, over_nvlink ? "NVLink" : "PCIe",
                         format_rate(lag.rate), format_rate(lag.usual)),
         .expected = "about " + format_rate(lag.usual),
         .observed = format_rate(lag.rate),
         .evidence = {fmt::format("{} is its best pair, on a route of {}", results.name(*lag.best),
                                  lag.best->route.link)},
         .advice = over_nvlink
                       ? "Look at `nvidia-smi nvlink -s` and `nvidia-smi nvlink -e`. Power the machine "
                         "off and on, and if the GPU stays slow, have it or its bridge replaced."
                       : fmt::format("Reseat {} and its riser, and run `gpuvet p2p` again.", name),
         .board_advice = fmt::format(
             "{}{}", over_nvlink ? "Look at `nvidia-smi nvlink -s` and `nvidia-smi nvlink -e`. " : "",
             messages::k_board_advice),
         .brief = "slower than its peers",
         .follows = {"nvlink-down", "nvlink-errors", "gpu-throttled"}});
  }
}

} // namespace gpuvet::runtime
