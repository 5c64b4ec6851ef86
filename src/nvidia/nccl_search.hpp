#pragma once

#include "base/root.hpp"

#include <string>

// Most hosts have NCCL only inside a Python environment, where the loader does not look.
namespace gpuvet::nccl {

// The absolute path of the library that the user means: a file, its folder, or a Python environment.
Result<std::string> library_at(const Root& root, const std::string& place);

struct FoundLibrary {
  std::string path;     // empty when there is none
  bool trusted = false; // Only root and this process's user can have put it there.
};

// Looks in the active environment, in those of PATH, and in the system's Python. A trusted one comes first.
FoundLibrary search_python_environments(const Root& root);

} // namespace gpuvet::nccl
