#pragma once

#include "base/descriptor.hpp"

#include <string>
#include <vector>

namespace gpuvet {

// What messages call a path that the user gave: "stdin" for "-".
std::string input_name(const std::string& path);
// A file, or stdin for "-". One that is known to hold more than `limit` bytes is an error.
Result<Descriptor> open_input(const std::string& path, std::size_t limit);
Failure input_too_large(const std::string& path, std::size_t limit);
// A whole file, or stdin for "-". More than `limit` bytes is an error.
Result<std::string> read_file(const std::string& path, std::size_t limit);

// Replaces the file as a whole and syncs it and its folder, so that a failure or a crash leaves the earlier
// content. A link at `path` is replaced, not followed. A device or pipe is refused.
Result<> write_file(const std::string& path, std::string_view bytes, unsigned mode);
// The same for a file that the user named. A new one follows the umask, and one that replaces or copies
// another is no more readable than that was.
Result<> write_output(const std::string& path, std::string_view bytes, const std::string& copy_of = {});
Result<> sync_folder_of(const std::string& path);

// Both follow links.
bool is_regular_file(const std::string& path);
bool is_folder(const std::string& path);

// Sorted names, without "." and "..".
Result<std::vector<std::string>> list_folder(const std::string& path);

} // namespace gpuvet
