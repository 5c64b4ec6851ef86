#include "pci/config_space.hpp"

#include "base/scanner.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gpuvet::pci {
namespace {

constexpr std::size_t k_row_length = 16;
constexpr std::size_t k_first_extended_row = 0x100;
constexpr std::size_t k_extended_row_size = 4 + 3 * k_row_length + 1; // with its newline

constexpr auto k_hex_values = [] {
  std::array<std::int16_t, 256> values{};
  for (std::size_t c = 0; c < values.size(); ++c) {
    values[c] = static_cast<std::int16_t>(hex_value(static_cast<char>(c)));
  }
  return values;
}();

} // namespace

std::string_view extended_rows(std::string_view text) {
  constexpr std::size_t size = k_extended_rows * k_extended_row_size;
  if (text.size() < size || !text.starts_with("100: ") ||
      !text.substr(size - k_extended_row_size).starts_with("ff0: ")) {
    return {};
  }
  for (std::size_t at = 0; at < size; at += k_extended_row_size) {
    if (text[at + 3] != ':' || text[at + k_extended_row_size - 1] != '\n') {
      return {};
    }
  }
  return text.substr(0, size);
}

bool ConfigSpace::defer_extended_rows(std::string_view text) {
  const auto found = extended_rows(text);
  m_deferred = found.empty() ? m_deferred : found;
  return !found.empty();
}

ConfigSpace ConfigSpace::from_rows(std::string_view text) {
  ConfigSpace config;
  for (const auto line : split_lines(text)) {
    config.add_row(line);
  }
  return config;
}

std::optional<std::uint32_t> ConfigSpace::dword(std::size_t offset) {
  offset &= ~std::size_t{3};
  if (offset >= k_size) {
    return std::nullopt;
  }
  if (!m_known[offset / 4] && !m_deferred.empty() && offset >= k_first_extended_row) {
    const std::size_t row = (offset - k_first_extended_row) / k_row_length;
    add_row(m_deferred.substr(row * k_extended_row_size, k_extended_row_size - 1));
  }
  if (!m_known[offset / 4] && m_fetch) {
    put(offset, m_fetch(offset, 4));
  }
  if (!m_known[offset / 4]) {
    return std::nullopt;
  }
  std::uint32_t value = 0;
  for (std::size_t i = 0; i < 4; ++i) {
    value |= std::uint32_t{m_bytes[offset + i]} << (8 * i);
  }
  return value;
}

std::optional<std::uint16_t> ConfigSpace::word(std::size_t offset) {
  const auto value = dword(offset);
  return value ? std::optional(static_cast<std::uint16_t>(*value >> (8 * (offset & 2)))) : std::nullopt;
}

std::optional<std::uint8_t> ConfigSpace::byte(std::size_t offset) {
  const auto value = dword(offset);
  return value ? std::optional(static_cast<std::uint8_t>(*value >> (8 * (offset & 3)))) : std::nullopt;
}

void ConfigSpace::put(std::size_t offset, std::string_view bytes) {
  if (offset % 4 != 0 || offset >= k_size) {
    return;
  }
  const std::size_t length = std::min(bytes.size(), k_size - offset) & ~std::size_t{3};
  std::copy_n(bytes.begin(), length, m_bytes.begin() + offset);
  for (std::size_t i = 0; i < length; i += 4) {
    m_known[(offset + i) / 4] = true;
  }
}

bool ConfigSpace::add_row(std::string_view line) {
  const auto digit = [](char c) { return k_hex_values[static_cast<unsigned char>(c)]; };
  const char* at = line.data();
  const char* const end = at + line.size();
  std::size_t offset = 0;
  for (; at != end && digit(*at) >= 0 && at - line.data() < 3; ++at) {
    offset = offset * 16 + static_cast<std::size_t>(digit(*at));
  }
  if (at - line.data() < 2 || at == end || *at != ':') {
    return false;
  }
  ++at;
  std::array<char, k_row_length> bytes{};
  std::size_t count = 0;
  for (; end - at >= 3 && count < bytes.size(); at += 3) {
    const int high = digit(at[1]);
    const int low = digit(at[2]);
    if (*at != ' ' || (high | low) < 0) {
      return false;
    }
    bytes[count++] = static_cast<char>(high * 16 + low);
  }
  // A cut line may end in half a byte.
  if (count == 0 || end - at > 2) {
    return false;
  }
  put(offset, {bytes.data(), count});
  return true;
}

std::string ConfigSpace::rows() const {
  std::string text;
  for (std::size_t offset = 0; offset < k_size; offset += 4) {
    if (!m_known[offset / 4]) {
      continue;
    }
    if (offset % k_row_length == 0 || !m_known[offset / 4 - 1]) {
      text += fmt::format("{}{:02x}:", text.empty() ? "" : "\n", offset);
    }
    for (std::size_t i = offset; i < offset + 4; ++i) {
      constexpr std::string_view digits = "0123456789abcdef";
      text += {' ', digits[m_bytes[i] >> 4], digits[m_bytes[i] & 0xf]};
    }
  }
  return text.empty() ? text : text + '\n';
}

} // namespace gpuvet::pci
