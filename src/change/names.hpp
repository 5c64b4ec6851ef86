#pragma once

#include "base/json.hpp"

#include <algorithm>
#include <span>

// Readers of stored documents. They throw as Json::at does; see read_fields.
namespace gpuvet::change {

// The enumerator whose name `word` is.
template <typename Enum>
Enum named_in(std::span<const char* const> names, const Json& word) {
  const auto found = std::ranges::find(names, word.get<std::string>());
  if (found == names.end()) {
    throw Json::other_error::create(501, word.dump() + " is not a word that this gpuvet knows", nullptr);
  }
  return static_cast<Enum>(found - names.begin());
}

// Null is the empty string.
inline std::string text_in(const Json& object, const char* key) {
  return object.at(key).is_null() ? "" : object.at(key).get<std::string>();
}

} // namespace gpuvet::change
