#include "gates/catalogue.hpp"

namespace gpuvet {

std::span<const Topic> application_topics() {
  return {};
}

} // namespace gpuvet
