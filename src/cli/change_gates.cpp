#include "cli/change_session.hpp"

namespace gpuvet::cli {

Options gate_options() {
  return {};
}

// The platform and driver gates always run, so they are not among these.
Result<std::vector<change::FurtherGate>> further_gates(const Arguments& /*arguments*/) {
  return std::vector<change::FurtherGate>{};
}

} // namespace gpuvet::cli
