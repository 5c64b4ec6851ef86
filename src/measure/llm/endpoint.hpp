#pragma once

#include "base/result.hpp"

#include <string>

namespace gpuvet::probe {

struct Endpoint {
  std::string url; // the API's base, such as http://localhost:8000/v1
  std::string api_key;
  std::string ca_file; // in place of the host's authorities
};

// The base of the API, from the server's address, that base, or one of its routes.
Result<std::string> parse_api_url(std::string_view text);
// A key as a file or variable holds it. The error never quotes it.
Result<std::string> parse_api_key(std::string_view text);

} // namespace gpuvet::probe
