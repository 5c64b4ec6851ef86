// What only load shows of a single GPU: its links, its clocks and its errors.

#include "gates/runtime/rules.hpp"
#include "model/messages/message.hpp"

#include <algorithm>

namespace gpuvet::runtime {
namespace {

using active::GpuResult;
using active::LoadedLink;
using active::Method;

// A link that changes speed as the load comes can count a few errors, and as many in each minute of a soak.
constexpr double k_harmless_errors = 9;
constexpr double k_lowest_host_share = 0.5;
constexpr int k_largest_payload = 4096;

std::optional<double> best_host_rate(const GpuResult& gpu) {
  return std::max(gpu.transfers.rate(Method::to_gpu), gpu.transfers.rate(Method::from_gpu));
}

} // namespace

std::vector<LoadedLink> held_down_links(const Results& results, const GpuResult& gpu) {
  const auto rate = best_host_rate(gpu);
  std::vector<LoadedLink> held;
  // A guest's ports are virtual. A transfer faster than the link was seen to be proves the reading stale.
  std::ranges::copy_if(gpu.links, std::back_inserter(held), [&](const LoadedLink& link) {
    return !results.guest && rate && link.generation != 0 && link.width != 0 &&
           (link.generation < link.achievable_generation || link.width < link.capable_width) &&
           *rate <= pci::payload_ceiling(link.generation, link.width, k_largest_payload);
  });
  return held;
}

void check_loaded_links(const Results& results, Findings& findings) {
  Finding finding{
      .id = "link-slow-under-load",
      .advice = "Reseat the card and its riser, and check the slot's speed and bifurcation in the firmware.",
      .board_advice = std::string(messages::k_board_advice),
      .brief = "slow link under load"};
  for (const GpuResult& gpu : results.gpus) {
    const auto held = held_down_links(results, gpu);
    if (!held.empty()) {
      finding.subjects.push_back(gpu.address);
    }
    for (const LoadedLink& link : held) {
      finding.expected = pci::link_name(link.achievable_generation, link.capable_width);
      finding.observed = pci::link_name(link.generation, link.width);
      finding.evidence.push_back(
          fmt::format("{}: the link of {} ran at {} of {} while it carried {}{}", results.name(gpu.address),
                      link.device, finding.observed, finding.expected, format_rate(*best_host_rate(gpu)),
                      link.speed_change_disabled ? ", and autonomous speed change is disabled on it" : ""));
      if (link.speed_change_disabled) {
        finding.board_advice.clear();
        finding.advice = "Find the rule or script that sets bit 5 of Link Control 2, and let it run only "
                         "once the link is at full speed.";
      }
    }
  }
  if (!finding.subjects.empty()) {
    finding.summary = fmt::format("The path to {} stays at {} under load.",
                                  gpu_names(results, finding.subjects), finding.observed);
    findings.push_back(std::move(finding));
  }
}

void check_throttling(const Results& results, Findings& findings) {
  Finding finding{.id = "gpu-throttled",
                  .expected = "full clocks",
                  .advice = "Check the GPU's cooling, power cables and supply.",
                  .board_advice = "Check the cooling and the power supplies, and read the BMC's log.",
                  .brief = "throttled under load"};
  for (const GpuResult& gpu : results.gpus) {
    if (!gpu.throttling.empty()) {
      finding.subjects.push_back(gpu.address);
      finding.observed = join(gpu.throttling, ", ");
      finding.evidence.push_back(fmt::format("{}: {}", results.name(gpu.address), finding.observed));
    }
  }
  if (!finding.subjects.empty()) {
    finding.summary = fmt::format("Heat or power held down the clocks of {} during the test.",
                                  gpu_names(results, finding.subjects));
    findings.push_back(std::move(finding));
  }
}

void check_host_speed(const Results& results, Findings& findings) {
  Finding finding{.id = "host-slow",
                  .advice = "Look for other traffic on the GPU's switch, for empty memory channels, and for "
                            "memory encryption.",
                  .brief = "slow host transfers"};
  for (const GpuResult& gpu : results.gpus) {
    const auto rate = best_host_rate(gpu);
    const bool explained = results.guest || !gpu.throttling.empty() || !held_down_links(results, gpu).empty();
    if (rate && gpu.host_ceiling && *rate < k_lowest_host_share * *gpu.host_ceiling && !explained) {
      finding.subjects.push_back(gpu.address);
      finding.expected = "close to " + format_rate(*gpu.host_ceiling);
      finding.observed = format_rate(*rate);
      finding.evidence.push_back(
          fmt::format("{}: {} of a ceiling of {}{}", results.name(gpu.address), finding.observed,
                      format_rate(*gpu.host_ceiling),
                      gpu.numa_local ? "" : "; the host buffer could not be placed on its NUMA node"));
    }
  }
  if (!finding.subjects.empty()) {
    finding.summary = fmt::format("Host transfers of {} reach less than half of what the links allow.",
                                  gpu_names(results, finding.subjects));
    findings.push_back(std::move(finding));
  }
}

void check_load_errors(const Results& results, Findings& findings) {
  Finding finding{.id = "errors-under-load",
                  .severity = Severity::info,
                  .expected = "no new errors",
                  .advice = "Replays and AER errors mean a marginal link: reseat the card and its riser, or "
                            "lower the slot's speed, in the firmware or with a `links` section for `gpuvet "
                            "plan -f`. For a line of the kernel's log, run `gpuvet check` again.",
                  .board_advice = std::string(messages::k_board_advice)};
  const double minutes = std::max(results.soak ? results.soak->seconds() / 60 : 0, 1.0);
  for (const active::LoadError& error : results.errors) {
    const bool is_many = static_cast<double>(error.count) > k_harmless_errors * minutes;
    const Severity severity = error.fatal ? Severity::fail : is_many ? Severity::warn : Severity::info;
    finding.evidence.push_back(
        error.logged ? fmt::format("{}: {} ({})", results.name(error.device), error.what,
                                   count_of(error.count, "time"))
                     : fmt::format("{}: {} rose by {}", results.name(error.device), error.what, error.count));
    if (severity > finding.severity || finding.observed.empty()) {
      finding.observed = finding.evidence.back();
      finding.severity = severity;
      finding.brief = error.logged ? "fault logged under load" : "PCIe errors under load";
    }
    if (std::ranges::count(finding.subjects, error.device) == 0) {
      finding.subjects.push_back(error.device);
    }
  }
  if (!finding.subjects.empty()) {
    finding.summary = fmt::format("The test provoked errors at {}.", gpu_names(results, finding.subjects));
    findings.push_back(finding);
  }
  if (!results.unwatched.empty()) {
    findings.push_back(
        {.id = "errors-under-load",
         .severity = Severity::info,
         .summary = fmt::format("These could not be compared before and after the test: {}.",
                                join(results.unwatched, "; ")),
         .expected = "readable counters and log",
         .observed = "not readable",
         .evidence = results.unwatched,
         .advice = "Run gpuvet as root on the host. Where firmware handles AER, look in the BMC's log."});
  }
}

} // namespace gpuvet::runtime
