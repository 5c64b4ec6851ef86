#pragma once

#include "node/active/results.hpp"

namespace gpuvet::active {

// Finds the output of nccl-tests and p2pBandwidthLatencyTest in a text. Nothing when there is none.
std::optional<Results> read_benchmarks(std::string_view text);

// Each takes trimmed lines, and adds what it finds.
void read_nccl_tests(const std::vector<std::string_view>& lines, Results& results);
void read_p2p_sample(const std::vector<std::string_view>& lines, Results& results);

// A whole word, such as "26.33" or "1e+06".
std::optional<double> parse_figure(std::string_view word);

} // namespace gpuvet::active
