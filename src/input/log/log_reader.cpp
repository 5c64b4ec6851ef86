#include "input/log/log_reader.hpp"

#include "base/scanner.hpp"
#include "input/log/events.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <unordered_set>
#include <utility>

namespace gpuvet {
namespace {

constexpr std::string_view k_kernel_banner = "Linux version ";

// The text up to the next double quote that is not escaped. It is taken off `rest`, with the quote.
std::string_view take_until_quote(std::string_view& rest) {
  const auto is_escaped = [&](std::size_t at) {
    return (at - rest.substr(0, at).find_last_not_of('\\')) % 2 == 0;
  };
  auto end = rest.find('"');
  while (end != std::string_view::npos && is_escaped(end)) {
    end = rest.find('"', end + 1);
  }
  end = std::min(end, rest.size());
  const auto taken = rest.substr(0, end);
  rest.remove_prefix(std::min(rest.size(), end + 1));
  return taken;
}

// Undoes the escapes of JSON and of C, as far as the kernel's messages need.
std::string without_escapes(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '\\' || at + 1 == text.size()) {
      plain += text[at];
      continue;
    }
    const char escaped = text[++at];
    const auto code = escaped == 'u' ? parse_hex(text.substr(at + 1, 4)) : std::nullopt;
    if (code >= 0x20U && code < 0x7fU) {
      plain += static_cast<char>(*code);
      at += 4;
    } else if (escaped == 'n') {
      plain += '\n';
    } else {
      plain += escaped == 't' || escaped == 'r' ? ' ' : escaped;
    }
  }
  return plain;
}

// Leaves the message that a line stands for, and gives how often.
std::uint32_t take_repeats(std::string_view& message) {
  Scanner scanner(message);
  const auto count = scanner.skip(k_repeats_start) ? scanner.decimal<std::uint32_t>() : std::nullopt;
  if (!count || *count == 0 || !scanner.skip(" times: [") || !scanner.rest().ends_with(']')) {
    return 1;
  }
  message = trim(scanner.rest().substr(0, scanner.rest().size() - 1));
  return *count;
}

std::size_t count_of_messages(std::span<const LogReader::Entry> entries) {
  return std::transform_reduce(entries.begin(), entries.end(), std::size_t{0}, std::plus{},
                               std::mem_fn(&LogReader::Entry::repeats));
}

bool filters_the_log(std::string_view command) {
  return contains_any(command, {"grep", "head", "tail", "awk", "sed ", " -l ", "--level", " -p ", " -p3",
                                "--priority", " -g ", "--until"});
}

} // namespace

void LogReader::next_boot() {
  Section& section = m_sections.back();
  std::ranges::copy_if(section.entries, std::back_inserter(section.earlier),
                       [](const Entry& entry) { return may_be_hardware_fault(entry.message); });
  section.entries.clear();
}

void LogReader::add(std::string_view prefix, std::string_view message, std::uint32_t repeats) {
  Scanner scanner(message);
  if (scanner.skip(k_kernel_banner)) {
    next_boot();
  } else if (scanner.skip("Xid (")) { // Monitoring tools drop the module's name.
    message = m_rewritten.emplace_back(std::string("NVRM: ").append(message));
  }
  m_latest.message = message;
  ++m_latest.count;
  m_sections.back().entries.push_back({prefix, message, repeats});
}

void LogReader::take(const LogLine& line) {
  m_trusted.set(static_cast<std::size_t>(line.form));
  m_latest.host = line.host;
  if (line.uptime) {
    // A log file spans boots, and a filtered one has lost the line that starts each.
    if (m_syslog_uptime && *line.uptime + 5 < *m_syslog_uptime) {
      next_boot();
    }
    m_syslog_uptime = line.uptime;
  }
  // /dev/kmsg and rsyslog each have their own way to write a newline.
  const std::string_view newline = line.form == LogLine::Form::record ? "\\x0a" : "#012";
  auto rest = line.message;
  const auto repeats = take_repeats(rest);
  while (!rest.empty()) {
    const auto end = line.form == LogLine::Form::uptime ? std::string_view::npos : rest.find(newline);
    add(line.prefix, trim(rest.substr(0, end)), repeats);
    rest.remove_prefix(end == std::string_view::npos ? rest.size() : end + newline.size());
  }
}

// A string may hold several lines, or the JSON of another program.
bool LogReader::read_strings(std::string_view line, int depth) {
  constexpr int deepest = 3;
  constexpr std::size_t shortest = 18;
  bool found = false;
  take_until_quote(line);
  while (!line.empty() && depth < deepest) {
    auto text = take_until_quote(line);
    if (text.size() < shortest) {
      continue;
    }
    const bool escaped = contains(text, "\\");
    text = escaped ? m_rewritten.emplace_back(without_escapes(text)) : text;
    bool used = false;
    while (!text.empty()) {
      const auto part = before(text, "\n");
      text.remove_prefix(std::min(text.size(), part.size() + 1));
      if (const auto split = split_log_line(trim(part), {}); split && !split->message.empty()) {
        take(*split);
        used = true;
      } else {
        used = read_strings(part, depth + 1) || used;
      }
    }
    if (escaped && !used) {
      m_rewritten.pop_back();
    }
    found = found || used;
  }
  return found;
}

bool LogReader::read(std::string_view line) {
  m_latest = {};
  Scanner scanner(line);
  if (scanner.skip("-- Boot ") || scanner.skip("-- Reboot --")) {
    next_boot();
    m_syslog_uptime.reset();
    return true;
  }
  // /proc/version is worded like the banner, so without a stamp only the next line tells.
  const auto banner = std::exchange(m_banner, scanner.skip(k_kernel_banner) ? line : "");
  if (!banner.empty() && line.starts_with("Command line: ")) {
    add({}, banner);
    add({}, line);
    return true;
  }
  if (const auto split = split_log_line(line, m_trusted)) {
    take(*split);
    return true;
  }
  return contains(line, "\"") && read_strings(line, 0);
}

void LogReader::next_section(std::string_view command) {
  if (!m_sections.back().entries.empty() || !m_sections.back().earlier.empty()) {
    m_sections.emplace_back();
  }
  m_sections.back().filtered = filters_the_log(command);
  m_sections.back().is_file = !contains(command, "journalctl");
  m_syslog_uptime.reset();
  m_trusted.reset();
  if (contains(command, "dmesg")) {
    trust_stamps();
  }
}

bool LogReader::empty() const {
  return std::ranges::all_of(m_sections, [](const Section& section) { return section.entries.empty(); });
}

std::span<const LogReader::Entry> LogReader::last_boot() {
  std::vector<std::span<const Entry>> parts;
  for (const Section& section : m_sections) {
    if (!section.entries.empty()) {
      parts.emplace_back(section.entries);
    }
  }
  if (parts.size() <= 1) {
    return parts.empty() ? std::span<const Entry>() : parts.front();
  }
  std::ranges::stable_sort(parts, std::greater{}, count_of_messages);
  m_merged.clear();
  std::unordered_set<std::string_view> seen;
  for (const auto& part : parts) {
    std::ranges::copy_if(part, std::back_inserter(m_merged),
                         [&](const Entry& entry) { return !seen.contains(entry.message); });
    std::ranges::transform(part, std::inserter(seen, seen.end()), &Entry::message);
  }
  return m_merged;
}

} // namespace gpuvet
