#include "nvidia/cuda.hpp"

#include "nvidia/library.hpp"

namespace gpuvet::cuda {
namespace {

std::string uuid_text(const Uuid& uuid) {
  std::string text;
  for (int i = 0; i < 16; ++i) {
    const bool starts_group = i == 4 || i == 6 || i == 8 || i == 10;
    text += fmt::format("{}{:02x}", starts_group ? "-" : "", static_cast<unsigned char>(uuid.bytes[i]));
  }
  return text;
}

} // namespace

Result<Driver> Driver::load(const Root& root) {
  const auto library = TRY(Library::load(root, k_library));
  Driver driver;
#define GPUVET_CUDA_FIND(symbol, ...) library.find(#symbol, driver.m_api.symbol);
  GPUVET_CUDA_FUNCTIONS(GPUVET_CUDA_FIND)
#undef GPUVET_CUDA_FIND
  return driver;
}

Result<> Driver::check(const char* name, Status status) const {
  if (status == Status::success) {
    return {};
  }
  const char* reason = nullptr;
  if (m_api.cuGetErrorName == nullptr || m_api.cuGetErrorName(status, &reason) != Status::success) {
    reason = "error"; // The stub library fails this call too.
  }
  const auto code = static_cast<int>(status);
  return Failure(Error{Error::Kind::failed, fmt::format("{}: {} ({})", name, reason, code), code});
}

Result<> Driver::lacks(const char* name) {
  return failure(Error::Kind::failed, "{} has no {}", k_library, name);
}

Result<int> Driver::count() const {
  int count = 0;
  TRY(cuDeviceGetCount(&count));
  return count;
}

Result<Device> Driver::device(int ordinal) const {
  Device device = 0;
  TRY(cuDeviceGet(&device, ordinal));
  return device;
}

Result<Identity> Driver::identity(Device device) const {
  constexpr int longest = 255;
  char name[longest + 1] = {};
  char address[longest + 1] = {};
  Uuid uuid{};
  std::size_t memory = 0;
  // Only the second version, from CUDA 11.4, gives a MIG device's own UUID.
  TRY(m_api.cuDeviceGetUuid_v2 != nullptr ? cuDeviceGetUuid_v2(&uuid, device)
                                          : cuDeviceGetUuid(&uuid, device));
  TRY(cuDeviceGetName(name, longest, device));
  TRY(cuDeviceGetPCIBusId(address, longest, device));
  TRY(cuDeviceTotalMem_v2(&memory, device));
  return Identity{uuid_text(uuid), address, name, memory};
}

} // namespace gpuvet::cuda
