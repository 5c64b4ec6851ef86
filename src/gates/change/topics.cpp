#include "gates/catalogue.hpp"

namespace gpuvet {

std::span<const Topic> change_topics() {
  return {};
}

} // namespace gpuvet
