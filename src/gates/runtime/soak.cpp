// What only a long load shows: bad memory, rare errors, and heat that builds up.

#include "gates/health/rules.hpp"
#include "gates/runtime/rules.hpp"
#include "model/messages/message.hpp"

#include <algorithm>

namespace gpuvet::runtime {
namespace {

using active::CountedError;
using active::Slowdown;
using active::soak_time;
using active::SoakedDevice;
using active::WatchedGpu;

constexpr const char* k_soak_memory_advice =
    "Drain the GPU, reset it with `sudo nvidia-smi -r -i {}`, which takes bad rows out of use, and soak it "
    "again. If the errors come back, have it replaced.";
constexpr const char* k_soak_link_advice =
    "`nvidia-smi nvlink -e -i {}` names the link. Reseat any NVLink bridge, reset the GPUs and soak them "
    "again. If the errors come back, have the vendor examine the board.";
constexpr const char* k_soak_cooling_advice =
    "Check the fans or the coolant, the inlet temperature and the airflow. If one GPU alone gets hot, have "
    "the "
    "vendor look at its heat sink. `nvidia-smi -q -d TEMPERATURE` shows the limits.";
constexpr const char* k_soak_power_advice =
    "Check the power supplies and the GPU's power cables; `sudo ipmitool sel list` shows what the BMC saw.";

struct SoakCounter { // NOLINT(clang-analyzer-optin.performance.Padding): each row reads in this order.
  CountedError kind;
  std::string_view noun;
  Severity severity;
  std::uint64_t least; // Fewer are a note.
  const char* brief;
  const char* advice;
};

constexpr SoakCounter k_soak_counters[] = {
    {CountedError::uncorrectable_memory, "uncorrectable memory error", Severity::fail, 1,
     "uncorrectable ECC errors in a soak", k_soak_memory_advice},
    {CountedError::remapped_rows, "newly remapped memory row", Severity::fail, 1,
     "memory rows failed in a soak", k_soak_memory_advice},
    {CountedError::failed_retraining, "failed NVLink retraining", Severity::fail, 1,
     "NVLink failed in a soak", k_soak_link_advice},
    {CountedError::retraining, "NVLink retraining", Severity::warn, 1, "NVLink retrained in a soak",
     k_soak_link_advice},
    {CountedError::link, "NVLink error", Severity::warn, 100, "NVLink errors in a soak", k_soak_link_advice},
    {CountedError::corrected_memory, "corrected memory error", Severity::warn, 10,
     "corrected ECC errors in a soak", k_soak_memory_advice},
};

struct SoakSlowdown {
  Slowdown kind;
  Severity severity;
  const char* summary;
  const char* sign;
  const char* brief;
  const char* advice;
};

// The hardware's own flag is also set for each of the first two, so only the first that fits is named.
constexpr SoakSlowdown k_soak_slowdowns[] = {
    {Slowdown::hardware_thermal, Severity::fail, "The soak made {} so hot that the hardware cut the clocks.",
     "thermal slowdown in hardware", "overheats in a soak", k_soak_cooling_advice},
    {Slowdown::power_brake, Severity::fail, "The server pulled the power brake of {} during the soak.",
     "power brake", "power brake in a soak", k_soak_power_advice},
    {Slowdown::software_thermal, Severity::warn,
     "The soak made {} so hot that the driver lowered the clocks.", "thermal slowdown by the driver",
     "throttled by heat in a soak", k_soak_cooling_advice},
    {Slowdown::hardware, Severity::warn,
     "The hardware cut the clocks of {} during the soak, and named neither heat nor the power brake.",
     "hardware slowdown", "hardware slowdown in a soak", k_soak_power_advice},
};

std::string soaked_name(const Results& results, const SoakedDevice& device) {
  return device.mig ? fmt::format("{} on {}", device.uuid, device.address) : results.name(device.address);
}

void check_soaked_memory(const Results& results, const SoakedDevice& device, Findings& findings) {
  if (!device.memory.failed()) {
    return;
  }
  findings.push_back(
      {.id = "soak-memory",
       .severity = Severity::fail,
       .subjects = {device.address},
       .summary = fmt::format("The memory of {} did not keep what was written to it, {} into the soak.",
                              soaked_name(results, device), soak_time(device.seconds)),
       .expected = "the pattern that was written",
       .observed = damage_text(device.memory),
       .evidence = {fmt::format("{}, pass {}: {}", device.uuid, device.passes, damage_text(device.memory))},
       .advice =
           fmt::format("Take the GPU out of service. Undo any overclock, read its counts with `nvidia-smi -q "
                       "-d ECC,ROW_REMAPPER -i {}`, and soak it again. If it fails again, have it replaced.",
                       device.address),
       .brief = "bad GPU memory",
       .follows = {"soak-heat"}});
}

void check_soaked_links(const Results& results, const SoakedDevice& device, Findings& findings) {
  if (!device.fault) {
    return;
  }
  const auto& [method, peer, transfer] = *device.fault;
  const auto other = peer ? results.name(*peer) : "the host";
  findings.push_back(
      {.id = "soak-data",
       .severity = Severity::fail,
       .subjects = peer ? std::vector{device.address, *peer} : std::vector{device.address},
       .summary = fmt::format("Data between {} and {} arrived damaged, {} into the soak.",
                              soaked_name(results, device), other, soak_time(device.seconds)),
       .expected = "the bytes that were sent",
       .observed = damage_text(transfer),
       .evidence = {fmt::format("{}: {}", in_words(method), damage_text(transfer)),
                    "the same transfer was right before the soak, so the link is marginal"},
       .advice =
           "Reseat the card, its riser and any NVLink bridge, or lower the slot's speed, and soak it again.",
       .board_advice = std::string(messages::k_board_advice),
       .brief = "link damages data in a soak",
       .follows = {"soak-memory", "soak-errors", "soak-heat"}});
}

void check_soak_counters(const Results& results, const WatchedGpu& gpu, Findings& findings) {
  for (const SoakCounter& row : k_soak_counters) {
    const std::uint64_t count = gpu.errors.contains(row.kind) ? gpu.errors.at(row.kind) : 0;
    if (count == 0) {
      continue;
    }
    const bool matters = count >= row.least;
    const auto counted = count_of(count, row.noun);
    findings.push_back(
        {.id = "soak-errors",
         .severity = matters ? row.severity : Severity::info,
         .subjects = {gpu.address},
         .summary = fmt::format("During the soak, {} counted {}.", results.name(gpu.address), counted),
         .expected = "no new errors",
         .observed = counted,
         .evidence = {fmt::format("{}: NVML's count rose by {} in {}", gpu.address, count,
                                  soak_time(results.soak->seconds()))},
         .advice = matters ? replace_all(row.advice, "{}", gpu.address.str())
                           : "So few do no harm. A longer soak shows whether they keep coming.",
         .brief = row.brief});
  }
}

// From Ada on, a driver may give a limit as a small margin, which is no temperature.
bool passed_heat_limit(std::optional<unsigned> degrees, std::optional<unsigned> limit) {
  return limit >= health::k_lowest_heat_limit && degrees > limit;
}

std::string soak_heat_text(const WatchedGpu& gpu) {
  const auto with_limit = [](const std::string& text, std::optional<unsigned> limit) {
    return limit >= health::k_lowest_heat_limit ? fmt::format("{} (limit {} C)", text, *limit) : text;
  };
  const auto core = !gpu.hottest
                        ? "no temperature"
                        : with_limit(fmt::format("from {} C up to {} C",
                                                 gpu.first_temperature.value_or(*gpu.hottest), *gpu.hottest),
                                     gpu.limit);
  return !gpu.hottest_memory
             ? core
             : with_limit(fmt::format("{}, memory up to {} C", core, *gpu.hottest_memory), gpu.memory_limit);
}

void check_soak_heat(const Results& results, Findings& findings) {
  constexpr SoakSlowdown k_only_hot{Slowdown::software_thermal,
                                    Severity::warn,
                                    "The soak heated {} past the operating limit.",
                                    "no slowdown",
                                    "too hot in a soak",
                                    k_soak_cooling_advice};
  std::map<std::string_view, std::pair<const SoakSlowdown*, Finding>> by_cause;
  for (const WatchedGpu& gpu : results.soak->gpus) {
    const auto* row =
        std::ranges::find_if(k_soak_slowdowns, [&](const auto& it) { return gpu.suffered(it.kind); });
    const bool slowed = row != std::end(k_soak_slowdowns);
    if (!slowed && !passed_heat_limit(gpu.hottest, gpu.limit) &&
        !passed_heat_limit(gpu.hottest_memory, gpu.memory_limit)) {
      continue;
    }
    row = slowed ? row : &k_only_hot;
    auto& [cause, finding] = by_cause[row->brief];
    cause = row;
    finding.subjects.push_back(gpu.address);
    finding.observed = fmt::format("{}; {}", row->sign, soak_heat_text(gpu));
    finding.evidence.push_back(fmt::format(
        "{}: {}{}", results.name(gpu.address), finding.observed,
        slowed ? fmt::format("; slowed at {} of {} looks", gpu.slowdowns.at(row->kind), gpu.looks) : ""));
  }
  for (auto& [brief, group] : by_cause) {
    auto& [cause, finding] = group;
    finding.id = "soak-heat";
    finding.severity = cause->severity;
    finding.summary = replace_all(cause->summary, "{}", gpu_names(results, finding.subjects));
    finding.expected = "full clocks, below the GPU's own limits";
    finding.advice = cause->advice;
    finding.brief = brief;
    findings.push_back(std::move(finding));
  }
}

void check_soak_end(const active::Soak& soak, Findings& findings) {
  if (soak.finished()) {
    return;
  }
  const auto planned = soak_time(soak.planned_seconds);
  const auto reached = fmt::format("after {} of {}", soak_time(soak.seconds()), planned);
  Finding finding{.id = "soak-unfinished",
                  .severity = Severity::unknown,
                  .summary = fmt::format("The soak ended at a fault, {}.", reached),
                  .expected = planned + " under load",
                  .observed = soak_time(soak.seconds()),
                  .evidence = {"a soak ends for all devices at the first fault"},
                  .advice = "Mend the fault, or leave that GPU out with --only, and run the soak again.",
                  .brief = "soak did not finish"};
  if (soak.interrupted) {
    finding.summary = fmt::format("The soak was interrupted {}, so it is no pass.", reached);
    finding.evidence = {"gpuvet got Ctrl-C or SIGTERM"};
    finding.advice = "Run it again to its end.";
  } else if (soak.devices.empty()) {
    finding.summary = "The soak did not start.";
    finding.evidence = {"it needs an idle device, and transfers that pass the short tests"};
  }
  for (const Finding& other : findings) {
    if (other.severity == Severity::fail && !soak.interrupted) {
      finding.follows.push_back(other.id);
    }
  }
  findings.push_back(std::move(finding));
}

} // namespace

Coverage covers_soak(const Facts& facts) {
  const auto& results = facts.node.measurements.active;
  if (!results || !results->soak) {
    return Coverage::not_applicable;
  }
  return results->soak->finished() ? Coverage::seen : Coverage::not_seen;
}

void check_soak(const Results& results, Findings& findings) {
  if (!results.soak) {
    return;
  }
  check_soak_heat(results, findings);
  for (const WatchedGpu& gpu : results.soak->gpus) {
    check_soak_counters(results, gpu, findings);
  }
  std::vector<pci::Address> unwatched;
  for (const SoakedDevice& device : results.soak->devices) {
    check_soaked_memory(results, device, findings);
    check_soaked_links(results, device, findings);
    if (device.finished &&
        std::ranges::count(results.soak->gpus, device.address, &WatchedGpu::address) == 0) {
      add_unless_listed(unwatched, device.address);
    }
  }
  if (!unwatched.empty()) {
    findings.push_back(
        {.id = "soak-unwatched",
         .severity = Severity::unknown,
         .subjects = unwatched,
         .summary = fmt::format("The heat and the error counts of {} could not be read during the soak.",
                                gpu_names(results, unwatched)),
         .expected = "an answer from NVML",
         .observed = "none",
         .evidence = {"the data was checked all the same"},
         .advice = "See what `nvidia-smi` says. A container needs `utility` in "
                   "NVIDIA_DRIVER_CAPABILITIES.",
         .brief = "soak was not watched"});
  }
  check_soak_end(*results.soak, findings);
}

} // namespace gpuvet::runtime
