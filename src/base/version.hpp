#pragma once

#include <string_view>

namespace gpuvet {

// Defined in a source that the build writes.
std::string_view program_version();
// Empty when the source was not a git checkout.
std::string_view program_commit();

} // namespace gpuvet
