#include "input/messages/matcher.hpp"

#include "base/scanner.hpp"
#include "model/messages/programs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <tuple>
#include <utility>

namespace gpuvet::messages {
namespace {

// A line is sampled: eight bytes at every fourth. So any eleven characters in a row hold one whole sample,
// and each pattern is indexed under the four samples that one such stretch of it can give.
constexpr std::size_t k_sample_size = 8;
constexpr std::size_t k_sample_stride = 4;
constexpr std::size_t k_anchor_size = k_sample_size + k_sample_stride - 1;

constexpr char folded(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c | 0x20) : c;
}

std::uint64_t sample_at(const char* bytes) {
  std::uint64_t sample = 0;
  std::memcpy(&sample, bytes, k_sample_size);
  return sample | 0x2020202020202020U; // Either case gives the same.
}

// Takes the text up to the next separator off `rest`.
std::string_view take_part(std::string_view& rest, char separator) {
  const auto part = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(part.size() + 1, rest.size()));
  return part;
}

bool is_word_character(char c) {
  return is_alphanumeric(c) || c == '_';
}

bool stands_at(std::string_view line, std::size_t at, std::string_view fragment) {
  return std::ranges::equal(line.substr(at, fragment.size()), fragment,
                            [](char a, char b) { return folded(a) == folded(b); });
}

// Where the fragment first stands, from `from` on, without cutting a number or, if `ends_word`, a word.
std::size_t find_fragment(std::string_view line, std::size_t from, std::string_view fragment,
                          bool ends_word) {
  const char first = folded(fragment.front());
  for (std::size_t at = from; at + fragment.size() <= line.size(); ++at) {
    if (folded(line[at]) != first || !stands_at(line, at, fragment)) {
      continue;
    }
    const char next = at + fragment.size() < line.size() ? line[at + fragment.size()] : ' ';
    const bool cuts_number = (is_digit(first) && at > 0 && is_digit(line[at - 1])) ||
                             (is_digit(fragment.back()) && is_digit(next));
    if (!cuts_number && !(ends_word && is_word_character(fragment.back()) && is_word_character(next))) {
      return at;
    }
  }
  return std::string_view::npos;
}

// The part of the line from the first fragment to the last.
std::optional<std::string_view> find_alternative(std::string_view line, std::string_view pattern,
                                                 bool whole_word) {
  std::optional<std::size_t> start;
  std::size_t end = 0;
  for (auto rest = pattern; !rest.empty();) {
    const auto fragment = take_part(rest, '*');
    if (fragment.empty()) {
      continue;
    }
    const auto at = find_fragment(line, end, fragment, whole_word && rest.empty() && !pattern.ends_with('*'));
    if (at == std::string_view::npos) {
      return std::nullopt;
    }
    start = start.value_or(at);
    end = at + fragment.size();
  }
  return start ? std::optional(line.substr(*start, end - *start)) : std::nullopt;
}

bool is_excluded(std::string_view line, const Message& row) {
  for (auto rest = row.unless; !rest.empty();) {
    if (find_alternative(line, take_part(rest, '|'), false)) {
      return true;
    }
  }
  return false;
}

// Gives the match the row of the number that follows it: " 802", ": 802" or " (802)".
bool follow_number(std::string_view rest, Match& match) {
  Scanner scanner(rest);
  scanner.take_while([](char c) { return contains(" :=([", {&c, 1}); });
  match.number = scanner.take_while(is_digit);
  const bool is_whole = scanner.done() || !is_word_character(scanner.rest().front());
  if (match.number.empty() || !is_whole) {
    return false;
  }
  match.row = find_message(fmt::format("{}-{}", match.row->id, match.number));
  return match.row != nullptr;
}

class MessageIndex {
public:
  MessageIndex() {
    constexpr std::size_t expected = 2816;
    m_alternatives.reserve(expected);
    m_samples.reserve(expected * k_sample_stride);
    m_samples.emplace_back(); // Index 0 ends a chain.
    for (const MessageList& list : all_messages()) {
      for (const Message& row : list.rows) {
        for (auto rest = row.pattern; !rest.empty();) {
          add({&row, list.is_kernels, take_part(rest, '|')});
        }
      }
    }
  }

  std::optional<Match> best_match(std::string_view line, Printer printer) const {
    std::optional<Match> best;
    Rank best_rank;
    for (const std::size_t index : candidates(line, printer)) {
      const Alternative& alternative = m_alternatives[index];
      Match match{alternative.row, alternative.is_kernels, alternative.pattern};
      const Rank rank = rank_of(match);
      if (best && rank <= best_rank) {
        continue;
      }
      const auto found = find_alternative(line, match.pattern, true);
      if (!found || is_excluded(line, *match.row)) {
        continue;
      }
      match.start = static_cast<std::size_t>(found->data() - line.data());
      if (!match.row->is_numbered || follow_number(line.substr(match.start + found->size()), match)) {
        best = match;
        best_rank = rank;
      }
    }
    return best;
  }

private:
  struct Alternative {
    const Message* row = nullptr;
    bool is_kernels = false;
    std::string_view pattern;
    std::string_view longest; // of its fragments
  };
  struct Sample {
    std::uint64_t bytes = 0;
    std::uint16_t alternative = 0;
    std::uint16_t offset = 0; // in the longest fragment
    std::uint32_t next = 0;
  };
  using Rank = std::tuple<bool, bool, std::size_t>;

  static constexpr int k_filter_bits = 18;
  static constexpr std::size_t k_chains = 4096;

  static std::size_t hash_of(std::uint64_t sample) {
    return (sample * 0x9e3779b97f4a7c15U) >> (64 - k_filter_bits);
  }

  // An error's words outrank its number, which CUDA has changed between versions.
  static Rank rank_of(const Match& match) {
    return {!match.row->is_wrapper, !match.row->is_numbered,
            match.pattern.size() - static_cast<std::size_t>(std::ranges::count(match.pattern, '*'))};
  }

  void add(Alternative alternative) {
    std::string_view& longest = alternative.longest;
    for (auto rest = alternative.pattern; !rest.empty();) {
      longest = std::ranges::max(longest, take_part(rest, '*'), {}, &std::string_view::size);
    }
    if (longest.size() < k_anchor_size) {
      return; // The tests find a row that its own pattern does not match.
    }
    // Many messages start alike, and their middles differ.
    const auto anchor = (longest.size() - k_anchor_size) / 2;
    for (auto offset = anchor; offset < anchor + k_sample_stride; ++offset) {
      const auto bytes = sample_at(&longest[offset]);
      const auto hash = hash_of(bytes);
      m_filter[hash / 64] |= std::uint64_t{1} << hash % 64;
      const auto next =
          std::exchange(m_chains[hash % k_chains], static_cast<std::uint32_t>(m_samples.size()));
      m_samples.push_back({bytes, static_cast<std::uint16_t>(m_alternatives.size()),
                           static_cast<std::uint16_t>(offset), next});
    }
    m_alternatives.push_back(alternative);
  }

  // Nearly all the time goes here, and the loop is tight only on its own.
  [[gnu::noinline]] std::size_t next_known_sample(std::string_view line, std::size_t at) const {
    for (; at + k_sample_size <= line.size(); at += k_sample_stride) {
      if (const auto hash = hash_of(sample_at(line.data() + at));
          (m_filter[hash / 64] >> hash % 64 & 1U) != 0) {
        return at;
      }
    }
    return std::string_view::npos;
  }

  // Each alternative whose longest fragment is in the line, once and in the table's order.
  std::vector<std::size_t> candidates(std::string_view line, Printer printer) const {
    std::vector<std::size_t> found;
    for (std::size_t at = next_known_sample(line, 0); at != std::string_view::npos;
         at = next_known_sample(line, at + k_sample_stride)) {
      const auto bytes = sample_at(&line[at]);
      const auto hash = hash_of(bytes);
      for (auto i = m_chains[hash % k_chains]; i != 0; i = m_samples[i].next) {
        if (m_samples[i].bytes != bytes) {
          continue;
        }
        const std::size_t index = m_samples[i].alternative;
        const Alternative& alternative = m_alternatives[index];
        if ((printer == Printer::kernel && !alternative.is_kernels) || at < m_samples[i].offset ||
            !stands_at(line, at - m_samples[i].offset, alternative.longest)) {
          continue;
        }
        if (const auto place = std::ranges::lower_bound(found, index);
            place == found.end() || *place != index) {
          found.insert(place, index);
        }
      }
    }
    return found;
  }

  std::vector<Alternative> m_alternatives;
  std::vector<Sample> m_samples;
  std::array<std::uint64_t, (std::size_t{1} << k_filter_bits) / 64> m_filter{};
  std::array<std::uint32_t, k_chains> m_chains{};
};

} // namespace

std::optional<Match> match_line(std::string_view line, Printer printer) {
  static const MessageIndex index;
  return index.best_match(line, printer);
}

} // namespace gpuvet::messages
