// The driver refuses to give a GPU's remapped rows while it has MIG instances. It still logs each remapping.

#include "gates/driver/rules.hpp"
#include "gates/health/rules.hpp"

#include <algorithm>

namespace gpuvet::health {
namespace {

constexpr int k_xid_row_remapped = 63;
constexpr int k_xid_remap_failed = 64;

// A restart completes a pending remapping, but does not cure a failed one.
const LogEvent* logged_remapping(const Node& node, const DriverGpu& gpu) {
  const auto is_xid = [&](const LogEvent& event, int number) {
    return event.kind == LogEvent::Kind::xid && event.number == number && event.device == gpu.address;
  };
  for (const LogEvent* event : node.events(LogEvent::Kind::xid)) {
    if (is_xid(*event, k_xid_row_remapped) || is_xid(*event, k_xid_remap_failed)) {
      return event;
    }
  }
  const auto past = std::ranges::find_if(
      node.history.faults, [&](const PastFault& fault) { return is_xid(fault.event, k_xid_remap_failed); });
  return past == node.history.faults.end() ? nullptr : &past->event;
}

} // namespace

bool hides_remaps(const DriverGpu& gpu) {
  return gpu.mig_enabled == true && gpu.health.vitals.is_unsupported(Vital::remap_failed);
}

void check_hidden_remaps(const Facts& facts, Findings& findings) {
  driver::GpuList suspect{facts.node};
  driver::GpuList quiet{facts.node};
  for (const auto& [index, gpu] : facts.node.driver.gpus) {
    if (!hides_remaps(gpu)) {
      continue;
    }
    if (const LogEvent* event = logged_remapping(facts.node, gpu)) {
      suspect.add(index, fmt::format("Xid {} in the log", event->number));
    } else if (facts.seen.whole_log) {
      quiet.add(index, "no Xid 63 or 64 in the log");
    }
  }
  const auto report = [&](const driver::GpuList& list, Severity severity, std::string_view meaning,
                          const char* advice) {
    if (!list.indices.empty()) {
      list.report(findings,
                  {.id = "row-remap-hidden",
                   .severity = severity,
                   .summary = fmt::format("MIG hides the remapped rows of {}. {}", list.names(), meaning),
                   .expected = "no pending or failed remapping",
                   .observed = "the driver does not say",
                   .advice = advice,
                   .brief = "MIG hides remapped rows"});
    }
  };
  report(suspect, Severity::warn, "The log shows a bad row, whose repair may be pending or have failed.",
         "Drain the GPU and remove its MIG instances. `sudo gpuvet check` then says whether to reset or "
         "replace it.");
  report(quiet, Severity::info, "The log shows no bad row, but an older failure would not be seen.",
         "Run `sudo gpuvet check` when the GPU next has no MIG instances.");
}

} // namespace gpuvet::health
