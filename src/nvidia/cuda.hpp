#pragma once

#include "base/root.hpp"
#include "nvidia/cuda_abi.hpp"

#include <string>

namespace gpuvet::cuda {

struct Identity {
  std::string uuid;    // 8-4-4-4-12, without the "GPU-" or "MIG-" that NVML puts in front
  std::string address; // as the driver spells it; a MIG device has its GPU's
  std::string name;
  std::size_t memory = 0;
};

// The CUDA driver. Any call may hang, and none survives a fork, so use it only in a worker.
// Error::code is CUDA's status.
class Driver {
public:
  // The error is `absent` when the library is not installed.
  static Result<Driver> load(const Root& root);

  // One method for each entry point, under its own name.
#define GPUVET_CUDA_METHOD(symbol, ...)                                                                      \
  template <typename... Args>                                                                                \
  Result<> symbol(Args... args) const {                                                                      \
    return m_api.symbol != nullptr ? check(#symbol, m_api.symbol(args...)) : lacks(#symbol);                 \
  }
  GPUVET_CUDA_FUNCTIONS(GPUVET_CUDA_METHOD)
#undef GPUVET_CUDA_METHOD

  Result<int> count() const;
  Result<Device> device(int ordinal) const;
  Result<Identity> identity(Device device) const;

private:
  struct EntryPoints {
#define GPUVET_CUDA_MEMBER(symbol, ...) Status (*symbol)(__VA_ARGS__) = nullptr;
    GPUVET_CUDA_FUNCTIONS(GPUVET_CUDA_MEMBER)
#undef GPUVET_CUDA_MEMBER
  };

  Driver() = default;

  Result<> check(const char* name, Status status) const;
  static Result<> lacks(const char* name);

  EntryPoints m_api;
};

template <typename T>
bool failed_with(const Result<T>& result, Status status) {
  return !result && result.error().code == static_cast<int>(status);
}

} // namespace gpuvet::cuda
