#include "gates/catalogue.hpp"

namespace gpuvet {

std::span<const Topic> runtime_topics() {
  return {};
}

} // namespace gpuvet
