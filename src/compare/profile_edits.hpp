#pragma once

#include "compare/profile.hpp"

namespace gpuvet {

// The profile that a capture replaces.
struct EarlierProfile {
  Profile profile;
  Yaml file;
  std::string text;
};

// Gives a captured profile the earlier name, revision, review date, owners, least versions and need for NCCL.
void keep_choices(const EarlierProfile& earlier, Profile& captured);

// What a capture cannot derive, with its comments. Floors are kept unless they were measured again, or the
// GPUs are others.
ProfileSections kept_sections(const EarlierProfile& earlier, const Profile& captured);

// The keys of `earlier` that say something else in `now`.
std::vector<std::string> replaced_keys(const Yaml& earlier, const Yaml& now);

} // namespace gpuvet
