#include "gates/driver/rules.hpp"

#include <algorithm>

namespace gpuvet::driver {
namespace {

Finding hang_finding(const Node& node) {
  const bool about_nvlink = node.driver.stall == DriverStall::nvlink;
  const bool may_be_slow = may_be_starting_slowly(node);
  return {.id = "driver-hang",
          .severity = may_be_slow ? Severity::unknown : Severity::fail,
          .summary = may_be_slow ? "NVIDIA's driver did not finish in time. It may only be slow, as it is "
                                   "without persistence mode."
                                 : fmt::format("NVIDIA's driver did not answer {}in time.",
                                               about_nvlink ? "a question about NVLink " : ""),
          .expected = "an answer before the deadline",
          .observed = "a call that did not return",
          .evidence = {node.driver.answer.error().message},
          .advice = may_be_slow ? "Check again with --timeout 60s. `sudo nvidia-smi -pm 1` keeps the GPUs "
                                  "started, and makes every check quick."
                                : fmt::format("Look for Xids in `sudo dmesg`{} and reboot.",
                                              about_nvlink && !has_nvswitch(node)
                                                  ? ", make sure that each NVLink bridge is fully seated,"
                                                  : ""),
          .follows = {"xid"}};
}

Finding version_finding(const Driver& driver) {
  const auto or_unknown = [](const std::string& version) { return version.empty() ? "unknown" : version; };
  return {.id = "driver-version",
          .severity = driver.answer ? Severity::warn : Severity::fail,
          .summary = "NVIDIA's libraries and its kernel module come from different drivers.",
          .expected = "one version for both",
          .observed = fmt::format("module {}, library {}", or_unknown(driver.module_version),
                                  or_unknown(driver.library_version)),
          .evidence = {driver.answer ? "NVML started all the same" : driver.answer.error().message},
          .advice = "The driver was upgraded while the old module was loaded: reboot. If it stays, rebuild "
                    "the initramfs and remove the other installation."};
}

} // namespace

bool may_be_starting_slowly(const Node& node) {
  return node.driver.stall == DriverStall::slow && node.events(LogEvent::Kind::xid).empty();
}

Finding unseen_finding(const std::string& thing, const Error& error, std::string advice) {
  return {.id = "evidence-missing",
          .severity = Severity::unknown,
          .summary = fmt::format("Could not see {}.", thing),
          .expected = "all of it in the input",
          .observed = "not seen",
          .evidence = {error.message},
          .advice = std::move(advice)};
}

void check_answer(const Facts& facts, Findings& findings) {
  const Node& node = facts.node;
  const Driver& driver = node.driver;
  const auto gpus = expecting_driver(facts);
  const bool uses_nvidia = std::ranges::any_of(gpus, [](const auto* gpu) { return gpu->driver == "nvidia"; });
  if (facts.seen.collected && node.gpus().size() == node.named_gpus.size()) {
    return;
  }
  if (versions_differ(driver)) {
    findings.push_back(version_finding(driver));
    return;
  }
  if (driver.answer.is(Error::Kind::timed_out)) {
    findings.push_back(hang_finding(node));
    return;
  }
  // With no GPU bound there is nothing to answer for; an unbound one has its own finding.
  const bool knows_bindings = !node.gpus().empty() && std::ranges::all_of(gpus, [](const auto* gpu) {
    return gpu->driver.has_value();
  });
  if (driver.answer || (knows_bindings && !uses_nvidia) ||
      (!facts.seen.collected && driver.answer.is(Error::Kind::not_collected))) {
    return;
  }
  const Error& error = driver.answer.error();
  if (error.kind != Error::Kind::failed) {
    findings.push_back(unseen_finding("what NVIDIA's driver reports", error,
                                      error.kind == Error::Kind::denied
                                          ? "Run gpuvet as root, or as a user who may open /dev/nvidiactl."
                                          : "Install libnvidia-ml.so.1, which comes with the driver. A "
                                            "container needs NVIDIA's `utility` capability."));
    return;
  }
  findings.push_back(
      {.id = "driver-error",
       .severity = Severity::fail,
       .summary = "NVIDIA's management library could not reach the driver.",
       .expected = "a list of the GPUs",
       .observed = "an error",
       .evidence = {error.message},
       .advice =
           "Check that the module is loaded (`sudo modprobe nvidia`) and that /dev/nvidiactl exists, and "
           "read `sudo dmesg | grep NVRM`."});
}

} // namespace gpuvet::driver
