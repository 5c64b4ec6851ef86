#include "model/privacy/credentials.hpp"

#include "base/scanner.hpp"
#include "model/privacy/boot_line.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gpuvet {
namespace {

constexpr std::string_view k_credential_endings[] = {
    "password", "passwd", "passphrase", "passwordhash", "passwordsalt",
    "_pass",    "pwd",    "rootpw",     "psk",          "secret",
    "token",    "key",    "credential", "credentials",  "authorization"};

// That a password is set, or is not, is no secret.
constexpr std::string_view k_switch_values[] = {"", "null", "none", "enabled", "disabled", "true", "false"};

// Where boot parameters are quoted. Without an end, they run to that of the line or of the JSON string.
struct Quotation {
  std::string_view start;
  std::string_view end;
};

constexpr Quotation k_quotations[] = {
    {"Unknown kernel command line parameters \"", "\", will be passed to user space"},
    {"command line parameters:", ""}, // also dracut's
    {"Command line: ", ""},
    {"Kernel command line: ", ""},
    {"GRUB_CMDLINE_LINUX=\"", "\""},
    {"GRUB_CMDLINE_LINUX_DEFAULT=\"", "\""},
    {R"("command_line": ")", ""},
    {R"("command_line":")", ""}};

// A line with one of these is a command line, as /proc/cmdline and the boot loaders' files have it.
constexpr std::string_view k_boot_words[] = {"BOOT_IMAGE=",    "root=/dev/", "root=UUID=", "root=LABEL=",
                                             "root=PARTUUID=", "root=ZFS=",  "root=live:", "root=nfs",
                                             "netroot=",       "initrd="};

bool names_credential(std::string_view name) {
  const auto lower = to_lower(name.substr(0, name.find_last_not_of("0123456789") + 1));
  return std::ranges::any_of(k_credential_endings, [&](auto ending) { return lower.ends_with(ending); });
}

bool is_switch(std::string_view value) {
  return std::ranges::count(k_switch_values, to_lower(value)) != 0;
}

// The text up to the first `quote` that no backslash escapes.
std::string_view up_to_quote(std::string_view text, char quote) {
  std::size_t length = 0;
  while (length < text.size() && text[length] != quote) {
    length += text[length] == '\\' ? 2 : 1;
  }
  return text.substr(0, length);
}

std::string without_quoted_parameters(std::string_view line, Keep keep) {
  const auto replaced = [&](std::size_t at, std::string_view end) {
    const auto head = line.substr(0, at);
    const auto rest = line.substr(at);
    const bool in_string = std::ranges::count(head, '"') % 2 != 0;
    const auto quoted = trim(!end.empty() ? before(rest, end) : in_string ? up_to_quote(rest, '"') : rest);
    const auto from = static_cast<std::size_t>(quoted.data() - line.data());
    return fmt::format("{}{}{}", line.substr(0, from), shown_parameters(quoted, keep),
                       line.substr(from + quoted.size()));
  };
  for (const auto& [start, end] : k_quotations) {
    if (const auto at = line.find(start); at != std::string_view::npos) {
      return replaced(at + start.size(), end);
    }
  }
  std::size_t marker = std::string_view::npos;
  for (const auto word : k_boot_words) {
    marker = std::min(marker, line.find(word));
  }
  if (marker == std::string_view::npos) {
    return std::string(line);
  }
  // The parameters begin with the first that has a value, or with the quotation that holds them.
  const auto quote = line.substr(0, marker).rfind('"');
  const auto from =
      quote != std::string_view::npos && std::ranges::count(line.substr(0, marker), '"') % 2 != 0 ? quote + 1
                                                                                                  : 0;
  const auto edge = line.substr(0, line.find('=', from)).find_last_of(" \t\"");
  return replaced(edge == std::string_view::npos ? 0 : edge + 1, "");
}

std::string shown_urls_after(std::string_view line, std::string_view slashes, Keep keep) {
  std::string result;
  for (auto at = line.find(slashes); at != std::string_view::npos; at = line.find(slashes)) {
    result += line.substr(0, at + slashes.size());
    line.remove_prefix(at + slashes.size());
    auto url = line.substr(0, line.find_first_of(" \t\r\n\"<>`"));
    url = url.substr(0, url.find_last_not_of("\\',") + 1);
    line.remove_prefix(url.size());
    if (keep == Keep::judged) {
      result += url.empty() ? "" : k_withheld;
      continue;
    }
    // People leave a / or an @ in a password unescaped, so the last @ ends it, unless that is in a query.
    const auto query = url.find('?', url.find('/'));
    if (const auto user_end = url.substr(0, query).rfind('@'); user_end != std::string_view::npos) {
      result += k_withheld;
      url.remove_prefix(user_end);
    }
    result += before(url, "?");
    result += contains(url, "?") ? fmt::format("?{}", k_withheld) : "";
  }
  return result.append(line);
}

bool in_bare_value(char c) {
  return !is_blank(c) && c != '"';
}

// Takes what stands between a name and its value, and gives the value: in `name=value`, `"name": "value"`,
// `--name value`, and `name: value` at the start of a line.
std::string_view take_assigned_value(Scanner& scanner, std::string_view name, bool starts_line) {
  Scanner ahead = scanner;
  const bool is_json = ahead.skip("\"") || ahead.skip("\\\"");
  ahead.skip_blanks();
  const bool has_colon =
      (is_json || starts_line || to_lower(name).ends_with("authorization")) && ahead.skip(":");
  if (!has_colon &&
      (is_json || (!ahead.skip("=") && !(name.starts_with("--") && scanner.rest().starts_with(' '))))) {
    return {};
  }
  ahead.skip_blanks();
  std::string_view value;
  if (ahead.skip("\\\"")) {
    value = before(ahead.rest(), "\\\"");
  } else if (ahead.skip("\"")) {
    value = up_to_quote(ahead.rest(), '"');
  } else if (ahead.skip("'")) {
    value = before(ahead.rest(), "'");
  } else if (!is_json) {
    value = has_colon ? trim(starts_line ? ahead.rest() : before(before(ahead.rest(), "\\\""), "\""))
                      : Scanner(ahead.rest()).take_while(in_bare_value);
  }
  if (is_switch(value)) {
    return {};
  }
  ahead.skip(value);
  scanner = ahead;
  return value;
}

std::string without_named_credentials(std::string_view line) {
  const auto in_name = [](char c) { return is_alphanumeric(c) || c == '_' || c == '-' || c == '.'; };
  std::string result;
  std::size_t copied = 0;
  bool starts_line = true;
  for (Scanner scanner(line); !scanner.done();) {
    scanner.take_while([&](char c) { return !in_name(c); });
    const auto name = scanner.take_while(in_name);
    const auto value = names_credential(name) ? take_assigned_value(scanner, name, starts_line) : "";
    starts_line = starts_line && name == "-"; // an item of a YAML list
    if (!value.empty()) {
      const auto from = static_cast<std::size_t>(value.data() - line.data());
      result.append(line.substr(copied, from - copied)).append(k_withheld);
      copied = from + value.size();
    }
  }
  return result.append(line.substr(copied));
}

} // namespace

std::string shown_urls(std::string_view text, Keep keep) {
  return shown_urls_after(shown_urls_after(text, "://", keep), ":\\/\\/", keep); // JSON may escape a slash.
}

std::string without_credentials(std::string_view text, Keep keep) {
  std::vector<std::string> lines;
  bool follows_file_name = false;
  for (const auto line : split(text, '\n')) {
    const auto shown = follows_file_name && contains(line, "=") ? shown_parameters(line, keep)
                                                                : without_quoted_parameters(line, keep);
    follows_file_name = trim(line).ends_with("/proc/cmdline") || (follows_file_name && trim(line).empty());
    lines.push_back(without_named_credentials(shown_urls(shown, keep)));
  }
  return join(lines, "\n");
}

bool may_be_secret_setting(std::string_view name) {
  return names_credential(name) ||
         contains_any(to_lower(name), {"password", "passphrase", "secret", "privatekey"});
}

std::string shown_setting(std::string_view name, std::string_view value, Keep keep) {
  return may_be_secret_setting(name) && !is_switch(value) ? std::string(k_withheld)
                                                          : without_credentials(value, keep);
}

} // namespace gpuvet
