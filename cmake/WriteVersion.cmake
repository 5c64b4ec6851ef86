# Run at every build. The file changes, and so is compiled again, only when the commit does.
execute_process(COMMAND git --git-dir=${SOURCE}/.git rev-parse --short=12 HEAD OUTPUT_VARIABLE commit
                OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
execute_process(COMMAND git --git-dir=${SOURCE}/.git show --no-patch --format=%cs HEAD OUTPUT_VARIABLE date
                OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT date)
  file(TIMESTAMP ${SOURCE}/CMakeLists.txt date %Y-%m-%d UTC)
endif()
file(CONFIGURE OUTPUT ${OUTPUT} CONTENT [[
#include "base/version.hpp"

std::string_view gpuvet::program_version() { return "${VERSION}"; }
std::string_view gpuvet::program_commit() { return "${commit}"; }
std::string_view gpuvet::program_date() { return "${date}"; }
]])
