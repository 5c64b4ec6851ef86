#include "gates/application/answer_text.hpp"

#include "base/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gpuvet::application {
namespace {

constexpr std::size_t k_longest_unit = 16;

// Rules, tables, indentation and round numbers repeat these in honest text.
bool is_filler(std::string_view unit) {
  return unit.find_first_not_of(" \t\n-=_*#.~|:+0,") == std::string_view::npos || unit == "\u2500";
}

// NaN logits make greedy sampling pick token 0, which is "!" in many vocabularies; other corruption sticks on
// some other token. A model that merely rambles repeats whole sentences, and those are longer than a unit.
std::optional<std::string> repetition(std::string_view text) {
  for (std::size_t period = 1; period <= k_longest_unit; ++period) {
    std::size_t start = 0;
    for (std::size_t end = period; end <= text.size(); ++end) {
      if (end < text.size() && text[end] == text[end - period]) {
        continue;
      }
      const auto unit = text.substr(start, period);
      const std::size_t length = end - start;
      const std::size_t repeats = length / period;
      const bool is_all = length == text.size() && repeats >= (period == 1 && !is_digit(unit[0]) ? 4 : 8);
      const bool is_most = 2 * length >= text.size() && repeats >= 12;
      if (is_all || (is_filler(unit) ? is_most && length > 160 : is_most || repeats >= 24)) {
        return fmt::format("it repeats {} {} times", excerpt(unit), repeats);
      }
      start = end - period + 1;
    }
  }
  return std::nullopt;
}

std::size_t broken_characters(std::string_view text) {
  constexpr std::string_view replacement = "\ufffd";
  const auto controls = std::ranges::count_if(text, [](char c) { return (c & 0xe0) == 0 && !is_blank(c); });
  return controls + (text.size() - replace_all(text, replacement, "").size()) / replacement.size();
}

} // namespace

std::optional<std::string> degeneracy(std::string_view text, Proof proof) {
  text = trim(text);
  // A token limit can cut one character in half.
  if (const auto broken = broken_characters(text); broken >= 4 && broken * 50 >= text.size()) {
    return fmt::format("it has {} broken or control characters", broken);
  }
  auto flaw = repetition(text);
  return !flaw && is_salad(text, proof) ? "it is a salad of unrelated tokens" : flaw;
}

std::optional<std::string> degeneracy(const probe::Reply& reply, Proof proof) {
  if (spoken_text(reply).empty()) {
    return "it is empty";
  }
  const auto flaw = degeneracy(reply.text, proof);
  return flaw ? flaw : degeneracy(reply.reasoning, proof);
}

bool has_phrase(std::string_view text, std::string_view phrase) {
  const auto haystack = to_lower(text);
  const auto needle = to_lower(phrase);
  const auto joins = [&](std::size_t at) {
    return at != 0 && at < haystack.size() && is_alphanumeric(haystack[at - 1]) &&
           is_alphanumeric(haystack[at]);
  };
  for (auto at = haystack.find(needle); at != std::string::npos; at = haystack.find(needle, at + 1)) {
    if (!joins(at) && !joins(at + needle.size())) {
      return true;
    }
  }
  return false;
}

std::string_view spoken_text(const probe::Reply& reply) {
  return trim(trim(reply.text).empty() ? reply.reasoning : reply.text);
}

std::string excerpt(std::string_view text) {
  auto length = std::min<std::size_t>(text.size(), 60);
  while (length < text.size() && (text[length] & 0xc0) == 0x80) {
    ++length;
  }
  return fmt::format("\"{}{}\"", printable(replace_all(text.substr(0, length), "\n", " ")),
                     length < text.size() ? "..." : "");
}

} // namespace gpuvet::application
