// A soak as its parent sees it: who does what, Ctrl-C, and what the workers say together.

#include "measure/gpu/soak_load.hpp"

#include <algorithm>
#include <array>
#include <csignal>

namespace gpuvet::active {
namespace {

SoakBoard* volatile interruptible_soak = nullptr;
volatile std::sig_atomic_t soak_signal = 0;

// While this lives, Ctrl-C and SIGTERM let the workers end their pass, so that there is a report.
class SoakSignals {
public:
  explicit SoakSignals(SoakBoard& board) {
    interruptible_soak = &board;
    soak_signal = 0;
    struct sigaction action{};
    action.sa_handler = [](int number) {
      soak_signal = number;
      interruptible_soak->ending = true;
    };
    action.sa_flags = SA_RESTART;
    for (auto& [number, earlier] : m_earlier) {
      if (::sigaction(number, nullptr, &earlier) == 0 && earlier.sa_handler != SIG_IGN) {
        ::sigaction(number, &action, nullptr);
      }
    }
  }
  SoakSignals(const SoakSignals&) = delete;
  SoakSignals& operator=(const SoakSignals&) = delete;

  // A change that is under way has its own handler, and must hear of the signal too.
  ~SoakSignals() {
    for (const auto& [number, earlier] : m_earlier) {
      ::sigaction(number, &earlier, nullptr);
      if (number == soak_signal && earlier.sa_handler != SIG_DFL) {
        (void)std::raise(number);
      }
    }
  }

  // For a worker, which gets what the terminal sends too, and should not meet it inside the driver.
  void ignore() const {
    for (const auto& [number, earlier] : m_earlier) {
      (void)std::signal(number, SIG_IGN);
    }
  }

private:
  using Action = struct sigaction;
  std::array<std::pair<int, Action>, 2> m_earlier{{{SIGINT, {}}, {SIGTERM, {}}}};
};

// A process can use one MIG device at most, and peers must be in one process.
std::vector<SoakShare> deal_soak_shares(const std::vector<TestDevice>& devices,
                                        const std::vector<Ends>& pairs) {
  std::vector<SoakShare> shares{{.pairs = pairs}};
  for (const TestDevice& device : devices) {
    if (device.mig_share) {
      const bool is_first = &device == &*std::ranges::find(devices, device.address, &TestDevice::address);
      shares.push_back({.devices = {device}, .watches = is_first});
    } else {
      shares.front().devices.push_back(device);
    }
  }
  std::erase_if(shares, [](const SoakShare& share) { return share.devices.empty(); });
  for (std::size_t number = 0; number < shares.size(); ++number) {
    shares[number].number = number;
  }
  return shares;
}

void add_soak_share(Results& results, const SoakShare& share, Results found) {
  Soak& soak = *results.soak;
  // A worker that never reported has still to count as unfinished.
  const Soak part =
      std::exchange(found.soak, {}).value_or(Soak{.devices = list_of(share.devices, [](const TestDevice& it) {
                                                    return SoakedDevice{.uuid = it.uuid,
                                                                        .address = it.address,
                                                                        .mig = it.mig_share.has_value()};
                                                  })});
  soak.devices.insert(soak.devices.end(), part.devices.begin(), part.devices.end());
  soak.gpus.insert(soak.gpus.end(), part.gpus.begin(), part.gpus.end());
  results.merge(std::move(found));
}

} // namespace

Results soak_devices(const Launch& launch, const std::vector<TestDevice>& devices,
                     const std::vector<Ends>& pairs) {
  const Duration planned = *launch.request.soak;
  Results results{.soak = Soak{.planned_seconds = std::chrono::duration<double>(planned).count()}};
  const auto shared = share_with_workers<SoakBoard>();
  if (!shared) {
    results.stops.push_back({.reason = Reason::crash, .message = shared.error().message});
    return results;
  }
  SoakBoard& board = **shared;
  const auto shares = deal_soak_shares(devices, pairs);
  board.workers = shares.size();
  const SoakSignals signals(board);
  auto found =
      supervise_all({.deadline = launch.request.deadline, .progress = launch.progress, .planned = planned},
                    shares.size(), [&](std::size_t number, Reporter& reporter) {
                      signals.ignore();
                      auto outcome = load_devices({launch.root, launch.node, launch.request, reporter},
                                                  shares[number], board);
                      if (!outcome) {
                        board.ending = true;
                      }
                      return outcome;
                    });
  for (std::size_t i = 0; i < shares.size(); ++i) {
    add_soak_share(results, shares[i], std::move(found[i]));
  }
  Soak& soak = *results.soak;
  soak.interrupted = soak_signal != 0 && !soak.finished();
  std::ranges::stable_sort(soak.devices, {}, &SoakedDevice::address);
  return results;
}

} // namespace gpuvet::active
