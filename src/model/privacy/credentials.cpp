#include "model/privacy/credentials.hpp"

#include "base/text.hpp"
#include "model/privacy/boot_line.hpp"
#include "model/privacy/secret_shapes.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gpuvet {
namespace {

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

} // namespace

std::string shown_urls(std::string_view text, Keep keep) {
  return shown_urls_after(shown_urls_after(text, "://", keep), ":\\/\\/", keep); // JSON may escape a slash.
}

std::string without_credentials(std::string_view text, Keep keep) {
  std::vector<std::string> lines;
  bool follows_file_name = false;
  NamedSecrets named;
  const auto keyless = without_private_keys(text);
  for (const auto line : split(keyless, '\n')) {
    const auto shown = follows_file_name && contains(line, "=") ? shown_parameters(line, keep)
                                                                : without_quoted_parameters(line, keep);
    follows_file_name = trim(line).ends_with("/proc/cmdline") || (follows_file_name && trim(line).empty());
    lines.push_back(without_tokens(named.shown(shown_urls(shown, keep))));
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
