#include "measure/llm/endpoint.hpp"

#include "base/text.hpp"

#include <algorithm>

namespace gpuvet::probe {
namespace {

bool is_visible_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c > ' ' && c < 0x7f; });
}

bool has_host_and_port(std::string_view authority) {
  const bool bracketed = authority.starts_with('[');
  const auto host_end = bracketed ? authority.find(']') + 1 : std::min(authority.find(':'), authority.size());
  const auto rest = authority.substr(host_end);
  const auto port = rest.starts_with(':') ? parse_decimal(rest.substr(1)).value_or(0) : 0;
  return host_end != 0 && (rest.empty() || (port != 0 && port <= 0xffff));
}

} // namespace

Result<std::string> parse_api_url(std::string_view text) {
  text = trim(text);
  // These two may hold a secret, so they are not repeated.
  if (contains(text, "@")) {
    return invalid("it holds a user or password, which would be saved with the run; use --api-key-file");
  }
  if (contains_any(text, {"?", "#"})) {
    return invalid("it has a query or fragment; give only the server's address, as in http://localhost:8000");
  }
  const auto scheme = to_lower(before(text, "://"));
  auto rest = after(text, "://").value_or("");
  if (scheme != "http" && scheme != "https") {
    return invalid("'{}' does not start with http:// or https://", text);
  }
  if (!is_visible_ascii(rest) || contains(rest, "\\") || !has_host_and_port(before(rest, "/"))) {
    return invalid("'{}' is not an address such as http://localhost:8000", text);
  }
  rest = rest.substr(0, rest.find_last_not_of('/') + 1);
  const auto path = rest.substr(before(rest, "/").size());
  for (const std::string_view route : {"/chat/completions", "/completions", "/models"}) {
    if (path.ends_with(route)) {
      return fmt::format("{}://{}", scheme, rest.substr(0, rest.size() - route.size()));
    }
  }
  return fmt::format("{}://{}{}", scheme, rest, path.ends_with("/v1") ? "" : "/v1");
}

Result<std::string> parse_api_key(std::string_view text) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  text = trim(text.substr(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0));
  if (text.empty()) {
    return invalid("it is empty");
  }
  if (!is_visible_ascii(text)) {
    return invalid("it must hold the key alone: one word of ASCII, on one line");
  }
  return std::string(text);
}

} // namespace gpuvet::probe
