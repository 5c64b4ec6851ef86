#pragma once

#include <bitset>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gpuvet {

// One of the kernel's messages, and what stood before it in its line.
struct LogLine {
  enum class Form { bare, record, uptime, date, tag };
  using Forms = std::bitset<5>;

  Form form = Form::bare;
  std::string_view prefix;
  std::string_view message;
  std::string_view host;               // only syslog and the journal name it
  std::optional<std::uint64_t> uptime; // in seconds, where syslog repeats it
  bool is_wrapped = false;             // Another program has put something before the log's own stamp.
};

// rsyslog's "message repeated 12 times: [ text]".
constexpr std::string_view k_repeats_start = "message repeated ";
std::string repeated_message(std::string_view message, std::size_t count);

// Finds the message behind any prefix, up to the line's first double quote. Other programs stamp their lines
// much as dmesg does, so such a line must read like the kernel's unless its form is `trusted`.
std::optional<LogLine> split_log_line(std::string_view line, LogLine::Forms trusted);

// Whether the text starts with "hh:mm:ss".
bool starts_with_clock(std::string_view text);

} // namespace gpuvet
