#pragma once

#include "gates/finding.hpp"
#include "gates/profile/observation.hpp"

namespace gpuvet {

// Also refuses a waiver for an unknown finding, and a bad `application` section.
Result<Profile> load_profile(const std::string& path);

// Adds the expectations, and a finding for each that is not met.
void hold_against_profile(const Observation& seen, const Profile& profile, Date date, Verdict& verdict);

// The same for what the GPU tests found. With `all_tests`, one that the profile needs may not be left out.
void hold_tests_against_profile(const Observation& seen, const active::Results& results,
                                const Profile& profile, bool all_tests, Verdict& verdict);

} // namespace gpuvet
