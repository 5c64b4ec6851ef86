#include "base/dates.hpp"

#include "base/scanner.hpp"

#include <fmt/format.h>

namespace gpuvet {

Date today() {
  return std::chrono::floor<std::chrono::days>(std::chrono::system_clock::now());
}

std::string format_date(Date date) {
  const std::chrono::year_month_day parts(date);
  return fmt::format("{:04}-{:02}-{:02}", static_cast<int>(parts.year()),
                     static_cast<unsigned>(parts.month()), static_cast<unsigned>(parts.day()));
}

std::optional<Date> parse_date(std::string_view text) {
  Scanner scanner(trim(text));
  const auto year = scanner.decimal<std::int16_t>();
  const auto month = scanner.skip("-") ? scanner.decimal<std::uint8_t>() : std::nullopt;
  const auto day = scanner.skip("-") ? scanner.decimal<std::uint8_t>() : std::nullopt;
  if (year < 1970 || !month || !day || !scanner.done()) {
    return std::nullopt;
  }
  const auto parts = std::chrono::year(*year) / *month / *day;
  return parts.ok() ? std::optional(Date(parts)) : std::nullopt;
}

std::string format_time(std::chrono::system_clock::time_point time) {
  const Date date = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::hh_mm_ss clock(std::chrono::floor<std::chrono::seconds>(time - date));
  return fmt::format("{}T{:02}:{:02}:{:02}Z", format_date(date), clock.hours().count(),
                     clock.minutes().count(), clock.seconds().count());
}

} // namespace gpuvet
