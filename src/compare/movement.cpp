#include "compare/movement.hpp"

#include "base/lists.hpp"

#include <fmt/format.h>

namespace gpuvet {
namespace {

Rate rate_of_transfer(const active::Transfers& transfers, active::Method method, Rate::State state) {
  const auto found = transfers.find(method);
  return found == transfers.end() ? Rate{}
         : found->second.failed() ? Rate{Rate::State::failed}
         : found->second.rate     ? Rate{state, found->second.rate}
                                  : Rate{};
}

bool broke_down_in(const active::TestStop& stop, active::TestStage stage) {
  using enum active::Reason;
  return stop.stage == stage && (stop.reason == hang || stop.reason == crash || stop.reason == error);
}

std::string name_of_route(const active::RouteFacts& route) {
  if (route.over_nvlink) {
    return "NVLink";
  }
  return fmt::format("{}{}{}", route.kind ? to_string(*route.kind) : "unknown",
                     route.detoured ? " redirected" : "", route.translated ? " translated" : "");
}

} // namespace

bool beyond_noise(const active::Spread& a, const active::Spread& b, double noise) {
  const auto& [lower, higher] = a.median < b.median ? std::tie(a, b) : std::tie(b, a);
  return lower.high < higher.low && lower.median < (1 - noise) * higher.median;
}

std::string_view to_string(Rate::State state) {
  constexpr std::array names{"not-measured", "measured", "staged", "failed", "unsteady"};
  return names.at(static_cast<std::size_t>(state));
}

std::string_view to_string(Movement movement) {
  constexpr std::array names{"unknown", "noise", "better", "worse"};
  return names.at(static_cast<std::size_t>(movement));
}

Rate pair_rate(const active::Results& results, const pci::Address& from, const pci::Address& to) {
  const active::PairResult* pair = results.pair(from, to);
  const bool stopped = std::ranges::any_of(results.stops, [&](const active::TestStop& stop) {
    return broke_down_in(stop, active::TestStage::p2p) && stop.subjects == std::vector{from, to};
  });
  if (stopped || (pair != nullptr && pair->broken())) {
    return {Rate::State::failed};
  }
  return pair != nullptr && pair->advertised
             ? rate_of_transfer(pair->transfers, active::Method::copy, Rate::State::measured)
             : staged_rate(results, from, to);
}

Rate staged_rate(const active::Results& results, const pci::Address& from, const pci::Address& to) {
  const active::PairResult* pair = results.pair(from, to);
  return pair != nullptr ? rate_of_transfer(pair->transfers, active::Method::staged, Rate::State::staged)
                         : Rate{};
}

Rate nccl_rate(const active::Results& results) {
  const active::NcclRun* run = results.run(active::Variant::as_is);
  const bool stopped = std::ranges::any_of(results.stops, [](const active::TestStop& stop) {
    return broke_down_in(stop, active::TestStage::nccl);
  });
  if (stopped || (run != nullptr && run->transfer.failed())) {
    return {Rate::State::failed};
  }
  return run != nullptr && run->transfer.rate ? Rate{Rate::State::measured, run->transfer.rate} : Rate{};
}

Rate probe_rate(const probe::Run& run, const probe::Metric& metric) {
  if (run.obstacle && run.obstacle->kind == probe::Fault::Kind::held_back) {
    return {};
  }
  const auto figure = run.is_complete() ? probe::figure_of(run, metric) : std::nullopt;
  return figure ? Rate{Rate::State::measured, active::Spread{figure->value, figure->low, figure->high}}
                : Rate{Rate::State::failed};
}

Rate pooled(const std::vector<Rate>& rates) {
  Rate all;
  std::vector<active::Spread> spreads;
  for (const Rate& rate : rates) {
    if (rate.state != Rate::State::unmeasured) {
      const bool agrees = all.state == Rate::State::unmeasured || all.state == rate.state;
      all.state = agrees ? rate.state : Rate::State::unsteady;
    }
    if (rate.spread) {
      spreads.push_back(*rate.spread);
    }
  }
  if (!spreads.empty() && all.state != Rate::State::unsteady) {
    all.spread = {active::Spread::of(list_of(spreads, &active::Spread::median)).median,
                  std::ranges::min(list_of(spreads, &active::Spread::low)),
                  std::ranges::max(list_of(spreads, &active::Spread::high))};
  }
  return all;
}

Movement movement(const Rate& before, const Rate& after, double noise, bool lower_is_better) {
  if (before.spread && after.spread) {
    const bool is_better = (after.spread->median < before.spread->median) == lower_is_better;
    return !beyond_noise(*before.spread, *after.spread, noise) ? Movement::noise
           : is_better                                         ? Movement::better
                                                               : Movement::worse;
  }
  const bool failed_before = before.state == Rate::State::failed;
  const bool failed_after = after.state == Rate::State::failed;
  return failed_before && after.spread   ? Movement::better
         : failed_after && before.spread ? Movement::worse
                                         : Movement::unknown;
}

std::optional<double> share_moved(const Rate& before, const Rate& after) {
  return before.spread && after.spread && before.spread->median > 0
             ? std::optional(after.spread->median / before.spread->median - 1)
             : std::nullopt;
}

std::optional<pci::Address> later_address(const active::Results& before, const active::Results& after,
                                          const pci::Address& address) {
  const active::GpuResult* gpu = before.gpu(address);
  const auto same = gpu != nullptr && !gpu->uuid.empty()
                        ? std::ranges::find(after.gpus, gpu->uuid, &active::GpuResult::uuid)
                        : after.gpus.end();
  return same != after.gpus.end()        ? same->address
         : after.gpu(address) != nullptr ? std::optional(address)
                                         : std::nullopt;
}

bool is_same_workload(const probe::Run& a, const probe::Run& b) {
  const auto agrees = [&](const probe::WorkloadField& field) {
    return a.workload.*field.value == b.workload.*field.value;
  };
  // A server that never came up has named no model.
  return (a.model == b.model || a.model.empty() || b.model.empty()) &&
         a.workload.prompts == b.workload.prompts && a.workload.questions == b.workload.questions &&
         std::ranges::all_of(probe::k_settings, agrees) &&
         (!a.is_complete() || !b.is_complete() || a.is_timed_like(b));
}

std::string route_kind(const active::RouteFacts& before, const active::RouteFacts& after) {
  const auto earlier = name_of_route(before);
  const auto later = name_of_route(after);
  return earlier == later ? later : fmt::format("{} -> {}", earlier, later);
}

std::vector<RouteGroup> by_route(const std::vector<PairRates>& pairs) {
  std::map<std::string, std::vector<PairRates>> members;
  for (const PairRates& pair : pairs) {
    members[pair.route].push_back(pair);
  }
  return list_of(members, [](const auto& entry) {
    const std::vector<PairRates>& alike = entry.second;
    const auto moves = list_of(alike, [](const PairRates& it) { return movement(it.before, it.after); });
    const auto count = [&](Movement way) { return static_cast<std::size_t>(std::ranges::count(moves, way)); };
    return RouteGroup{.route = entry.first,
                      .pairs = list_of(alike, &PairRates::name),
                      .before = pooled(list_of(alike, &PairRates::before)),
                      .after = pooled(list_of(alike, &PairRates::after)),
                      .reverted = pooled(list_of(alike, &PairRates::reverted)),
                      .better = count(Movement::better),
                      .worse = count(Movement::worse),
                      .noise = count(Movement::noise)};
  });
}

} // namespace gpuvet
