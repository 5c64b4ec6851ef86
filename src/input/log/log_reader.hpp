#pragma once

#include "input/log/log_line.hpp"

#include <deque>
#include <span>
#include <string>
#include <vector>

namespace gpuvet {

// Picks the kernel's messages out of any text, and divides them into boots. The messages point into the
// lines, which must outlive the reader.
class LogReader {
public:
  struct Entry {
    std::string_view prefix;
    std::string_view message;
    std::uint32_t repeats = 1;
  };

  // The output of one command, or one file.
  struct Section {
    std::vector<Entry> entries; // of its last boot
    std::vector<Entry> earlier; // those of the boots before that may tell of a hardware fault
    bool filtered = false;
    bool is_file = false;
  };

  struct Line {
    std::string_view host;
    std::string_view message; // the last, where the line has several
    std::size_t count = 0;
  };

  // False when the line has no message of the kernel's.
  bool read(std::string_view line);
  // Lines after this come from another command or file, which may repeat the earlier ones.
  void next_section(std::string_view command = {});
  // Takes every line of this section that is stamped like the kernel's.
  void trust_stamps() { m_trusted.set(); }

  // The line that `read` has just taken.
  const Line& latest() const { return m_latest; }
  const std::vector<Section>& sections() const { return m_sections; }
  bool empty() const;
  // The last boot: the fullest section, then whatever the others add to it.
  std::span<const Entry> last_boot();

private:
  void add(std::string_view prefix, std::string_view message, std::uint32_t repeats = 1);
  void take(const LogLine& line);
  bool read_strings(std::string_view line, int depth);
  void next_boot();

  std::vector<Section> m_sections{1};
  std::vector<Entry> m_merged;
  Line m_latest;
  LogLine::Forms m_trusted;
  std::deque<std::string> m_rewritten;
  std::string_view m_banner;
  std::optional<std::uint64_t> m_syslog_uptime;
};

} // namespace gpuvet
