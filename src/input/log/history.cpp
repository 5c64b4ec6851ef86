#include "input/log/history.hpp"

#include "evidence/collect_journal.hpp"
#include "input/log/decode_log.hpp"
#include "input/log/events.hpp"

#include <algorithm>

namespace gpuvet {

void HistoryReader::note_present(std::string_view prefix) {
  constexpr std::size_t most = 64;
  if (auto time = LogTime::read(prefix); time.day && m_present.size() < most) {
    m_present.push_back(std::move(time));
  }
}

KernelLog HistoryReader::decode_last_boot(LogReader& reader) {
  const auto entries = reader.last_boot();
  KernelLog log = decode_kernel_log(entries);
  log.has_start = log.has_start && std::ranges::any_of(reader.sections(), [](const auto& section) {
                    return !section.filtered && !section.entries.empty() &&
                           section.entries.front().message.starts_with("Linux version ");
                  });
  for (const LogEvent& event : log.before_rescan) {
    add(event, LogTime::read(entries[event.position].prefix), true);
  }
  return log;
}

void HistoryReader::add(const LogEvent& event, const LogTime& time, bool before_rescan) {
  const auto is_long_after = [&](const LogTime& present) {
    return time.days_until(present) > k_history_days;
  };
  if (!before_rescan && std::ranges::any_of(m_present, is_long_after)) {
    return;
  }
  const auto shown = time.shown();
  const auto [place, is_first] =
      m_places.try_emplace({event.kind, event.number, event.value, event.fatal, event.secondary, event.cause,
                            event.device, before_rescan},
                           m_history.faults.size());
  if (is_first) {
    m_history.faults.push_back({event, before_rescan, 0, shown, shown});
  }
  PastFault& fault = m_history.faults[place->second];
  fault.count += event.repeats;
  fault.first = shown.order < fault.first.order ? shown : fault.first;
  fault.last = shown.order >= fault.last.order ? shown : fault.last;
}

// One log may date a message, another give its uptime, and a third both.
bool HistoryReader::is_new(std::string_view message, const LogTime& time) {
  const auto is_first = [&](std::string_view stamp, int day) {
    return stamp.empty() || m_seen.insert(fmt::format("{} {} {}", day, stamp, message)).second;
  };
  const bool new_date = is_first(time.clock, time.day.value_or(0));
  const bool new_uptime = is_first(time.uptime, 0);
  return new_date && new_uptime;
}

void HistoryReader::add_entries(std::span<const LogReader::Entry> entries, const LogReader::Section& section,
                                bool may_be_present) {
  const LogTime end = LogTime::read(section.entries.empty() ? "" : section.entries.back().prefix);
  for (const auto& [prefix, message, repeats] : entries) {
    if (!may_be_hardware_fault(message) || (may_be_present && m_present_faults.contains(message))) {
      continue;
    }
    const LogTime time = LogTime::read(prefix);
    if (time.days_until(end) > k_history_days || !is_new(message, time)) {
      continue;
    }
    if (auto event = read_hardware_fault(message)) {
      event->repeats = repeats;
      add(*event, time);
    }
  }
}

void HistoryReader::add_earlier_boots(const LogReader& present, const LogReader& past) {
  const auto has_earlier = [](const LogReader::Section& section) { return !section.earlier.empty(); };
  const bool has_past = !past.empty() || std::ranges::any_of(past.sections(), has_earlier);
  if (!has_past && std::ranges::none_of(present.sections(), has_earlier)) {
    return;
  }
  const bool may_repeat = has_past || std::ranges::count_if(present.sections(), [](const auto& section) {
                                        return !section.entries.empty() || !section.earlier.empty();
                                      }) > 1;
  for (const auto& section : present.sections()) {
    note_present(section.entries.empty() ? "" : section.entries.back().prefix);
    for (const auto& [prefix, message, repeats] : section.entries) {
      if (may_repeat && may_be_hardware_fault(message)) {
        m_present_faults.insert(message);
        is_new(message, LogTime::read(prefix));
      }
    }
  }
  for (const auto& section : present.sections()) {
    add_entries(section.earlier, section, false);
  }
  for (const auto& section : past.sections()) {
    add_entries(section.earlier, section, false);
    // The end of a log file is usually the present boot.
    add_entries(section.entries, section, section.is_file);
  }
}

} // namespace gpuvet
