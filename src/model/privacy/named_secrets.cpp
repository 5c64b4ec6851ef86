#include "base/scanner.hpp"
#include "model/privacy/secret_shapes.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

constexpr std::string_view k_credential_endings[] = {
    "password", "passwd", "passphrase", "passcode", "pwd",        "rootpw",      "bindpw",        "psk",
    "secret",   "token",  "key",        "auth",     "credential", "credentials", "authorization", "cookie"};
// These count only as the last of several words: AdminPass, and neither Bypass nor PASS.
constexpr std::string_view k_credential_last_words[] = {"pass", "pw", "pin", "community"};
// As in SetupPwdHash and client-key-data.
constexpr std::string_view k_credential_forms[] = {"hash", "salt", "data", "base"};

constexpr std::string_view k_switch_values[] = {"", "null", "none", "enabled", "disabled", "true", "false"};
constexpr std::string_view k_block_marks[] = {"|", "|-", "|+", ">", ">-", ">+"};

// In a line that has `context`, a credential follows `sign`.
struct Announcement {
  std::string_view context;
  std::string_view sign;
};

constexpr Announcement k_announcements[] = {
    {"curl", " -u "},      {"curl", " --user "},  {"ipmitool", " -P "},     {"racadm", " -p "},
    {"ilorest", " -p "},   {"sshpass", " -p "},   {"redfishtool", " -p "},  {"mysql", " -p"},
    {"redis-cli", " -a "}, {" login", " -p "},    {"login ", " password "}, {"", "Bearer "},
    {"", "requirepass "},  {"rootpw", "rootpw "}, {"rootpw", "plaintext "}};

std::string_view without_number(std::string_view name) {
  return name.substr(0, name.find_last_not_of("0123456789_-.") + 1);
}

// Takes a value in quotes, or else one that runs to a character of `ends`. In a JSON string, quotes are
// escaped.
std::string_view take_value(Scanner& scanner, std::string_view ends) {
  std::string_view value;
  if (scanner.skip("\\\"")) {
    value = before(scanner.rest(), "\\\"");
  } else if (scanner.skip("\"")) {
    value = up_to_quote(scanner.rest(), '"');
  } else if (scanner.skip("'")) {
    value = before(scanner.rest(), "'");
  } else {
    const auto rest = scanner.rest();
    value = rest.substr(0, rest.find_first_of(ends));
    value = rest.substr(value.size()).starts_with('"') ? value.substr(0, value.find_last_not_of('\\') + 1)
                                                       : value;
  }
  scanner.skip(value);
  return value;
}

constexpr std::string_view k_word_ends = " \t\r\"";

// Takes what follows a name in `name=value`, `name: value`, `"name": "value"`, `--name value`, `<name>value<`
// and `<Attribute Name="name">value<`, and gives the value.
std::string_view take_assigned_value(Scanner& scanner, std::string_view name, bool starts_line) {
  const bool is_json = scanner.skip("\"") || scanner.skip("\\\"");
  const bool is_quoted = is_json || scanner.skip("'");
  if (scanner.skip("><![CDATA[")) {
    return take_value(scanner, "]");
  }
  if (scanner.skip(">")) {
    const auto end = std::min(scanner.rest().find_first_of("<>"), scanner.rest().size());
    return scanner.rest().substr(end).starts_with("</") ? scanner.take_while([](char c) { return c != '<'; })
                                                        : "";
  }
  const bool is_spaced = !scanner.take_while(is_blank).empty();
  // A list of arguments has a comma in the colon's place.
  const bool has_colon = scanner.skip(":") || (is_quoted && name.starts_with("--") && scanner.skip(","));
  if (!has_colon && (is_quoted || (!scanner.skip("=") && !(is_spaced && name.starts_with("--"))))) {
    return {};
  }
  scanner.skip_blanks();
  // JSON's numbers and objects stay, and so does a name such as Key::find.
  if (scanner.rest().starts_with(':') ||
      (is_json && !scanner.rest().starts_with('"') && !scanner.rest().starts_with("\\\""))) {
    return {};
  }
  if (starts_line && !is_quoted && !name.starts_with("--") && (has_colon || is_spaced)) {
    return take_value(scanner, "\r");
  }
  const auto lower = to_lower(name);
  const bool is_header = has_colon && (lower.ends_with("authorization") || lower.ends_with("cookie"));
  const auto value = take_value(scanner, is_header ? "\r\"" : k_word_ends);
  // Running text, as in "time to first token: 0.25 s".
  constexpr std::size_t shortest_in_prose = 8;
  const bool is_prose = has_colon && !is_quoted && (lower == "token" || lower == "key");
  const bool is_decimal =
      std::ranges::count(value, '.') == 1 && value.find_first_not_of("0123456789.") == std::string_view::npos;
  return is_prose && (value.size() < shortest_in_prose || is_decimal) ? "" : value;
}

// Builds a line in which some parts, given from left to right, are withheld.
class Withholder {
public:
  explicit Withholder(std::string_view line) : m_rest(line) {}

  void withhold(std::string_view part) {
    const auto from = static_cast<std::size_t>(part.data() - m_rest.data());
    m_shown.append(m_rest.substr(0, from)).append(k_withheld);
    m_rest.remove_prefix(from + part.size());
  }

  std::string shown() && { return std::move(m_shown.append(m_rest)); }

private:
  std::string_view m_rest;
  std::string m_shown;
};

std::string without_announced(std::string line) {
  for (const auto& [context, sign] : k_announcements) {
    const auto at = line.find(context);
    if (at == std::string::npos) {
      continue;
    }
    Withholder result(line);
    for (Scanner scanner(std::string_view(line).substr(at)); scanner.skip_past(sign);) {
      if (const auto value = take_value(scanner, k_word_ends); !value.empty() && !value.starts_with("--")) {
        result.withhold(value);
      }
    }
    line = std::move(result).shown();
  }
  return line;
}

} // namespace

bool names_credential(std::string_view name) {
  // AMI's firmware numbers its settings, as in WifiPsk_01AB.
  if (name.size() > 5 && name[name.size() - 5] == '_' && is_digit(name[name.size() - 4])) {
    name.remove_suffix(5);
  }
  const auto all = to_lower(name);
  auto lower = without_number(all);
  for (const auto form : k_credential_forms) {
    lower = lower.ends_with(form) ? without_number(lower.substr(0, lower.size() - form.size())) : lower;
  }
  const auto is_last_word = [&](std::string_view word) {
    const auto at = lower.size() - word.size();
    return lower.size() > word.size() && lower.ends_with(word) &&
           (!is_alphanumeric(name[at - 1]) || (name[at] != lower[at] && name[at - 1] == lower[at - 1]));
  };
  return std::ranges::any_of(k_credential_endings, [&](auto ending) { return lower.ends_with(ending); }) ||
         std::ranges::any_of(k_credential_last_words, is_last_word);
}

bool is_switch(std::string_view value) {
  return std::ranges::count(k_switch_values, to_lower(trim(value))) != 0;
}

std::string_view up_to_quote(std::string_view text, char quote) {
  std::size_t length = 0;
  while (length < text.size() && text[length] != quote) {
    length += text[length] == '\\' ? 2 : 1;
  }
  return text.substr(0, length);
}

std::string NamedSecrets::shown(std::string_view line) {
  Withholder result(line);
  if (m_block_indent && line.find_first_not_of(" \r") > *m_block_indent) {
    if (!trim(line).empty()) {
      result.withhold(trim(line));
    }
    return std::move(result).shown();
  }
  m_block_indent.reset();
  Scanner scanner(line);
  if (std::exchange(m_awaits_argument, false)) {
    scanner.skip_blanks();
    scanner.skip("- ");
    if (!scanner.done() && !contains_any(scanner.rest().substr(0, 2), {"-", "]"})) {
      result.withhold(take_value(scanner, k_word_ends));
    }
  }
  for (bool starts_line = true; !scanner.done();) {
    const auto marks = scanner.take_while(std::not_fn(is_name_character));
    const auto name = scanner.take_while(is_name_character);
    if (name.empty() || name == "-" || marks.ends_with("</")) { // "-" starts an item of a YAML list.
      continue;
    }
    const bool is_named = names_credential(name);
    const bool is_awaited = m_awaits_value && to_lower(name).ends_with("value");
    const bool is_first = std::exchange(starts_line, false) && !contains(marks, "\"");
    const auto value = is_named || is_awaited ? take_assigned_value(scanner, name, is_first) : "";
    m_awaits_value = is_named && value.empty();
    if (is_named && name.starts_with("--") && scanner.done() && (value.empty() || value == "\\")) {
      m_awaits_argument = true;
    } else if (is_first && std::ranges::count(k_block_marks, trim(value)) != 0) {
      m_block_indent = static_cast<std::size_t>(name.data() - line.data());
    } else if (!is_switch(value)) {
      result.withhold(value);
    }
  }
  return without_announced(std::move(result).shown());
}

} // namespace gpuvet
