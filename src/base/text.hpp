#pragma once

#include "base/lists.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuvet {

constexpr bool is_blank(char c) {
  return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

constexpr bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

constexpr bool is_alphanumeric(char c) {
  return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

// In the name of a host, a user or a container.
constexpr bool is_name_character(char c) {
  return is_alphanumeric(c) || c == '-' || c == '_' || c == '.';
}

// The value of a hexadecimal digit, or -1.
constexpr int hex_value(char c) {
  if (is_digit(c)) {
    return c - '0';
  }
  const int lower = c | 0x20;
  return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

constexpr bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool contains_any(std::string_view text, std::initializer_list<std::string_view> parts);

std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

// What follows the first `marker`, or nothing when there is none.
std::optional<std::string_view> after(std::string_view text, std::string_view marker);
// What precedes the first `marker`, or all of `text` when there is none.
std::string_view before(std::string_view text, std::string_view marker);
// The last component of a path.
std::string_view base_name(std::string_view path);

// Empty parts are kept.
std::vector<std::string_view> split(std::string_view text, char separator);
// A final newline starts no further line.
std::vector<std::string_view> split_lines(std::string_view text);
std::vector<std::string_view> split_words(std::string_view text);

std::string join(const std::vector<std::string>& parts, std::string_view separator);
// "a, b, c and 4 more".
std::string join_some(const std::vector<std::string>& parts, std::size_t most = 4);
// "1 port", "3 ports".
std::string count_of(std::size_t count, std::string_view noun);

// Both take the whole text, apart from surrounding blanks; parse_hex takes an optional 0x.
std::optional<std::uint64_t> parse_decimal(std::string_view text);
std::optional<std::uint64_t> parse_hex(std::string_view text);

// Replaces control characters and broken UTF-8, so that text from a machine cannot steer a terminal.
std::string printable(std::string_view text);

// No control characters but blanks, form feeds and the escape of colour codes.
bool is_plain_text(std::string_view bytes);

std::size_t edit_distance(std::string_view a, std::string_view b);
// The candidates that `word` is most likely a misspelling of.
std::vector<std::string> nearest_words(std::string_view word, const std::vector<std::string>& candidates);

} // namespace gpuvet
