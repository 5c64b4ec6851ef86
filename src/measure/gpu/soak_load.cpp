// The load of a soak. It goes in cycles: all free memory, then the links to the host, then those to peers.

#include "measure/gpu/soak_load.hpp"

#include "measure/gpu/free_memory.hpp"
#include "measure/gpu/schedule.hpp"
#include "measure/gpu/soak_watch.hpp"

#include <algorithm>

namespace gpuvet::active {
namespace {

// Memory gets most of a cycle, because its passes keep every GPU busy and so make the heat.
constexpr double k_longest_cycle = 15;
constexpr double k_fewest_cycles = 4;
constexpr double k_memory_share = 0.6;
constexpr double k_host_share = 0.1;
constexpr double k_peer_share = 0.3;

constexpr double k_seconds_between_looks = 0.5;
constexpr std::uint64_t k_looks_at_once = 3; // Even the shortest soak can then tell a lasting slowdown.
// Where a route crawls at 0.1 GB/s, a transfer still ends within the default deadline.
constexpr std::size_t k_largest_soak_buffer = 256 * k_mib;
// The driver needs a little for its page tables, and a desktop must go on working.
constexpr std::size_t k_memory_left = 128 * k_mib;
constexpr std::size_t k_memory_left_for_display = k_gib;

struct LoadedDevice {
  const TestDevice* device;
  const CudaSession* session;
  FreeMemory memory;
  void* pinned;
  SoakedDevice result;
};

class SoakLoad {
public:
  SoakLoad(const Bench& bench, const SoakShare& share, SoakBoard& board)
      : m_bench(bench), m_share(share), m_board(board),
        m_planned(std::chrono::duration<double>(*bench.request.soak).count()),
        m_cycle(std::min(k_longest_cycle, m_planned / k_fewest_cycles)) {}

  Result<> prepare(const std::vector<CudaSession>& sessions) {
    for (std::size_t i = 0; i < sessions.size(); ++i) {
      const TestDevice& device = m_share.devices[i];
      step("pinning host memory", device);
      auto memory = TRY(FreeMemory::open(sessions[i]));
      void* pinned = TRY(sessions[i].pin(host_buffer_size(sessions[i])));
      m_devices.push_back(
          {&device,
           &sessions[i],
           std::move(memory),
           pinned,
           {.uuid = device.uuid, .address = device.address, .mig = device.mig_share.has_value()}});
    }
    m_bench.reporter.step("starting NVML");
    if (m_share.watches) {
      m_nvml = nvml::Nvml::load(m_bench.root);
    }
    if (m_nvml && m_bench.reporter.patiently([&] { return m_nvml->init(); })) {
      for (const TestDevice& device : m_share.devices) {
        step("asking NVML", device);
        if (auto watch = SoakWatch::begin(*m_nvml, device.address)) {
          m_watches.push_back(std::move(*watch));
        }
      }
    }
    return {};
  }

  // The first cycle is always whole, so that a soak that finishes has covered everything.
  Result<> run() {
    m_last_tick = std::chrono::steady_clock::now();
    Result<> outcome;
    do {
      outcome = run_cycle();
      m_has_cycled = true;
      if (outcome) {
        count_errors();
      } else { // A further step would take the blame for the error.
        std::ranges::for_each(m_watches, &SoakWatch::count_errors);
      }
      report();
    } while (outcome && goes_on());
    for (LoadedDevice& device : m_devices) {
      device.result.finished = outcome && m_covered_all && m_seconds >= m_planned;
    }
    report();
    return outcome;
  }

private:
  Result<> run_cycle() {
    TRY(load_memory());
    TRY(load_host_links());
    TRY(load_peer_links());
    m_covered_all = m_covered_all || !m_board.ending;
    return {};
  }

  void step(std::string_view what, const TestDevice& device) const {
    m_bench.reporter.step(device.mig_share ? fmt::format("{} of {}", what, device.uuid) : std::string(what),
                          {device.address});
  }

  // The time for which gpuvet was suspended is no soak.
  bool goes_on() {
    const auto now = std::chrono::steady_clock::now();
    const std::chrono::duration<double> tick = now - std::exchange(m_last_tick, now);
    m_seconds += std::min<std::chrono::duration<double>>(tick, m_bench.request.deadline).count();
    if (m_share.number == 0 && m_seconds >= m_next_progress) {
      m_next_progress = m_seconds + k_seconds_between_looks;
      const unsigned hottest = m_board.hottest;
      m_bench.reporter.progress(fmt::format("soak: {} left{}",
                                            soak_time(std::max(m_planned - m_seconds, 0.0)),
                                            hottest != 0 ? fmt::format(", up to {} C", hottest) : ""),
                                m_seconds / m_planned);
    }
    return !m_board.ending && (!m_has_cycled || m_seconds < m_planned);
  }

  // At least once, unless the soak is over.
  Result<> repeat_for(double seconds, const std::function<Result<>()>& work) {
    for (const double end = m_seconds + seconds; goes_on();) {
      TRY(work());
      if (!goes_on() || m_seconds >= end) {
        break;
      }
    }
    return {};
  }

  Result<> load_memory() {
    m_bench.reporter.enter(TestStage::device);
    for (LoadedDevice& it : m_devices) {
      TRY(it.memory.take(it.device->display ? k_memory_left_for_display : k_memory_left,
                         [&] { step("taking the free memory", *it.device); }));
    }
    TRY(repeat_for(k_memory_share * m_cycle, [&]() -> Result<> {
      do {
        TRY(pass_over_memory());
      } while (m_looks < k_looks_at_once && !m_board.ending);
      return {};
    }));
    // Enabling peer access maps every allocation, and BAR1 may have no room for them all.
    for (LoadedDevice& it : m_devices) {
      TRY(it.memory.give_back([&] { step("freeing the memory", *it.device); }));
    }
    return {};
  }

  Result<> pass_over_memory() {
    for (LoadedDevice& it : m_devices) {
      step("checking the free memory", *it.device);
      TRY(it.memory.start_pass());
    }
    if (m_looks < k_looks_at_once || m_seconds >= m_next_look) {
      look_at_heat();
    }
    for (LoadedDevice& it : m_devices) {
      step("checking the free memory", *it.device);
      it.result.memory = TRY(it.memory.end_pass());
      ++it.result.passes;
      end_if(it.result.memory.failed());
    }
    return {};
  }

  Result<> load_host_links() {
    m_bench.reporter.enter(TestStage::host);
    return repeat_for(k_host_share * m_cycle, [&]() -> Result<> {
      for (const Method method : {Method::to_gpu, Method::from_gpu}) {
        TRY(move(
            list_of(m_devices, [&](const auto& it) { return job_with_host(method, *it.session, it.pinned); }),
            &SoakedDevice::host_bytes));
      }
      return {};
    });
  }

  Result<> load_peer_links() {
    m_bench.reporter.enter(TestStage::p2p);
    const auto rounds = plan_rounds(list_of(m_share.pairs, [&](const Ends& ends) {
      return claims_of(m_bench.node, ends.first, ends.second, Traffic::untimed);
    }));
    for (std::size_t i = 0; i < rounds.size() && goes_on(); ++i) {
      const auto pairs = list_of(rounds[i], [&](std::size_t index) { return m_share.pairs[index]; });
      TRY(set_peer_access(pairs, true));
      TRY(repeat_for(k_peer_share * m_cycle / static_cast<double>(rounds.size()), [&]() -> Result<> {
        for (const Method method : {Method::copy, Method::write, Method::read}) {
          const auto job_of = [&](const Ends& ends) {
            return job_between(method, *at(ends.first).session, *at(ends.second).session);
          };
          TRY(move(list_of(pairs, job_of), &SoakedDevice::peer_bytes));
        }
        return {};
      }));
      TRY(set_peer_access(pairs, false));
    }
    return {};
  }

  Result<> set_peer_access(const std::vector<Ends>& pairs, bool enabled) {
    for (const auto& [from, to] : pairs) {
      m_bench.reporter.step(enabled ? "enabling peer access" : "disabling peer access", {from, to});
      const CudaSession& session = *at(from).session;
      auto* const peer = at(to).session->context();
      TRY(session.make_current());
      TRY(enabled ? session.driver().cuCtxEnablePeerAccess(peer, 0U)
                  : session.driver().cuCtxDisablePeerAccess(peer));
    }
    return {};
  }

  Result<> move(std::vector<Job> jobs, std::uint64_t SoakedDevice::* total) {
    TRY(Mover(m_bench.reporter).verify_whole(jobs));
    for (const Job& job : jobs) {
      SoakedDevice& result = at(job.subjects.front()).result;
      result.*total += job.result.bytes;
      if (job.result.failed() && !result.fault) {
        result.fault = {job.method, job.subjects.size() == 2 ? std::optional(job.subjects[1]) : std::nullopt,
                        job.result};
      }
      end_if(job.result.failed());
    }
    return {};
  }

  LoadedDevice& at(const pci::Address& address) {
    return *std::ranges::find(m_devices, address,
                              [](const LoadedDevice& it) { return it.session->address(); });
  }

  void look_at_heat() {
    ++m_looks;
    m_next_look = m_seconds + k_seconds_between_looks;
    for (SoakWatch& watch : m_watches) {
      m_bench.reporter.step("asking NVML", {watch.seen().address});
      watch.look_at_heat();
      m_board.hottest = std::max(m_board.hottest.load(), watch.seen().hottest.value_or(0));
      end_if(watch.seen().must_rest());
    }
  }

  void count_errors() {
    m_bench.reporter.enter(TestStage::device);
    for (SoakWatch& watch : m_watches) {
      m_bench.reporter.step("asking NVML", {watch.seen().address});
      watch.count_errors();
      end_if(watch.seen().must_rest());
    }
  }

  // A fault is reported at once, because the next call may hang.
  void end_if(bool is_fault) {
    if (is_fault) {
      m_board.ending = true;
      report();
    }
  }

  void report() {
    for (LoadedDevice& device : m_devices) {
      device.result.seconds = m_seconds;
    }
    m_bench.reporter.report({.soak = Soak{.devices = list_of(m_devices, &LoadedDevice::result),
                                          .gpus = list_of(m_watches, &SoakWatch::seen)}});
  }

  const Bench& m_bench;
  const SoakShare& m_share;
  SoakBoard& m_board;
  double m_planned;
  double m_cycle;
  std::vector<LoadedDevice> m_devices;
  Result<nvml::Nvml> m_nvml = failure(Error::Kind::not_collected, "another worker watches this GPU");
  std::vector<SoakWatch> m_watches;
  std::chrono::steady_clock::time_point m_last_tick;
  double m_seconds = 0;
  double m_next_look = 0;
  double m_next_progress = 0;
  std::uint64_t m_looks = 0;
  bool m_has_cycled = false;
  bool m_covered_all = false;
};

} // namespace

Result<> load_devices(const Bench& bench, const SoakShare& share, SoakBoard& board) {
  const auto uuids = list_of(share.devices, &TestDevice::uuid);
  // The driver serves one at a time, and dozens of MIG devices that start together would pass the deadline.
  bench.reporter.wait_until([&] { return board.ready == share.number || board.ending; });
  if (board.ending) {
    return {};
  }
  bench.reporter.enter(TestStage::device);
  const auto driver = TRY(start_cuda(bench.root, bench.reporter, uuids));
  const auto sessions =
      TRY(open_sessions(driver, uuids, std::min(bench.request.size, k_largest_soak_buffer), bench.reporter));
  SoakLoad load(bench, share, board);
  TRY(load.prepare(sessions));
  // A device that shares its memory with another must have its context before that one takes the rest.
  ++board.ready;
  bench.reporter.wait_until([&] { return board.ready == board.workers || board.ending; });
  return load.run();
}

} // namespace gpuvet::active
