#include "base/clean_text.hpp"

#include "base/text.hpp"

#include <algorithm>
#include <array>
#include <locale>

namespace gpuvet {
namespace {

// Where `>>` has added plain text to a UTF-16 file. No UTF-16 text has such a run of ASCII bytes.
std::size_t start_of_plain_text(std::string_view bytes) {
  constexpr std::size_t telling = 48;
  std::size_t run = 0;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    run = bytes[at] != 0 && static_cast<unsigned char>(bytes[at]) < 0x80 ? run + 1 : 0;
    if (run == telling) {
      return (at + 2 - telling) & ~std::size_t{1};
    }
  }
  return bytes.size();
}

Result<std::string> from_utf16(std::string_view bytes, bool little_endian) {
  const auto added = bytes.substr(start_of_plain_text(bytes));
  bytes.remove_suffix(added.size());
  std::u16string wide(bytes.size() / 2, 0);
  for (std::size_t i = 0; i < wide.size(); ++i) {
    const auto byte = [&](bool second) {
      return static_cast<unsigned char>(bytes[2 * i + (second ? 1 : 0)]);
    };
    wide[i] = static_cast<char16_t>(byte(little_endian) << 8 | byte(!little_endian));
  }
  const auto& converter =
      std::use_facet<std::codecvt<char16_t, char8_t, std::mbstate_t>>(std::locale::classic());
  std::string text;
  std::mbstate_t state{};
  std::array<char8_t, 4096> chunk;
  const char16_t* next = wide.data();
  // Nothing more comes at the end, or at a character that was cut in half.
  for (char8_t* end = nullptr; end != chunk.data();) {
    if (converter.out(state, next, wide.data() + wide.size(), next, chunk.data(), chunk.data() + chunk.size(),
                      end) == std::codecvt_base::error) {
      return invalid("damaged UTF-16 text at byte {}", 2 * (next - wide.data()));
    }
    text.append(chunk.data(), end);
  }
  return text.append(added);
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

std::optional<std::string_view> packed_format(std::string_view bytes) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> formats{
      {{"PK\x03\x04", "zip"},
       {"\xfd\x37zXZ", "xz"},
       {"\x28\xb5\x2f\xfd", "zstd"},
       {"BZh9", "bzip2"},
       {"7z\xbc\xaf", "7-Zip"}}};
  for (const auto& [magic, name] : formats) {
    if (bytes.starts_with(magic)) {
      return name;
    }
  }
  return std::nullopt;
}

Result<std::string> clean_text(std::string bytes) {
  if (const auto format = packed_format(bytes)) {
    return invalid("packed with {}; unpack it first", *format);
  }
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    bytes = TRY(from_utf16(bytes, bytes.front() == '\xff'));
  } else if (bytes.size() >= 4 && bytes[0] != 0 && bytes[1] == 0 && bytes[2] != 0 && bytes[3] == 0) {
    bytes = TRY(from_utf16(bytes, true));
  }
  // A log that a crash cut short holds runs of NUL, but does not start with one.
  constexpr std::size_t sample = 512;
  if (std::string_view(bytes).substr(0, sample).find('\0') != std::string_view::npos) {
    return invalid("binary data, not text or gzip");
  }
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
