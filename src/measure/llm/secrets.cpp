#include "measure/llm/secrets.hpp"

#include "base/scanner.hpp"
#include "model/privacy/credentials.hpp"

namespace gpuvet::probe {
namespace {

constexpr std::string_view k_shell_marks = ",;'\"\\$(){}&|<>`";
constexpr std::size_t k_shortest_unnamed_key = 8;

// A word of the command with the option or variable that it is given to.
struct GivenValue {
  std::string_view name;
  std::string_view value;
};

// An option may take several values, as vLLM's --api-key does.
std::vector<GivenValue> values_given_in(std::string_view command) {
  std::vector<GivenValue> values;
  std::string_view option;
  for (const auto line : split_lines(command)) {
    for (const auto word : split_words(line)) {
      if (word.substr(0, 2).find_first_of("<>") != std::string_view::npos) {
        option = ""; // a redirection, such as 2>&1
      }
      const auto name = before(word, "=");
      const auto value = after(word, "=");
      if (value) {
        values.push_back({name, *value});
      }
      if (!word.starts_with('-') || option.ends_with("key")) {
        values.push_back({option, word});
      }
      const bool ends_list = word.find_first_of(";&|") != std::string_view::npos;
      if (word.starts_with('-') || ends_list) {
        option = value || ends_list ? "" : word;
      }
    }
  }
  return values;
}

bool is_named_secret(const GivenValue& given) {
  // PWD ends like a password's name.
  return !given.value.starts_with("--") && !given.name.ends_with("PWD") &&
         shown_setting(given.name, "value") == k_withheld &&
         shown_setting(given.name, given.value) == k_withheld;
}

// The shell takes quotes and escapes away, and a server may split a list of keys.
void add_secret_pieces(std::string_view value, std::size_t shortest, std::vector<std::string>& secrets) {
  const auto is_mark = [](char c) { return k_shell_marks.find(c) != std::string_view::npos; };
  for (Scanner scanner(value); !scanner.done();) {
    scanner.take_while(is_mark);
    if (const auto piece = scanner.take_while(std::not_fn(is_mark)); piece.size() >= shortest) {
      add_unless_listed(secrets, std::string(piece));
    }
  }
}

// A secret that is part of a longer one must not be masked first.
std::vector<std::string> longest_first(std::vector<std::string> secrets) {
  std::ranges::sort(secrets, std::greater{}, &std::string::size);
  return secrets;
}

} // namespace

std::vector<std::string> named_secrets(const ServerCommand& command) {
  std::vector<std::string> secrets;
  const auto given = values_given_in(command.text);
  for (const GivenValue& one : given) {
    if (is_named_secret(one)) {
      add_secret_pieces(one.value, 1, secrets);
    }
  }
  for (const std::string& variable : command.environment) {
    const GivenValue one{before(variable, "="), after(variable, "=").value_or("")};
    const bool is_passed_as_key = std::ranges::count(secrets, one.name) != 0;
    if (is_passed_as_key || is_named_secret(one)) {
      add_secret_pieces(one.value, is_passed_as_key ? 1 : k_shortest_unnamed_key, secrets);
    }
  }
  return longest_first(std::move(secrets));
}

std::vector<std::string> possible_secrets(const ServerCommand& command) {
  std::vector<std::string> words;
  for (const GivenValue& one : values_given_in(command.text)) {
    add_secret_pieces(one.value, k_shortest_unnamed_key, words);
  }
  // Paths, addresses and the program's name are what an error about the command must show.
  std::erase_if(words, [&](const std::string& word) {
    return contains("/.~", word.substr(0, 1)) || word.starts_with("--") || command.text.starts_with(word) ||
           (contains(word, ".") && word.find_first_not_of("0123456789.:") == std::string::npos);
  });
  std::ranges::copy(named_secrets(command), std::back_inserter(words));
  return longest_first(std::move(words));
}

std::string api_key_in(const ServerCommand& command) {
  const auto given = values_given_in(command.text);
  const auto key = std::ranges::find(given, "--api-key", &GivenValue::name);
  std::vector<std::string> pieces;
  if (key != given.end() && key->value.find_first_of("$`\\") == std::string_view::npos) {
    add_secret_pieces(key->value, 1, pieces);
  }
  return pieces.empty() ? "" : pieces.front();
}

std::string without_secrets(std::string text, const std::vector<std::string>& secrets, std::size_t shortest) {
  for (const std::string& secret : secrets) {
    if (secret.size() >= shortest && contains(text, secret)) {
      text = replace_all(text, secret, "[key]");
    }
  }
  return text;
}

} // namespace gpuvet::probe
