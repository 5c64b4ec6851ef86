#include "base/yaml.hpp"

#include "base/clean_text.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>
#include <sstream>

namespace gpuvet {
namespace {

std::string yaml_limits_passed() {
  return fmt::format("with its aliases expanded, the file passes the limit of {} values, {} or {} levels",
                     limits::k_yaml_values, format_size(limits::k_yaml_expanded_size), limits::k_yaml_depth);
}

// A first pass that builds nothing. yaml-cpp takes much memory for each value, and after a stray comma it
// finds empty documents for ever.
class YamlCounter : public YAML::EventHandler {
public:
  struct Refusal : YAML::Exception {
    using YAML::Exception::Exception;
  };

  void OnDocumentStart(const YAML::Mark& mark) override {
    if (std::exchange(m_document_start, mark.pos) == mark.pos) {
      throw YAML::ParserException(mark, "a comma outside brackets");
    }
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t /*anchor*/) override { count(mark, 0); }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t /*anchor*/) override { count(mark, 0); }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                const std::string& /*value*/) override {
    count(mark, 0);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                       YAML::EmitterStyle::value /*style*/) override {
    count(mark, 1);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                  YAML::EmitterStyle::value /*style*/) override {
    count(mark, 1);
  }
  void OnSequenceEnd() override { --m_depth; }
  void OnMapEnd() override { --m_depth; }

private:
  void count(const YAML::Mark& mark, int deeper) {
    m_depth += deeper;
    // Keys are counted here too.
    if (++m_values > 2 * limits::k_yaml_values || m_depth > limits::k_yaml_depth + 1) {
      throw Refusal(mark, yaml_limits_passed());
    }
  }

  std::size_t m_values = 0;
  int m_depth = 0;
  int m_document_start = -1;
};

std::vector<YAML::Node> load_yaml_documents(const std::string& text) {
  // yaml-cpp holds every token of a line before it gives the first.
  const auto is_mark = [](char c) { return c == '[' || c == '{' || c == ',' || c == ':'; };
  if (std::cmp_greater(std::ranges::count_if(text, is_mark), 3 * limits::k_yaml_values)) {
    throw YamlCounter::Refusal(YAML::Mark(), yaml_limits_passed());
  }
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  for (YamlCounter counter; parser.HandleNextDocument(counter);) {
  }
  return YAML::LoadAll(text);
}

// yaml-cpp's own messages, such as "unknown token", do not say what to look for.
std::string yaml_fault_hint(std::string_view text, int line_index) {
  const auto lines = split_lines(text);
  const auto line = std::cmp_less(line_index, lines.size()) && line_index >= 0 ? lines[line_index] : "";
  const auto quoted = trim(line).empty() ? "" : fmt::format(", at '{}'", trim(line).substr(0, 60));
  return quoted + (contains(text, "\n\t") ? " (YAML is indented with spaces, not tabs)" : "");
}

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
    if (++m_values > limits::k_yaml_values || m_bytes > limits::k_yaml_expanded_size ||
        depth > limits::k_yaml_depth) {
      return invalid("{}:{}: {}", m_name, line + 1, yaml_limits_passed());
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
  if (text.size() > limits::k_yaml_size) {
    return invalid("{}: larger than the limit of {}", name, format_size(limits::k_yaml_size));
  }
  try {
    auto documents = load_yaml_documents(text);
    while (!documents.empty() && documents.back().IsNull()) {
      documents.pop_back();
    }
    if (documents.size() != 1) {
      return invalid("{}: {}", name, documents.empty() ? "empty" : "holds several YAML documents; give one");
    }
    return YamlBuilder(name).build(documents.front(), "", documents.front().Mark().line, 0);
  } catch (const YamlCounter::Refusal& error) {
    return invalid("{}:{}: {}", name, error.mark.line + 1, error.msg);
  } catch (const YAML::Exception& error) {
    return invalid("{}:{}: not valid YAML: {}{}", name, error.mark.line + 1, error.msg,
                   yaml_fault_hint(text, error.mark.line));
  }
}

Result<Yaml> Yaml::load(const std::string& path) {
  return parse(input_name(path), TRY(read_document_file(path, limits::k_yaml_size)));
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
  return list_of(m_children, [](const Yaml& child) { return &child; });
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
  if (text.size() > 1 && is_letter(text.front()) && std::ranges::all_of(text, is_name_character) &&
      !parse_yaml_flag(text) && to_lower(text) != "null") {
    return std::string(text);
  }
  return fmt::format("\"{}\"", replace_all(replace_all(printable(text), "\\", "\\\\"), "\"", "\\\""));
}

} // namespace gpuvet
