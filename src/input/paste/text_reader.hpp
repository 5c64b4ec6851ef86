#pragma once

#include "evidence/evidence.hpp"
#include "input/log/log_reader.hpp"
#include "input/paste/one_machine.hpp"

namespace gpuvet {

// What the readers of one machine's texts share.
struct Paste {
  Node node;
  OneMachine one_machine;
  Evidence files; // copies of /proc and /sys files
  LogReader log;
  LogReader earlier_log;
  std::string_view date; // on which a bug report was made
  bool in_file = false;  // The present line belongs to a file that the text prints.
  bool in_bug_report = false;
  bool was_named = true;     // The text was asked for, and is not just one of a folder's files.
  bool has_results = false;  // A reader found a tool's results in the text, and takes no lines.
  bool has_messages = false; // The text holds a program's message, which needs no machine around it.
};

// Reads one kind of text. It overrides one of the first three methods, which say whether the text was of its
// kind, and whichever others it needs.
class TextReader {
public:
  virtual ~TextReader() = default;

  // Takes a whole text, which no other reader then sees.
  virtual Result<bool> read_document(std::string_view /*text*/) { return false; }
  // Searches a whole text, which the other readers see too.
  virtual Result<bool> read_passages(std::string_view /*text*/) { return false; }
  // Takes a line, which no later reader then sees. `line` is `raw` without its indentation.
  virtual Result<bool> read_line(std::string_view /*raw*/, std::string_view /*line*/) { return false; }

  // Takes what follows a line of its own, before anybody else sees it: a line, or pci::extended_rows. Only
  // for speed.
  virtual bool read_continuation(std::string_view /*raw*/) { return false; }
  virtual Result<> read_attachments(const std::map<std::string, std::string>& /*by_name*/) { return {}; }
  virtual void read_blank_line() {}
  // Whether a last line without its newline could be misread because it was cut: "Width x1" of "x16".
  virtual bool is_risky_last_line(std::string_view /*line*/) const { return false; }
  // What follows is the output of `command`, which is empty when it is unknown.
  virtual void start_section(std::string_view /*command*/) {}
  // One text ends here. True when that cuts a device short.
  virtual bool end_text() { return false; }
  // All texts have been read, and what is still held back must go into the Paste.
  virtual void finish() {}
  // Adds to the complete model, which may also have come from a bundle.
  virtual Result<> add_to(Node& /*node*/) { return {}; }
};

// One reader of each kind, in the order in which they are offered a text.
std::vector<std::unique_ptr<TextReader>> text_readers(Paste& paste);

} // namespace gpuvet
