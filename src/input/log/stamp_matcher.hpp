#pragma once

#include "input/log/log_line.hpp"

namespace gpuvet {

// Splits a line that is stamped as an earlier one was, apart from the digits of its time. Only for speed:
// where that is in any doubt, or the uptime has gone back, it gives nothing.
class StampMatcher {
public:
  void remember(const LogLine& line);
  std::string_view latest() const { return m_prefix; }
  // The result has no uptime, and lasts until the next call.
  const LogLine* split(std::string_view line);

private:
  std::string m_prefix;
  std::string m_free; // 0x0f under each digit that may change, so that only its upper half is compared
  LogLine m_line;
  std::size_t m_host_start = 0;
  std::size_t m_host_length = 0;
  std::size_t m_uptime_start = 0; // The size of the prefix, where going back means nothing.
};

} // namespace gpuvet
