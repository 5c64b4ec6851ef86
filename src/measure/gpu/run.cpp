#include "base/dates.hpp"
#include "input/active/input.hpp"
#include "measure/gpu/tests.hpp"
#include "model/active/routes.hpp"

#include <algorithm>

namespace gpuvet::active {
namespace {

// What a result starts with: the machine's identity, and why devices were left out.
Results begin_results(const Node& node, const DeviceList& survey) {
  Results results{.simulated = node.simulated,
                  .host = node.host.name,
                  .boot_id = node.host.boot_id,
                  .started = format_time(std::chrono::system_clock::now()),
                  .driver = node.driver.module_version,
                  .cuda_devices = survey.offered,
                  .stops = survey.stops};
  for (const TestDevice& device : survey.devices) {
    if (!device.mig_share) {
      results.gpus.push_back({.address = device.address,
                              .index = static_cast<int>(results.gpus.size()),
                              .uuid = device.uuid,
                              .display = device.display});
    }
  }
  describe_routes(node, results);
  classify_causes(results);
  return results;
}

class TestRun {
public:
  TestRun(const Root& root, const Node& node, const DeviceList& survey, const TestPlan& request,
          const Progress& progress)
      : m_root(root), m_node(node), m_request(request), m_progress(progress), m_devices(survey.devices),
        m_results(begin_results(node, survey)) {}

  Results run() && {
    if (m_request.devices) {
      run_devices();
    }
    const std::vector<TestDevice> sound = m_devices;
    leave_out_mig_devices();
    if (m_request.transfers && may_go_on() && !m_devices.empty()) {
      run_transfers();
    }
    for (const Variant variant : m_request.nccl) {
      if (!may_go_on() || !run_nccl(variant)) {
        break;
      }
    }
    if (m_request.soak) {
      run_soak(sound);
    }
    return std::move(m_results);
  }

private:
  Results in_worker(const std::function<Result<>(const Bench&)>& work) const {
    return supervise({m_request.deadline, m_progress},
                     [&](Reporter& reporter) { return work({m_root, m_node, m_request, reporter}); });
  }

  // After a hang or a crash the driver may be wedged, and more traffic could take the machine with it.
  bool may_go_on() const {
    return std::ranges::none_of(m_results.stops, [](const TestStop& stop) {
      return stop.reason == Reason::hang || stop.reason == Reason::crash ||
             (stop.reason == Reason::no_library && stop.stage != TestStage::nccl);
    });
  }

  std::vector<std::string> uuids() const { return list_of(m_devices, &TestDevice::uuid); }

  // A device that fails alone takes no part in the rest, where it would only spread the blame.
  void run_devices() {
    std::vector<TestDevice> sound;
    for (std::size_t i = 0; i < m_devices.size() && may_go_on(); ++i) {
      m_progress("testing each device", share_done(i, m_devices.size()));
      Results found = in_worker([&](const Bench& bench) { return test_device(bench, m_devices[i]); });
      for (TestStop& stop : found.stops) {
        stop.subjects = {m_devices[i].address};
      }
      if (found.stops.empty() && !found.devices.at(0).kernel.failed()) {
        sound.push_back(m_devices[i]);
      }
      m_results.merge(std::move(found));
    }
    m_devices = std::move(sound);
  }

  void leave_out_mig_devices() {
    for (const TestDevice& device : m_devices) {
      if (device.mig_share && !m_request.devices) {
        m_results.stops.push_back({.reason = Reason::skipped,
                                   .subjects = {device.address},
                                   .step = device.uuid,
                                   .message = "a MIG device has no peers; `gpuvet check --active` tests it"});
      }
    }
    std::erase_if(m_devices, [](const TestDevice& device) { return device.mig_share.has_value(); });
  }

  void run_transfers() {
    const auto gpus =
        list_of(m_devices, [&](const TestDevice& device) { return *m_results.gpu(device.address); });
    m_results.merge(in_worker([&](const Bench& bench) -> Result<> {
      const auto driver = TRY(start_cuda(m_root, bench.reporter, uuids()));
      bench.reporter.enter(TestStage::device);
      const auto sessions = TRY(open_sessions(driver, uuids(), m_request.size, bench.reporter));
      TRY(test_host_transfers(bench, sessions, gpus));
      return test_pairs(bench, sessions);
    }));
  }

  bool transfers_failed() const {
    const bool stopped = std::ranges::any_of(m_results.stops, [](const TestStop& stop) {
      return stop.reason == Reason::error && (stop.stage == TestStage::host || stop.stage == TestStage::p2p);
    });
    return stopped || std::ranges::any_of(m_results.pairs, &PairResult::broken);
  }

  // A fault that a single transfer shows needs no soak, and the soak would only name it a second time.
  void run_soak(const std::vector<TestDevice>& devices) {
    const auto has_damage = [](const auto& tested) {
      return std::ranges::any_of(tested.transfers, [](const auto& entry) { return entry.second.failed(); });
    };
    m_results.soak = Soak{.planned_seconds = std::chrono::duration<double>(*m_request.soak).count()};
    if (devices.empty() || !may_go_on() || transfers_failed() ||
        std::ranges::any_of(m_results.gpus, has_damage) || std::ranges::any_of(m_results.pairs, has_damage)) {
      return;
    }
    std::vector<Ends> pairs;
    for (const PairResult& pair : m_results.pairs) {
      if (pair.verified()) {
        pairs.emplace_back(pair.from, pair.to);
      }
    }
    m_results.merge(soak_devices({m_root, m_node, m_request, m_progress}, devices, pairs));
  }

  bool run_nccl(Variant variant) {
    const auto skip = [&](const char* why) {
      m_results.stops.push_back({.stage = TestStage::nccl, .reason = Reason::skipped, .message = why});
      return false;
    };
    if (m_devices.size() < 2) {
      return skip("an all-reduce needs two whole GPUs");
    }
    if (transfers_failed()) {
      return skip("transfers between GPUs have already failed, and would hang it");
    }
    m_progress(fmt::format("all-reduce {}", in_words(variant)),
               share_done(m_results.nccl.size(), m_request.nccl.size()));
    Results found = test_nccl({m_root, m_node, m_request, m_progress}, uuids(), variant);
    const bool reached_nccl = !found.nccl.empty();
    if (!reached_nccl && m_request.transfers && found.stops.at(0).reason == Reason::no_library &&
        found.stops[0].stage == TestStage::nccl) {
      found.stops[0].reason = Reason::skipped;
      found.stops[0].step.clear();
    }
    m_results.merge(std::move(found));
    return reached_nccl;
  }

  const Root& m_root;
  const Node& m_node;
  const TestPlan& m_request;
  const Progress& m_progress;
  std::vector<TestDevice> m_devices;
  Results m_results;
};

// Nothing more runs after a hang.
Results run_tests(const Root& root, const Node& node, const DeviceList& survey, const TestPlan& request,
                  const Progress& progress) {
  Results results = TestRun(root, node, survey, request, progress).run();
  describe_routes(node, results);
  if (!survey.devices.empty()) {
    compare_error_counts(root, node, survey, request.deadline, results);
  }
  if (!request.nccl.empty()) {
    results.settings = find_test_settings(root);
  }
  return results;
}

bool surely_has_no_nvidia_gpu(const Node& node) {
  // WSL and sandboxes offer CUDA with no such GPU in sysfs, but they have no PCI tree to speak of.
  const auto gpus = node.gpus();
  return node.inventory == Inventory::complete && !node.tree.functions.empty() && !node.host.in_container &&
         !contains(to_lower(node.host.kernel), "microsoft") &&
         std::ranges::count(gpus, pci::k_vendor_nvidia, &pci::Function::vendor) == 0;
}

} // namespace

Results test_if_safe(const Root& root, const Node& node, const std::vector<pci::Address>& chosen,
                     const TestPlan& request, const TestAdvisers& advisers) {
  const auto stopped = [&](TestStop stop) { return begin_results(node, {.stops = {std::move(stop)}}); };
  if (surely_has_no_nvidia_gpu(node)) {
    return stopped({.reason = Reason::no_gpu, .message = "none is on the PCI bus"});
  }
  // One that may only be slow is asked again, under the longer deadline of the tests.
  if (node.driver.answer.is(Error::Kind::timed_out) && !advisers.driver_may_be_slow) {
    return stopped(
        {.reason = Reason::hang, .step = "asking NVML", .message = node.driver.answer.error().message});
  }
  advisers.progress("finding the devices", 0);
  const DeviceList survey = find_devices(root, chosen, request.deadline);
  Hazards hazards = advisers.hazards(node, survey.advertised);
  if (!std::ranges::all_of(survey.devices, &TestDevice::activity_known)) {
    hazards.reasons.emplace_back("NVML does not say whether the GPUs are in use");
  }
  const auto reasons = join(hazards.reasons, "; ");
  if (!reasons.empty() && !survey.devices.empty() && !advisers.agrees(reasons)) {
    return stopped({.reason = Reason::declined, .message = reasons, .translated = hazards.translated});
  }
  return run_tests(root, node, survey, request, advisers.progress);
}

} // namespace gpuvet::active
