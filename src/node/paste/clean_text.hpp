#pragma once

#include "base/result.hpp"

#include <string>

namespace gpuvet {

// Undoes what terminals, editors and browsers do to text: UTF-16, a byte-order mark, colour codes and
// no-break spaces. Binary data is an error.
Result<std::string> clean_text(std::string bytes);

} // namespace gpuvet
