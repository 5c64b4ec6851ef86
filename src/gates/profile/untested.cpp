#include "gates/profile/untested.hpp"

#include "base/text.hpp"

namespace gpuvet {

std::vector<UntestedPart> untested_parts(const Profile& profile, bool ran_tests, bool ran_probe) {
  std::vector<std::string> tests;
  if (!profile.floors.empty()) {
    tests.push_back(count_of(profile.floors.size(), "floor"));
  }
  if (profile.nccl) {
    tests.emplace_back("NCCL");
  }
  std::vector<UntestedPart> parts;
  if (!tests.empty() && !ran_tests) {
    parts.push_back({Gate::runtime, join_some(tests), "--active"});
  }
  if (profile.has_application && !ran_probe) {
    parts.push_back({Gate::application, "the application section", "--url"});
  }
  return parts;
}

std::string describe(const std::vector<UntestedPart>& parts) {
  std::vector<std::string> phrases;
  phrases.reserve(parts.size());
  for (const UntestedPart& part : parts) {
    phrases.push_back(fmt::format("{}, which `check {}` tests", part.what, part.option));
  }
  return join(phrases, "; ");
}

void note_untested(const Profile& profile, bool ran_tests, bool ran_probe, Verdict& verdict) {
  ProfileOutcome outcome = verdict.profile().value_or(ProfileOutcome{});
  const auto parts = untested_parts(profile, ran_tests, ran_probe);
  // Waivers and severities are reason enough to give a profile to a passive check.
  const bool was_used = !outcome.expectations.empty() || !profile.mig.empty() || !profile.waivers.empty() ||
                        !profile.severities.empty() || (ran_probe && profile.has_application) ||
                        (ran_tests && profile.cuda_devices);
  outcome.untested = parts;
  verdict.set_profile(std::move(outcome));
  if (was_used || parts.empty()) {
    return;
  }
  verdict.add(parts.front().gate, "profile",
              {{.id = k_untested_id,
                .severity = Severity::unknown,
                .summary = fmt::format("Nothing in the profile was tested. It has only {}.", describe(parts)),
                .expected = "a test of what the profile asks for",
                .observed = "none ran",
                .evidence = {fmt::format("the {} gate did not run", to_string(parts.front().gate))},
                .advice = fmt::format("Check again with {}, or leave out --profile.",
                                      join_some(list_of(parts, &UntestedPart::option))),
                .brief = "profile not tested"}});
}

} // namespace gpuvet
