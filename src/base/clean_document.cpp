#include "base/clean_text.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

#include <algorithm>
#include <span>

namespace gpuvet {
namespace {

using DocumentLines = std::span<std::string_view>;

std::string_view indentation_of(std::string_view line) {
  return line.substr(0, line.find_first_not_of(" \t"));
}

void remove_margin(DocumentLines lines) {
  std::optional<std::string_view> margin;
  for (const auto line : lines) {
    if (!trim(line).empty()) {
      const auto own = indentation_of(line);
      margin = own.substr(0, std::ranges::mismatch(own, margin.value_or(own)).in1 - own.begin());
    }
  }
  for (auto& line : lines) {
    line.remove_prefix(std::min(margin.value_or("").size(), line.size()));
  }
}

// Every key of the formats that are read is one word.
bool is_setting(std::string_view line) {
  const auto key = before(line, ":");
  return key.size() < line.size() && !key.empty() && key.front() >= 'a' && key.front() <= 'z' &&
         !contains(key, " ") && !line.substr(key.size()).starts_with("://");
}

bool is_title(std::string_view line) {
  const bool is_capital = line.front() >= 'A' && line.front() <= 'Z';
  return line.front() == '=' || (is_capital && (!contains(line, ":") || contains(before(line, ":"), " ")));
}

bool is_prompt(std::string_view line) {
  return !line.starts_with('#') && indentation_of(line).empty() &&
         command_in(fmt::format("{} ", trim(line).substr(0, 200)));
}

// A fence within a block of text is indented, and so is left alone.
Result<> keep_code_block(DocumentLines lines) {
  std::vector<std::size_t> fences;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (lines[i].starts_with("```") || lines[i].starts_with("~~~")) {
      fences.push_back(i);
    }
  }
  if (fences.size() == 1) {
    return invalid("the code fence of line {} has no partner; was the text cut short?", fences[0] + 1);
  }
  if (fences.size() > 2) {
    return invalid("line {} opens a second code block; give one", fences[2] + 1);
  }
  for (std::size_t i = 0; !fences.empty() && i < lines.size(); ++i) {
    if (i > fences[0] && i < fences[1]) {
      continue;
    }
    if (is_setting(lines[i]) && !is_prompt(lines[i])) {
      return invalid("line {} looks like a setting, but lies outside the code block", i + 1);
    }
    lines[i] = {};
  }
  return {};
}

void remove_title_and_prompts(DocumentLines lines) {
  for (auto& line : lines) {
    if (!trim(line).empty() && !is_title(line) && !is_prompt(line) && !line.starts_with("# ")) {
      break;
    }
    line = {};
  }
  for (auto line = lines.rbegin(); line != lines.rend() && (trim(*line).empty() || is_prompt(*line));
       ++line) {
    *line = {};
  }
}

} // namespace

Result<std::string> clean_document(std::string_view text) {
  if (text.starts_with("{\n") && trim(text).ends_with("\n}")) { // Nothing is around it.
    return std::string(text);
  }
  if (std::cmp_greater(std::ranges::count(text, '\n'), limits::k_lines)) {
    return invalid("longer than the limit of {} lines", limits::k_lines);
  }
  auto lines = split(text, '\n');
  remove_margin(lines);
  if (std::ranges::all_of(lines, [](auto line) { return line.starts_with('>') || trim(line).empty(); })) {
    std::ranges::transform(lines, lines.begin(), unquote);
    remove_margin(lines);
  }
  TRY(keep_code_block(lines));
  remove_title_and_prompts(lines);
  remove_margin(lines);

  std::string document;
  document.reserve(text.size());
  for (const auto line : lines) {
    document.append(line.substr(0, line.find_last_not_of('\r') + 1)).push_back('\n');
  }
  document.pop_back();
  return document;
}

Result<std::string> read_document_file(const std::string& path, std::size_t limit) {
  auto bytes = TRY(read_file(path, limit));
  const auto name = input_name(path);
  // A crash leaves NULs where the end of a file should be. In a log the rest is still of use.
  if (bytes.ends_with(std::string(4, '\0'))) {
    return invalid("{}: binary data at its end; the file is damaged", name);
  }
  return clean_document(TRY(clean_text(std::move(bytes)).within(name))).within(name);
}

} // namespace gpuvet
