#pragma once

#include "gates/runtime/rules.hpp"

namespace gpuvet::runtime {

constexpr const char* k_after_hang =
    "Testing stopped there. The driver may be wedged: reset the GPUs or reboot before using them.";

// What the finding about a stop says.
struct Wording {
  const char* id;
  Severity severity;
  std::string summary;
  std::string expected;
  std::string advice;
  std::vector<std::string> evidence = {};
  std::vector<std::string> follows = {};
};

Wording nccl_failure(const Results& results, const active::TestStop& stop);
// For a library that is missing or cannot be used.
Wording nccl_library_problem(const Results& results, const active::TestStop& stop);

} // namespace gpuvet::runtime
