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
std::span<const Topic> driver_topics();
std::span<const Topic> health_topics();
std::span<const Topic> device_topics();
std::span<const Topic> tool_topics();
std::span<const Topic> log_topics();
std::span<const Topic> excerpt_topics();
std::span<const Topic> profile_topics();
std::span<const Topic> runtime_topics();
std::span<const Topic> soak_topics();
std::span<const Topic> application_topics();
std::span<const Topic> message_topics();
std::span<const Topic> mig_topics();
std::span<const Topic> change_topics();

} // namespace gpuvet
