#pragma once

#include "base/result.hpp"

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gpuvet {

// A value of a YAML file that people edit. Every error names the file, the line and the key.
// Scalars stay text until they are asked for as something, so `0000:41:00.0` and `1.10` need no quotes.
class Yaml {
public:
  // Duplicate keys, several documents, and aliases that expand without bound are errors.
  static Result<Yaml> parse(const std::string& name, const std::string& text);
  static Result<Yaml> load(const std::string& path);

  bool is_null() const { return m_kind == Kind::null; }
  bool is_scalar() const { return m_kind == Kind::scalar; }
  bool is_list() const { return m_kind == Kind::list; }
  bool is_map() const { return m_kind == Kind::map; }

  // Its key in the mapping above it.
  const std::string& key() const { return m_key; }

  // A mapping with no other keys than these; an unknown one gets the nearest. Null counts as empty.
  Result<> expect_keys(const std::vector<std::string>& known) const;
  // The `version` key must be there, and no newer than `newest`.
  Result<int> expect_version(int newest) const;
  // Null when the key is missing or has no value.
  const Yaml* find(std::string_view key) const;
  Result<const Yaml*> at(std::string_view key) const;

  // The items of a list, or the values of a mapping. Null counts as empty.
  Result<std::vector<const Yaml*>> items() const;
  Result<std::vector<const Yaml*>> entries() const;

  Result<std::string> text() const;
  Result<std::uint64_t> number() const; // decimal, or 0x...
  Result<double> real() const;
  Result<std::uint64_t> size() const; // 32G, 32GiB
  Result<bool> flag() const;          // true, yes, on, and their opposites

  // "file:line: a.b[2]: message"
  Failure error(std::string_view message) const;

private:
  friend class YamlBuilder;
  enum class Kind { null, scalar, list, map };

  Failure expected(std::string_view what) const;
  Result<std::vector<const Yaml*>> children_of(Kind kind, std::string_view what) const;

  Kind m_kind = Kind::null;
  std::string m_place;
  std::string m_key;
  std::string m_text;
  std::vector<Yaml> m_children;
};

// `text` as a scalar that every YAML reader takes for that string: quoted unless it is a plain word.
std::string yaml_string(std::string_view text);

} // namespace gpuvet
