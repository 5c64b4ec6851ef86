// Tables of rates by size: bandwidthTest from NVIDIA's CUDA samples, and perftest's ib_write_bw and its kin.
// Neither says what its link could carry, so only a figure that no sound link gives is reported.

#include "input/active/tool_text.hpp"

#include <algorithm>

namespace gpuvet::active {
namespace {

// Smaller messages are bound by latency.
constexpr std::uint64_t k_large_message = std::uint64_t{64} * 1024;
constexpr std::uint64_t k_large_copy = std::uint64_t{8} * 1024 * 1024;
// A change of protocol or algorithm can cost half.
constexpr double k_collapsed_share = 0.4;
// Four lanes of PCIe 3.0 carry 3.9 GB/s.
constexpr double k_least_pinned_rate = 3.9e9;
// SDR InfiniBand carries 8 Gb/s.
constexpr double k_least_rdma_rate = 5e9 / 8;

std::string rate_at_size(const RatesBySize::value_type& entry) {
  return fmt::format("{:.2f} GB/s at {} bytes", entry.second / 1e9, entry.first);
}

void note_if_slow(Tool tool, ToolProblem problem, const RatesBySize& large, double least, Results& results) {
  const auto best = std::ranges::max_element(large, {}, &RatesBySize::value_type::second);
  if (best != large.end() && best->second < least) {
    problem.message = "at best " + rate_at_size(*best);
    add_run({.tool = tool, .problems = {std::move(problem)}}, results);
  }
}

// The rows under a heading, from `at` on. Each starts with its size.
RatesBySize rates_under(const std::vector<std::string_view>& lines, std::size_t at, std::size_t column,
                        double unit, std::uint64_t least_size) {
  RatesBySize rates;
  for (; at < lines.size(); ++at) {
    if (lines[at].starts_with("Conflicting CPU frequency")) {
      continue;
    }
    const auto words = split_words(lines[at]);
    const auto size = words.size() > column ? parse_decimal(words.front()) : std::nullopt;
    const auto rate = size ? parse_figure(words[column]) : std::nullopt;
    if (!size || !rate) {
      break;
    }
    if (*size >= least_size && contains(words[column], ".")) {
      rates[*size] = *rate * unit;
    }
  }
  return rates;
}

} // namespace

void note_collapse(Tool tool, const RatesBySize& rates, Results& results) {
  if (rates.size() < 3) {
    return;
  }
  // Two sizes, so that one disturbed measurement is no alarm.
  const auto last = std::prev(rates.end());
  const auto before_last = std::prev(last);
  const auto peak = std::ranges::max_element(rates, {}, &RatesBySize::value_type::second);
  if (before_last->first >= k_large_message &&
      std::max(last->second, before_last->second) < k_collapsed_share * peak->second) {
    ToolProblem problem{.fault = ToolFault::collapse,
                        .message = fmt::format("{}, but {}", rate_at_size(*peak), rate_at_size(*last))};
    add_run({.tool = tool, .problems = {std::move(problem)}}, results);
  }
}

void read_bandwidth_test(const std::vector<std::string_view>& lines, Results& results) {
  for (std::size_t at = 2; at < lines.size(); ++at) {
    const auto title = lines[at - 2];
    if (lines[at].starts_with("Transfer Size") && lines[at - 1].starts_with("PINNED") &&
        (title.starts_with("Host to Device Bandwidth") || title.starts_with("Device to Host Bandwidth"))) {
      const double unit = contains(lines[at], "(GB/s)") ? 1e9 : 1e6;
      note_if_slow(Tool::bandwidth_test,
                   {.fault = ToolFault::slow_host, .test = std::string(before(title, " Bandwidth"))},
                   rates_under(lines, at + 1, 1, unit, k_large_copy), k_least_pinned_rate, results);
    }
  }
}

void read_perftest(const std::vector<std::string_view>& lines, Results& results) {
  for (std::size_t at = 0; at < lines.size(); ++at) {
    if (lines[at].starts_with("#bytes") && contains(lines[at], "BW average[")) {
      const double unit = contains(lines[at], "[Gb/sec]") ? 1e9 / 8 : 1024.0 * 1024;
      const auto rates =
          rates_under(lines, at + 1, contains(lines[at], "#sl") ? 4 : 3, unit, k_large_message);
      note_if_slow(Tool::perftest, {.fault = ToolFault::slow_network}, rates, k_least_rdma_rate, results);
      note_collapse(Tool::perftest, rates, results);
    }
  }
}

} // namespace gpuvet::active
