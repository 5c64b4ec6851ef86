#pragma once

#include "base/json.hpp"
#include "gates/finding.hpp"

namespace gpuvet {

inline Json untested_json(const std::vector<UntestedPart>& parts) {
  Json list = Json::array();
  for (const UntestedPart& part : parts) {
    list.push_back({{"gate", to_string(part.gate)}, {"what", part.what}, {"option", part.option}});
  }
  return list;
}

} // namespace gpuvet
