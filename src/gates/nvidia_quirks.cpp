#include "gates/nvidia_quirks.hpp"

#include "base/text.hpp"

#include <fmt/format.h>

namespace gpuvet {

bool lacks_stock_p2p(std::string_view model) {
  return contains_any(model, {"GeForce RTX", "CMP "});
}

bool offers_false_p2p(std::string_view driver_version) {
  return driver_version.starts_with("545.");
}

std::string fabric_manager_advice(std::string_view driver_version) {
  return fmt::format("Install Fabric Manager in exactly the driver's version{}, and run `sudo systemctl "
                     "start nvidia-fabricmanager`; `journalctl -u nvidia-fabricmanager` says why it stopped. "
                     "If it has run since boot, reset the GPUs first.",
                     driver_version.empty() ? "" : fmt::format(" ({})", driver_version));
}

} // namespace gpuvet
