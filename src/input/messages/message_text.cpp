#include "input/messages/message_text.hpp"

#include "base/clean_text.hpp"
#include "input/messages/failure_words.hpp"
#include "input/messages/sightings.hpp"
#include "input/paste/prefixes.hpp"

#include <algorithm>

namespace gpuvet::messages {
namespace {

// A line of the kernel's log is matched when that is decoded, since only then its boot is known.
bool is_programs(const std::optional<Match>& match, std::string_view line) {
  return match && !match->is_kernels && !contains_any(line, {"NVRM: ", " kernel: "});
}

struct MessageText : TextReader {
  explicit MessageText(Paste& shared) : paste(shared) {}

  // A bug report runs programs that fail on any server, and quotes old logs. A manual only tells of failures.
  bool is_passed_over() const { return paste.in_bug_report || in_manual; }

  void start_section(std::string_view command) override {
    in_manual = contains(command, " --help") || command.ends_with(" -h") || command.starts_with("man ");
  }

  // Large inputs are mostly lspci's and dmesg's lines, which are matched only if no reader takes them.
  Result<bool> read_line(std::string_view raw, std::string_view line) override {
    Scanner scanner(line);
    is_deferred =
        raw.starts_with('\t') || is_hex_row(line) || starts_with_uptime(line) || pci::scan_address(scanner);
    if (!is_deferred) {
      match(line);
    }
    return false;
  }

  void match(std::string_view line) {
    latest = is_passed_over() ? std::nullopt : match_line(line, Printer::anyone);
    if (is_programs(latest, line)) {
      add(line);
    }
  }

  Result<> read_attachments(const std::map<std::string, std::string>& by_name) override {
    for (const auto& [name, content] : by_name) {
      const auto text = clean_text(content);
      if (!text || contains(*text, "Start of NVIDIA bug report")) {
        continue;
      }
      for (const auto line : split_lines(*text)) {
        match(trim(line));
      }
    }
    return {};
  }

  Result<> add_to(Node& node) override {
    node.output = std::move(output);
    return {};
  }

  void add(std::string_view line) {
    // A line that is known and never shown makes a text that was asked for one with no fault in it.
    paste.has_messages =
        add_sighting(line, *latest, output.messages) != nullptr || paste.was_named || paste.has_messages;
  }

  Paste& paste;
  Output output;
  bool in_manual = false;
  bool is_deferred = false;
  std::optional<Match> latest; // of the line that is being offered
};

struct LeftoverText : TextReader {
  explicit LeftoverText(MessageText& first) : known(first) {}

  Result<bool> read_line(std::string_view /*raw*/, std::string_view line) override {
    if (known.is_deferred) {
      known.match(line);
    }
    // No reader took the line, so it is not the log's, whatever it looks like.
    if (known.latest && !is_programs(known.latest, line)) {
      known.add(line);
    } else if (!known.latest && !known.is_passed_over() && !known.paste.in_file) {
      keep_if_failure(line);
    }
    return false;
  }

  void keep_if_failure(std::string_view line) {
    constexpr std::size_t most_lines = 5;
    const bool is_table_of_results = known.paste.has_results && line.starts_with('|');
    const auto at = is_table_of_results ? std::nullopt : find_failure(line);
    // Nobody chose the lines of a system's log or of a folder's other files, so most concern something else.
    if (!at || ((!known.paste.was_named || is_system_log_line(line)) && !names_gpu_stack(line))) {
      return;
    }
    known.paste.has_messages = true;
    ++known.output.unread_count;
    if (auto& lines = known.output.unread; lines.size() < most_lines) {
      auto quoted = quoted_line(line, *at);
      if (std::ranges::count(lines, quoted) == 0) {
        lines.push_back(std::move(quoted));
      }
    }
  }

  MessageText& known;
};

} // namespace

void surround_readers(Paste& paste, std::vector<std::unique_ptr<TextReader>>& readers) {
  auto first = std::make_unique<MessageText>(paste);
  readers.push_back(std::make_unique<LeftoverText>(*first));
  readers.insert(readers.begin(), std::move(first));
}

} // namespace gpuvet::messages
