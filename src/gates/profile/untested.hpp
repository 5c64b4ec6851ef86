#pragma once

#include "compare/profile.hpp"
#include "gates/finding.hpp"

namespace gpuvet {

inline constexpr const char* k_untested_id = "profile-untested";

// What only the GPU tests or the probe can show, unless they ran.
std::vector<UntestedPart> untested_parts(const Profile& profile, bool ran_tests, bool ran_probe);

// "13 floors and NCCL, which `check --active` tests"
std::string describe(const std::vector<UntestedPart>& parts);

// Adds these parts to the verdict's profile. If they are all that the profile has, the verdict is undecided.
void note_untested(const Profile& profile, bool ran_tests, bool ran_probe, Verdict& verdict);

} // namespace gpuvet
