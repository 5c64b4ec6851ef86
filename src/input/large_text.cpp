#include "input/large_text.hpp"

#include "base/clean_text.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "input/packed/unpack.hpp"

namespace gpuvet {
namespace {

constexpr std::size_t k_large_text = 2 * k_mib;
constexpr std::size_t k_text_piece = 256 * k_kib;

// An archive and UTF-16 both have a NUL near their start.
bool starts_as_lines(std::string_view bytes) {
  const auto start = bytes.substr(0, k_text_piece);
  return !is_compressed(bytes) && packed_format(bytes).empty() && contains(start, "\n") &&
         start.substr(0, 512).find('\0') == std::string_view::npos;
}

} // namespace

Result<InputFile> read_input_file(const std::string& path) {
  const auto file = TRY(open_input(path, limits::k_input_size));
  auto bytes = TRY(file.read_up_to(k_large_text));
  const bool folds = bytes.size() == k_large_text && starts_as_lines(bytes);
  if (!folds && bytes.size() == k_large_text) {
    TRY(file.read_more(bytes, limits::k_input_size + 1));
  }
  std::size_t size = bytes.size();
  LogFolder folder;
  while (folds && !bytes.empty() && size <= limits::k_input_size) {
    // The last line waits for its end. A piece grows with it, so that a long one is not searched often.
    std::string rest = bytes.substr(bytes.rfind('\n') + 1);
    bytes.resize(bytes.size() - rest.size());
    strip_noise(bytes);
    folder.add(bytes);
    bytes.assign(rest);
    TRY(file.read_more(bytes, 2 * rest.size() + k_text_piece));
    size += bytes.size() - rest.size();
    if (bytes.size() == rest.size()) {
      strip_noise(bytes);
      folder.add(std::exchange(bytes, {}));
    }
  }
  if (size > limits::k_input_size) {
    return input_too_large(path, limits::k_input_size);
  }
  return InputFile{folds ? std::move(folder).finish() : FoldedText{std::move(bytes)}, size, folds};
}

FoldedText folded_if_large(std::string text) {
  if (text.size() < k_large_text) {
    return {std::move(text)};
  }
  LogFolder folder;
  folder.add(text);
  return std::move(folder).finish();
}

} // namespace gpuvet
