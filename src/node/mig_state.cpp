#include "node/mig_state.hpp"

namespace gpuvet {

MigState decode_mig(const Evidence& /*evidence*/) {
  return {};
}

} // namespace gpuvet
