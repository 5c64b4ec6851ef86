#include "node/paste/clean_text.hpp"

#include "base/text.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

// Nothing that is parsed lies outside ASCII, so wider characters need only keep their place.
std::string narrow_utf16(std::string_view bytes, bool little_endian) {
  std::string text;
  text.reserve(bytes.size() / 2);
  for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
    const auto low = static_cast<unsigned char>(bytes[little_endian ? i : i + 1]);
    const bool is_latin = bytes[little_endian ? i + 1 : i] == 0;
    text += is_latin && low < 0x80 ? static_cast<char>(low) : is_latin && low == 0xa0 ? ' ' : '?';
  }
  return text;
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

Result<std::string> clean_text(std::string bytes) {
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    bytes = narrow_utf16(std::string_view(bytes).substr(2), bytes.front() == '\xff');
  } else if (bytes.starts_with("\xef\xbb\xbf")) {
    bytes.erase(0, 3);
  } else if (bytes.size() >= 4 && bytes[0] != 0 && bytes[1] == 0 && bytes[2] != 0 && bytes[3] == 0) {
    bytes = narrow_utf16(bytes, true);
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
  if (contains(bytes, "\xc2\xa0")) {
    bytes = replace_all(bytes, "\xc2\xa0", " ");
  }
  if (bytes.find('\n') == std::string::npos) {
    std::ranges::replace(bytes, '\r', '\n');
  }
  if (trim(bytes).empty()) {
    return invalid("empty");
  }
  return bytes;
}

} // namespace gpuvet
