#include "input/log/stamp_matcher.hpp"

#include "base/scanner.hpp"

#include <algorithm>
#include <cstring>

namespace gpuvet {
namespace {

constexpr std::size_t k_word_size = sizeof(std::uint64_t);

std::uint64_t word_at(std::string_view text, std::size_t at) {
  std::uint64_t word = 0;
  std::memcpy(&word, &text[at], k_word_size);
  return word;
}

// "[ T123]" goes on with the stamp, and the journal can put "host kernel: " after it.
bool may_extend_stamp(std::string_view message) {
  const auto second_word = message.substr(message.find(' ') + 1);
  const bool is_label = message.size() > 2 && message[1] >= 'A' && message[2] >= 'A' &&
                        !contains(message.substr(0, message.find(']')), ":");
  return is_blank(message.front()) || (message.front() == '[' && !is_label) || message.front() == '<' ||
         Scanner(message).skip("kern") || Scanner(second_word).skip("kernel: ");
}

} // namespace

void StampMatcher::remember(const LogLine& line) {
  m_prefix = line.prefix;
  m_line.form = line.form;
  m_host_start = line.host.empty() ? 0 : static_cast<std::size_t>(line.host.data() - line.prefix.data());
  m_host_length = line.host.size();
  m_uptime_start = line.uptime ? std::min(m_prefix.find('['), m_prefix.size()) : m_prefix.size();
  m_free.resize(m_prefix.size());
  std::ranges::transform(m_prefix, m_free.begin(), [](char c) { return is_digit(c) ? '\x0f' : '\0'; });
  m_free.replace(m_host_start, m_host_length, m_host_length, '\0');
  if (line.form == LogLine::Form::record) { // Its first number tells who wrote it.
    std::fill_n(m_free.begin(), m_prefix.find(','), '\0');
  }
}

const LogLine* StampMatcher::split(std::string_view line) {
  const std::size_t length = m_prefix.size();
  if (length < k_word_size || line.size() <= length) {
    return nullptr;
  }
  std::uint64_t differences = 0;
  for (std::size_t next = 0; next < length; next += k_word_size) {
    const std::size_t at = std::min(next, length - k_word_size);
    differences |= (word_at(line, at) ^ word_at(m_prefix, at)) & ~word_at(m_free, at);
  }
  const auto prefix = line.substr(0, length);
  if (differences != 0 || prefix.substr(m_uptime_start) < std::string_view(m_prefix).substr(m_uptime_start) ||
      may_extend_stamp(line.substr(length))) {
    return nullptr;
  }
  prefix.copy(m_prefix.data() + m_uptime_start, length, m_uptime_start);
  m_line.prefix = prefix;
  m_line.message = line.substr(length);
  m_line.host = prefix.substr(m_host_start, m_host_length);
  return &m_line;
}

} // namespace gpuvet
