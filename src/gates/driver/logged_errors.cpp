#include "gates/driver/rules.hpp"

#include <algorithm>

namespace gpuvet::driver {
namespace {

struct LoggedError {
  LogEvent::Cause cause;
  std::string_view code;
  std::string_view brief;
  std::string_view follows; // ids, with a space between them
  std::string_view advice =
      "Check the card's power and the platform findings, then power the machine off and on.";
};

// The first row whose cause is in the log gives the advice.
constexpr LoggedError k_logged_errors[] = {
    {LogEvent::Cause::bar1_too_small, "bar1-too-small", "BAR1 smaller than GPU memory", "",
     "Remove RMForceStaticBar1=1, or make BAR1 cover GPU memory first."},
    {LogEvent::Cause::still_in_use, "still-in-use", "unbind waits for GPU users", "",
     "An unbind is waiting for the GPU's users, and may never return. End them; if it stays, reboot."},
    {LogEvent::Cause::needs_open_modules, "needs-open-modules", "GPU needs the open modules", "",
     "Install NVIDIA's open kernel modules, which this GPU needs."},
    {LogEvent::Cause::api_mismatch, "api-mismatch", "driver and library versions differ", "driver-version",
     "A program uses libraries of another driver version. Reboot after an upgrade, or fix the container."},
    {LogEvent::Cause::gpu_lost, "gpu-lost", "GPU stopped answering", "gpu-lost aer-errors",
     "The GPU stopped answering on the bus. Mend the platform findings, check its cooling and power, then "
     "power "
     "the machine off and on."},
    {LogEvent::Cause::unsupported_gpu, "unsupported-gpu", "driver does not support GPU", "",
     "Install a driver branch that supports this GPU."},
    {LogEvent::Cause::start_failed, "start-failed", "driver cannot start GPU",
     "gpu-lost bar-unassigned iommu-fault"},
    {LogEvent::Cause::probe_failed, "probe-failed", "driver did not take GPU", "gpu-lost bar-unassigned"},
    {LogEvent::Cause::none, "other", "driver logged errors", ""}};

const LoggedError& row_of_error(LogEvent::Cause cause) {
  const auto* const last = std::end(k_logged_errors) - 1;
  return *std::ranges::find(std::begin(k_logged_errors), last, cause, &LoggedError::cause);
}

bool concerns_lost_gpu(const Node& node, const LogEvent& event, const pci::Functions& present) {
  const pci::Function* gpu = event.device ? node.tree.find(*event.device) : nullptr;
  return gpu != nullptr && gpu->role == pci::Role::gpu && std::ranges::count(present, gpu) == 0;
}

} // namespace

void check_logged_errors(const Facts& facts, Findings& findings) {
  using enum LogEvent::Cause;
  const Node& node = facts.node;
  const auto usable = expecting_driver(facts);
  // These lines are how the driver reacts to a platform fault, or to a GPU that vfio holds.
  const bool has_casualties = !platform_casualties(facts).empty();
  const bool has_passthrough = std::ranges::any_of(facts.gpus, &pci::Function::passed_through);
  std::set<pci::Address> subjects;
  std::vector<std::string> evidence;
  std::map<const LoggedError*, std::size_t> counts;
  for (const LogEvent* event : node.events(LogEvent::Kind::driver_error)) {
    const auto cause = event->cause;
    if (event->in_table || concerns_lost_gpu(node, *event, usable) ||
        (cause == probe_failed && has_passthrough) ||
        (has_casualties && (cause == probe_failed || cause == gpu_lost))) {
      continue;
    }
    if (event->device) {
      subjects.insert(*event->device);
    }
    const bool is_first = (counts[&row_of_error(cause)] += event->repeats) == event->repeats;
    const auto quotes_it = [&](std::string_view line) { return line.ends_with(event->line); };
    if (is_first || (evidence.size() < 8 && std::ranges::none_of(evidence, quotes_it))) {
      evidence.push_back("log: " + event->line);
    }
  }
  if (counts.empty()) {
    return;
  }
  const bool failed_to_start = counts.contains(&row_of_error(start_failed));
  // Where the driver was asked, its present answer decides and the log only explains.
  const bool log_decides = failed_to_start && node.driver.answer.is(Error::Kind::not_collected);
  const LoggedError& leading = *counts.begin()->first;
  Finding finding{.id = "driver-error",
                  .severity = log_decides ? Severity::fail : Severity::warn,
                  .subjects = {subjects.begin(), subjects.end()},
                  .summary = failed_to_start ? "This boot's log shows NVIDIA's driver failing to start a GPU."
                                             : "NVIDIA's driver logged errors during this boot.",
                  .expected = "no NVRM errors since boot",
                  .observed = log_decides ? "only the log shows it"
                                          : count_of(evidence.size(), "kind") + " of error line",
                  .evidence = evidence,
                  .advice = std::string(leading.advice),
                  .brief = std::string(leading.brief)};
  for (const auto& [row, count] : counts) {
    finding.codes.emplace(row->code, count);
  }
  for (const auto id : split_words(leading.follows)) {
    finding.follows.emplace_back(id);
  }
  findings.push_back(std::move(finding));
}

} // namespace gpuvet::driver
