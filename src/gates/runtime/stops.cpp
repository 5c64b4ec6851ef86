// Tests that did not start, or did not end.

#include "gates/runtime/stops.hpp"

#include "gates/driver/rules.hpp"
#include "nvidia/cuda_abi.hpp"

#include <algorithm>

namespace gpuvet::runtime {
namespace {

using active::Reason;
using active::TestStage;
using active::TestStop;

constexpr std::pair<std::string_view, const char*> k_stop_briefs[] = {
    {"cuda-error", "a CUDA call failed"},         {"cuda-stub", "libcuda is a stub"},
    {"cuda-hang", "CUDA driver hangs"},           {"cuda-missing", "libcuda is missing"},
    {"cuda-device-count", "CUDA lacks a GPU"},    {"p2p-hang", "P2P transfer hangs"},
    {"p2p-error", "P2P transfer fails"},          {"nccl-hang", "NCCL collective hangs"},
    {"nccl-error", "NCCL collective fails"},      {"gpu-busy", "GPU in use, untested"},
    {"gpu-memory", "too little free memory"},     {"nccl-missing", "NCCL is not installed"},
    {"nccl-library", "NCCL library is unusable"},
};

std::string stop_brief(std::string_view id) {
  const auto* found = std::ranges::find_if(k_stop_briefs, [&](const auto& row) { return row.first == id; });
  return found == std::end(k_stop_briefs) ? "" : found->second;
}

std::string place_of(const Results& results, const TestStop& stop) {
  if (stop.subjects.size() == 2) {
    return fmt::format(" on {}->{}", results.name(stop.subjects[0]), results.name(stop.subjects[1]));
  }
  return stop.subjects.empty() ? "" : " on " + gpu_names(results, stop.subjects);
}

Wording fabric_failure(const Results& results, const TestStop& stop) {
  if (!stop.mismatch) {
    return {"cuda-error",
            Severity::fail,
            "CUDA cannot start (error 802), because Fabric Manager has not set up the NVSwitches.",
            "success",
            driver::fabric_manager_advice(results.driver),
            {},
            {"fabric-not-ready"}};
  }
  const auto& [manager, driver] = *stop.mismatch;
  return {"cuda-error",
          Severity::fail,
          fmt::format("Fabric Manager {} does not start with driver {}, so CUDA fails with error 802.",
                      manager, driver),
          "one version for both",
          driver::fabric_manager_advice(driver),
          {},
          {"fabric-not-ready"}};
}

Wording cuda_failure(const Results& results, const TestStop& stop) {
  using enum cuda::Status;
  Wording wording{
      "cuda-error",
      Severity::fail,
      fmt::format("CUDA failed at the step '{}'{}.", stop.step, place_of(results, stop)),
      "success",
      "Look for an Xid in the kernel log, and at the platform and driver gates of `gpuvet check`.",
      {},
      {"gpu-lost", "gpu-needs-reset", "ecc-uncorrectable", "iommu-fault", "xid"}};
  switch (static_cast<cuda::Status>(stop.code)) {
  case stub_library:
    return {"cuda-stub", Severity::fail,
            "The libcuda.so.1 that was loaded is the toolkit's stub, which can run nothing.",
            "the driver's library",
            "Take the toolkit's `stubs` folder out of LD_LIBRARY_PATH and /etc/ld.so.conf.d."};
  case out_of_memory:
    return {"gpu-memory", Severity::unknown,
            fmt::format("There is too little free memory to run the test{}.", place_of(results, stop)),
            "room for a context and two buffers of 1 MiB",
            "End whatever holds the memory (`nvidia-smi` lists it), and test again."};
  case device_unavailable:
    return {"gpu-busy", Severity::unknown, fmt::format("CUDA refuses a context{}.", place_of(results, stop)),
            "an idle GPU", "Its compute mode is exclusive or prohibited. See `nvidia-smi -q -d COMPUTE`."};
  case jit_missing:
  case jit_disabled:
    wording.severity = Severity::unknown;
    wording.advice =
        "gpuvet's kernels need the driver's libnvidia-ptxjitcompiler.so.1, and CUDA_DISABLE_PTX_JIT unset.";
    break;
  case ecc_uncorrectable:
    wording.summary = fmt::format("An uncorrectable memory error stopped the step '{}'{}.", stop.step,
                                  place_of(results, stop));
    wording.advice = "Drain the GPU, reset it and test again. If the error comes back, have it replaced.";
    wording.follows.insert(wording.follows.begin(), "soak-errors");
    break;
  case system_not_ready: return fabric_failure(results, stop);
  case driver_mismatch:
    wording.follows = {"driver-version"};
    wording.advice = "libcuda.so.1 and the kernel module come from different drivers. Reboot, or remove the "
                     "stray library.";
    break;
  case compat_unsupported:
    wording.advice =
        "libcuda.so.1 comes from a cuda-compat package, which this GPU does not support. Take its "
        "folder off the library path, or reboot if the driver has just been upgraded.";
    break;
  case no_device:
    wording.follows = {"gpu-lost", "bar-unassigned", "driver-unbound", "driver-error"};
    wording.advice =
        "CUDA finds no GPU. The driver gate of `gpuvet check` says why; a container needs /dev/nvidia*.";
    break;
  default: break;
  }
  return wording;
}

Wording peer_failure(const Results& results, const TestStop& stop, const PairResult& pair) {
  const Cause cause = find_cause(results, pair, Trouble::wrong_or_hung);
  const bool hung = stop.reason == Reason::hang;
  return {hung ? "p2p-hang" : "p2p-error",
          Severity::fail,
          fmt::format("Peer access is advertised, but the step '{}' {}{}{}.", stop.step,
                      hung ? "hung" : "failed", place_of(results, stop), blame(cause)),
          "a transfer that ends",
          fmt::format("{} {}", hung ? k_after_hang : "Testing stopped there.", cause.advice),
          cause.evidence,
          cause.follows};
}

Wording failure_of(const Results& results, const TestStop& stop) {
  const PairResult* pair =
      stop.subjects.size() == 2 ? results.pair(stop.subjects[0], stop.subjects[1]) : nullptr;
  if (stop.stage == TestStage::p2p && pair != nullptr) {
    return peer_failure(results, stop, *pair);
  }
  if (stop.stage == TestStage::nccl) {
    return nccl_failure(results, stop);
  }
  if (stop.reason == Reason::hang) {
    return {"cuda-hang",
            Severity::fail,
            fmt::format("The driver hung at the step '{}'{}.", stop.step, place_of(results, stop)),
            "an answer",
            fmt::format("{} If the machine is merely slow, raise --deadline.", k_after_hang),
            {},
            {"gpu-lost", "driver-hang", "iommu-fault", "xid"}};
  }
  return cuda_failure(results, stop);
}

Wording wording_of(const Results& results, const TestStop& stop) {
  switch (stop.reason) {
  case Reason::no_gpu:
    return {"active-skipped", Severity::unknown, "There is no NVIDIA GPU to test.", "a GPU",
            "`gpuvet topo` lists the devices."};
  case Reason::no_library:
    if (stop.stage == TestStage::nccl) {
      return nccl_library_problem(results, stop);
    }
    return {
        "cuda-missing", Severity::fail, "The CUDA driver library is missing, so no program can use the GPUs.",
        "libcuda.so.1",
        "Install the driver's compute libraries. A container needs `compute` in NVIDIA_DRIVER_CAPABILITIES."};
  case Reason::bad_library: return nccl_library_problem(results, stop);
  case Reason::declined:
    return {"active-declined", Severity::unknown,
            "Nothing was tested, because the test could hang or crash this machine.",
            "agreement to take the risk",
            fmt::format("Mend the cause first{}, or agree with --yes when the machine can afford a reboot.",
                        stop.translated ? " (see `sudo gpuvet plan --fix iommu-translated`)" : "")};
  case Reason::busy:
    return {"gpu-busy", Severity::unknown, "A GPU that is in use was not tested.", "an idle GPU",
            "Test when the work has ended, or choose the idle GPUs with --only. Beside a server that "
            "must keep running, `gpuvet check --runtime FILE` takes results saved earlier in this boot."};
  case Reason::hidden:
    return {
        "active-skipped", Severity::unknown, "A device that CUDA_VISIBLE_DEVICES hides was not tested.",
        "a test of every device",
        "Run `unset CUDA_VISIBLE_DEVICES`, and test again. To test only some GPUs, name them with --only."};
  case Reason::missing:
    return {"cuda-device-count",
            Severity::fail,
            "CUDA does not offer every GPU that the driver lists.",
            "the same GPUs as NVML's",
            "Look for an Xid in the kernel log, and at the device files and cgroup of a container.",
            {},
            {"gpu-lost", "xid"}};
  case Reason::skipped:
    if (stop.stage == TestStage::nccl && !results.nccl_library.empty()) {
      return nccl_library_problem(results, stop);
    }
    return {"active-skipped", Severity::info,
            fmt::format("{} was left out: {}.", stop.stage == TestStage::nccl ? "NCCL" : "A device",
                        stop.message),
            "a test", "Nothing to do, if that is meant."};
  case Reason::cut:
    return {"benchmark-incomplete", Severity::unknown,
            fmt::format("The output of {} is not complete.", stop.step), "all of the output",
            "Paste it from its first line to its last."};
  default: return failure_of(results, stop);
  }
}

} // namespace

void check_stops(const Results& results, Findings& findings) {
  for (const TestStop& stop : results.stops) {
    Wording wording = wording_of(results, stop);
    auto same = std::ranges::find(findings, wording.summary, &Finding::summary);
    if (same == findings.end()) {
      same = findings.insert(same, {.id = wording.id,
                                    .severity = wording.severity,
                                    .summary = std::move(wording.summary),
                                    .expected = std::move(wording.expected),
                                    .observed = stop.message.empty() ? "it stopped" : stop.message,
                                    .advice = std::move(wording.advice),
                                    .brief = stop_brief(wording.id),
                                    .follows = std::move(wording.follows)});
    }
    for (const pci::Address& subject : stop.subjects) {
      if (std::ranges::count(same->subjects, subject) == 0) {
        same->subjects.push_back(subject);
      }
    }
    const std::string where =
        stop.subjects.size() == 1 ? fmt::format("{}, {}", stop.subjects.front(), stop.step) : stop.step;
    const std::string line =
        where.empty() && !stop.message.empty() ? stop.message : where + ": " + stop.message;
    if (std::ranges::count(same->evidence, line) == 0) {
      same->evidence.push_back(line);
      append(same->evidence, wording.evidence);
    }
  }
}

} // namespace gpuvet::runtime
