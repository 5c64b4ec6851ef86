#include "gates/runtime/stand_in.hpp"

namespace gpuvet::runtime {

void note_stand_in(const Results& results, Findings& findings) {
  if (results.stands_in) {
    findings.push_back(
        {.id = "runtime-saved",
         .severity = Severity::info,
         .summary = fmt::format("No GPU test ran now. Results saved in this boot, at {}, stand in for them.",
                                results.started),
         .expected = "results of this boot, driver and configuration",
         .observed = fmt::format("{}, {} and {}", count_of(results.gpus.size(), "GPU"),
                                 count_of(results.pairs.size(), "directed pair"),
                                 count_of(results.nccl.size(), "NCCL run")),
         .evidence = {fmt::format("the oldest test started at {}, on driver {}", results.started,
                                  results.driver)},
         .advice = "To test the GPUs as they are now, stop their work and run `gpuvet check --active`.",
         .brief = "saved GPU tests stand in"});
  }
}

} // namespace gpuvet::runtime
