#pragma once

#include "base/units.hpp"
#include "gates/profile/profile.hpp"
#include "gates/rule.hpp"
#include "model/active/results.hpp"

#include <set>

namespace gpuvet::runtime {

using active::PairResult;
using active::Results;
using Pairs = std::vector<const PairResult*>;

// The gate's findings, worst first. They rest on the results alone, wherever those come from.
Findings judge(const Results& results);

void check_stops(const Results& results, Findings& findings);
void check_devices(const Results& results, Findings& findings);
void check_host_data(const Results& results, Findings& findings);
void check_p2p_data(const Results& results, Findings& findings);
void check_load_errors(const Results& results, Findings& findings);
void check_loaded_links(const Results& results, Findings& findings);
void check_throttling(const Results& results, Findings& findings);
void check_host_speed(const Results& results, Findings& findings);
void check_slow_gpus(const Results& results, Findings& findings);
void check_p2p_speed(const Results& results, Findings& findings);
void check_p2p_coverage(const Results& results, Findings& findings);
void check_nccl(const Results& results, Findings& findings);
Coverage covers_soak(const Facts& facts);
void check_soak(const Results& results, Findings& findings);
Coverage covers_tools(const Facts& facts);
void check_tools(const Results& results, Findings& findings);
void check_tool_rates(const active::ToolRun& run, Findings& findings);
void check_anything_ran(const Results& results, Findings& findings);

// The likeliest reason for trouble on a route.
struct Cause {
  std::string words; // as in "because {words}"
  std::string advice;
  std::vector<std::string> evidence;
  bool by_design = false;           // The machine is built that way.
  std::vector<std::string> follows; // the findings of other gates that would show it
};

enum class Trouble { wrong_or_hung, unmapped, slow };

Cause find_cause(const Results& results, const PairResult& pair, Trouble trouble);
// ", most likely because ..."; empty when no cause is known.
std::string blame(const Cause& cause);
// Keyed by the words of the cause. Its evidence is that of the first pair.
std::map<std::string, std::pair<Cause, Pairs>> group_by_cause(const Results& results, const Pairs& pairs,
                                                              Trouble trouble);

// The rate of a plain copy between the two, if it is known.
std::optional<double> direct_rate(const PairResult& pair);
bool slower_than_staged(const PairResult& pair);
// The links of a GPU that stayed below their speed or width during a transfer.
std::vector<active::LoadedLink> held_down_links(const Results& results, const active::GpuResult& gpu);

// Whether any NCCL run could use NVLink multicast, which disabling P2P leaves on.
bool has_multicast(const Results& results);
// What makes a job run as NCCL's control did.
std::string settings_without_p2p(const Results& results);

std::string_view tool_name(active::Tool tool);
// "GPU 0, GPU 1": by the program's own indices.
std::string tool_gpu_names(const std::set<int>& gpus);
// Unless one with its summary is there.
void add_new(Findings& findings, Finding finding);

// "gpu0->gpu1", or "12 pairs (gpu0->gpu1, gpu0->gpu2 and 10 more)".
std::string pair_names(const Results& results, const Pairs& pairs);
std::string gpu_names(const Results& results, const std::vector<pci::Address>& gpus);
std::vector<pci::Address> ends_of(const Pairs& pairs);
// What a failed transfer left.
std::string damage_text(const active::Transfer& transfer);

// Of traffic between these GPUs, going by the machine's configuration.
active::Hazards predict_hazards(const Node& node, const std::vector<active::Ends>& pairs);

} // namespace gpuvet::runtime
