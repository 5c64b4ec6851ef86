// Is P2P as fast as its route allows? Each slow pair gets one finding, the most telling that fits.

#include "compare/rates.hpp"
#include "gates/runtime/rules.hpp"

#include <algorithm>

namespace gpuvet::runtime {
namespace {

using active::Method;
using pci::RouteClass;

constexpr double k_as_fast = 0.9;
constexpr double k_clearly_slower = 0.8;
constexpr double k_crawling = 0.5;

bool is_near(const PairResult& pair) {
  return !pair.route.over_nvlink && pair.route.kind && pair.route.kind <= RouteClass::pxb;
}

bool is_far(const PairResult& pair) {
  return !pair.route.over_nvlink && pair.route.kind > RouteClass::pxb;
}

// The median over the pairs that match.
std::optional<double> typical_rate(const Results& results, const auto& matches) {
  std::vector<double> rates;
  for (const PairResult& pair : results.pairs) {
    if (const auto rate = direct_rate(pair); rate && matches(pair)) {
      rates.push_back(*rate);
    }
  }
  return rates.empty() ? std::nullopt : std::optional(active::Spread::of(rates).median);
}

// The rate that a pair should have come near, if it did not.
using Shortfall = std::optional<double> (*)(const Results&, const PairResult&, double rate);

std::optional<double> behind_staging(const Results& /*results*/, const PairResult& pair, double /*rate*/) {
  return slower_than_staged(pair) ? pair.transfers.rate(Method::staged) : std::nullopt;
}

// A narrower slot is no inversion, so only far pairs whose links are no better count.
std::optional<double> behind_far_pairs(const Results& results, const PairResult& pair, double rate) {
  const auto far = is_near(pair)
                       ? typical_rate(results,
                                      [&](const PairResult& other) {
                                        return is_far(other) && other.route.ceiling <= pair.route.ceiling;
                                      })
                       : std::nullopt;
  return far && rate < k_clearly_slower * *far ? far : std::nullopt;
}

std::optional<double> behind_one_socket(const Results& results, const PairResult& pair, double rate) {
  const bool crosses = is_far(pair) && pair.route.kind == RouteClass::sys;
  const auto local = crosses ? typical_rate(results,
                                            [&](const PairResult& other) {
                                              return !other.route.over_nvlink &&
                                                     other.route.kind < RouteClass::sys &&
                                                     other.route.ceiling <= pair.route.ceiling;
                                            })
                             : std::nullopt;
  const bool is_the_crossing = local && find_cause(results, pair, Trouble::slow).by_design;
  return is_the_crossing && rate < k_clearly_slower * *local ? local : std::nullopt;
}

// A guest's PCIe links are virtual, and so is their ceiling.
std::optional<double> behind_ceiling(const Results& results, const PairResult& pair, double rate) {
  const auto& ceiling = pair.route.ceiling;
  const auto copy = pair.transfers.find(Method::copy);
  const bool is_telling = (pair.route.over_nvlink || !results.guest) &&
                          (copy == pair.transfers.end() || !is_too_short(copy->second.bytes, rate));
  return ceiling && is_telling && rate < k_crawling * *ceiling ? ceiling : std::nullopt;
}

struct SpeedTest {
  const char* id;
  Shortfall shortfall;
  const char* claim;
  const char* yardstick;
  const char* brief;
};

constexpr SpeedTest k_speed_tests[] = {
    {"p2p-slower-than-staged", behind_staging, "P2P is slower than copying through the host", "staged",
     "P2P slower than staging"},
    {"p2p-near-slower", behind_far_pairs, "P2P within a switch is slower than across the processor",
     "between far pairs", "P2P slow within a switch"},
    {"p2p-cross-socket", behind_one_socket, "P2P is slower than within one socket", "within a socket",
     "P2P slow between sockets"},
    {"p2p-below-ceiling", behind_ceiling, "P2P reaches less than half of what the links allow",
     "at the ceiling", "P2P far below its ceiling"},
};

Finding slow_finding(const Results& results, const SpeedTest& test, const Cause& cause, const Pairs& pairs) {
  Finding finding{.id = test.id,
                  .subjects = ends_of(pairs),
                  .summary = fmt::format("{} for {}{}{}.", test.claim, pair_names(results, pairs),
                                         cause.words.empty() ? "" : ", because ", cause.words),
                  .evidence = cause.evidence,
                  .advice = cause.advice,
                  .brief = test.brief,
                  .follows = cause.follows};
  finding.follows.emplace_back("gpu-slow");
  double worst = 1;
  for (const PairResult* pair : pairs) {
    const double rate = *direct_rate(*pair);
    const double yardstick = *test.shortfall(results, *pair, rate);
    finding.evidence.push_back(fmt::format("{}: {} direct, {} {}", results.name(*pair), format_rate(rate),
                                           format_rate(yardstick), test.yardstick));
    if (rate / yardstick < worst) {
      worst = rate / yardstick;
      finding.expected = fmt::format("about {}, as {}", format_rate(yardstick), test.yardstick);
      finding.observed = format_rate(rate);
    }
  }
  if (test.shortfall == behind_staging) {
    finding.severity = worst < k_crawling && !cause.by_design ? Severity::fail : Severity::warn;
  } else if (cause.by_design) {
    finding.severity = Severity::info;
  }
  return finding;
}

} // namespace

bool slower_than_staged(const PairResult& pair) {
  const auto direct = direct_rate(pair);
  const auto staged = pair.transfers.rate(Method::staged);
  return direct && staged && *direct < k_as_fast * *staged;
}

void check_p2p_speed(const Results& results, Findings& findings) {
  std::map<const SpeedTest*, Pairs> slow;
  for (const PairResult& pair : results.pairs) {
    const auto rate = direct_rate(pair);
    const auto* fitting = std::ranges::find_if(
        k_speed_tests, [&](const SpeedTest& test) { return rate && test.shortfall(results, pair, *rate); });
    if (fitting != std::end(k_speed_tests)) {
      slow[fitting].push_back(&pair);
    }
  }
  for (const auto& [test, pairs] : slow) {
    for (const auto& [words, group] : group_by_cause(results, pairs, Trouble::slow)) {
      findings.push_back(slow_finding(results, *test, group.first, group.second));
    }
  }
}

} // namespace gpuvet::runtime
