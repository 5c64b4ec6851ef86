#include "input/paste/paste_reader.hpp"

#include "base/clean_text.hpp"
#include "base/limits.hpp"
#include "input/decode.hpp"
#include "input/device_limits.hpp"
#include "input/driver/decode_driver.hpp"
#include "pci/config_space.hpp"

#include <algorithm>
#include <array>

namespace gpuvet {
namespace {

bool names_earlier_boot(std::string_view command) {
  const auto counts_back = [&](std::string_view option) { return decimal_after(command, option) > 0U; };
  const auto is_rotated = [&](std::string_view name) { return decimal_after(command, name).has_value(); };
  return (contains(command, "journalctl") &&
          std::ranges::any_of(std::array{"b -", "b-", "--boot=-", "--boot -"}, counts_back)) ||
         std::ranges::any_of(std::array{"kern.log.", "syslog.", "messages-", "messages.", "/dmesg."},
                             is_rotated);
}

// The host in the prompt of a command that reads that very machine. nvidia-smi often runs in a container.
std::string_view host_in_prompt(std::string_view line, std::string_view command) {
  Scanner words(command);
  words.skip("sudo ");
  const auto program = words.word();
  const bool reads_it = (program == "lspci" && !contains(command, "-F")) || program == "dmesg";
  Scanner scanner(after(line.substr(0, line.size() - command.size()), "@").value_or(""));
  return reads_it ? scanner.take_while([](char c) { return !contains(": ]$#%", {&c, 1}); }) : "";
}

bool is_machine_file(std::string_view path) {
  return path.starts_with("/proc/") || path.starts_with("/sys/") || contains(path, "/modprobe.d/");
}

// The file that "cat /proc/cmdline" prints, when nothing filters it.
std::optional<std::string_view> file_shown_by(std::string_view command) {
  auto words = split_words(command);
  std::erase(words, "sudo");
  const bool shows =
      words.size() == 2 && words[0] == "cat" && is_machine_file(words[1]) && !contains(words[1], "*");
  return shows ? std::optional(words[1]) : std::nullopt;
}

// A command line that has lost its prompt still tells how the output was filtered.
bool is_bare_command(std::string_view line) {
  Scanner scanner(line);
  scanner.skip("sudo ");
  return (scanner.skip("lspci ") || scanner.skip("nvidia-smi ")) && (scanner.skip("-") || scanner.skip("|"));
}

} // namespace

Result<> check_line_limits(std::string_view text, const LineNumbers& numbers) {
  if (text.size() <= std::min(limits::k_line_length, limits::k_lines)) {
    return {};
  }
  for (std::size_t number = 1; !text.empty(); ++number) {
    const auto length = std::min(text.find('\n'), text.size());
    if (length > limits::k_line_length) {
      return invalid("line {}: longer than the limit of {}", numbers.original(number),
                     format_size(limits::k_line_length));
    }
    if (number > limits::k_lines) {
      return invalid("longer than the limit of {} lines", limits::k_lines);
    }
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return {};
}

void PasteReader::end_file() {
  if (m_section == Section::file && !trim(m_content).empty()) {
    if (m_path == "/proc/cmdline") {
      m_paste.one_machine.note_parameters(m_path, before(m_content, "\n"));
    }
    m_paste.files.put(std::move(m_path), std::move(m_content));
    m_recognised = true;
  }
  m_content.clear();
  m_section = Section::mixed;
  m_paste.in_file = false;
}

void PasteReader::start_section(Section section, std::string path, std::string_view command) {
  end_file();
  m_section = section;
  m_path = std::move(path);
  m_command = command;
  m_origin = {};
  m_last_reader = nullptr;
  m_paste.in_file = section == Section::file;
  for (const auto& reader : m_readers) {
    reader->start_section(command);
  }
}

// A bug report also quotes log files and earlier boots, whose errors are history.
bool PasteReader::read_bug_report_title(std::string_view line) {
  const bool is_first = std::exchange(m_expects_title, false);
  if (m_in_report_header && line.starts_with("Date: ")) {
    m_paste.one_machine.note("the bug report's date", line.substr(6));
    m_paste.date = line;
  } else if (m_in_report_header && line.starts_with("uname: Linux ")) {
    m_paste.one_machine.note_host(Scanner(line.substr(13)).word());
  }
  if (line.starts_with("*** ls: ")) {
    return true;
  }
  if (line.starts_with("*** /")) {
    const auto path = line.substr(4);
    const bool wanted = is_machine_file(path) && !contains(path, " ");
    start_section(wanted ? Section::file : Section::ignored, replace_all(path, "/./", "/"));
    return true;
  }
  if (line.starts_with("Scanning kernel log files")) {
    m_in_log_scan = true;
    start_section(Section::ignored);
    return true;
  }
  const bool is_log_title = line.ends_with(':') && (line.starts_with("journalctl ") || line.starts_with('/'));
  if (m_in_log_scan && is_log_title) {
    const bool is_past = line.starts_with('/') || names_earlier_boot(line);
    start_section(is_past ? Section::earlier_boot : Section::mixed, {}, is_past ? line : "");
    return true;
  }
  if (is_first && (names_earlier_boot(line) || contains_any(line, {"_COMM=", "systemctl ", "base64 "}))) {
    start_section(Section::ignored);
    return true;
  }
  return false;
}

bool PasteReader::read_boundary(std::string_view line) {
  if (line.starts_with("____________________") || line.starts_with("```") || line.starts_with("~~~")) {
    start_section(Section::mixed);
    m_in_log_scan = m_in_report_header = false;
    m_paste.one_machine.set_watching(!m_in_bug_report);
    m_expects_title = true;
    return true;
  }
  if (line.starts_with("Start of NVIDIA bug report") || line.starts_with("End of NVIDIA bug report")) {
    start_section(Section::mixed);
    m_paste.in_bug_report = m_in_bug_report = m_in_report_header = line.starts_with("Start");
    m_paste.one_machine.set_watching(true);
    return true;
  }
  if (m_in_bug_report || line.starts_with("*** ") || line.starts_with("Scanning kernel log") ||
      m_in_log_scan) {
    return read_bug_report_title(line);
  }
  const auto command = command_in(line);
  if (!command && is_bare_command(line)) {
    start_section(Section::mixed, {}, line);
  }
  if (!command || (m_section == Section::file && line.starts_with('#') && contains(m_path, "modprobe"))) {
    return false;
  }
  if (const auto path = file_shown_by(*command)) {
    start_section(Section::file, std::string(*path));
  } else {
    start_section(names_earlier_boot(*command) ? Section::earlier_boot : Section::mixed, {}, *command);
    m_paste.one_machine.note_host(host_in_prompt(line, *command));
  }
  return true;
}

Result<> PasteReader::read_line(std::string_view raw) {
  raw = trim(raw).starts_with("> ") ? raw.substr(raw.find('>')) : raw;
  raw = unquote(raw);
  const auto line = trim(raw);
  if (line.empty()) {
    std::ranges::for_each(m_readers, &TextReader::read_blank_line);
    return {};
  }
  if (read_boundary(line)) {
    return {};
  }
  if (m_section == Section::earlier_boot) {
    m_recognised = m_paste.earlier_log.read(line) || m_recognised;
  }
  // After `cat FILE`, the next command's prompt may be missing, so any known output ends the file.
  if (m_section == Section::mixed || (m_section == Section::file && !m_in_bug_report)) {
    for (const auto& reader : m_readers) {
      if (TRY(reader->read_line(raw, line))) {
        end_file();
        m_recognised = true;
        m_last_reader = reader.get();
        return {};
      }
    }
  }
  if (m_section == Section::file) {
    m_content.append(raw.substr(0, raw.find('\r'))).append("\n");
  }
  return {};
}

// pdsh's and Ansible's names of a host may be aliases, so they are held only against each other.
void PasteReader::note_origin(const PastedLine& line) {
  if (!line.origin.empty() && line.origin != m_origin) {
    if (!m_origin.empty()) {
      start_section(m_section == Section::file ? Section::mixed : m_section, {}, m_command);
    }
    m_origin = line.origin;
    m_paste.one_machine.note("the host name", line.origin_is_host ? line.origin : "");
  }
  if (line.text.starts_with('\t')) {
    return;
  }
  const auto text = trim(line.text);
  if (const auto host = host_in_ansible_title(text); !host.empty()) {
    m_titled_host = host;
  } else if (!m_titled_host.empty() && (is_listing_line(text) || is_kernel_log_line(text))) {
    m_paste.one_machine.note("the host name", std::exchange(m_titled_host, {}));
  }
}

Result<> PasteReader::read_numbered_line(const PastedLine& line, bool lacks_newline) {
  if (m_last_reader != nullptr && !lacks_newline && line.origin == m_origin &&
      m_last_reader->read_continuation(line.text)) {
    return {};
  }
  m_last_reader = nullptr;
  if (lacks_newline) {
    const auto is_risky = [&](const auto& reader) { return reader->is_risky_last_line(trim(line.text)); };
    if (std::ranges::any_of(m_readers, is_risky)) {
      return {};
    }
  }
  note_origin(line);
  if (lacks_newline) {
    m_paste.one_machine.set_watching(false);
  }
  const auto outcome = read_line(line.text);
  if (!outcome || m_paste.one_machine.contradiction()) {
    return Failure((outcome ? *m_paste.one_machine.contradiction() : outcome.error())
                       .within(fmt::format("line {}", m_numbers.original(line.number))));
  }
  return {};
}

Result<> PasteReader::read_lines(const std::string& name, std::string_view text) {
  m_recognised = m_in_bug_report = m_in_report_header = m_in_log_scan = false;
  m_titled_host = {};
  const auto unwrapped = without_prefixes(text);
  for (const PastedLine& line : unwrapped) {
    TRY(read_numbered_line(line, line.number == unwrapped.size() && !text.ends_with('\n')));
  }
  for (std::size_t number = 1; unwrapped.empty() && !text.empty(); ++number) {
    if (const auto rows = pci::extended_rows(text);
        !rows.empty() && m_last_reader != nullptr && m_last_reader->read_continuation(rows)) {
      text.remove_prefix(rows.size());
      number += pci::k_extended_rows - 1;
      continue;
    }
    const auto line = text.substr(0, text.find('\n'));
    TRY(read_numbered_line({line, number}, line.size() == text.size()));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
  }
  m_paste.one_machine.set_watching(!m_in_bug_report);
  if (std::ranges::count_if(m_readers, &TextReader::end_text) != 0) { // Every reader must be told.
    add_gap({"the end of " + name, {Error::Kind::absent, "the text stops in the middle of a device"}});
  } else if (m_in_bug_report) {
    add_gap({"the end of " + name, {Error::Kind::absent, "the bug report stops before its closing line"}});
  }
  start_section(Section::mixed);
  m_paste.one_machine.end_listing();
  m_paste.one_machine.set_watching(true);
  if (m_paste.one_machine.contradiction()) {
    return Failure(*m_paste.one_machine.contradiction());
  }
  return {};
}

Result<PasteReader::Found> PasteReader::read(const std::string& name, std::string_view text, bool was_named,
                                             const LineNumbers& numbers) {
  m_numbers = numbers;
  m_paste.was_named = was_named;
  m_paste.has_messages = m_paste.in_bug_report = false;
  for (const auto& reader : m_readers) {
    if (TRY(reader->read_document(text))) {
      return Found::addition;
    }
  }
  TRY(check_line_limits(text, numbers));
  if (auto unquoted = without_quotes(text)) {
    text = m_unquoted.emplace_back(std::move(*unquoted));
    TRY(check_line_limits(text));
  }
  Found found = Found::nothing;
  for (const auto& reader : m_readers) {
    found = TRY(reader->read_passages(text)) ? Found::addition : found;
  }
  m_paste.has_results = found == Found::addition;
  TRY(read_lines(name, text));
  found = m_paste.has_messages ? Found::addition : found;
  return m_recognised ? Found::machine : found;
}

Result<Node> PasteReader::build_node() {
  std::ranges::for_each(m_readers, &TextReader::finish);
  if (m_paste.one_machine.contradiction()) {
    return Failure(*m_paste.one_machine.contradiction());
  }
  TRY(check_sources_agree(m_paste.node));
  decode_host(m_paste.files, m_paste.node);
  decode_driver(m_paste.files, m_paste.node);
  complete_node(m_paste.node);
  return std::move(m_paste.node);
}

Result<Node> PasteReader::finish(const Bundle* bundle) && {
  for (const auto& reader : m_readers) {
    TRY(bundle != nullptr ? reader->read_attachments(bundle->attachments) : Result<>());
  }
  Node node = bundle != nullptr ? decode_bundle(*bundle) : TRY(build_node());
  TRY(check_device_counts(node));
  for (const auto& reader : m_readers) {
    TRY(reader->add_to(node));
  }
  return node;
}

} // namespace gpuvet
