#include "cli/active_gate.hpp"

#include "cli/console.hpp"
#include "gates/driver/rules.hpp"
#include "gates/runtime/rules.hpp"
#include "model/selector.hpp"
#include "nvidia/nccl_search.hpp"

#include <algorithm>
#include <cstdio>

#include <unistd.h>

namespace gpuvet::cli {
namespace {

constexpr std::uint64_t k_largest_test_buffer = 4 * k_gib;

// One line on stderr that redraws itself, and only on a terminal.
class TestProgressBar {
public:
  TestProgressBar() = default;
  TestProgressBar(const TestProgressBar&) = delete;
  TestProgressBar& operator=(const TestProgressBar&) = delete;
  ~TestProgressBar() { clear(); }

  void show(std::string_view activity, double done) {
    constexpr std::size_t width = 24;
    const auto filled = static_cast<std::size_t>(std::clamp(done, 0.0, 1.0) * width);
    draw(fmt::format("[{:<{}}] {}", std::string(filled, '#'), width, activity));
  }

  void clear() { draw(""); }

private:
  void draw(const std::string& line) {
    if (m_on_terminal && line != m_line) {
      std::fputs(fmt::format("\r{:<{}}\r", line, m_line.size()).c_str(), stderr);
      m_line = line;
    }
  }

  bool m_on_terminal = ::isatty(STDERR_FILENO) != 0;
  std::string m_line;
};

bool agrees_to_test(const Arguments& arguments, const std::string& hazards, TestProgressBar& bar) {
  bar.clear();
  if (arguments.has("--yes")) {
    return true;
  }
  if (::isatty(STDIN_FILENO) == 0 || ::isatty(STDERR_FILENO) == 0) {
    return false;
  }
  tell(fmt::format("this test could hang or crash the machine: {}.", hazards));
  return ask("Run it?");
}

Result<std::vector<pci::Address>> chosen_gpus(const Node& node, const Arguments& arguments) {
  std::vector<pci::Address> chosen;
  for (const auto& list : arguments.all("--only")) {
    for (const auto selector : split(list, ',')) {
      for (const pci::Function* function : TRY(select_all(node, trim(selector)).within("--only"))) {
        if (function->role != pci::Role::gpu || function->vendor != pci::k_vendor_nvidia) {
          return invalid("--only: {} is not an NVIDIA GPU", node.label(*function));
        }
        chosen.push_back(function->address);
      }
    }
  }
  return chosen;
}

Result<std::size_t> test_buffer_size(const Arguments& arguments, std::size_t fallback) {
  const auto size = arguments.has("--size") ? parse_size(arguments.text("--size")) : fallback;
  if (!size || *size < k_mib || *size > k_largest_test_buffer) {
    return invalid("--size: '{}' is not a size from 1M to 4G", arguments.text("--size"));
  }
  return *size / k_mib * k_mib;
}

Result<active::TestPlan> steered_plan(const Arguments& arguments, active::TestPlan plan) {
  plan.size = TRY(test_buffer_size(arguments, plan.size));
  plan.deadline = TRY(arguments.duration("--deadline", plan.deadline));
  if (arguments.has("--soak")) {
    plan.soak = TRY(arguments.duration("--soak", {}));
  }
  if (arguments.has("--nccl-library")) {
    const Root root = TRY(Root::from_environment());
    plan.nccl_library =
        TRY(nccl::library_at(root, arguments.text("--nccl-library")).within("--nccl-library"));
  }
  return plan;
}

} // namespace

Options gpu_test_options() {
  return {{"--only", "GPUS", "Test only these GPUs, as in 0,1 or by any selector", true},
          {"--size", "SIZE", "The largest test buffer (default 256M)"},
          {"--deadline", "TIME", "Call a step of a test hung after this long (default 20s)"}};
}

Option nccl_library_option() {
  return {"--nccl-library", "PATH",
          "The libnccl.so.2 to test, or a folder or Python environment that has it"};
}

Options active_options() {
  return gpu_test_options() +
         Options{{"--soak", "TIME", "Then test all free memory and every link for this long, as in 30m"},
                 nccl_library_option()};
}

Options active_gate_options() {
  return Options{{"--active", "", "Also send traffic: test each GPU, each pair and NCCL"},
                 {"--yes", "", "Test even where the configuration predicts a hang or a crash"}} +
         active_options();
}

Result<> check_active_options(const Arguments& arguments) {
  for (const Option& option : active_options()) {
    if (arguments.has(option.key()) && !arguments.has("--active")) {
      return invalid("{} steers the GPU tests, which run only with --active", option.key());
    }
  }
  TRY(steered_plan(arguments, {}));
  return {};
}

Result<active::Results> measure_gpus(const Node& node, const Arguments& arguments, active::TestPlan request) {
  if (node.source != Source::live) {
    return invalid("the GPU tests need the machine itself, and cannot run on input from --from");
  }
  const Root root = TRY(Root::from_environment());
  const auto chosen = TRY(chosen_gpus(node, arguments));
  request = TRY(steered_plan(arguments, std::move(request)));
  TestProgressBar bar;
  return active::test_if_safe(
      root, node, chosen, request,
      {.driver_may_be_slow = driver::may_be_starting_slowly(node),
       .hazards = runtime::predict_hazards,
       .agrees = [&](const std::string& hazards) { return agrees_to_test(arguments, hazards, bar); },
       .progress = [&](std::string_view activity, double done) { bar.show(activity, done); }});
}

Result<Findings> run_active_gate(Node& node, const Arguments& arguments) {
  const active::TestPlan request{
      .devices = true, .transfers = true, .timing = active::Timing::brief, .nccl = {active::Variant::as_is}};
  node.measurements.active = std::make_shared<active::Results>(TRY(measure_gpus(node, arguments, request)));
  return runtime::judge(*node.measurements.active);
}

} // namespace gpuvet::cli
