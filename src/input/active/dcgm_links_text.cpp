// The output of `dcgmi nvlink -s`: for each GPU and NVSwitch, a letter for each link. A switch has ports that
// lead nowhere, so only the GPUs' links are judged.

#include "input/active/tool_text.hpp"

#include <algorithm>

namespace gpuvet::active {

void read_dcgm_links(const std::vector<std::string_view>& lines, Results& results) {
  std::map<int, std::string> states;
  std::ptrdiff_t most_up = 0;
  bool has_switches = false;
  for (std::size_t at = 0; at + 1 < lines.size(); ++at) {
    const auto letters = lines[at + 1];
    if (!lines[at].ends_with(':') || letters.empty() ||
        letters.find_first_not_of("UDX_ ") != std::string_view::npos) {
      continue;
    }
    has_switches = has_switches || lines[at].starts_with("physicalId ");
    if (const auto gpu = gpu_index_after(lines[at], "gpuId ")) {
      states[*gpu] = replace_all(letters, " ", "");
      most_up = std::max(most_up, std::ranges::count(letters, 'U'));
    }
  }
  ToolRun run{.tool = Tool::dcgm_links};
  for (const auto& [gpu, letters] : states) {
    const auto up = std::ranges::count(letters, 'U');
    // Some models never use all their links, so a GPU is held against the others.
    if (!contains(letters, "D") || (up != 0 && up == most_up)) {
      continue;
    }
    ToolProblem problem{.fault = has_switches && up == 0 ? ToolFault::fabric : ToolFault::nvlink_down,
                        .failed = false,
                        .gpus = {gpu},
                        .message = fmt::format("GPU {} has {} of its links up and {} down", gpu, up,
                                               std::ranges::count(letters, 'D'))};
    // With every link named, the gate can allow for a card that has no bridge.
    const auto named = up == 0 ? std::min<std::size_t>(letters.size(), k_most_tool_gpus) : 0;
    for (std::size_t link = 0; link < named; ++link) {
      problem.link = static_cast<int>(link);
      add_problem(run, problem);
    }
    add_problem(run, std::move(problem));
  }
  add_run(std::move(run), results);
}

} // namespace gpuvet::active
