#include "evidence/evidence.hpp"

#include "base/text.hpp"

namespace gpuvet {

const Reading& Evidence::put(std::string path, Reading reading) {
  return m_entries.insert_or_assign(std::move(path), std::move(reading)).first->second;
}

const Reading& Evidence::get(std::string_view path) const {
  static const Reading not_collected = failure(Error::Kind::not_collected, "not in the input");
  const auto entry = m_entries.find(path);
  return entry == m_entries.end() ? not_collected : entry->second;
}

std::string Evidence::text(std::string_view path) const {
  const auto& reading = get(path);
  return reading ? std::string(trim(*reading)) : std::string();
}

std::optional<std::uint64_t> Evidence::decimal(std::string_view path) const {
  return parse_decimal(text(path));
}

std::optional<std::uint64_t> Evidence::hex(std::string_view path) const {
  return parse_hex(text(path));
}

std::string Evidence::link_name(std::string_view path) const {
  return std::string(base_name(text(link_key(path))));
}

std::vector<std::string> Evidence::list(std::string_view path) const {
  const auto& reading = get(list_key(path));
  if (!reading) {
    return {};
  }
  const auto names = split_lines(*reading);
  return {names.begin(), names.end()};
}

} // namespace gpuvet
