#include "base/clean_text.hpp"

#include "base/text.hpp"

#include <algorithm>
#include <cerrno>
#include <codecvt>
#include <locale>

namespace gpuvet {
namespace {

// Plain text that `>>` has added to a UTF-16 file would decode without an error, to nonsense. It shows as a
// run of ASCII bytes up to the end of the file, or up to a newline that has no NUL beside it.
bool holds_plain_text(std::string_view bytes) {
  constexpr std::size_t telling = 16;
  std::size_t run = 0;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    run = bytes[at] != 0 && static_cast<unsigned char>(bytes[at]) < 0x80 ? run + 1 : 0;
    if (run > telling && bytes[at - 1] == '\n') {
      return true;
    }
  }
  return run >= telling || (run >= 2 && bytes.ends_with('\n'));
}

Failure unreadable_text(std::string message) {
  return Failure(Error{Error::Kind::invalid, std::move(message), EILSEQ});
}

// The facet takes the byte order from the mark, and needs no locale or gconv file.
Result<std::string> from_utf16(std::string_view bytes) {
  std::u32string wide(bytes.size() / 2, 0);
  std::mbstate_t state{};
  const char* read = nullptr;
  char32_t* end = nullptr;
  if (std::codecvt_utf16<char32_t, 0x10ffff, std::consume_header>().in(
          state, bytes.data(), bytes.data() + bytes.size(), read, wide.data(), wide.data() + wide.size(),
          end) == std::codecvt_base::error) {
    return unreadable_text(fmt::format("damaged UTF-16 text at byte {}", read - bytes.data()));
  }
  return std::wstring_convert<std::codecvt_utf8<char32_t>, char32_t>().to_bytes(wide.data(), end);
}

// Drops "ESC [ ... letter" and the "ESC ] ... BEL" that sets a window title.
std::string strip_escapes(std::string_view text) {
  std::string plain;
  plain.reserve(text.size());
  for (auto at = text.find('\x1b'); at != std::string_view::npos; at = text.find('\x1b')) {
    plain += text.substr(0, at);
    text.remove_prefix(at + 1);
    const bool is_title = text.starts_with(']');
    if (is_title || text.starts_with('[')) {
      const auto* const end = std::find_if(text.begin() + 1, text.end(), [&](char c) {
        return c == '\n' || (is_title ? c == '\a' : c >= '@' && c <= '~');
      });
      text.remove_prefix(static_cast<std::size_t>(end - text.begin()) +
                         (end != text.end() && *end != '\n' ? 1 : 0));
    }
  }
  return plain.append(text);
}

} // namespace

std::string_view packed_format(std::string_view bytes) {
  constexpr std::pair<std::string_view, std::string_view> formats[] = {{"PK\x03\x04", "zip"},
                                                                       {"\xfd\x37zXZ", "xz"},
                                                                       {"\x28\xb5\x2f\xfd", "zstd"},
                                                                       {"P*M\x18", "zstd"}, // from pzstd
                                                                       {"7z\xbc\xaf", "7-Zip"}};
  for (const auto& [magic, name] : formats) {
    if (bytes.starts_with(magic)) {
      return name;
    }
  }
  // Its own mark is three letters and a digit, so that of the first block, or of the end, counts too.
  const auto block = bytes.starts_with("BZh") && bytes.size() > 4 ? bytes.substr(4) : "";
  return block.starts_with("1AY&SY") || block.starts_with("\x17rE8P\x90") ? "bzip2" : "";
}

void strip_noise(std::string& bytes) {
  if (bytes.find('\0') != std::string::npos) {
    std::erase(bytes, '\0');
  }
  if (bytes.find('\x1b') != std::string::npos) {
    bytes = strip_escapes(bytes);
  }
  // Files that were joined have a byte-order mark each. Web pages add zero-width and no-break spaces.
  for (const auto& [from, to] : {std::pair{"\xef\xbb\xbf", ""}, {"\xe2\x80\x8b", ""}, {"\xc2\xa0", " "}}) {
    if (contains(bytes, from)) {
      bytes = replace_all(bytes, from, to);
    }
  }
}

Result<std::string> clean_text(std::string bytes) {
  if (const auto format = packed_format(bytes); !format.empty()) {
    return unreadable_text(fmt::format("packed with {}; unpack it first", format));
  }
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    if (holds_plain_text(bytes)) {
      return unreadable_text("plain text was appended to UTF-16; save each part in a file of its own");
    }
    bytes = TRY(from_utf16(bytes));
  }
  // A log that a crash cut short holds runs of NUL, but does not start with one.
  constexpr std::size_t sample = 512;
  if (auto start = bytes.substr(0, sample); std::erase(start, '\0') != 0) {
    // What reads as text around its NULs may be evidence, and so is named even in a folder.
    return Failure(Error{Error::Kind::invalid, "binary data, or UTF-16 without a byte-order mark",
                         is_plain_text(start) && std::ranges::any_of(start, is_blank) ? EILSEQ : 0});
  }
  strip_noise(bytes);
  if (bytes.find('\n') == std::string::npos) {
    std::ranges::replace(bytes, '\r', '\n');
  }
  if (trim(bytes).empty()) {
    return invalid("empty");
  }
  return bytes;
}

std::string_view unquote(std::string_view line) {
  while (line.starts_with('>')) {
    line.remove_prefix(line.starts_with("> ") ? 2 : 1);
  }
  return line;
}

std::optional<std::string_view> command_in(std::string_view line) {
  constexpr std::size_t longest_prompt = 120;
  std::optional<std::string_view> bare;
  while (line.starts_with("$ ") || line.starts_with("# ")) {
    bare = line = line.substr(2);
  }
  const auto head = line.substr(0, longest_prompt);
  if (head.starts_with("PS ") && contains(head, "> ")) {
    return after(line, "> ");
  }
  const auto at = head.find('@');
  if (at == std::string_view::npos ||
      contains(trim(after(head.substr(0, at), ") ").value_or(head.substr(0, at))), " ")) {
    return bare;
  }
  const auto end = std::min({head.find("$ ", at), head.find("# ", at), head.find("% ", at)});
  return end == std::string_view::npos ? bare : line.substr(end + 2);
}

} // namespace gpuvet
