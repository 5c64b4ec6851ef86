#pragma once

#include "base/result.hpp"

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuvet {

// Raw bytes, or why there are none.
using Reading = Result<std::string>;

// What was read from a machine, by absolute path, before any decoding. A link's target is stored under
// "<path>/.link" and a folder's names under "<path>/.list", so that every entry can be a plain file.
class Evidence {
public:
  using Entries = std::map<std::string, Reading, std::less<>>;

  static std::string link_key(std::string_view path) { return std::string(path) + "/.link"; }
  static std::string list_key(std::string_view path) { return std::string(path) + "/.list"; }

  const Entries& entries() const { return m_entries; }
  bool has(std::string_view path) const { return m_entries.contains(path); }
  const Reading& put(std::string path, Reading reading);

  // A path that nobody read gives `not_collected`, which is not the same as `absent`.
  const Reading& get(std::string_view path) const;
  const Reading& link(std::string_view path) const { return get(link_key(path)); }

  // These give nothing, or an empty value, when the path was not readable.
  std::string text(std::string_view path) const; // trimmed
  std::optional<std::uint64_t> decimal(std::string_view path) const;
  std::optional<std::uint64_t> hex(std::string_view path) const;
  std::string link_name(std::string_view path) const; // the last component of the target
  std::vector<std::string> list(std::string_view path) const;

private:
  Entries m_entries;
};

} // namespace gpuvet
