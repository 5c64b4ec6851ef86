#include "input/log/log_line.hpp"

#include "base/scanner.hpp"
#include "input/log/wordings.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gpuvet {
namespace {

using Form = LogLine::Form;

constexpr std::string_view k_syslog_tag = "kernel: ";

// In `shape`, a 0 stands for any digit.
bool has_shape(std::string_view text, std::string_view shape) {
  return text.size() >= shape.size() &&
         std::ranges::equal(text.substr(0, shape.size()), shape,
                            [](char c, char wanted) { return wanted == '0' ? is_digit(c) : c == wanted; });
}

bool ends_in_shape(std::string_view text, std::string_view shape) {
  return text.size() >= shape.size() && has_shape(text.substr(text.size() - shape.size()), shape);
}

struct DmesgStamps {
  Form form = Form::bare;
  bool certain = false; // No other program stamps its lines in this way.
  std::optional<std::uint64_t> uptime;
};

// "[   22.636732]", "[  +0.000004]", "[]", "[Sun Feb 23 16:24:18 2025]" in any language, "[Feb23 16:24]", or
// the caller's "[ T123]".
bool skip_bracketed_stamp(Scanner& scanner, DmesgStamps& stamps) {
  constexpr std::size_t longest = 64;
  constexpr std::size_t uptime_width = 12;
  const auto text = scanner.rest();
  const auto end = text.starts_with('[') ? text.substr(0, longest).find(']') : std::string_view::npos;
  if (end == std::string_view::npos || text.substr(end + 1).starts_with('(') ||
      text.substr(end + 1).starts_with('-')) {
    return false;
  }
  const auto padded = text.substr(1, end - 1);
  const auto inside = trim(padded.ends_with('>') ? before(padded, "<") : padded);
  Scanner number(inside);
  const bool is_delta = number.skip("+");
  const auto seconds = number.decimal();
  const auto fraction = seconds && number.skip(".") ? number.take_while(is_digit) : "";
  if (inside.empty() || (!fraction.empty() && number.done())) {
    stamps.form = Form::uptime;
    stamps.certain |= fraction.size() == 6 && (padded.size() >= uptime_width || padded.front() == ' ');
    stamps.uptime = is_delta ? std::nullopt : seconds;
  } else if (ends_in_shape(inside, "00:00:00 0000") || (!seconds && ends_in_shape(inside, "0 00:00"))) {
    stamps.form = Form::date;
  } else if (stamps.form == Form::bare || !(has_shape(inside, "T0") || has_shape(inside, "C0"))) {
    return false;
  }
  scanner = Scanner(text.substr(end + 1));
  return true;
}

DmesgStamps skip_dmesg_stamps(Scanner& scanner) {
  DmesgStamps stamps;
  // "kern  :warn  : " from `dmesg --decode`, or "<4>" from `dmesg --raw`.
  if (Scanner ahead = scanner; ahead.skip("kern ")) {
    ahead.skip_blanks();
    if (ahead.skip(":") && ahead.skip_past(": ")) {
      scanner = ahead;
      stamps = {Form::uptime, true};
    }
  } else if (ahead.skip("<") && ahead.decimal() && ahead.skip(">")) {
    scanner = ahead;
    stamps = {Form::uptime};
  }
  if (has_shape(scanner.rest(), "0000-00-00T00:00:00,000000")) {
    scanner.word();
    stamps = {Form::date, true};
  }
  while (skip_bracketed_stamp(scanner, stamps)) {
  }
  return stamps;
}

// `rest` lies within `line`.
LogLine line_ending_in(std::string_view line, std::string_view rest, Form form) {
  const auto message = trim(rest);
  return {form, line.substr(0, static_cast<std::size_t>(message.data() - line.data())), message};
}

bool is_believed(const LogLine& found, LogLine::Forms trusted) {
  return trusted[static_cast<std::size_t>(found.form)] || reads_like_kernel(found.message);
}

// "6,3964,206764307,-;text"
std::optional<LogLine> split_kmsg_record(std::string_view line) {
  Scanner scanner(line);
  const auto priority = scanner.decimal();
  if (!priority || !scanner.skip(",") || !scanner.decimal() || !scanner.skip(",") || !scanner.decimal() ||
      !scanner.skip(",") || !scanner.skip_past(";")) {
    return std::nullopt;
  }
  // Other facilities are written from user space, which can say anything.
  return line_ending_in(line, *priority >> 3 == 0 ? scanner.rest() : line.substr(line.size()), Form::record);
}

std::string_view take_last_word(std::string_view& text) {
  text = text.substr(0, text.find_last_not_of(' ') + 1);
  const auto word = text.substr(text.rfind(' ') + 1);
  text.remove_suffix(word.size());
  return word;
}

// Whether the text ends as syslog's and the journal's stamps do: "06 17:46:08", ISO's form, or the uptime.
bool ends_in_syslog_stamp(std::string_view text) {
  const auto time = take_last_word(text);
  if (starts_with_clock(time)) {
    const auto day = take_last_word(text);
    return day.size() <= 2 && has_shape(day, "0");
  }
  const auto iso = time.find('T');
  return ends_in_shape(time, ".000000]") ||
         (iso != std::string_view::npos && starts_with_clock(time.substr(iso + 1)));
}

// "May 06 17:46:08 host kernel: text", with any date or none, and perhaps the uptime after it.
std::optional<LogLine> split_at_tag(std::string_view line, std::string_view head, LogLine::Forms trusted) {
  const auto at = head.find(k_syslog_tag);
  if (at == std::string_view::npos || (at != 0 && is_driver_character(line[at - 1]))) {
    return std::nullopt;
  }
  Scanner scanner(line.substr(at + k_syslog_tag.size()));
  const DmesgStamps stamps = skip_dmesg_stamps(scanner);
  LogLine found = line_ending_in(line, scanner.rest(), Form::tag);
  found.uptime = stamps.uptime;
  auto rest = line.substr(0, at);
  const auto last = take_last_word(rest);
  if (!last.ends_with(':') && ends_in_syslog_stamp(rest)) {
    found.host = is_digit(last.front()) || last.ends_with(']') ? std::string_view() : last;
    return found;
  }
  // Alone at the start of a line, the word may also label a version.
  const bool certain = stamps.certain || ends_in_syslog_stamp(line.substr(0, at)) ||
                       (at == 0 && !has_shape(found.message, "0"));
  // "launching kernel: " is no tag, whatever came before.
  const bool follows_prefix = last.empty() || !is_alphanumeric(last.back()) || contains(rest, ":");
  return certain || is_believed(found, follows_prefix ? trusted : LogLine::Forms()) ? std::optional(found)
                                                                                    : std::nullopt;
}

std::optional<LogLine> split_at_stamp(std::string_view line, std::size_t at, LogLine::Forms trusted) {
  Scanner scanner(line.substr(at));
  const DmesgStamps stamps = skip_dmesg_stamps(scanner);
  if (stamps.form == Form::bare) {
    return std::nullopt;
  }
  LogLine found = line_ending_in(line, scanner.rest(), stamps.form);
  // The journal can put the uptime first: "[   22.636732] host kernel: text".
  Scanner tagged(found.message);
  const bool has_no_host = tagged.skip(k_syslog_tag);
  const auto host = has_no_host ? std::string_view() : tagged.word();
  if (has_no_host || (!host.ends_with(':') && tagged.skip(" ") && tagged.skip(k_syslog_tag))) {
    skip_dmesg_stamps(tagged);
    found = line_ending_in(line, tagged.rest(), Form::tag);
    found.host = host;
    return found;
  }
  if (at != 0) {
    // Inside a line, empty brackets and a short number are common.
    trusted.reset(static_cast<std::size_t>(Form::uptime));
  }
  return (stamps.certain && (at == 0 || !found.message.empty())) || is_believed(found, trusted)
             ? std::optional(found)
             : std::nullopt;
}

std::optional<LogLine> split_behind_prefix(std::string_view line, LogLine::Forms trusted) {
  constexpr int most_brackets = 16;
  const auto head = line.substr(0, line.find('"'));
  if (auto found = split_at_tag(line, head, trusted)) {
    return found;
  }
  auto at = head.find('[', 1);
  for (int tried = 0; at != std::string_view::npos && tried < most_brackets; ++tried) {
    if (auto found = split_at_stamp(line, at, trusted)) {
      return found;
    }
    at = head.find('[', at + 1);
  }
  const auto start = find_kernel_wording(head);
  return start ? std::optional(line_ending_in(line, line.substr(*start), Form::bare)) : std::nullopt;
}

} // namespace

std::string repeated_message(std::string_view message, std::size_t count) {
  return fmt::format("{}{} times: [ {}]", k_repeats_start, count, message);
}

bool starts_with_clock(std::string_view text) {
  return has_shape(text, "00:00:00");
}

std::optional<LogLine> split_log_line(std::string_view line, LogLine::Forms trusted) {
  // Syslog's lines start with a capital, and need neither of these tries.
  if (!line.empty() && (line.front() < 'A' || line.front() > 'Z')) {
    if (auto found = split_kmsg_record(line)) {
      return found;
    }
    if (auto found = split_at_stamp(line, 0, trusted)) {
      return found;
    }
  }
  if (is_bare_kernel_message(line)) {
    return line_ending_in(line, line, Form::bare);
  }
  auto found = split_behind_prefix(line, trusted);
  if (found) {
    found->is_wrapped = found->host.empty();
  }
  // Single quotes also stand inside messages, so only one at the very end closes a string.
  for (std::size_t back = 1; found && back <= 3 && back < found->message.size(); ++back) {
    const auto quote = found->message.size() - back;
    if ((found->message[quote] == '\'' || found->message[quote] == '`') &&
        contains(found->prefix, found->message.substr(quote, 1))) {
      found->message.remove_suffix(back);
      break;
    }
  }
  return found;
}

} // namespace gpuvet
