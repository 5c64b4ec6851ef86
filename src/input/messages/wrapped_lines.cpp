#include "input/messages/wrapped_lines.hpp"

#include "base/scanner.hpp"
#include "input/messages/failure_words.hpp"

#include <algorithm>
#include <span>

namespace gpuvet::messages {
namespace {

constexpr std::size_t k_largest_mail = std::size_t{256} * 1024;
// Mail programs wrap at a column between these.
constexpr std::size_t k_narrowest_mail = 68;
constexpr std::size_t k_widest_mail = 80;
constexpr std::size_t k_most_wrapped_parts = 3;

std::string_view without_mail_quote(std::string_view line) {
  return line.starts_with('>') ? line.substr(std::min(line.find_first_not_of("> "), line.size())) : line;
}

bool is_stamped_log_line(std::string_view line) {
  line = without_mail_quote(line);
  const auto stamp = before(line, "] ");
  const bool has_date = line.starts_with('[') && stamp.size() == 25 && std::ranges::count(stamp, ':') == 2;
  return starts_with_uptime(line) || has_date || contains(line, " kernel: ");
}

// Its first word would not have fitted on the line before, and it is no prompt, fence or message of its own.
bool continues_wrapped_line(std::string_view previous, std::string_view line) {
  const auto text = without_mail_quote(line);
  return !text.empty() && !contains(" \t$#`~.", text.substr(0, 1)) && !text.starts_with("NVRM:") &&
         !contains_any(text, {"$ ", "# "}) && text.size() <= k_widest_mail && !is_stamped_log_line(text) &&
         previous.size() + 1 + before(text, " ").size() > k_narrowest_mail;
}

// How many lines continue the first. Another program's output may follow a log at once, so the log must go
// on after them, or else the passage must end there and they must not start as a sentence or a listing does.
std::size_t count_wrapped_parts(std::span<const std::string_view> lines) {
  std::size_t next = 1;
  while (next < lines.size() && next <= k_most_wrapped_parts &&
         continues_wrapped_line(lines[next - 1], lines[next])) {
    ++next;
  }
  if (next == 1 || (next < lines.size() && is_stamped_log_line(lines[next]))) {
    return next - 1;
  }
  const auto first = without_mail_quote(lines[1]);
  const bool starts_anew = (first.front() >= 'A' && first.front() <= 'Z') || contains(first, ": ");
  const bool ends_passage = next == lines.size() || trim(without_mail_quote(lines[next])).empty();
  return ends_passage && !starts_anew ? next - 1 : 0;
}

} // namespace

std::string with_log_lines_rejoined(std::string text) {
  if (text.size() > k_largest_mail) {
    return text;
  }
  auto lines = split_lines(text);
  for (auto& line : lines) {
    line.remove_suffix(line.ends_with('\r') ? 1 : 0);
  }
  // A program that wraps leaves no long line.
  if (std::ranges::any_of(lines, [](std::string_view line) {
        return without_mail_quote(line).size() > k_widest_mail && is_stamped_log_line(line);
      })) {
    return text;
  }
  std::string joined;
  bool has_wrapped = false;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const auto parts = is_stamped_log_line(lines[i]) ? count_wrapped_parts(std::span(lines).subspan(i)) : 0;
    joined += lines[i];
    for (std::size_t part = 0; part < parts; ++part) {
      joined.append(joined.ends_with(' ') ? "" : " ").append(without_mail_quote(lines[++i]));
    }
    joined.append(parts + 1, '\n'); // Later lines keep their numbers.
    has_wrapped = has_wrapped || parts != 0;
  }
  if (has_wrapped) {
    text = std::move(joined);
  }
  return text;
}

} // namespace gpuvet::messages
