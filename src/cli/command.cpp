#include "cli/command.hpp"

#include "base/text.hpp"

namespace gpuvet::cli {

Options operator+(Options first, const Options& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::vector<std::string> Arguments::all(const std::string& key) const {
  const auto found = m_values.find(key);
  return found == m_values.end() ? std::vector<std::string>{} : found->second;
}

std::string Arguments::text(const std::string& key, const std::string& fallback) const {
  const auto values = all(key);
  return values.empty() ? fallback : values.back();
}

Result<Duration> Arguments::duration(const std::string& key, Duration fallback) const {
  const auto parsed = has(key) ? parse_duration(text(key)) : fallback;
  if (!parsed || (has(key) && parsed->count() == 0)) {
    return invalid("{}: '{}' is not a length of time, such as 10s or 2m", key, text(key));
  }
  return *parsed;
}

Result<std::uint64_t> Arguments::number(const std::string& key, std::uint64_t fallback) const {
  const auto parsed = has(key) ? parse_decimal(text(key)) : fallback;
  if (!parsed) {
    return invalid("{}: '{}' is not a whole number", key, text(key));
  }
  return *parsed;
}

} // namespace gpuvet::cli
