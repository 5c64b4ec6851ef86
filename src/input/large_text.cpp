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

// Takes a file in pieces of any size.
class Intake {
public:
  // What is waiting, for the next piece to be appended to.
  std::string& waiting() { return m_bytes; }
  std::size_t size() const { return m_passed + m_bytes.size(); }
  bool keeps_whole() const { return m_folds == false; }

  void digest() {
    if (!m_folds && m_bytes.size() >= k_large_text) {
      m_folds = starts_as_lines(m_bytes);
    }
    if (m_folds != true || m_bytes.size() < m_next_search) {
      return;
    }
    // The last line waits for its end. The next search waits as it grows, so that a long one stays linear.
    const std::string rest = m_bytes.substr(m_bytes.rfind('\n') + 1);
    m_bytes.resize(m_bytes.size() - rest.size());
    fold_waiting();
    m_bytes.assign(rest);
    m_next_search = 2 * rest.size();
  }

  InputFile finish() && {
    const std::size_t whole = size();
    if (m_folds != true) {
      return {{std::move(m_bytes)}, whole};
    }
    fold_waiting();
    return {std::move(m_folder).finish(), whole, true};
  }

private:
  void fold_waiting() {
    m_passed += m_bytes.size();
    strip_noise(m_bytes);
    m_folder.add(m_bytes);
  }

  std::string m_bytes;
  std::optional<bool> m_folds; // unknown while the file may still be small
  std::size_t m_passed = 0;
  std::size_t m_next_search = 0;
  LogFolder m_folder;
};

} // namespace

Result<InputFile> read_input_file(const std::string& path) {
  const auto file = TRY(open_input(path, limits::k_input_size));
  Intake intake;
  for (std::size_t most = k_large_text;;) {
    TRY(file.read_more(intake.waiting(), most));
    const bool has_ended = intake.waiting().size() < most;
    if (intake.size() > limits::k_input_size) {
      return input_too_large(path, limits::k_input_size);
    }
    intake.digest();
    if (has_ended) {
      return std::move(intake).finish();
    }
    most = intake.keeps_whole() ? limits::k_input_size + 1 : intake.waiting().size() + k_text_piece;
  }
}

Result<InputFile> unpack_input(std::string_view packed) {
  Intake intake;
  const bool is_cut = TRY(decompress(packed, limits::k_input_size, [&](std::string_view piece) {
    intake.waiting() += piece;
    intake.digest();
  }));
  InputFile file = std::move(intake).finish();
  file.is_cut = is_cut;
  return file;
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
