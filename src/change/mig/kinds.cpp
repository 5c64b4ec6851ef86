#include "change/mig/kinds.hpp"

namespace gpuvet::change {

std::vector<Kind> mig_kinds() {
  return {};
}

} // namespace gpuvet::change
