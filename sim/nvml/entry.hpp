#pragma once

#include "common/calls.hpp"
#include "common/server.hpp"
#include "nvidia/nvml_health_abi.hpp"
#include "nvidia/nvml_mig_abi.hpp"

#include <optional>
#include <string_view>

// The checks that NVML's entry points share.
namespace gpusim {

using namespace gpuvet::nvml;

// With these declarations, a definition whose signature differs does not compile.
#define GPUSIM_NVML_DECLARE(result, symbol, ...) GPUSIM_EXPORT result symbol(__VA_ARGS__);
GPUVET_NVML_FUNCTIONS(GPUSIM_NVML_DECLARE)
GPUVET_NVML_HEALTH_FUNCTIONS(GPUSIM_NVML_DECLARE)
GPUVET_NVML_MIG_FUNCTIONS(GPUSIM_NVML_DECLARE)
#undef GPUSIM_NVML_DECLARE

bool initialized();
// 535.54.03 is {535, 54}.
std::pair<int, int> driver_release();

Device handle_of(const Gpu& gpu);
// Null for anything that handle_of did not give.
const Gpu* gpu_of(Device device);

// Counts the call against ROOT/sim/nth-call, and gives the status to fail with when its turn has come.
std::optional<unsigned> counted_fault(std::string_view function);

// Runs `body` unless the scenario makes the call fail.
template <typename Body>
Status enter(std::string_view function, const Body& body) {
  auto fault = begin_call(function);
  fault = fault ? fault : counted_fault(function);
  return fault ? static_cast<Status>(*fault) : body();
}

// The same, once the library is initialised.
template <typename Body>
Status with_session(std::string_view function, const Body& body) {
  return enter(function, [&] { return initialized() ? body() : Status::uninitialized; });
}

template <typename Body>
Status visit_gpu(Device device, const Body& body) {
  const Gpu* gpu = gpu_of(device);
  if (gpu == nullptr) {
    return Status::invalid_argument;
  }
  return gpu->lost ? Status::gpu_lost : body(*gpu);
}

// The same, for a valid handle of a GPU that is still on the bus.
template <typename Body>
Status with_gpu(std::string_view function, Device device, const Body& body) {
  return with_session(function, [&] { return visit_gpu(device, body); });
}

template <typename T, typename Value>
Status answer(T* out, const Value& value) {
  if (out == nullptr) {
    return Status::invalid_argument;
  }
  *out = static_cast<T>(value);
  return Status::success;
}

// One of the readings in sim/gpusim/health.py.
Status read_health(const Gpu& gpu, std::string_view name, long long& value);

Status answer_text(char* out, unsigned size, std::string_view text);

Status answer_pci(PciInfo* out, const PciFunction& pci);

} // namespace gpusim
