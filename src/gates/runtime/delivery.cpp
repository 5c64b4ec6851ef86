// Did the right bytes arrive?

#include "gates/runtime/rules.hpp"
#include "model/messages/message.hpp"

#include <algorithm>

namespace gpuvet::runtime {
namespace {

Pairs pairs_where(const Results& results, const auto& matches) {
  Pairs pairs;
  for (const PairResult& pair : results.pairs) {
    if (std::invoke(matches, pair)) {
      pairs.push_back(&pair);
    }
  }
  return pairs;
}

void check_isolation(const active::DeviceResult& device, Findings& findings) {
  const auto add = [&](std::string summary, std::string expected, std::string observed,
                       std::vector<std::string> evidence) {
    findings.push_back({.id = "cuda-isolation",
                        .severity = Severity::fail,
                        .subjects = {device.address},
                        .summary = std::move(summary),
                        .expected = std::move(expected),
                        .observed = std::move(observed),
                        .evidence = std::move(evidence),
                        .advice =
                            "Do not share this machine between jobs. Look for a library that stands in for "
                            "libcuda.so.1 (LD_PRELOAD, /etc/ld.so.preload), or an MPS daemon, and then "
                            "reinstall the driver.",
                        .brief = "CUDA devices not isolated"});
  };
  if (device.visible != std::vector{device.uuid}) {
    add(fmt::format("A process limited to {} sees other devices.", device.uuid), "that device alone",
        count_of(device.visible.size(), "device"),
        {"it sees " + (device.visible.empty() ? "none" : join_some(device.visible))});
  }
  if (device.exceeded_share) {
    add(fmt::format("{} can allocate more than its share of memory.", device.uuid), "out of memory",
        "the allocation succeeded", {"its share is " + format_size(device.share.value_or(0))});
  }
}

void report_broken(const Results& results, const Cause& cause, const Pairs& pairs, Findings& findings) {
  Finding finding{.id = "p2p-data",
                  .severity = Severity::fail,
                  .subjects = ends_of(pairs),
                  .summary = fmt::format("CUDA reports success, but P2P does not deliver the data for {}{}.",
                                         pair_names(results, pairs), blame(cause)),
                  .expected = "the bytes that were sent",
                  .evidence = cause.evidence,
                  .advice = cause.advice,
                  .brief = "P2P delivers wrong data",
                  .follows = cause.follows};
  for (const PairResult* pair : pairs) {
    for (const auto& [method, transfer] : pair->transfers) {
      if (is_direct(method) && transfer.failed()) {
        finding.observed = finding.observed.empty() ? damage_text(transfer) : finding.observed;
        finding.evidence.push_back(
            fmt::format("{}, {}: {}", results.name(*pair), in_words(method), damage_text(transfer)));
      }
    }
  }
  findings.push_back(std::move(finding));
}

void report_unmapped(const Results& results, const Cause& cause, const Pairs& pairs, Findings& findings) {
  Finding finding{.id = "p2p-error",
                  .severity = Severity::fail,
                  .subjects = ends_of(pairs),
                  .summary = fmt::format("Peer access is advertised for {}, but cannot be enabled{}.",
                                         pair_names(results, pairs), blame(cause)),
                  .expected = "a mapping of the peer's memory",
                  .observed = pairs.front()->error,
                  .evidence = cause.evidence,
                  .advice = cause.advice,
                  .brief = "peer access cannot be enabled",
                  .follows = cause.follows};
  for (const PairResult* pair : pairs) {
    finding.evidence.push_back(results.name(*pair) + ": " + pair->error);
  }
  findings.push_back(std::move(finding));
}

bool shares_uplink(const PairResult* pair) {
  return pair->route.kind && pair->route.kind <= pci::RouteClass::pxb;
}

} // namespace

void check_devices(const Results& results, Findings& findings) {
  for (const active::DeviceResult& device : results.devices) {
    check_isolation(device, findings);
    if (device.kernel.failed()) {
      findings.push_back({.id = "cuda-kernel",
                          .severity = Severity::fail,
                          .subjects = {device.address},
                          .summary = fmt::format("A kernel on {} left wrong data in its own memory.",
                                                 device.share ? device.uuid : results.name(device.address)),
                          .expected = "the pattern that it wrote",
                          .observed = damage_text(device.kernel),
                          .evidence = {device.uuid + ": " + damage_text(device.kernel)},
                          .advice = "Take the GPU out of service. Undo any overclock, and read its ECC "
                                    "counts with `nvidia-smi -q -d ECC`.",
                          .brief = "kernel leaves wrong data",
                          .follows = {"xid"}});
    }
  }
}

void check_host_data(const Results& results, Findings& findings) {
  Finding finding{.id = "host-data",
                  .severity = Severity::fail,
                  .expected = "the bytes that were sent",
                  .brief = "host copies arrive damaged",
                  .follows = {"iommu-fault", "aer-errors"}};
  const auto note = [&](const std::string& who, active::Method method, const active::Transfer& transfer) {
    if (transfer.failed()) {
      finding.observed = damage_text(transfer);
      finding.evidence.push_back(fmt::format("{}, {}: {}", who, in_words(method), finding.observed));
    }
    return transfer.failed();
  };
  for (const active::GpuResult& gpu : results.gpus) {
    const auto failed = [&](const auto& entry) {
      return note(results.name(gpu.address), entry.first, entry.second);
    };
    if (std::ranges::count_if(gpu.transfers, failed) != 0) {
      finding.subjects.push_back(gpu.address);
    }
  }
  const Pairs staged = pairs_where(results, [&](const PairResult& pair) {
    const auto found = pair.transfers.find(active::Method::staged);
    return found != pair.transfers.end() && note(results.name(pair), found->first, found->second);
  });
  finding.subjects = finding.subjects.empty() ? ends_of(staged) : finding.subjects;
  if (!finding.subjects.empty()) {
    finding.summary = fmt::format("Transfers of {} arrive damaged with no P2P involved, so this is the link "
                                  "or the memory, not P2P routing.",
                                  gpu_names(results, finding.subjects));
    finding.advice =
        "Turning P2P off will not help. Reseat the card, replace its riser, or lower the slot's speed. "
        "If every GPU is affected, test the host's memory.";
    finding.board_advice = messages::k_board_advice;
    findings.push_back(std::move(finding));
  }
}

void check_p2p_data(const Results& results, Findings& findings) {
  const Pairs broken =
      pairs_where(results, [](const PairResult& pair) { return pair.broken() && pair.error.empty(); });
  for (const auto& [words, group] : group_by_cause(results, broken, Trouble::wrong_or_hung)) {
    report_broken(results, group.first, group.second, findings);
  }
  const Pairs unmapped = pairs_where(results, [](const PairResult& pair) { return !pair.error.empty(); });
  for (const auto& [words, group] : group_by_cause(results, unmapped, Trouble::unmapped)) {
    report_unmapped(results, group.first, group.second, findings);
  }
}

void check_p2p_coverage(const Results& results, Findings& findings) {
  const bool was_stopped = std::ranges::any_of(results.stops, [](const active::TestStop& stop) {
    return stop.reason == active::Reason::hang || stop.reason == active::Reason::crash ||
           stop.reason == active::Reason::error;
  });
  const Pairs unproven = pairs_where(
      results, [](const PairResult& pair) { return pair.advertised && !pair.verified() && !pair.broken(); });
  if (!unproven.empty() && !was_stopped) {
    findings.push_back(
        {.id = "p2p-unverified",
         .severity = Severity::unknown,
         .subjects = ends_of(unproven),
         .summary = fmt::format("Nothing shows that data arrives for {}.", pair_names(results, unproven)),
         .expected = "data checked by the GPU that received it",
         .observed = "no check",
         .evidence = {results.pasted
                          ? "p2pBandwidthLatencyTest times its copies, and never looks at what they deliver"
                          : "the results lack some of these pairs' tests"},
         .advice = "Run `gpuvet p2p` on that machine. A broken route can show full speed."});
  }
  const Pairs staged = pairs_where(results, std::not_fn(&PairResult::advertised));
  if (!staged.empty()) {
    findings.push_back(
        {.id = "p2p-staged",
         .severity = Severity::info,
         .subjects = ends_of(staged),
         .summary = fmt::format(
             "There is no P2P for {}: copies go through host memory.{}", pair_names(results, staged),
             std::ranges::any_of(staged, shares_uplink)
                 ? " GPUs below one switch share its uplink for that, and so can be slower than distant ones."
                 : ""),
         .expected = "peer access, where the work needs it",
         .observed = "none is advertised",
         .evidence = {"cuDeviceCanAccessPeer says no"},
         .advice = "This is normal for GeForce cards, mixed models and some chipsets."});
  }
  const Pairs unplaced = pairs_where(
      results, [](const PairResult& pair) { return !pair.route.kind && !pair.route.over_nvlink; });
  if (!unplaced.empty() && !results.pasted) {
    findings.push_back(
        {.id = "p2p-route-hidden",
         .severity = Severity::info,
         .subjects = ends_of(unplaced),
         .summary = fmt::format("{} the PCI tree, so no ceiling or cause can be given for {}.",
                                results.container ? "This container hides" : "sysfs does not show",
                                pair_names(results, unplaced)),
         .expected = "both GPUs and their bridges in /sys/bus/pci",
         .observed = "they are missing",
         .evidence = {"the data was checked all the same"},
         .advice = "Mount the host's /sys, which NCCL also needs to choose its routes."});
  }
}

} // namespace gpuvet::runtime
