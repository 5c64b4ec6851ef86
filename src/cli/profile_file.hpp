#pragma once

#include "compare/profile_edits.hpp"

// The file that `profile capture` writes.
namespace gpuvet::cli {

// Nothing when `path` holds no profile.
std::optional<EarlierProfile> read_earlier_profile(const std::string& path);

// What the file held becomes FILE.previous, and what that held gets the next free number.
Result<> save_profile(const std::string& path, const std::string& text);

// Says what was carried over into `text`, and what was not.
void tell_profile_changes(const EarlierProfile& earlier, const ProfileSections& kept,
                          const std::string& text);

} // namespace gpuvet::cli
