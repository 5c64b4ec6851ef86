#include "compare/versions.hpp"

#include "base/text.hpp"

#include <algorithm>
#include <array>
#include <span>

namespace gpuvet {
namespace {

using VersionOrder = std::partial_ordering;
using VersionParts = std::span<const std::string>;

struct DatedVersion {
  std::vector<std::string> parts; // runs of digits, without leading zeros, and runs of letters
  std::optional<std::array<std::uint64_t, 3>> date;
};

// SMBIOS has mm/dd/yyyy, and two digits mean a year of the 1900s. Much firmware ignores that last rule.
std::optional<std::array<std::uint64_t, 3>> smbios_date(std::string_view word) {
  const auto fields = split(word, '/');
  if (fields.size() != 3) {
    return std::nullopt;
  }
  const auto month = parse_decimal(fields[0]);
  const auto day = parse_decimal(fields[1]);
  const auto year = parse_decimal(fields[2]);
  if (!month || !day || !year || *month > 12 || *day > 31) {
    return std::nullopt;
  }
  return std::array{*year < 100 ? *year + 2000 : *year, *month, *day};
}

DatedVersion dated_version(std::string_view whole) {
  DatedVersion version;
  auto text = to_lower(trim(whole));
  const auto last_word = text.rfind(' ') + 1;
  version.date = smbios_date(std::string_view(text).substr(last_word));
  text.resize(version.date ? last_word : text.size());
  char previous = ' ';
  for (const char c : text) {
    if (is_alphanumeric(c)) {
      if (!is_alphanumeric(previous) || is_digit(c) != is_digit(previous)) {
        version.parts.emplace_back();
      }
      std::string& part = version.parts.back();
      part.resize(part == "0" ? 0 : part.size());
      part += c;
    }
    previous = c;
  }
  if (!version.parts.empty() && version.parts.front() == "v") {
    version.parts.erase(version.parts.begin());
  }
  return version;
}

bool is_number_part(const std::string& part) {
  return is_digit(part.front());
}

// How a version that goes on with `rest` stands to the one that ends there.
VersionOrder order_of_longer(VersionParts rest, bool starts_with_number) {
  if (std::ranges::all_of(rest, is_number_part)) {
    return std::ranges::count(rest, "0") == std::ssize(rest) ? VersionOrder::equivalent
                                                             : VersionOrder::greater;
  }
  const std::string& word = rest.front();
  if (word == "rc" || word == "beta" || word == "alpha" || word == "pre") {
    return VersionOrder::less;
  }
  // Supermicro's 1.4a follows 1.4, but Gigabyte's F31a may come before F31 or after it.
  return rest.size() == 1 && word.size() == 1 && starts_with_number ? VersionOrder::greater
                                                                    : VersionOrder::unordered;
}

VersionOrder order_parts(VersionParts first, VersionParts second) {
  const auto [a, b] = std::ranges::mismatch(first, second);
  if (a == first.end() && b == second.end()) {
    return VersionOrder::equivalent;
  }
  if (first.empty() || second.empty()) {
    return VersionOrder::unordered;
  }
  if (b == second.end()) {
    return order_of_longer({a, first.end()}, is_number_part(first.front()));
  }
  if (a == first.end()) {
    // NOLINTNEXTLINE(clang-diagnostic-zero-as-null-pointer-constant): this is how an order is reversed.
    return 0 <=> order_of_longer({b, second.end()}, is_number_part(first.front()));
  }
  if (is_number_part(*a) && is_number_part(*b)) {
    return a->size() != b->size() ? a->size() <=> b->size() : *a <=> *b;
  }
  // A letter after a number counts builds. One in front names a family, or a beta.
  const bool count_builds = a != first.begin() && is_number_part(*std::prev(a)) && a->size() == 1 &&
                            b->size() == 1 && !is_number_part(*a) && !is_number_part(*b);
  return count_builds ? VersionOrder(*a <=> *b) : VersionOrder::unordered;
}

} // namespace

std::partial_ordering order_versions(std::string_view first, std::string_view second) {
  const DatedVersion a = dated_version(first);
  const DatedVersion b = dated_version(second);
  const VersionOrder by_number = order_parts(a.parts, b.parts);
  if (!a.date || !b.date || a.date == b.date) {
    return by_number;
  }
  // HPE keeps one name, such as U32, for all of a board's releases.
  const VersionOrder by_date = *a.date <=> *b.date;
  const bool numbers_decide = std::is_lt(by_number) || std::is_gt(by_number);
  return !numbers_decide || by_number == by_date ? by_date : VersionOrder::unordered;
}

} // namespace gpuvet
