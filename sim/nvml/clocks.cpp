// Why a GPU's clocks are low.

#include "nvml/entry.hpp"

namespace gpusim {

GPUSIM_EXPORT Status nvmlDeviceGetCurrentClocksThrottleReasons(Device device, unsigned long long* out) {
  return with_gpu(__func__, device, [&](const Gpu& gpu) {
    return answer(out, runtime().gpus.at(&gpu - server().gpus.data()).throttle);
  });
}

} // namespace gpusim
