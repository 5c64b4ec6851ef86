#include "gates/waivers.hpp"

#include "base/text.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

// Profiles are in use whose waivers accept these failures without saying so. The list never grows.
constexpr std::string_view k_failures_waived_by_id =
    "bar-unassigned cuda-device-count cuda-error cuda-hang cuda-isolation cuda-kernel cuda-missing "
    "cuda-stub device-lost device-missing device-moved device-unexpected driver-error driver-hang "
    "driver-unbound driver-version errors-under-load fabric-not-ready gpu-lost gpu-unlisted host-data "
    "iommu-fault llm-answer llm-client llm-http llm-model llm-slow llm-stream llm-timeout llm-tls "
    "llm-unreachable mig-drift nccl-data nccl-diagnostics nccl-error nccl-hang no-gpu p2p-data p2p-error "
    "p2p-hang p2p-required p2p-slower-than-staged profile-mismatch xid";

// Who accepts a warm GPU has not accepted one that overheats. Codes name the very fault, so they say enough.
bool accepts_severity(const Waiver& waiver, const Finding& finding, Severity severity) {
  if (waiver.severity) {
    return severity <= *waiver.severity;
  }
  return severity != Severity::fail || !finding.codes.empty() ||
         std::ranges::count(split_words(k_failures_waived_by_id), finding.id) != 0;
}

bool names_its_devices(const Waiver& waiver, const Finding& finding) {
  const auto is_named = [&](const pci::Address& subject) {
    return std::ranges::count(waiver.devices, subject) != 0;
  };
  return waiver.devices.empty() ||
         (!finding.subjects.empty() && std::ranges::all_of(finding.subjects, is_named));
}

// Counts start again at each boot, so a failure in another boot is another failure.
bool is_tied_to_boot(const Finding& finding, std::string_view boot) {
  return finding.severity == Severity::fail && !finding.codes.empty() && !boot.empty();
}

bool names_its_faults(const Waiver& waiver, const Finding& finding, std::string_view boot) {
  const auto is_named = [&](const auto& logged) {
    const auto waived = waiver.codes.find(logged.first);
    return waived != waiver.codes.end() && logged.second <= waived->second;
  };
  return std::ranges::all_of(finding.codes, is_named) &&
         (!is_tied_to_boot(finding, boot) || (!waiver.boot.empty() && boot.starts_with(waiver.boot)));
}

std::string keys_that_would_waive(const Finding& finding, std::string_view boot) {
  constexpr std::size_t telling = 8;
  std::vector<std::string> codes;
  codes.reserve(finding.codes.size());
  for (const auto& [code, count] : finding.codes) {
    codes.push_back(fmt::format("\"{}\": {}", code, count));
  }
  return fmt::format("codes: {{{}}}{}", join(codes, ", "),
                     is_tied_to_boot(finding, boot) ? fmt::format(", boot: \"{}\"", boot.substr(0, telling))
                                                    : "");
}

} // namespace

void apply_profile_policy(const ProfileOutcome& profile, Finding& finding) {
  const Severity own_severity = finding.severity;
  // What was not seen stays undecided, whatever it would have weighed.
  if (const auto set = profile.severities.find(finding.id); set != profile.severities.end() &&
                                                            finding.severity != Severity::unknown &&
                                                            finding.severity != set->second) {
    finding.evidence.push_back(fmt::format("the profile makes this {}, where it would be {}",
                                           to_string(set->second), to_string(finding.severity)));
    finding.severity = set->second;
  }
  const Severity severity = std::min(own_severity, finding.severity);
  std::string hint;
  for (const Waiver& waiver : profile.waivers) {
    if (finding.severity == Severity::info || waiver.finding != finding.id ||
        !names_its_devices(waiver, finding)) {
      continue;
    }
    if (!accepts_severity(waiver, finding, severity)) {
      hint = " The profile's waiver accepts only a warning; it would accept this with `severity: fail`.";
    } else if (!names_its_faults(waiver, finding, profile.boot)) {
      hint = fmt::format(" The profile's waiver does not name this fault; it would with `{}`.",
                         keys_that_would_waive(finding, profile.boot));
    } else {
      finding.severity = Severity::info;
      finding.waiver = waiver;
      return;
    }
  }
  finding.advice += hint;
}

} // namespace gpuvet
