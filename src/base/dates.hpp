#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace gpuvet {

using Date = std::chrono::sys_days;

// All in UTC.
Date today();
std::string format_date(Date date); // "2026-01-31"
std::optional<Date> parse_date(std::string_view text);
std::string format_time(std::chrono::system_clock::time_point time); // "2026-01-31T12:00:00Z"

} // namespace gpuvet
