#pragma once

#include "model/active/results.hpp"

namespace gpuvet::active {

// Finds the output of a GPU test, or a job's telling error, in a text. Nothing when there is none.
std::optional<Results> read_benchmarks(std::string_view text);

// Each takes trimmed lines, and adds what it finds.
void read_nccl_tests(const std::vector<std::string_view>& lines, Results& results);
void read_p2p_sample(const std::vector<std::string_view>& lines, Results& results);
void read_simple_p2p(const std::vector<std::string_view>& lines, Results& results);
void read_nvbandwidth(const std::vector<std::string_view>& lines, Results& results);
void read_dcgm_diagnostic(const std::vector<std::string_view>& lines, Results& results);
void read_dcgm_links(const std::vector<std::string_view>& lines, Results& results);
void read_bandwidth_test(const std::vector<std::string_view>& lines, Results& results);
void read_perftest(const std::vector<std::string_view>& lines, Results& results);

// A table's best rate for each size of message, in bytes per second.
using RatesBySize = std::map<std::uint64_t, double>;
// Adds a problem if the largest sizes are far slower than a smaller one.
void note_collapse(Tool tool, const RatesBySize& rates, Results& results);

// A trimmed line without what mail, mpirun, srun, pdsh, Docker or kubectl put in front.
std::string_view without_launcher_prefix(std::string_view line);

// Takes the version, transports, diagnostics and warnings from what NCCL prints. False for any other line.
bool read_nccl_log_line(std::string_view line, NcclRun& run);
// The fault that one of a run's warnings shows.
std::optional<NcclFault> nccl_fault_in(std::string_view warning);
// Whether a warning or an error shows that this build of NCCL cannot run on this driver or GPU.
bool blames_nccl_library(std::string_view message);

// Fabric Manager's complaint has its own version before these words, and the driver's after them.
constexpr std::string_view k_fabric_manager_mismatch = " don't match with driver version ";

// A whole word, such as "26.33" or "1e+06".
std::optional<double> parse_figure(std::string_view word);

} // namespace gpuvet::active
