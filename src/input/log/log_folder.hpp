#pragma once

#include "input/log/stamp_matcher.hpp"
#include "model/kernel_log.hpp"

#include <unordered_map>

namespace gpuvet {

// For error messages, which must name the line as the file numbers it.
class LineNumbers {
public:
  void note(std::size_t kept, std::size_t original);
  std::size_t original(std::size_t kept) const;

private:
  std::map<std::size_t, std::size_t> m_dropped; // how many lines were, before each one that follows a gap
};

struct FoldedText {
  std::string text;
  LineNumbers numbers;
};

// Shortens a large text, piece by piece. Of the kernel's messages that mean the same it keeps the first few,
// and the last with their count, as rsyslog writes it. All other lines stay.
class LogFolder {
public:
  // Whole lines of clean text. Only the last of all may lack its newline.
  void add(std::string_view lines);
  FoldedText finish() &&;

private:
  struct Repeats {
    std::size_t kept = 0;
    std::size_t count = 0; // of those that were not
    std::size_t last_number = 0;
    std::size_t prefix_length = 0;
    std::string last;
    std::string_view later; // in the lines that are being added; it replaces `last`

    std::string_view latest() const { return later.empty() ? last : later; }
  };

  void add_line(std::string_view line);
  void add_message(std::string_view line, std::string_view text, const LogLine& found, bool is_alike);
  void add_other(std::string_view line, bool is_kernels);
  std::size_t gist_of(std::string_view message);
  Repeats& repeats_of(std::size_t gist);
  void follow_stamp(const LogLine& line);
  void keep(std::string_view line);
  void end_run();

  FoldedText m_folded;
  std::size_t m_lines_read = 0;
  std::size_t m_lines_kept = 0;

  // A run is one host's lines from one boot, with nothing between them that could change their meaning.
  std::unordered_map<std::size_t, Repeats> m_run;
  Repeats m_chatter; // the messages that tell nothing
  std::string m_host;
  StampMatcher m_stamp;
  LogLine::Forms m_trusted;

  KernelLog m_scratch;
  std::unordered_map<std::size_t, std::size_t> m_gists; // by the hash of a message that told something
  bool m_was_chatter = true;
};

} // namespace gpuvet
