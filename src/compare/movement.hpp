// Tells a rate that moved from one that only scattered. `diff` and the record of a change share this.
#pragma once

#include "model/active/results.hpp"
#include "model/probe/metrics.hpp"

namespace gpuvet {

// The samples of one run say little about the next, so a change must also pass this share.
constexpr double k_rate_noise = 0.05;
constexpr double k_latency_noise = 0.25;
constexpr double k_probe_noise = 0.1;

// The two ranges do not overlap, and the medians differ by more than the share `noise`.
bool beyond_noise(const active::Spread& a, const active::Spread& b, double noise);

// What one or more runs measured of one thing.
struct Rate {
  enum class State {
    unmeasured,
    measured,
    staged,   // The pair has no P2P, so this is its rate through host memory.
    failed,   // It hung, or wrong data arrived.
    unsteady, // The runs disagree on the state.
  };

  State state = State::unmeasured;
  std::optional<active::Spread> spread;
};

enum class Movement { unknown, noise, better, worse };

std::string_view to_string(Rate::State state);
std::string_view to_string(Movement movement);

// Of the copy engine.
Rate pair_rate(const active::Results& results, const pci::Address& from, const pci::Address& to);
// Of the same pair's copy through host memory.
Rate staged_rate(const active::Results& results, const pci::Address& from, const pci::Address& to);
// Of the run with NCCL's own settings.
Rate nccl_rate(const active::Results& results);
Rate probe_rate(const probe::Run& run, const probe::Metric& metric);
// The median of the medians, and the range of all samples. What was not measured is left out.
Rate pooled(const std::vector<Rate>& rates);

Movement movement(const Rate& before, const Rate& after, double noise = k_rate_noise,
                  bool lower_is_better = false);
// As a share of `before`.
std::optional<double> share_moved(const Rate& before, const Rate& after);

// Where `after` has the GPU that `before` has at this address. The UUID decides, since buses get renumbered.
std::optional<pci::Address> later_address(const active::Results& before, const active::Results& after,
                                          const pci::Address& address);
// Two runs of the probe compare only when they asked the same of the same model.
bool is_same_workload(const probe::Run& a, const probe::Run& b);

// "NVLink", "SYS" or "PIX redirected"; "PIX redirected -> PIX" when the two differ.
std::string route_kind(const active::RouteFacts& before, const active::RouteFacts& after);

struct PairRates {
  std::string name; // "gpu0->gpu1"
  std::string route;
  Rate before;
  Rate after;
  Rate reverted;
};

// The pairs that take one kind of route.
struct RouteGroup {
  std::string route;
  std::vector<std::string> pairs;
  Rate before;
  Rate after;
  Rate reverted;
  std::size_t better = 0;
  std::size_t worse = 0;
  std::size_t noise = 0;
};

std::vector<RouteGroup> by_route(const std::vector<PairRates>& pairs);

} // namespace gpuvet
