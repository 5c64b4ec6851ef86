#include "model/probe/metrics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace gpuvet::probe {
namespace {

constexpr std::array k_metrics{
    Metric{"first_token_p50", "first token p50", Metric::Kind::first_token, 50},
    Metric{"first_token_p95", "first token p95", Metric::Kind::first_token, 95},
    Metric{"first_token_p99", "first token p99", Metric::Kind::first_token, 99},
    Metric{"latency_p50", "latency p50", Metric::Kind::latency, 50},
    Metric{"latency_p95", "latency p95", Metric::Kind::latency, 95},
    Metric{"latency_p99", "latency p99", Metric::Kind::latency, 99},
    Metric{"tokens_per_second", "throughput", Metric::Kind::throughput},
};

std::optional<double> value_over(std::span<const Round> rounds, const Metric& metric) {
  std::vector<double> times;
  double tokens = 0;
  double seconds = 0;
  for (const Round& round : rounds) {
    seconds += round.seconds;
    for (const Reply& reply : round.replies) {
      if (!reply.fault && reply.first_token_ms) {
        times.push_back(metric.kind == Metric::Kind::first_token ? *reply.first_token_ms : reply.total_ms);
        tokens += static_cast<double>(reply.tokens);
      }
    }
  }
  if (times.empty()) {
    return std::nullopt;
  }
  if (!metric.is_time()) {
    return tokens / seconds;
  }
  // By nearest rank, so that a percentile is a time that some request really took.
  std::ranges::sort(times);
  const double rank = std::ceil(metric.percentile * static_cast<double>(times.size()) / 100);
  return times.at(static_cast<std::size_t>(rank) - 1);
}

} // namespace

std::string Metric::format(double value) const {
  return fmt::format("{:.{}f} {}", value, value < 100 ? 1 : 0, is_time() ? "ms" : "tokens/s");
}

std::span<const Metric> metrics() {
  return k_metrics;
}

std::optional<Figure> figure_of(const Run& run, const Metric& metric) {
  const auto value = value_over(run.rounds, metric);
  if (!value) {
    return std::nullopt;
  }
  Figure figure{*value, *value, *value};
  for (const Round& round : run.rounds) {
    const double own = value_over({&round, 1}, metric).value_or(*value);
    figure.low = std::min(figure.low, own);
    figure.high = std::max(figure.high, own);
  }
  return figure;
}

std::optional<double> error_rate(const Run& run) {
  const auto replies = run.timed_replies();
  if (replies.empty()) {
    return std::nullopt;
  }
  const auto failed = std::ranges::count_if(replies, [](const Reply* r) { return r->fault.has_value(); });
  return static_cast<double>(failed) / static_cast<double>(replies.size());
}

std::string_view to_string(Shift shift) {
  constexpr std::array names{"noise", "better", "worse"};
  return names.at(static_cast<std::size_t>(shift));
}

std::optional<MetricChange> compare(const Run& run, const Run& baseline, const Metric& metric) {
  const auto now = figure_of(run, metric);
  const auto before = figure_of(baseline, metric);
  if (!run.is_complete() || !run.is_timed_like(baseline) || !now || !before || before->value <= 0) {
    return std::nullopt;
  }
  MetricChange comparison{*now, *before, now->value / before->value - 1};
  if (now->low > before->high || now->high < before->low) {
    comparison.shift = (comparison.change > 0) == metric.is_time() ? Shift::worse : Shift::better;
  }
  return comparison;
}

} // namespace gpuvet::probe
