#include "base/scanner.hpp"
#include "model/privacy/credentials.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gpuvet {
namespace {

// The next word is a password or a token, unless it is a number.
constexpr std::string_view k_secret_announcers[] = {"-p", "-u", "--user", "Bearer", "bearer", "Basic"};
constexpr std::string_view k_token_starts[] = {"hf_",    "sk-", "ghp_", "github_pat_", "glpat-",
                                               "nvapi-", "xox", "eyJ",  "AKIA"};

bool is_token_character(char c) {
  return is_alphanumeric(c) || contains("-_+/=.", {&c, 1});
}

// Most of a name is syllables, which are three small letters or more in a row. Little of a key is.
bool is_opaque(std::string_view run) {
  constexpr std::size_t shortest = 20;
  const auto is_small = [](char c) { return c >= 'a' && c <= 'z'; };
  std::size_t in_syllables = 0;
  for (Scanner scanner(run); !scanner.done(); scanner.take_while([&](char c) { return !is_small(c); })) {
    const auto letters = scanner.take_while(is_small).size();
    in_syllables += letters >= 3 ? letters : 0;
  }
  return run.size() >= shortest && in_syllables * 9 < run.size() * 5 && !std::ranges::all_of(run, is_digit);
}

bool is_token(std::string_view text) {
  constexpr std::size_t shortest = 20;
  const auto starts_it = [&](std::string_view start) { return text.starts_with(start); };
  return is_opaque(Scanner(text).take_while(is_alphanumeric)) ||
         (std::ranges::any_of(k_token_starts, starts_it) &&
          Scanner(text).take_while(is_token_character).size() >= shortest);
}

std::string without_tokens(std::string_view word) {
  std::string shown;
  for (Scanner scanner(word); !scanner.done();) {
    shown += scanner.take_while([](char c) { return !is_alphanumeric(c); });
    const bool is_secret = is_token(scanner.rest());
    const auto part =
        is_secret ? scanner.take_while(is_token_character) : scanner.take_while(is_alphanumeric);
    shown += is_secret ? k_withheld : part;
  }
  return shown;
}

} // namespace

std::string without_bare_secrets(std::string_view line) {
  std::vector<std::string> words;
  std::string_view previous;
  for (const auto word : split(line, ' ')) {
    if (std::ranges::count(k_secret_announcers, previous) != 0 && !word.empty() && !word.starts_with('-') &&
        !parse_decimal(word)) {
      words.emplace_back(k_withheld);
    } else if (word.starts_with("-p") && word.size() > 4) {
      words.push_back(fmt::format("-p{}", k_withheld));
    } else {
      words.push_back(without_tokens(word));
    }
    previous = word.empty() ? previous : word;
  }
  return join(words, " ");
}

} // namespace gpuvet
