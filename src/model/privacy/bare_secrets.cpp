#include "base/scanner.hpp"
#include "model/privacy/credentials.hpp"
#include "model/privacy/secret_shapes.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gpuvet {
namespace {

// The next word is a password or a token, unless it is a number.
constexpr std::string_view k_secret_announcers[] = {"-p", "-u", "--user", "Bearer", "bearer", "Basic"};

bool is_token_character(char c) {
  return is_alphanumeric(c) || contains("-_+/=.", {&c, 1});
}

// Unlike a random string of mixed case, it may also be a checksum.
bool is_opaque(std::string_view run) {
  constexpr std::size_t shortest = 20;
  return run.size() >= shortest && has_few_syllables(run) && !std::ranges::all_of(run, is_digit);
}

std::string without_opaque_runs(std::string_view word) {
  std::string shown;
  for (Scanner scanner(word); !scanner.done();) {
    shown += scanner.take_while([](char c) { return !is_alphanumeric(c); });
    const bool is_secret = is_opaque(Scanner(scanner).take_while(is_alphanumeric));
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
      words.push_back(without_opaque_runs(word));
    }
    previous = word.empty() ? previous : word;
  }
  return join(words, " ");
}

} // namespace gpuvet
