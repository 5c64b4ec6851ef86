# Run at every build. The file changes, and so is compiled again, only when the commit does.
execute_process(COMMAND git --git-dir=${SOURCE}/.git rev-parse --short=12 HEAD OUTPUT_VARIABLE commit
                OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
file(CONFIGURE OUTPUT ${OUTPUT} CONTENT [[
#include "base/version.hpp"

std::string_view gpuvet::program_version() { return "${VERSION}"; }
std::string_view gpuvet::program_commit() { return "${commit}"; }
]])
