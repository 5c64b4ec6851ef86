#include "base/json.hpp"

#include "base/text.hpp"

namespace gpuvet {
namespace {

constexpr int k_deepest_json = 64;

// Copying and printing a document recurse, so its depth is checked before it is built.
bool nests_too_deeply(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size() && depth <= k_deepest_json; ++i) {
    const char c = text[i];
    if (in_string) {
      i += c == '\\' ? 1 : 0;
      in_string = c != '"';
    } else {
      in_string = c == '"';
      depth += c == '[' || c == '{' ? 1 : c == ']' || c == '}' ? -1 : 0;
    }
  }
  return depth > k_deepest_json;
}

} // namespace

std::string to_text(const Json& document) {
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

Result<Json> parse_json(std::string_view text) {
  if (nests_too_deeply(text)) {
    return invalid("nested deeper than the limit of {} levels", k_deepest_json);
  }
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

} // namespace gpuvet
