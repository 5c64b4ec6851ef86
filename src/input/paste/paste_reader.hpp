#pragma once

#include "input/bundled.hpp"
#include "input/log/log_folder.hpp"
#include "input/paste/prefixes.hpp"
#include "input/paste/text_reader.hpp"

#include <deque>

namespace gpuvet {

// Builds one machine's model from texts that people paste or attach. It divides each at prompts, code fences
// and the titles of a bug report, and offers the parts to the text readers.
class PasteReader {
public:
  // Results and settings can be joined with a bundle, and the description of a machine cannot.
  enum class Found { nothing, addition, machine };

  PasteReader() = default;
  PasteReader(const PasteReader&) = delete;
  PasteReader& operator=(const PasteReader&) = delete;

  // `name` is for messages. The text must outlive the reader.
  Result<Found> read(const std::string& name, std::string_view text, bool was_named = true,
                     const LineNumbers& numbers = {});
  void add_gap(Gap gap) { m_paste.node.gaps.push_back(std::move(gap)); }
  void add_file(std::string path, std::string text) { m_paste.files.put(std::move(path), std::move(text)); }
  // The texts in between are all from `host`, whatever changed between its boots.
  void begin_one_machine(std::string_view host) {
    m_paste.one_machine.note_host(host);
    m_paste.one_machine.set_vouched(true);
  }
  void end_one_machine() { m_paste.one_machine.set_vouched(false); }
  // With a bundle, the model is the bundle's, and the texts and its attachments add to that.
  Result<Node> finish(const Bundle* bundle = nullptr) &&;

private:
  enum class Section { mixed, file, earlier_boot, ignored };

  Result<> read_lines(const std::string& name, std::string_view text);
  Result<> read_numbered_line(const PastedLine& line, bool lacks_newline);
  void note_origin(const PastedLine& line);
  Result<> read_line(std::string_view raw);
  bool read_boundary(std::string_view line);
  bool read_bug_report_title(std::string_view line);
  void start_section(Section section, std::string path = {}, std::string_view command = {});
  void end_file();
  Result<Node> build_node();

  Paste m_paste;
  std::vector<std::unique_ptr<TextReader>> m_readers = text_readers(m_paste);

  std::deque<std::string> m_unquoted; // The readers point into these.
  LineNumbers m_numbers;
  std::string_view m_command;
  std::string_view m_origin;
  std::string_view m_titled_host;      // whose output Ansible has announced
  TextReader* m_last_reader = nullptr; // which took the line before
  Section m_section = Section::mixed;
  std::string m_path;
  std::string m_content;
  bool m_recognised = false;
  bool m_in_bug_report = false;
  bool m_in_report_header = false;
  bool m_in_log_scan = false;
  bool m_expects_title = false;
};

Result<> check_line_limits(std::string_view text, const LineNumbers& numbers = {});

} // namespace gpuvet
