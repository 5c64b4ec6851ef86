// NCCL runs that did not start, or did not end.

#include "gates/runtime/stops.hpp"

#include <algorithm>

namespace gpuvet::runtime {
namespace {

using active::Reason;
using active::TestStop;

Cause nccl_cause(active::NcclFault fault) {
  switch (fault) {
  case active::NcclFault::multicast:
    return {
        .words =
            "NVLink multicast cannot be set up, as after Fabric Manager was restarted without a GPU reset",
        .advice =
            "Stop nvidia-fabricmanager, reset the GPUs with `sudo nvidia-smi -r` and start it again, or "
            "reboot. Until then, set NCCL_NVLS_ENABLE=0. Copies between pairs do not need multicast.",
        .follows = {"fabric-not-ready", "fabric-unhealthy"}};
  case active::NcclFault::gpudirect:
    return {
        .words = "the NIC cannot reach GPU memory, as when ACS or the IOMMU is on its route",
        .advice =
            "Run `sudo gpuvet check`, which judges each route between a GPU and a NIC. Until that is mended, "
            "set NCCL_NET_GDR_LEVEL=0.",
        .follows = {"iommu-fault", "acs-redirect", "iommu-translated", "guest-rdma"}};
  case active::NcclFault::shared_memory: break;
  }
  return {"/dev/shm is too small", "Enlarge /dev/shm; for a container, with --shm-size."};
}

// NCCL's own warning outranks the run with P2P disabled, since that run has no multicast either.
Cause find_nccl_cause(const Results& results, const TestStop& stop) {
  for (const active::NcclRun& run : results.nccl) {
    if (run.variant == stop.variant && run.fault) {
      return nccl_cause(*run.fault);
    }
  }
  const active::NcclRun* control = results.run(active::Variant::p2p_disabled);
  if (control != nullptr && control->transfer.outcome == active::Outcome::delivered) {
    return {.advice = fmt::format("`gpuvet p2p` names the pair and the reason. Until that is mended, set {}.",
                                  settings_without_p2p(results)),
            .evidence = {has_multicast(results)
                             ? "with P2P and NVLink multicast disabled it works, so one of them is the cause"
                             : "with P2P disabled it works, so P2P is the cause"},
            .follows = {"p2p-hang", "p2p-data", "iommu-fault", "iommu-translated", "acs-redirect",
                        "p2p-doubtful"}};
  }
  return {
      .advice = "Run `gpuvet p2p`. If every pair passes, look at the size of /dev/shm; on NVSwitch machines, "
                "stop Fabric Manager, reset the GPUs and start it again.",
      .follows = {"gpu-lost", "gpu-needs-reset", "ecc-uncorrectable", "p2p-hang", "p2p-data",
                  "fabric-not-ready", "rdma-link-lost", "iommu-fault", "iommu-translated", "acs-redirect"}};
}

} // namespace

Wording nccl_failure(const Results& results, const TestStop& stop) {
  const bool hung = stop.reason == Reason::hang;
  const bool is_plain_job = results.pasted && stop.variant == active::Variant::as_is;
  Cause cause = find_nccl_cause(results, stop);
  for (const active::NcclRun& run : results.nccl) {
    if (run.variant == stop.variant) {
      std::ranges::remove_copy(run.warnings, std::back_inserter(cause.evidence), stop.message);
    }
  }
  return {hung ? "nccl-hang" : "nccl-error",
          Severity::fail,
          fmt::format("NCCL {}{}{}.", hung ? "hung" : "failed",
                      is_plain_job ? "" : fmt::format(" at the step '{}'", stop.step), blame(cause)),
          "a collective that ends",
          hung ? fmt::format("{} {}", k_after_hang, cause.advice) : cause.advice,
          cause.evidence,
          cause.follows};
}

Wording nccl_library_problem(const Results& results, const TestStop& stop) {
  std::vector<std::string> evidence;
  if (!results.nccl_library.empty()) {
    evidence.push_back("the library is " + results.nccl_library);
  }
  if (stop.reason != Reason::bad_library) {
    const bool is_note = stop.reason == Reason::skipped;
    const bool is_untrusted = !evidence.empty();
    return {is_note ? "active-skipped" : "nccl-missing",
            is_note ? Severity::info : Severity::unknown,
            is_untrusted
                ? "NCCL was not tested, because another user could replace the only copy that was found."
                : "NCCL is not installed, so it was not tested.",
            "libnccl.so.2",
            is_untrusted
                ? "If you trust that library, name it with --nccl-library."
                : "Install it, or name the library or the Python environment that your programs use with "
                  "--nccl-library.",
            evidence};
  }
  if (!stop.variant) { // No run had begun.
    return {"nccl-library",
            Severity::unknown,
            "The NCCL library cannot be loaded. That is no sign of a fault in the hardware.",
            "a library that loads",
            "Install it again, or put the libraries that it needs on LD_LIBRARY_PATH. `gpuvet nccl "
            "--nccl-library PATH` tests another copy.",
            evidence};
  }
  if (!results.driver.empty()) {
    evidence.push_back("the driver is " + results.driver);
  }
  return {
      "nccl-library",
      results.pasted ? Severity::fail : Severity::unknown,
      "The NCCL library does not fit this driver or these GPUs. That is no sign of a fault in the hardware.",
      "a library that is built for this driver's CUDA and these GPUs",
      "`nvidia-smi` shows the newest CUDA that the driver supports. Install a build of NCCL for that, as in "
      "nvidia-nccl-cu12 for CUDA 12, or update the driver. `gpuvet nccl --nccl-library PATH` tests another "
      "copy.",
      evidence};
}

} // namespace gpuvet::runtime
