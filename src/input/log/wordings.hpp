// Tells the kernel's messages from other text by their own words.
#pragma once

#include "base/scanner.hpp"
#include "pci/function.hpp"

#include <algorithm>
#include <span>

namespace gpuvet {

constexpr bool is_driver_character(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || c == '_' || c == '-';
}

[[gnu::always_inline]] inline bool starts_with_one_of(std::string_view text,
                                                      std::span<const std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return Scanner(text).skip(start); });
}

// For a line with no stamp, as from `dmesg -t`.
bool is_bare_kernel_message(std::string_view line);
// For what follows a stamp like dmesg's, which needs less proof.
bool reads_like_kernel(std::string_view message);
// Where a message starts that no other program words in this way.
std::optional<std::size_t> find_kernel_wording(std::string_view text);

// What a driver's name says of its device; nothing for one that binds to anything.
std::optional<pci::Role> role_of_driver(std::string_view driver);

} // namespace gpuvet
