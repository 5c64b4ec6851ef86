#pragma once

#include <string_view>

namespace gpuvet {

// Defined in a source that the build writes.
std::string_view program_version();
// Empty when the source was not a git checkout.
std::string_view program_commit();
// Of that commit, or else of the source files, as 2024-12-31.
std::string_view program_date();

} // namespace gpuvet
