#pragma once

#include "gates/runtime/recommend.hpp"
#include "model/probe/run.hpp"
#include "report/text/terminal.hpp"

namespace gpuvet {

// What `p2p` and `nccl` print. The JSON is also the saved form.
std::string measurements_text(const active::Results& results, const Verdict& verdict,
                              const runtime::Recommendations& advice, Style style);
std::string measurements_json(const active::Results& results, const Verdict& verdict,
                              const runtime::Recommendations& advice);

// The median in `unit`s, and half the range of the samples as a share of it.
std::string with_spread(const std::optional<active::Spread>& spread, double unit);
// A rate in GB/s, without the unit.
std::string gigabytes(std::optional<double> rate);
// One pair in a matrix: its rate, or what went wrong.
Cell rate_cell(const active::Results& results, const active::PairResult& pair);

// For `check`: how much passed, and the matrix of pairs.
void put_test_summary(Page& page, const active::Results& results);
void put_nccl_runs(Page& page, const active::Results& results);
// What a soak did on each device, if one started.
void put_soak(Page& page, const active::Results& results);

// What `probe` prints.
std::string probe_text(const probe::Run& run, const std::optional<probe::Run>& baseline,
                       const Verdict& verdict, Style style);
// It holds the whole run, so it is also what --save writes and --baseline reads.
std::string probe_json(const probe::Run& run, const std::optional<probe::Run>& baseline,
                       const Verdict& verdict);

} // namespace gpuvet
