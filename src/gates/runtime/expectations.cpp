// What a profile asks of the GPU tests: a count of CUDA devices, P2P, NCCL and floors.

#include "gates/runtime/floors.hpp"
#include "gates/runtime/rules.hpp"

#include <algorithm>

namespace gpuvet::runtime {
namespace {

class TestComparison {
public:
  TestComparison(const Observation& seen, const Results& results, const Profile& profile, bool all_tests)
      : m_results(results), m_profile(profile), m_all_tests(all_tests), m_by_number(!seen.listed),
        m_gpus(match_profile_gpus(profile, seen)) {}

  void run() {
    compare_device_count();
    compare_pairs();
    if (m_profile.nccl && m_all_tests) {
      compare_nccl();
    }
    compare_floors();
  }

  Findings findings;
  std::vector<Expectation> expectations;

private:
  // Saved results have no PCI tree to match the profile's devices with, so there the GPUs go by their
  // numbers.
  std::optional<pci::Address> address_of(int number) const {
    if (!m_by_number) {
      const ObservedDevice* gpu = m_gpus.at(static_cast<std::size_t>(number));
      return gpu != nullptr ? gpu->placement.address : std::nullopt;
    }
    const auto gpu = std::ranges::find(m_results.gpus, number, &active::GpuResult::index);
    return gpu != m_results.gpus.end() ? std::optional(gpu->address) : std::nullopt;
  }

  // A test that stopped or failed has said why something is missing.
  bool is_explained() const {
    return std::ranges::any_of(judge(m_results),
                               [](const Finding& finding) { return finding.severity >= Severity::unknown; });
  }

  void compare_device_count() {
    const auto& wanted = m_profile.cuda_devices;
    const auto& counted = m_results.cuda_devices;
    if (wanted && counted && wanted != counted) {
      findings.push_back({.id = "cuda-device-count",
                          .severity = Severity::fail,
                          .summary = fmt::format("CUDA offers {}, and the profile wants {}.",
                                                 count_of(*counted, "device"), *wanted),
                          .expected = std::to_string(*wanted),
                          .observed = std::to_string(*counted),
                          .evidence = {"each MIG device counts as one"},
                          .advice = "`gpuvet mig list` and `gpuvet topo` show what there is.",
                          .brief = "wrong count of CUDA devices",
                          .follows = {"gpu-lost", "device-missing", "driver-unbound", "mig-drift"}});
    } else if (wanted && !counted && !m_results.devices.empty()) {
      findings.push_back({.id = "cuda-device-count",
                          .severity = Severity::unknown,
                          .summary = "CUDA's devices were not counted, because CUDA_VISIBLE_DEVICES was set.",
                          .expected = std::to_string(*wanted),
                          .observed = "unknown",
                          .evidence = {count_of(m_results.devices.size(), "device") + " could be tested"},
                          .advice = "Unset it, and test again."});
    }
  }

  void compare_pairs() {
    Pairs staged;
    std::vector<std::string> untested;
    for (const auto& [first, second] : required_pairs(m_profile)) {
      const auto from = address_of(first);
      const auto to = address_of(second);
      if (!from || !to) {
        if (m_by_number) {
          add_unless_listed(untested, fmt::format("gpu{} is not in the results", from ? second : first));
        }
      } else if (const PairResult* pair = m_results.pair(*from, *to); pair == nullptr) {
        untested.push_back(fmt::format("{} to {} was not tested", *from, *to));
      } else if (!pair->advertised) {
        staged.push_back(pair);
      }
    }
    if (!staged.empty()) {
      findings.push_back({.id = "p2p-required",
                          .severity = Severity::fail,
                          .subjects = ends_of(staged),
                          .summary = fmt::format("The profile requires P2P for {}, and CUDA offers none.",
                                                 pair_names(m_results, staged)),
                          .expected = "peer access",
                          .observed = "copies go through host memory",
                          .evidence = {"cuDeviceCanAccessPeer says no"},
                          .advice = "`gpuvet route A B` shows the driver's reason.",
                          .brief = "required P2P not offered",
                          .follows = {"p2p-unavailable"}});
    }
    if (!untested.empty() && (!m_results.pairs.empty() || !is_explained())) {
      findings.push_back({.id = "p2p-required",
                          .severity = Severity::unknown,
                          .summary = "Not every pair for which the profile requires P2P was tested.",
                          .expected = "a result for each such pair",
                          .observed = untested.front(),
                          .evidence = untested,
                          .advice = "Run `gpuvet p2p` on all of the GPUs."});
    }
  }

  // The stop that kept NCCL from running between GPUs that were ready for it.
  const active::TestStop* nccl_obstacle() const {
    const auto& stops = m_results.stops;
    const bool were_ready =
        m_results.gpus.size() > 1 && std::ranges::none_of(m_results.pairs, &PairResult::broken) &&
        std::ranges::none_of(m_results.devices, [](const auto& device) { return device.kernel.failed(); }) &&
        std::ranges::all_of(stops, [](const active::TestStop& stop) {
          using enum active::Reason;
          return stop.reason == skipped ||
                 (stop.stage == active::TestStage::nccl && stop.reason != error && stop.reason != hang &&
                  stop.reason != crash && stop.reason != cut);
        });
    const auto stop = std::ranges::find(stops, active::TestStage::nccl, &active::TestStop::stage);
    return were_ready && stop != stops.end() ? &*stop : nullptr;
  }

  void compare_nccl() {
    const active::NcclRun* run = m_results.run(active::Variant::as_is);
    Expectation& entry =
        expectations.emplace_back(Expectation{Gate::runtime, "the host", {}, "nccl", "works"});
    if (run != nullptr && run->ranks != 1 && run->transfer.outcome != active::Outcome::unchecked) {
      entry.observed = run->transfer.failed() ? "gives wrong results" : "works";
      return;
    }
    const active::TestStop* obstacle = nccl_obstacle();
    if (obstacle == nullptr && is_explained()) {
      return;
    }
    const auto why = obstacle != nullptr ? obstacle->message : "the results hold no checked run of it";
    entry.observed = obstacle != nullptr ? std::optional("cannot run") : std::nullopt;
    findings.push_back(
        {.id = "nccl-required",
         .severity = obstacle != nullptr ? Severity::fail : Severity::unknown,
         .summary = fmt::format("The profile requires NCCL, and it was not run: {}.", why),
         .expected = "a checked all-reduce",
         .observed = "not run",
         .evidence = {why},
         .advice =
             obstacle != nullptr
                 ? "Install NCCL, or put the folder of libnccl.so.2 on LD_LIBRARY_PATH, and check again."
                 : "Run `sudo gpuvet check --active` on all of the GPUs.",
         .brief = "NCCL cannot run"});
  }

  // Null when it was not measured, or not so that it can be held against this floor.
  static const MeasuredRate* rate_for(const RateFloor& floor, const std::vector<pci::Address>& gpus,
                                      const std::vector<MeasuredRate>& rates) {
    const auto found = std::ranges::find_if(
        rates, [&](const MeasuredRate& it) { return it.method == floor.method && it.gpus == gpus; });
    if (found == rates.end() || (floor.ranks != 0 && floor.ranks != found->ranks)) {
      return nullptr;
    }
    const bool is_small = found->bytes < floor.size || is_too_short(found->bytes, found->rate.high);
    return is_small && found->rate.high < floor.rate ? nullptr : &*found;
  }

  // Other traffic only ever slows a sample, so the best one is held against the floor.
  void compare_floors() {
    const auto rates = measured_rates(m_results);
    std::vector<LowRate> low;
    std::vector<std::string> unmeasured;
    for (const RateFloor& floor : m_profile.floors) {
      std::vector<pci::Address> gpus;
      for (const int number : floor.gpus) {
        if (const auto address = address_of(number)) {
          gpus.push_back(*address);
        }
      }
      const MeasuredRate* measured = rate_for(floor, gpus, rates);
      if (measured == nullptr && !m_all_tests) {
        continue;
      }
      Expectation& entry = expectations.emplace_back(
          Expectation{Gate::runtime, measured != nullptr ? measured->name : floor.name(),
                      gpus.empty() ? std::nullopt : std::optional(gpus.front()), "floors",
                      "at least " + format_rate(floor.rate)});
      if (measured == nullptr) {
        unmeasured.push_back(entry.subject);
        continue;
      }
      entry.observed = format_rate(measured->rate.high);
      entry.order = measured->rate.high <=> floor.rate;
      if (!entry.met()) {
        low.push_back({*measured, floor.rate});
      }
    }
    report_floors(std::move(low), unmeasured);
  }

  void report_floors(std::vector<LowRate> low, const std::vector<std::string>& unmeasured) {
    if (!unmeasured.empty() && findings.empty() && !is_explained()) {
      findings.push_back(
          {.id = "rate-below-floor",
           .severity = Severity::unknown,
           .summary = fmt::format("The profile has a floor for {}, and no rate to hold against it.",
                                  join_some(unmeasured, 2)),
           .expected = "a rate for every floor",
           .observed = fmt::format("{} not measured", unmeasured.size()),
           .evidence = {"a rate counts only with enough data, and with as many ranks"},
           .advice = "Run `sudo gpuvet check --active` on idle GPUs, without --only or --size."});
    }
    if (!low.empty()) {
      Finding& finding = findings.emplace_back(
          low_rates_finding(std::move(low), "the profile wants at least", tested_gpu_names(m_results)));
      finding.id = "rate-below-floor";
      finding.severity = Severity::fail;
      finding.brief = "bandwidth below the profile";
    }
  }

  const Results& m_results;
  const Profile& m_profile;
  bool m_all_tests;
  bool m_by_number;
  std::vector<const ObservedDevice*> m_gpus;
};

} // namespace
} // namespace gpuvet::runtime

namespace gpuvet {

void hold_tests_against_profile(const Observation& seen, const active::Results& results,
                                const Profile& profile, bool all_tests, Verdict& verdict) {
  runtime::TestComparison comparison(seen, results, profile, all_tests);
  comparison.run();
  const bool saw_all = std::ranges::all_of(
      comparison.expectations, [](const Expectation& entry) { return entry.observed.has_value(); });
  ProfileOutcome outcome = verdict.profile().value_or(ProfileOutcome{});
  std::ranges::move(comparison.expectations, std::back_inserter(outcome.expectations));
  verdict.set_profile(std::move(outcome));
  verdict.add(Gate::runtime, "profile", std::move(comparison.findings),
              saw_all ? Coverage::seen : Coverage::not_seen);
}

} // namespace gpuvet
