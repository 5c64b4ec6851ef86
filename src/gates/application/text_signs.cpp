#include "gates/application/text_signs.hpp"

#include "base/text.hpp"

#include <bit>
#include <set>

namespace gpuvet::application {
namespace {

// Any other script is known by its block of 128 code points.
enum Script : char32_t { no_script, latin, greek, cyrillic, arabic, korean, east_asian, other_script };

struct ScriptRange {
  char32_t first;
  char32_t last;
  Script script;
};

// Japanese mixes kana with Chinese characters, so they count as one script.
constexpr ScriptRange k_script_ranges[] = {
    {0x80, 0xbf, no_script},         {0xd7, 0xd7, no_script},        {0xc0, 0x36f, latin},
    {0x370, 0x3ff, greek},           {0x400, 0x52f, cyrillic},       {0x600, 0x6ff, arabic},
    {0x750, 0x77f, arabic},          {0x964, 0x965, no_script},      {0xf00, 0x109f, other_script},
    {0x1200, 0x1dff, other_script},  {0x1e00, 0x1eff, latin},        {0x1f00, 0x1fff, greek},
    {0x2000, 0x2bff, no_script},     {0x3000, 0x303f, no_script},    {0x3040, 0x9fff, east_asian},
    {0xac00, 0xd7af, korean},        {0xa000, 0xabff, other_script}, {0xfb50, 0xfdff, arabic},
    {0xfe00, 0xffff, no_script},     {0x1d400, 0x1faff, no_script},  {0x20000, 0x3ffff, east_asian},
    {0x10000, 0x1d3ff, other_script}};

constexpr std::string_view k_linking_words[] = {"the", "of",   "and", "to",   "a",  "in", "is",
                                                "are", "that", "for", "with", "it", "as", "was"};
constexpr std::string_view k_english_endings[] = {"ing", "ed",  "ly",  "tion", "ions", "ers",  "ity", "ness",
                                                  "ous", "ive", "ies", "ts",   "ful",  "ance", "ence"};
constexpr std::u32string_view k_consonants = U"bcdfghjklmnpqrstvwxz";
constexpr std::u32string_view k_openers = U"([{（「“《【";
constexpr std::u32string_view k_closers = U")]}）」”》】";
constexpr std::u32string_view k_wide_pauses = U"，。、।،";

char32_t script_of(char32_t c) {
  if (c < 0x80) {
    return is_alphanumeric(static_cast<char>(c)) && !is_digit(static_cast<char>(c)) ? latin : no_script;
  }
  const auto* range = std::ranges::find_if(k_script_ranges,
                                           [&](const ScriptRange& r) { return c >= r.first && c <= r.last; });
  return range != std::end(k_script_ranges) ? range->script : c & ~0x7fU;
}

bool is_capital(char32_t c) {
  return (c >= 'A' && c <= 'Z') || (c >= 0x410 && c <= 0x42f);
}

bool is_small(char32_t c) {
  return (c >= 'a' && c <= 'z') || (c >= 0x430 && c <= 0x44f);
}

std::u32string code_points_of(std::string_view text) {
  std::u32string points;
  for (const unsigned char byte : text) {
    if ((byte & 0xc0) == 0x80 && !points.empty()) {
      points.back() = points.back() << 6 | (byte & 0x3fU);
    } else {
      points.push_back(byte < 0x80 ? byte : byte & (0x7fU >> std::countl_one(byte)));
    }
  }
  return points;
}

void count_scripts(std::u32string_view text, TextSigns& signs) {
  std::set<char32_t> scripts;
  char32_t latest = no_script;
  bool is_set_off = false;
  for (const char32_t c : text) {
    const char32_t script = script_of(c);
    if (script != no_script && latest != no_script && script != latest) {
      signs.script_changes += !is_set_off;
    }
    if (script != no_script) {
      scripts.insert(latest = script);
      signs.foreign_letters += c >= 0x80;
    }
    is_set_off = script == no_script && (is_set_off || c != ' ');
  }
  signs.scripts = std::max(static_cast<double>(scripts.size()) - 1, 0.0);
}

// A text may be cut anywhere, so a bracket that is still open at its end says nothing.
void count_punctuation(std::u32string_view text, TextSigns& signs) {
  std::vector<std::size_t> open;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char32_t c = text[at];
    const bool ends_label = c == ')' && open.empty() && (at < 2 || text[at - 2] <= ' '); // as in "a)"
    if (ends_label) {
      continue;
    }
    if (const auto kind = k_openers.find(c); kind != std::u32string_view::npos) {
      open.push_back(kind);
    } else if (const auto closed = k_closers.find(c); closed != std::u32string_view::npos) {
      const bool matches = !open.empty() && open.back() == closed;
      ++(matches ? signs.closed_brackets : signs.stray_brackets);
      open.resize(open.size() - (matches ? 1 : 0));
    }
    signs.pauses += k_wide_pauses.find(c) != std::u32string_view::npos;
  }
  // The token limit can cut the last character in half.
  signs.broken = static_cast<double>(
      std::ranges::count(text.substr(0, text.find_last_not_of(U'\ufffd') + 1), U'\ufffd'));
}

void count_clusters(std::u32string_view word, TextSigns& signs) {
  int consonants = 0;
  for (const char32_t c : word) {
    consonants = k_consonants.find(c) != std::u32string_view::npos ? consonants + 1 : 0;
    signs.clusters += consonants == 4;
  }
}

void count_words(std::string_view line, std::set<std::string_view>& seen, TextSigns& signs) {
  char32_t last_initial = 0; // in this sentence
  for (const auto word : split_words(line)) {
    const auto points = code_points_of(word);
    const bool is_new = seen.insert(word).second;
    const bool pauses = points.size() > 1 && contains(",.;:!?", word.substr(word.size() - 1));
    ++signs.words;
    signs.repeated_words += !is_new;
    signs.pauses += pauses;
    signs.numbers += std::ranges::any_of(word, is_digit);
    signs.short_words += points.size() <= 3 && std::ranges::all_of(points, is_small);
    signs.linking_words += std::ranges::count(k_linking_words, word) != 0;
    signs.english_endings +=
        is_new && word.size() > 4 &&
        std::ranges::any_of(k_english_endings, [&](auto end) { return word.ends_with(end); });
    signs.case_changes += is_small(last_initial) && is_capital(points.front());
    last_initial = pauses ? 0 : points.front();
    if (is_new) {
      count_clusters(points, signs);
    }
  }
}

} // namespace

TextSigns signs_of(std::string_view text) {
  const auto points = code_points_of(text);
  TextSigns signs{.characters = static_cast<double>(points.size())};
  count_scripts(points, signs);
  count_punctuation(points, signs);
  std::set<std::string_view> words;
  for (const auto line : split_lines(text)) {
    signs.lines += !trim(line).empty();
    count_words(line, words, signs);
  }
  signs.english_endings /= 1 + signs.linking_words;
  std::set<std::u32string_view> runs;
  for (std::size_t at = 0; at + 4 <= points.size(); ++at) {
    const auto run = std::u32string_view(points).substr(at, 4);
    signs.repeats += !runs.insert(run).second &&
                     run.find_first_not_of(run.front()) != std::u32string_view::npos &&
                     run.find(U"  ") == std::u32string_view::npos;
  }
  return signs;
}

} // namespace gpuvet::application
