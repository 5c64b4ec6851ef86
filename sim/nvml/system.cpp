// Initialisation, versions, and finding GPUs.

#include "common/server.hpp"
#include "nvml/mig_handles.hpp"

#include <algorithm>
#include <atomic>
#include <sstream>
#include <string>

namespace gpusim {
namespace {

std::atomic<int> sessions = 0;

Status start_session() {
  const auto module = module_version();
  if (!module || server().library_version.empty()) {
    return Status::driver_not_loaded;
  }
  if (*module != server().library_version) {
    return Status::library_mismatch;
  }
  ++sessions;
  return Status::success;
}

Status answer_handle(Device* out, const Gpu& gpu) {
  return gpu.lost ? Status::gpu_lost : answer(out, handle_of(gpu));
}

template <typename Predicate>
Status find_gpu(Device* out, const Predicate& matches) {
  const auto gpu = std::ranges::find_if(bound_gpus(), [&](const Gpu* bound) { return matches(*bound); });
  return gpu == bound_gpus().end() ? Status::not_found : answer_handle(out, **gpu);
}

Status find_by_index(unsigned index, Device* out) {
  return index < bound_gpus().size() ? answer_handle(out, *bound_gpus()[index]) : Status::invalid_argument;
}

} // namespace

bool initialized() {
  return sessions > 0;
}

std::pair<int, int> driver_release() {
  std::pair<int, int> release;
  char dot = 0;
  std::istringstream(server().library_version) >> release.first >> dot >> release.second;
  return release;
}

GPUSIM_EXPORT const char* nvmlErrorString(Status status) {
  switch (status) {
  case Status::success: return "Success";
  case Status::uninitialized: return "Uninitialized";
  case Status::invalid_argument: return "Invalid Argument";
  case Status::not_supported: return "Not Supported";
  case Status::no_permission: return "Insufficient Permissions";
  case Status::not_found: return "Not Found";
  case Status::insufficient_size: return "Insufficient Size";
  case Status::driver_not_loaded: return "Driver Not Loaded";
  case Status::timeout: return "Timeout";
  case Status::function_not_found: return "Function Not Found";
  case Status::corrupted_inforom: return "Corrupted infoROM";
  case Status::gpu_lost: return "GPU is lost";
  case Status::reset_required: return "GPU requires reset";
  case Status::operating_system: return "GPU access blocked by the operating system";
  case Status::library_mismatch: return "Driver/library version mismatch";
  case Status::in_use: return "In use by another client";
  case Status::insufficient_resources: return "Insufficient Resources";
  case Status::struct_version_mismatch: return "Argument version mismatch";
  case Status::unknown: break;
  }
  return "Unknown Error";
}

GPUSIM_EXPORT Status nvmlInit_v2() {
  return enter(__func__, start_session);
}

GPUSIM_EXPORT Status nvmlShutdown() {
  return with_session(__func__, [] {
    --sessions;
    return Status::success;
  });
}

GPUSIM_EXPORT Status nvmlSystemGetDriverVersion(char* out, unsigned size) {
  return with_session(__func__, [&] { return answer_text(out, size, server().library_version); });
}

GPUSIM_EXPORT Status nvmlSystemGetNVMLVersion(char* out, unsigned size) {
  return enter(__func__, [&] {
    return answer_text(out, size,
                       std::to_string(server().cuda_version / 1000) + "." + server().library_version);
  });
}

GPUSIM_EXPORT Status nvmlSystemGetCudaDriverVersion(int* out) {
  return enter(__func__, [&] { return answer(out, server().cuda_version); });
}

GPUSIM_EXPORT Status nvmlDeviceGetCount_v2(unsigned* out) {
  return with_session(__func__, [&] { return answer(out, bound_gpus().size()); });
}

GPUSIM_EXPORT Status nvmlDeviceGetHandleByIndex_v2(unsigned index, Device* out) {
  return with_session(__func__, [&] { return find_by_index(index, out); });
}

GPUSIM_EXPORT Status nvmlDeviceGetHandleByUUID(const char* uuid, Device* out) {
  return with_session(__func__, [&] {
    if (uuid == nullptr) {
      return Status::invalid_argument;
    }
    return std::string_view(uuid).starts_with("MIG-")
               ? mig::find_device(uuid, out)
               : find_gpu(out, [&](const Gpu& gpu) { return gpu.uuid == uuid; });
  });
}

} // namespace gpusim
