#pragma once

#include "base/result.hpp"
#include "gates/finding.hpp"

#include <span>
#include <string_view>
#include <vector>

namespace gpuvet {

// The manual of one kind of finding. `gpuvet explain` and docs/findings.md are both made from these.
struct Topic {
  std::string_view id;
  std::string_view title;
  std::string_view meaning;
  std::string_view judgement; // what decides, and what is not an alarm
  std::string_view fix;
};

struct Chapter {
  std::string_view title;
  std::span<const Topic> topics;
};

std::vector<Chapter> catalogue();
// An unknown id is an error that offers the nearest ones.
Result<const Topic*> find_topic(std::string_view id);

std::span<const Topic> platform_topics();

} // namespace gpuvet
