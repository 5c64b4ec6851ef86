#pragma once

#include "gates/application/expectations.hpp"
#include "gates/finding.hpp"

namespace gpuvet {
struct Node;
}

namespace gpuvet::application {

// How much worse than its baseline a run may be, beyond the spread, where nobody says otherwise.
constexpr double k_default_tolerance = 0.1;

constexpr const char* k_corruption_advice =
    "Check the model's files and revision. On several GPUs, run `gpuvet p2p`, and try the server without "
    "P2P, as --serve with --control does: NCCL_P2P_DISABLE=1, with --disable-custom-all-reduce for vLLM. For "
    "llama.cpp, unset "
    "GGML_CUDA_P2P; zero does not disable it.";

// What a run is held against. With neither part, its speed is reported and not judged.
struct Standard {
  Expectations profile;
  bool has_profile = false;
  std::optional<probe::Run> baseline;
};

// A run that stopped early, or whose model was plainly broken, cannot be a baseline.
Result<> check_baseline(const probe::Run& baseline);

struct ProbeResult {
  probe::Run run;
  Standard standard;
};

void judge_faults(const probe::Run& run, const Standard& standard, Findings& findings);
void judge_answers(const probe::Run& run, const Standard& standard, Findings& findings);
void judge_speed(const probe::Run& run, const Standard& standard, Findings& findings);
void note_deployment(const probe::Run& run, const Standard& standard, Findings& findings);
void note_fit(const probe::Run& run, const Standard& standard, Findings& findings);

// These are for a server that gpuvet started, and say nothing of any other.
void judge_launch(const probe::Run& run, const Standard& standard, Findings& findings);
void judge_control(const probe::Run& run, const Standard& standard, Findings& findings);
// Adds their checks, and the one of the server's output, whose messages may depend on the machine.
void check_started_server(const Node& node, const ProbeResult& probe, Verdict& verdict);

} // namespace gpuvet::application
