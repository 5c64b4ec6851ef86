#include "input/log/log_folder.hpp"

#include "input/log/decode_log.hpp"
#include "input/log/events.hpp"
#include "input/messages/failure_words.hpp"
#include "input/messages/matcher.hpp"
#include "model/messages/kernel_rows.hpp"

#include <algorithm>
#include <bit>
#include <ranges>

namespace gpuvet {
namespace {

constexpr std::size_t k_kept_of_a_gist = 8; // No finding quotes more.
constexpr std::size_t k_most_gists = 4096;
constexpr std::size_t k_chatter_gist = 0;
constexpr std::size_t k_no_gist = 1;

template <typename... Parts>
std::size_t combined_hash(const Parts&... parts) {
  std::size_t hash = 0;
  ((hash = (std::rotl(hash, 29) ^ std::hash<Parts>{}(parts)) * 0x9e3779b97f4a7c15U), ...);
  return hash;
}

std::size_t gist_of_event(const LogEvent& event) {
  // Of a blocked address it only matters whose BAR holds it, and a GPU's are 16 MiB or more.
  constexpr int bar_bits = 24;
  const bool is_address =
      event.kind == LogEvent::Kind::iommu_fault || event.kind == LogEvent::Kind::iommu_error;
  return combined_hash(event.kind, event.device ? event.device->str() : "", event.number, event.cause,
                       event.fatal, event.secondary, event.pci_option,
                       is_address ? event.value >> bar_bits : event.value);
}

// What came before such a message means something else than what comes after it.
bool is_turning_point(std::string_view message, const std::optional<messages::Match>& match) {
  return message.starts_with("Linux version ") ||
         (message.starts_with("pci ") && contains(message, "] type ")) ||
         (match && std::ranges::count(messages::kernel_recoveries(), match->row->id,
                                      &messages::Recovery::success) != 0);
}

// It holds several messages, or stands for several already.
bool is_compound(const LogLine& line) {
  return Scanner(line.message).skip(k_repeats_start) ||
         (line.form != LogLine::Form::uptime && contains_any(line.message, {"#012", "\\x0a"}));
}

} // namespace

void LineNumbers::note(std::size_t kept, std::size_t original_number) {
  if (original(kept) != original_number) {
    m_dropped[kept] = original_number - kept;
  }
}

std::size_t LineNumbers::original(std::size_t kept) const {
  const auto next = m_dropped.upper_bound(kept);
  return next == m_dropped.begin() ? kept : kept + std::prev(next)->second;
}

// Equal for messages that the decoder and the table of messages take alike. A turning point has none.
std::size_t LogFolder::gist_of(std::string_view message) {
  const auto hash = [&] { return std::hash<std::string_view>{}(message); };
  if (const auto known = m_was_chatter ? m_gists.end() : m_gists.find(hash()); known != m_gists.end()) {
    return known->second;
  }
  m_scratch.events.clear();
  const auto part = decoded_part(message, m_scratch);
  const auto match = messages::match_line(message, messages::Printer::anyone);
  m_was_chatter = part.empty() && !match;
  if (m_was_chatter) {
    return k_chatter_gist;
  }
  if (is_turning_point(message, match)) {
    return k_no_gist;
  }
  // A row's device may stand anywhere in the line. The lines of one of NVIDIA's messages must stay together,
  // and differ in how they start.
  constexpr std::size_t telling = 24;
  std::size_t gist = match ? hash() : combined_hash(part == "NVRM:" ? message.substr(0, telling) : part);
  if (!m_scratch.events.empty()) {
    gist = combined_hash(gist_of_event(m_scratch.events.front()), match ? match->row : nullptr);
  }
  if (m_gists.size() >= k_most_gists) {
    m_gists.clear();
  }
  return m_gists[hash()] = gist;
}

void LogFolder::keep(std::string_view line) {
  m_folded.text += line;
  m_folded.numbers.note(++m_lines_kept, m_lines_read);
}

// In the order in which each came last, since the last word on a device decides.
void LogFolder::end_run() {
  std::map<std::size_t, const Repeats*> in_order;
  const auto add_counted = [&](const Repeats& repeats) {
    if (repeats.count != 0) {
      in_order[repeats.last_number] = &repeats;
    }
  };
  add_counted(m_chatter);
  std::ranges::for_each(std::views::values(m_run), add_counted);
  for (const auto& [number, repeats] : in_order) {
    const auto prefix = repeats->latest().substr(0, repeats->prefix_length);
    m_folded.text += fmt::format("{}{}\n", prefix.empty() ? "kernel: " : prefix,
                                 repeated_message(repeats->latest().substr(prefix.size()), repeats->count));
    ++m_lines_kept;
  }
  m_run = {};
  m_chatter = {};
}

void LogFolder::follow_stamp(const LogLine& line) {
  const auto uptime = Scanner(trim(after(m_stamp.latest(), "[").value_or(""))).decimal();
  if (line.host != m_host || (line.uptime && line.uptime < uptime)) {
    end_run();
    m_host = line.host;
  }
  m_stamp.remember(line);
  m_trusted.set(static_cast<std::size_t>(line.form));
}

LogFolder::Repeats& LogFolder::repeats_of(std::size_t gist) {
  if (m_run.size() >= k_most_gists) {
    end_run();
  }
  return gist == k_chatter_gist ? m_chatter : m_run[gist];
}

void LogFolder::add_other(std::string_view line, bool is_kernels) {
  if ((!m_run.empty() || m_chatter.kept != 0) && (is_kernels || !messages::is_system_log_line(trim(line)))) {
    end_run();
    m_trusted.reset();
    m_stamp = {};
  }
  keep(line);
}

void LogFolder::add_message(std::string_view line, std::string_view text, const LogLine& found,
                            bool is_alike) {
  // The journal puts no stamp before the further lines of a message.
  const bool is_own = !found.is_wrapped && !is_compound(found) &&
                      (found.form != LogLine::Form::bare || text.starts_with("NVRM: "));
  const std::size_t gist = is_own ? gist_of(found.message) : k_no_gist;
  if (gist == k_no_gist) {
    add_other(line, true);
    return;
  }
  if (!is_alike && found.form != LogLine::Form::bare) {
    follow_stamp(found);
  }
  Repeats& repeats = repeats_of(gist);
  if (repeats.kept < k_kept_of_a_gist) {
    ++repeats.kept;
    keep(line);
    return;
  }
  ++repeats.count;
  repeats.last_number = m_lines_read;
  repeats.prefix_length = found.prefix.size();
  repeats.later = text.substr(0, found.prefix.size() + found.message.size());
}

void LogFolder::add_line(std::string_view line) {
  ++m_lines_read;
  const auto text = trim(line);
  const bool is_whole = line.ends_with('\n');
  if (const LogLine* alike = is_whole ? m_stamp.split(text) : nullptr) {
    add_message(line, text, *alike, true);
  } else if (const auto found = is_whole ? split_log_line(text, m_trusted) : std::nullopt) {
    add_message(line, text, *found, false);
  } else {
    add_other(line, false);
  }
}

void LogFolder::add(std::string_view lines) {
  while (!lines.empty()) {
    const auto length = std::min(lines.find('\n'), lines.size() - 1) + 1;
    add_line(lines.substr(0, length));
    lines.remove_prefix(length);
  }
  const auto settle = [](Repeats& repeats) {
    if (!repeats.later.empty()) {
      repeats.last = std::exchange(repeats.later, {});
    }
  };
  settle(m_chatter);
  std::ranges::for_each(std::views::values(m_run), settle);
}

FoldedText LogFolder::finish() && {
  end_run();
  return std::move(m_folded);
}

} // namespace gpuvet
