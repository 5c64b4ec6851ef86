#pragma once

#include "base/result.hpp"

#include <nlohmann/json.hpp>

#include <optional>
#include <string>

namespace gpuvet {

using Json = nlohmann::ordered_json;

// Indented, with a final newline. Bytes that are not UTF-8 are replaced.
std::string to_text(const Json& document);

// Bad syntax and absurd nesting are errors that say where.
Result<Json> parse_json(std::string_view text);
// Also checks that the `schema` field is "gpuvet.<kind>/<version>", and no newer than `newest`.
Result<Json> parse_document(std::string_view text, std::string_view kind, int newest);

// Unlike ==, this ignores the order of keys, which tools such as `jq -S` change in a saved file.
bool same_value(const Json& first, const Json& second);

// Unknown is null.
template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

inline Json or_null(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

inline Json nonzero_or_null(int value) {
  return value == 0 ? Json() : Json(value);
}

// Runs code that reads fields with at() and get(), and turns a missing or mistyped one into an error.
template <typename Read>
auto read_fields(Read read) -> Result<decltype(read())> {
  try {
    return read();
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    return invalid("{}", message.substr(message.find("] ") + 2));
  }
}

} // namespace gpuvet
