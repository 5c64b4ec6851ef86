#include "measure/llm/without_p2p.hpp"

#include "base/text.hpp"
#include "measure/llm/descendants.hpp"

#include <fmt/format.h>

namespace gpuvet::probe {
namespace {

// NCCL keeps NVLink multicast on without the second. The third is for scripts that need to know.
constexpr std::string_view k_control_variables[] = {"NCCL_P2P_DISABLE=1", "NCCL_NVLS_ENABLE=0",
                                                    "GPUVET_CONTROL=1"};
// llama.cpp takes its mere presence for a yes.
constexpr std::string_view k_llama_p2p = "GGML_CUDA_P2P=";

// Options for programs that the variables do not reach. They go before the program's first own option.
struct ControlOptions {
  std::string_view program;
  std::string_view options;
};

// vLLM and SGLang have an all-reduce of their own, which uses P2P whatever NCCL does.
constexpr ControlOptions k_control_options[] = {
    {"vllm serve", "--disable-custom-all-reduce"},
    {"vllm.entrypoints.openai.api_server", "--disable-custom-all-reduce"},
    {"vllm-openai:", "--disable-custom-all-reduce"},
    {"vllm-openai ", "--disable-custom-all-reduce"},
    {"sglang.launch_server", "--disable-custom-all-reduce"},
    {"sglang serve", "--disable-custom-all-reduce"},
    {"docker run", "-e NCCL_P2P_DISABLE=1 -e NCCL_NVLS_ENABLE=0"},
    {"podman run", "-e NCCL_P2P_DISABLE=1 -e NCCL_NVLS_ENABLE=0"}};

std::string with_control_options(std::string command) {
  for (const auto& [program, options] : k_control_options) {
    const auto at = command.find(" -", command.find(program));
    if (at != std::string::npos && !contains(command, options)) {
      command.insert(at, fmt::format(" {}", options));
    }
  }
  return command;
}

} // namespace

ServerCommand without_p2p(ServerCommand command) {
  // The command's own assignments would win, so they go to names that nothing reads.
  const auto drop = [&](std::string_view assignment) {
    std::erase_if(command.environment,
                  [&](const std::string& given) { return given.starts_with(assignment); });
    command.text = replace_all(command.text, assignment, fmt::format("GPUVET_IGNORED_{}", assignment));
  };
  drop(k_llama_p2p);
  for (const auto variable : k_control_variables) {
    drop(variable.substr(0, variable.find('=') + 1));
    command.environment.emplace_back(variable);
  }
  command.text = with_control_options(std::move(command.text));
  return command;
}

bool runs_without_p2p(int ancestor) {
  constexpr std::string_view separator("\0", 1);
  bool is_seen = false;
  for (const Descendant& process : descendants_of(ancestor)) {
    const auto words = replace_all(process_file(process.pid, "cmdline"), separator, " ");
    const auto variables = '\n' + replace_all(process_file(process.pid, "environ"), separator, "\n");
    // A shell shows the environment that it got, and not the one that it hands on. A process that sets its
    // own title overwrites both files.
    const bool is_shell = words.starts_with("/bin/sh -c ") && process.name == "sh";
    if (words.empty() || is_shell || (variables.size() > 1 && !contains(variables, "="))) {
      continue;
    }
    if (!contains(variables, fmt::format("\n{}\n", k_control_variables[0])) ||
        contains(variables, fmt::format("\n{}", k_llama_p2p)) || with_control_options(words) != words) {
      return false;
    }
    is_seen = true;
  }
  return is_seen;
}

} // namespace gpuvet::probe
