#include "gates/catalogue.hpp"

namespace gpuvet {

std::span<const Topic> mig_topics() {
  return {};
}

} // namespace gpuvet
