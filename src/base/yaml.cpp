#include "base/yaml.hpp"

#include "base/files.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>

namespace gpuvet {
namespace {

constexpr std::size_t k_largest_yaml = 4 * k_mib;
constexpr std::size_t k_most_yaml_values = 200'000;
constexpr int k_deepest_yaml = 32;

std::optional<bool> parse_yaml_flag(std::string_view text) {
  const auto word = to_lower(text);
  if (word == "true" || word == "yes" || word == "on") {
    return true;
  }
  return word == "false" || word == "no" || word == "off" ? std::optional(false) : std::nullopt;
}

} // namespace

// Copies yaml-cpp's graph into a plain tree, which expands the aliases and so must count.
class YamlBuilder {
public:
  explicit YamlBuilder(std::string name) : m_name(std::move(name)) {}

  Result<Yaml> build(const YAML::Node& node, const std::string& path, int line, int depth) {
    Yaml value;
    value.m_place = fmt::format("{}:{}{}{}", m_name, line + 1, path.empty() ? "" : ": ", path);
    m_bytes += value.m_place.size() + (node.IsScalar() ? node.Scalar().size() : 0);
    if (++m_values > k_most_yaml_values || m_bytes > 16 * k_largest_yaml || depth > k_deepest_yaml) {
      return invalid(
          "{}:{}: with its aliases expanded, the file passes the limit of {} values, {} or {} levels", m_name,
          line + 1, k_most_yaml_values, format_size(16 * k_largest_yaml), k_deepest_yaml);
    }
    if (node.IsScalar()) {
      value.m_kind = Yaml::Kind::scalar;
      value.m_text = node.Scalar();
    } else if (node.IsSequence()) {
      value.m_kind = Yaml::Kind::list;
      for (const auto& item : node) {
        const auto item_path = fmt::format("{}[{}]", path, value.m_children.size());
        value.m_children.push_back(TRY(build(item, item_path, item.Mark().line, depth + 1)));
      }
    } else if (node.IsMap()) {
      TRY(build_map(node, path, depth, value));
    }
    return value;
  }

private:
  Result<> build_map(const YAML::Node& node, const std::string& path, int depth, Yaml& map) {
    map.m_kind = Yaml::Kind::map;
    std::set<std::string> keys;
    std::vector<Yaml> inherited;
    for (const auto& entry : node) {
      const std::string& key = entry.first.Scalar();
      Yaml child = TRY(build(entry.second, path.empty() ? key : fmt::format("{}.{}", path, key),
                             entry.first.Mark().line, depth + 1));
      child.m_key = key;
      if (!keys.insert(key).second) {
        return child.error("this key is given twice");
      }
      if (key == "<<" && child.is_map()) {
        inherited = std::move(child.m_children);
      } else {
        map.m_children.push_back(std::move(child));
      }
    }
    for (Yaml& child : inherited) {
      if (!keys.contains(child.m_key)) {
        map.m_children.push_back(std::move(child));
      }
    }
    return {};
  }

  std::string m_name;
  std::size_t m_values = 0;
  std::size_t m_bytes = 0;
};

Result<Yaml> Yaml::parse(const std::string& name, const std::string& text) {
  try {
    // Text pasted from a browser is indented with no-break spaces, and old Macs end lines with CR alone.
    const bool is_wide = contains(text, {"\0", 1});
    const auto spaced = is_wide ? text : replace_all(text, "\xc2\xa0", " ");
    auto documents =
        YAML::LoadAll(is_wide || contains(spaced, "\n") ? spaced : replace_all(spaced, "\r", "\n"));
    while (!documents.empty() && documents.back().IsNull()) {
      documents.pop_back();
    }
    if (documents.size() != 1) {
      return invalid("{}: {}", name, documents.empty() ? "empty" : "holds several YAML documents; give one");
    }
    return YamlBuilder(name).build(documents.front(), "", documents.front().Mark().line, 0);
  } catch (const YAML::Exception& error) {
    const bool has_tab = contains(text, "\n\t");
    return invalid("{}:{}: not valid YAML: {}{}", name, error.mark.line + 1, error.msg,
                   has_tab ? " (YAML is indented with spaces, not tabs)" : "");
  }
}

Result<Yaml> Yaml::load(const std::string& path) {
  return parse(path == "-" ? "stdin" : path, TRY(read_file(path, k_largest_yaml)));
}

Failure Yaml::error(std::string_view message) const {
  return invalid("{}: {}", m_place, message);
}

Failure Yaml::expected(std::string_view what) const {
  const auto found = is_scalar() ? fmt::format("'{}'", m_text.substr(0, 60))
                     : is_list() ? "a list"
                     : is_map()  ? "a mapping"
                                 : "nothing";
  return error(fmt::format("expected {}, found {}", what, found));
}

Result<> Yaml::expect_keys(const std::vector<std::string>& known) const {
  for (const Yaml* entry : TRY(entries())) {
    if (std::ranges::count(known, entry->m_key) == 0) {
      const auto nearest = nearest_words(entry->m_key, known);
      return entry->error(nearest.empty()
                              ? "unknown key; the keys here are " + join(known, ", ")
                              : fmt::format("unknown key; did you mean {}?", join(nearest, " or ")));
    }
  }
  return {};
}

Result<int> Yaml::expect_version(int newest) const {
  const Yaml* field = TRY(at("version"));
  const std::uint64_t version = TRY(field->number());
  if (version == 0 || std::cmp_greater(version, newest)) {
    return field->error(fmt::format("this is version {}, and this gpuvet reads 1 to {}; use a newer gpuvet",
                                    version, newest));
  }
  return static_cast<int>(version);
}

const Yaml* Yaml::find(std::string_view key) const {
  const auto found = std::ranges::find(m_children, key, &Yaml::m_key);
  return found == m_children.end() || found->is_null() ? nullptr : &*found;
}

Result<const Yaml*> Yaml::at(std::string_view key) const {
  if (const Yaml* found = find(key)) {
    return found;
  }
  return is_map() ? error(fmt::format("the key '{}' is missing", key)) : expected("a mapping");
}

Result<std::vector<const Yaml*>> Yaml::children_of(Kind kind, std::string_view what) const {
  if (m_kind != kind && !is_null()) {
    return expected(what);
  }
  std::vector<const Yaml*> children;
  children.reserve(m_children.size());
  for (const Yaml& child : m_children) {
    children.push_back(&child);
  }
  return children;
}

Result<std::vector<const Yaml*>> Yaml::items() const {
  return children_of(Kind::list, "a list");
}

Result<std::vector<const Yaml*>> Yaml::entries() const {
  return children_of(Kind::map, "a mapping");
}

Result<std::string> Yaml::text() const {
  return is_scalar() ? Result<std::string>(m_text) : expected("text");
}

Result<std::uint64_t> Yaml::number() const {
  const auto value = to_lower(m_text).starts_with("0x") ? parse_hex(m_text) : parse_decimal(m_text);
  return value ? Result<std::uint64_t>(*value) : expected("a whole number");
}

Result<double> Yaml::real() const {
  double value = 0;
  const auto [end, fault] = std::from_chars(m_text.data(), m_text.data() + m_text.size(), value);
  const bool whole = fault == std::errc() && end == m_text.data() + m_text.size() && std::isfinite(value);
  return whole ? Result<double>(value) : expected("a number");
}

Result<std::uint64_t> Yaml::size() const {
  const auto value = parse_size(m_text);
  return value ? Result<std::uint64_t>(*value) : expected("a size such as 256M or 32GiB");
}

Result<bool> Yaml::flag() const {
  const auto value = parse_yaml_flag(m_text);
  return value ? Result<bool>(*value) : expected("true or false");
}

std::string yaml_string(std::string_view text) {
  const auto is_letter = [](char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; };
  const auto is_plain = [&](char c) {
    return is_letter(c) || is_digit(c) || c == '-' || c == '_' || c == '.';
  };
  if (text.size() > 1 && is_letter(text.front()) && std::ranges::all_of(text, is_plain) &&
      !parse_yaml_flag(text) && to_lower(text) != "null") {
    return std::string(text);
  }
  return fmt::format("\"{}\"", replace_all(replace_all(printable(text), "\\", "\\\\"), "\"", "\\\""));
}

} // namespace gpuvet
