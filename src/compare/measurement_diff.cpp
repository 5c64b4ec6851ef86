#include "base/units.hpp"
#include "compare/diff.hpp"
#include "model/active/results.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

using active::Results;
using active::Spread;

// Compares the results of one GPU, pair or run.
struct SubjectDiff {
  Diff& diff;
  std::string subject;
  std::optional<pci::Address> address;

  void words(std::string_view property, Weight weight, const std::string& before,
             const std::string& after) const {
    diff.compare({Difference::Kind::changed, weight, subject, address, std::string(property)}, before, after);
  }

  void figure(std::string_view property, Weight weight, const Spread& before, const Spread& after,
              std::string (*show)(double)) const {
    diff.differences.push_back({Difference::Kind::changed,
                                weight,
                                subject,
                                address,
                                std::string(property),
                                show(before.median),
                                show(after.median),
                                {},
                                share_moved({.spread = before}, {.spread = after})});
  }

  void transfer(std::string_view name, const active::Transfer& before, const active::Transfer& after) const {
    const auto state = [](const active::Transfer& it) {
      return it.failed()                                ? "wrong data"
             : it.outcome == active::Outcome::delivered ? "delivered"
                                                        : "not checked";
    };
    if (before.failed() != after.failed()) {
      words(name, Weight::high, state(before), state(after));
    } else if (before.rate && after.rate && !before.failed() &&
               beyond_noise(*before.rate, *after.rate, k_rate_noise)) {
      figure(name, after.rate->median < before.rate->median ? Weight::medium : Weight::low, *before.rate,
             *after.rate, format_rate);
    }
  }

  // A brief run has fewer methods than a full one, which is no difference between the machines.
  void transfers(const active::Transfers& before, const active::Transfers& after) const {
    for (const auto& [method, earlier] : before) {
      if (after.contains(method)) {
        transfer(in_words(method), earlier, after.at(method));
      }
    }
  }
};

void diff_pair(const active::PairResult& before, const active::PairResult& after,
               const SubjectDiff& subject) {
  const auto access = [](const active::PairResult& pair) {
    return !pair.advertised ? "none" : pair.error.empty() ? "offered" : "fails";
  };
  const auto microseconds = [](double seconds) { return fmt::format("{:.2f} us", seconds * 1e6); };
  subject.words("peer access", Weight::high, access(before), access(after));
  subject.transfers(before.transfers, after.transfers);
  if (before.latency && after.latency && beyond_noise(*before.latency, *after.latency, k_latency_noise)) {
    subject.figure("latency", Weight::low, *before.latency, *after.latency, microseconds);
  }
}

void diff_gpus_and_pairs(const Results& before, const Results& after, Diff& diff) {
  std::size_t gpus = 0;
  for (const active::GpuResult& gpu : before.gpus) {
    if (const auto address = later_address(before, after, gpu.address)) {
      SubjectDiff{diff, after.name(*address), address}.transfers(gpu.transfers,
                                                                 after.gpu(*address)->transfers);
      ++gpus;
    }
  }
  std::vector<PairRates> pairs;
  for (const active::PairResult& pair : before.pairs) {
    const auto from = later_address(before, after, pair.from);
    const auto to = later_address(before, after, pair.to);
    if (const active::PairResult* later = from && to ? after.pair(*from, *to) : nullptr) {
      diff_pair(pair, *later, {diff, after.name(*later), from});
      pairs.push_back({after.name(*later), route_kind(pair.route, later->route),
                       pair_rate(before, pair.from, pair.to), pair_rate(after, *from, *to)});
    }
  }
  diff.routes = by_route(pairs);
  if (gpus != std::max(before.gpus.size(), after.gpus.size()) ||
      pairs.size() != std::max(before.pairs.size(), after.pairs.size())) {
    diff.not_compared.insert("GPUs and pairs that only one side tested");
  }
}

void diff_nccl(const Results& before, const Results& after, Diff& diff) {
  using enum active::Variant;
  for (const auto variant : {as_is, p2p_forced, p2p_disabled}) {
    const active::NcclRun* earlier = before.run(variant);
    const active::NcclRun* later = after.run(variant);
    const auto name = fmt::format("NCCL {}", in_words(variant));
    if (earlier == nullptr && later == nullptr) {
      continue;
    }
    const auto workload = [](const active::NcclRun* run) {
      return std::tie(run->collective, run->ranks, run->transfer.bytes);
    };
    if (earlier == nullptr || later == nullptr ||
        (workload(earlier) != workload(later) && earlier->transfer.failed() == later->transfer.failed())) {
      diff.not_compared.insert(name);
      continue;
    }
    const SubjectDiff subject{diff, name};
    subject.transfer(later->collective, earlier->transfer, later->transfer);
    if (!earlier->transports.empty() && !later->transports.empty()) {
      subject.words("transport", Weight::medium, transport_kinds(*earlier), transport_kinds(*later));
    }
  }
}

} // namespace

void diff_measurements(const Node& before, const Node& after, const Alarms& alarms, Diff& diff) {
  const Results* earlier = before.measurements.active.get();
  const Results* later = after.measurements.active.get();
  if (earlier == nullptr || later == nullptr) {
    if (earlier != later) {
      diff.not_compared.insert("the results of GPU tests");
    }
    return;
  }
  const SubjectDiff whole{diff, "GPU tests"};
  if (alarms.of_gpu_tests) {
    whole.words("findings", Weight::high, alarms.of_gpu_tests(*earlier), alarms.of_gpu_tests(*later));
  }
  if (earlier->cuda_devices && later->cuda_devices) {
    whole.words("CUDA devices", Weight::high, std::to_string(*earlier->cuda_devices),
                std::to_string(*later->cuda_devices));
  }
  diff_gpus_and_pairs(*earlier, *later, diff);
  diff_nccl(*earlier, *later, diff);
}

} // namespace gpuvet
