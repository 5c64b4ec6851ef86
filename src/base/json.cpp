#include "base/json.hpp"

#include "base/limits.hpp"
#include "base/text.hpp"

#include <algorithm>
#include <functional>

namespace gpuvet {
namespace {

// Copying and printing a document recurse, so its shape is checked before it is built.
Result<> check_json_shape(std::string_view text) {
  if (text.size() <= limits::k_json_keys &&
      std::cmp_less_equal(std::ranges::count(text, '[') + std::ranges::count(text, '{'),
                          limits::k_json_depth)) {
    return {}; // It is too small to pass any limit.
  }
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

std::string flow_yaml(const Json& value, std::string (*quote)(std::string_view)) {
  if (value.is_primitive()) {
    return value.is_string() ? quote(value.get<std::string>()) : value.dump();
  }
  std::vector<std::string> parts;
  for (const auto& item : value.items()) {
    parts.push_back((value.is_object() ? quote(item.key()) + ": " : "") + flow_yaml(item.value(), quote));
  }
  return value.is_object() ? '{' + join(parts, ", ") + '}' : '[' + join(parts, ", ") + ']';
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

std::string_view message_of(const Json::exception& error) {
  return after(error.what(), "] ").value_or(error.what());
}

void reject_value(std::string_view reason) {
  throw Json::other_error::create(501, std::string(reason), nullptr);
}

void reject_field(const std::string& key, std::string_view reason) {
  reject_value(fmt::format("field '{}': {}", key, reason));
}

std::string text_in(const Json& object, const std::string& key) {
  return nullable_in<std::string>(object, key).value_or("");
}

std::string optional_text_in(const Json& object, const std::string& key) {
  return object.contains(key) ? text_in(object, key) : "";
}

const Json& object_in(const Json& object, const std::string& key) {
  const Json& value = object.at(key);
  if (!value.is_object()) {
    reject_field(key, fmt::format("type must be object, but is {}", value.type_name()));
  }
  return value;
}

const Json& list_in(const Json& object, const std::string& key) {
  const Json& value = object.at(key);
  if (!value.is_array() || !std::all_of(value.begin(), value.end(), std::mem_fn(&Json::is_object))) {
    reject_field(key, "it must be a list of objects");
  }
  return value;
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
