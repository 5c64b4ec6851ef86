#pragma once

#include "base/result.hpp"

#include <string>
#include <vector>

namespace gpuvet::cli {

// Makes harmless what the caller can hand down: closed standard descriptors, an ignored SIGCHLD, and entries
// of PATH or LD_LIBRARY_PATH that depend on the working directory. It may start the program again.
Result<> prepare_process(char** argv);

// The environment as NAME=VALUE, with both search paths as the caller gave them.
std::vector<std::string> callers_environment();

} // namespace gpuvet::cli
