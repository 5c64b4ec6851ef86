#pragma once

#include <string>

namespace gpuvet::messages {

// Joins the lines of a kernel's log that a mail program has wrapped. Any other text stays as it is.
std::string with_log_lines_rejoined(std::string text);

} // namespace gpuvet::messages
