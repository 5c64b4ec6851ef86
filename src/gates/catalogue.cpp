#include "gates/catalogue.hpp"

#include "gates/driver/module.hpp"

namespace gpuvet {

std::vector<Chapter> catalogue() {
  return {
      {"Platform gate", platform_topics()},
      {"Driver gate", driver_topics()},
      {"GPU health", health_topics()},
      {"NICs, and AMD and Intel GPUs", device_topics()},
      {"The kernel's log", log_topics()},
      {"Excerpts", excerpt_topics()},
      {"Profiles", profile_topics()},
      {"Runtime gate", runtime_topics()},
      {"Soak", soak_topics()},
      {"Other programs' tests", tool_topics()},
      {"Application gate", application_topics()},
      {"Messages", message_topics()},
      {"MIG", mig_topics()},
      {"NVIDIA's module, and P2P recipes", driver::module_topics()},
      {"Changes", change_topics()},
  };
}

Result<const Topic*> find_topic(std::string_view id) {
  std::vector<std::string> ids;
  for (const Chapter& chapter : catalogue()) {
    for (const Topic& topic : chapter.topics) {
      if (topic.id == id) {
        return &topic;
      }
      ids.emplace_back(topic.id);
    }
  }
  const auto nearest = nearest_words(id, ids);
  return invalid("no finding is called '{}'; {}", id,
                 nearest.empty() ? "`gpuvet explain` lists them all"
                                 : "did you mean " + join(nearest, " or ") + "?");
}

} // namespace gpuvet
