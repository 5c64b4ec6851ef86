// What one GPU is, and its state.

#include "nvml/mig_handles.hpp"

#include <algorithm>

namespace gpusim {
namespace {

// What the driver keeps for itself on an idle GPU. The figure is made up.
constexpr unsigned long long k_reserved_memory = 256ULL << 20;

// Only a privileged caller is told the sum over a GPU's instances.
bool hides_memory(const Gpu& gpu) {
  const auto lock = mig::lock_threads();
  return mig::enabled(gpu) && !mig::table(gpu).privileged;
}

} // namespace

GPUSIM_EXPORT Status nvmlDeviceGetMinorNumber(Device device, unsigned* out) {
  return with_gpu(__func__, device, [&](const Gpu& gpu) { return answer(out, minor_of(gpu).value_or(0)); });
}

GPUSIM_EXPORT Status nvmlDeviceGetPciInfo_v3(Device device, PciInfo* out) {
  return with_gpu(__func__, device, [&](const Gpu& gpu) { return answer_pci(out, gpu.pci); });
}

GPUSIM_EXPORT Status nvmlDeviceGetUUID(Device device, char* out, unsigned size) {
  return mig::with_either(__func__, device, [&](const Gpu& gpu, const mig::Compute* part) {
    return answer_text(out, size, part != nullptr ? part->uuid : gpu.uuid);
  });
}

GPUSIM_EXPORT Status nvmlDeviceGetName(Device device, char* out, unsigned size) {
  return mig::with_either(__func__, device, [&](const Gpu& gpu, const mig::Compute* part) {
    return answer_text(out, size, part != nullptr ? gpu.name + " MIG " + part->name : gpu.name);
  });
}

GPUSIM_EXPORT Status nvmlDeviceGetSerial(Device device, char* out, unsigned size) {
  return with_gpu(__func__, device, [&](const Gpu& gpu) {
    return gpu.serial ? answer_text(out, size, *gpu.serial) : Status::not_supported;
  });
}

GPUSIM_EXPORT Status nvmlDeviceGetVbiosVersion(Device device, char* out, unsigned size) {
  return with_gpu(__func__, device, [&](const Gpu& gpu) { return answer_text(out, size, gpu.vbios); });
}

GPUSIM_EXPORT Status nvmlDeviceGetPcieReplayCounter(Device device, unsigned* out) {
  return with_gpu(__func__, device, [&](const Gpu& gpu) { return answer(out, gpu.replays); });
}

GPUSIM_EXPORT Status nvmlDeviceGetMaxPcieLinkGeneration(Device device, unsigned* out) {
  return with_gpu(__func__, device, [&](const Gpu& gpu) { return answer(out, gpu.max_generation); });
}

GPUSIM_EXPORT Status nvmlDeviceGetMaxPcieLinkWidth(Device device, unsigned* out) {
  return with_gpu(__func__, device, [&](const Gpu& gpu) { return answer(out, gpu.max_width); });
}

GPUSIM_EXPORT Status nvmlDeviceGetDisplayActive(Device device, Switch* out) {
  return with_gpu(__func__, device, [&](const Gpu& gpu) { return answer(out, gpu.display); });
}

GPUSIM_EXPORT Status nvmlDeviceGetBAR1MemoryInfo(Device device, Bar1Memory* out) {
  return with_gpu(__func__, device, [&](const Gpu& gpu) {
    if (hides_memory(gpu)) {
      return Status::no_permission;
    }
    return answer(out, Bar1Memory{gpu.bar1_total, gpu.bar1_total - gpu.bar1_used, gpu.bar1_used});
  });
}

GPUSIM_EXPORT Status nvmlDeviceGetMemoryInfo(Device device, Memory* out) {
  return mig::with_either(__func__, device, [&](const Gpu& gpu, const mig::Compute* part) {
    if (part == nullptr && hides_memory(gpu)) {
      return Status::no_permission;
    }
    return answer(out, part != nullptr
                           ? Memory{part->memory, part->memory, 0}
                           : Memory{gpu.memory, gpu.memory - k_reserved_memory, k_reserved_memory});
  });
}

} // namespace gpusim
