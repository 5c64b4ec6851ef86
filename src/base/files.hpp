#pragma once

#include "base/result.hpp"

#include <string>
#include <vector>

namespace gpuvet {

// A whole file, or stdin for "-". More than `limit` bytes is an error.
Result<std::string> read_file(const std::string& path, std::size_t limit);

// Sorted names, without "." and "..".
Result<std::vector<std::string>> list_folder(const std::string& path);

} // namespace gpuvet
