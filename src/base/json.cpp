#include "base/json.hpp"

#include "base/limits.hpp"
#include "base/text.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

// Copying and printing a document recurse, so its shape is checked before it is built.
Result<> check_json_shape(std::string_view text) {
  std::vector<std::size_t> keys{0}; // at each open level
  std::size_t values = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (in_string) {
      i += c == '\\' ? 1 : 0;
      in_string = c != '"';
      continue;
    }
    in_string = c == '"';
    const bool opens = c == '[' || c == '{';
    if (opens && keys.size() > limits::k_json_depth) {
      return invalid("nested deeper than the limit of {} levels", limits::k_json_depth);
    }
    if ((opens || c == ',') && ++values > limits::k_json_values) {
      return invalid("more than the limit of {} values", limits::k_json_values);
    }
    if (c == ':' && ++keys.back() > limits::k_json_keys) {
      return invalid("an object has more than the limit of {} keys", limits::k_json_keys);
    }
    if (opens) {
      keys.push_back(0);
    } else if ((c == ']' || c == '}') && keys.size() > 1) {
      keys.pop_back();
    }
  }
  return {};
}

} // namespace

std::string to_text(const Json& document) {
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

Result<Json> parse_json(std::string_view text) {
  TRY(check_json_shape(text));
  return read_fields([&] { return Json::parse(text); });
}

Result<Json> parse_document(std::string_view text, std::string_view kind, int newest) {
  Json document = TRY(parse_json(text));
  const auto field = document.find("schema");
  const std::string schema = field != document.end() && field->is_string() ? field->get<std::string>() : "";
  const auto prefix = fmt::format("gpuvet.{}/", kind);
  const auto version =
      schema.starts_with(prefix) ? parse_decimal(schema.substr(prefix.size())) : std::nullopt;
  if (!version || *version == 0) {
    return invalid("not a gpuvet {}: its schema is '{}'", kind, schema);
  }
  if (std::cmp_greater(*version, newest)) {
    return invalid("this {} has version {}, and this gpuvet reads up to {}; use a newer gpuvet", kind,
                   *version, newest);
  }
  return document;
}

bool same_value(const Json& first, const Json& second) {
  if (first.is_array() && second.is_array()) {
    return std::equal(first.begin(), first.end(), second.begin(), second.end(), same_value);
  }
  if (!first.is_object() || !second.is_object()) {
    return first == second;
  }
  return first.size() == second.size() &&
         std::ranges::all_of(first.get_ref<const Json::object_t&>(), [&](const auto& entry) {
           return second.contains(entry.first) && same_value(entry.second, second.at(entry.first));
         });
}

} // namespace gpuvet
