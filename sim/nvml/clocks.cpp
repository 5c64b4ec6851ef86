// Why a GPU's clocks are low.

#include "nvml/entry.hpp"

#include <set>

namespace gpusim {

GPUSIM_EXPORT Status nvmlDeviceGetCurrentClocksThrottleReasons(Device device, unsigned long long* out) {
  return with_gpu(__func__, device, [&](const Gpu& gpu) {
    // nvml.h warns that a change of clocks may show as a slowdown, and a GPU that gets work changes them.
    constexpr unsigned long long hardware_slowdown = 0x08;
    static std::set<const Gpu*> awake;
    const auto passing = awake.insert(&gpu).second ? hardware_slowdown : 0;
    return answer(out, runtime().gpus.at(&gpu - server().gpus.data()).throttle | passing);
  });
}

} // namespace gpusim
