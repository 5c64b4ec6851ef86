// What the fuzz targets share.
#pragma once

#include "base/root.hpp"
#include "base/text.hpp"

#include <algorithm>
#include <span>
#include <stdexcept>

namespace gpuvet::fuzz {

inline void require(bool holds, const char* invariant) {
  if (!holds) {
    throw std::logic_error(invariant);
  }
}

template <typename T>
bool accepts(const Result<T>& result) {
  require(result || (result.is(Error::Kind::invalid) && !result.error().message.empty()),
          "bad input is reported as such");
  return result.has_value();
}

// A temporary folder, for readers that take a path or a machine's root.
class Scratch {
public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const Root& root() const { return m_root; }
  // Gives the file's real path.
  std::string put(std::string_view path, std::string_view bytes) const;
  void link(std::string_view path, std::string_view target) const;

private:
  Root m_root;
};

struct FileKind {
  std::string_view marker;
  bool (*run)(std::string_view bytes);
};

// The first line names the kind of file, and the rest is its content.
inline bool run_marked(std::span<const FileKind> kinds, std::string_view bytes) {
  const auto kind = std::ranges::find(kinds, before(bytes, "\n"), &FileKind::marker);
  return kind != kinds.end() && kind->run(after(bytes, "\n").value_or(""));
}

bool run_host_file(std::string_view bytes);
bool run_document(std::string_view bytes);

} // namespace gpuvet::fuzz
