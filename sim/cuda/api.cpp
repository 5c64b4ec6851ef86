// The entry points of libcuda.so.1, with the errors that cuda.h documents.

#include "cuda/noise.hpp"
#include "cuda/state.hpp"

#include <algorithm>
#include <cstdio>

namespace gpusim::cuda_api {

using namespace gpuvet::cuda;

// With these declarations, a definition whose signature differs does not compile.
#define GPUSIM_CUDA_DECLARE(symbol, ...) GPUSIM_EXPORT Status symbol(__VA_ARGS__);
GPUVET_CUDA_FUNCTIONS(GPUSIM_CUDA_DECLARE)
#undef GPUSIM_CUDA_DECLARE

namespace {

constexpr int k_multiprocessors = 108;
constexpr std::size_t k_most_pcie_peers = 8;

Context& current = current_context();

template <typename Body>
Status with_driver(const char* function, const Body& body) {
  if (const auto fault = begin_call(function, runtime().faults)) {
    return static_cast<Status>(*fault);
  }
  return devices().empty() ? Status::not_initialized : poisoned() ? Status::illegal_address : body();
}

Context device_at(Device ordinal) {
  return ordinal >= 0 && static_cast<std::size_t>(ordinal) < devices().size() ? &devices()[ordinal] : nullptr;
}

template <typename Body>
Status with_device(const char* function, Device ordinal, const Body& body) {
  return with_driver(function, [&] {
    return device_at(ordinal) != nullptr ? body(device_at(ordinal)) : Status::invalid_device;
  });
}

template <typename Body>
Status with_context(const char* function, const Body& body) {
  return with_driver(function, [&] { return current != nullptr ? body() : Status::invalid_context; });
}

// Work goes to a stream of the current context.
template <typename Work>
Status enqueue(const char* function, Stream stream, Work work) {
  return with_context(function, [&] {
    if (stream == nullptr || stream->context != current) {
      return Status::invalid_handle;
    }
    stream->queue.emplace_back(work);
    return Status::success;
  });
}

template <typename T, typename Value>
Status give(T* out, Value value) {
  if (out == nullptr) {
    return Status::invalid_value;
  }
  *out = static_cast<T>(value);
  return Status::success;
}

Status give_uuid(Uuid* out, std::string text) {
  text.erase(0, 4);
  std::erase(text, '-');
  text.resize(2 * sizeof(Uuid), '0');
  for (std::size_t i = 0; i < sizeof(Uuid); ++i) {
    out->bytes[i] = static_cast<char>(std::strtoul(text.substr(2 * i, 2).c_str(), nullptr, 16));
  }
  return Status::success;
}

bool is_prohibited(Context device) {
  return runtime().gpus.at(device->gpu).fault == "prohibited";
}

bool has_capability(Context from, Context to, std::size_t capability) {
  return can_access(from, to) && server().gpus[from->gpu].routes[to->gpu].p2p[capability] == 0;
}

} // namespace

GPUSIM_EXPORT Status cuGetErrorName(Status status, const char** name) {
  static const std::map<Status, const char*> names{
      {Status::invalid_value, "CUDA_ERROR_INVALID_VALUE"},
      {Status::out_of_memory, "CUDA_ERROR_OUT_OF_MEMORY"},
      {Status::device_unavailable, "CUDA_ERROR_DEVICE_UNAVAILABLE"},
      {Status::no_device, "CUDA_ERROR_NO_DEVICE"},
      {Status::map_failed, "CUDA_ERROR_MAP_FAILED"},
      {Status::ecc_uncorrectable, "CUDA_ERROR_ECC_UNCORRECTABLE"},
      {Status::jit_missing, "CUDA_ERROR_JIT_COMPILER_NOT_FOUND"},
      {Status::illegal_address, "CUDA_ERROR_ILLEGAL_ADDRESS"},
      {Status::too_many_peers, "CUDA_ERROR_TOO_MANY_PEERS"},
      {Status::system_not_ready, "CUDA_ERROR_SYSTEM_NOT_READY"},
      {Status::driver_mismatch, "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"},
  };
  *name = names.contains(status) ? names.at(status) : nullptr;
  return *name != nullptr ? Status::success : Status::invalid_value;
}

GPUSIM_EXPORT Status cuInit(unsigned /*flags*/) {
  if (const auto fault = begin_call(__func__, runtime().faults)) {
    return static_cast<Status>(*fault);
  }
  return devices().empty() ? find_devices() : Status::success;
}

GPUSIM_EXPORT Status cuDeviceGetCount(int* out) {
  return with_driver(__func__, [&] { return give(out, devices().size()); });
}

GPUSIM_EXPORT Status cuDeviceGet(Device* out, int ordinal) {
  return with_device(__func__, ordinal, [&](Context) { return give(out, ordinal); });
}

GPUSIM_EXPORT Status cuDeviceGetName(char* out, int size, Device ordinal) {
  return with_device(__func__, ordinal, [&](Context device) {
    std::snprintf(out, size, "%s", device->name.c_str());
    return Status::success;
  });
}

GPUSIM_EXPORT Status cuDeviceGetUuid(Uuid* out, Device ordinal) {
  return with_device(__func__, ordinal,
                     [&](Context device) { return give_uuid(out, server().gpus[device->gpu].uuid); });
}

GPUSIM_EXPORT Status cuDeviceGetUuid_v2(Uuid* out, Device ordinal) {
  return with_device(__func__, ordinal, [&](Context device) { return give_uuid(out, device->uuid); });
}

GPUSIM_EXPORT Status cuDeviceGetPCIBusId(char* out, int size, Device ordinal) {
  return with_device(__func__, ordinal, [&](Context device) {
    const PciFunction& pci = server().gpus[device->gpu].pci;
    std::snprintf(out, size, "%04X:%02X:%02X.%X", pci.domain, pci.bus, pci.slot, pci.function);
    return Status::success;
  });
}

GPUSIM_EXPORT Status cuDeviceGetAttribute(int* out, Attribute attribute, Device ordinal) {
  return with_device(__func__, ordinal, [&](Context device) {
    switch (attribute) {
    case Attribute::multiprocessors: return give(out, k_multiprocessors);
    case Attribute::compute_mode: return give(out, is_prohibited(device) ? k_compute_prohibited : 0);
    case Attribute::unified_addressing: return give(out, 1);
    }
    return Status::invalid_value;
  });
}

GPUSIM_EXPORT Status cuDeviceTotalMem_v2(std::size_t* out, Device ordinal) {
  return with_device(__func__, ordinal, [&](Context device) { return give(out, device->memory); });
}

GPUSIM_EXPORT Status cuDeviceCanAccessPeer(int* out, Device from, Device to) {
  return with_device(__func__, from, [&](Context device) {
    return device_at(to) != nullptr ? give(out, can_access(device, device_at(to))) : Status::invalid_device;
  });
}

GPUSIM_EXPORT Status cuDeviceGetP2PAttribute(int* out, PeerAttribute /*atomics*/, Device from, Device to) {
  constexpr std::size_t atomics = 3;
  return with_device(__func__, from, [&](Context device) {
    return device_at(to) != nullptr && from != to ? give(out, has_capability(device, device_at(to), atomics))
                                                  : Status::invalid_device;
  });
}

GPUSIM_EXPORT Status cuDevicePrimaryCtxRetain(Context* out, Device ordinal) {
  return with_device(__func__, ordinal, [&](Context device) {
    return is_prohibited(device) ? Status::unknown : give(out, device);
  });
}

GPUSIM_EXPORT Status cuCtxSetCurrent(Context context) {
  return with_driver(__func__, [&] { return give(&current, context); });
}

GPUSIM_EXPORT Status cuCtxEnablePeerAccess(Context peer, unsigned /*flags*/) {
  constexpr std::size_t nvlink = 2;
  return with_context(__func__, [&] {
    if (!can_access(current, peer)) {
      return Status::peer_unsupported;
    }
    if (peer_fault(current, peer) == "no-mapping") {
      return Status::map_failed;
    }
    if (current->peers.contains(peer)) {
      return Status::peer_already_enabled;
    }
    if (current->peers.size() == k_most_pcie_peers && !has_capability(current, peer, nvlink)) {
      return Status::too_many_peers;
    }
    current->peers.insert(peer);
    return Status::success;
  });
}

GPUSIM_EXPORT Status cuCtxDisablePeerAccess(Context peer) {
  return with_context(
      __func__, [&] { return current->peers.erase(peer) != 0 ? Status::success : Status::peer_not_enabled; });
}

GPUSIM_EXPORT Status cuMemGetInfo_v2(std::size_t* free, std::size_t* total) {
  return with_context(__func__, [&] {
    give(total, current->memory);
    return give(free, current->memory - std::min(current->allocated, current->memory));
  });
}

GPUSIM_EXPORT Status cuMemAlloc_v2(Pointer* out, std::size_t bytes) {
  return with_context(__func__, [&] {
    const Pointer pointer = bytes != 0 ? allocate(current, bytes) : 0;
    return pointer != 0 ? give(out, pointer) : bytes != 0 ? Status::out_of_memory : Status::invalid_value;
  });
}

GPUSIM_EXPORT Status cuMemFree_v2(Pointer pointer) {
  return with_context(__func__, [&] { return release(pointer) ? Status::success : Status::invalid_value; });
}

GPUSIM_EXPORT Status cuMemHostAlloc(void** out, std::size_t bytes, unsigned /*flags*/) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): host memory has the same address on both sides
  return with_context(__func__, [&] { return give(out, reinterpret_cast<void*>(allocate(nullptr, bytes))); });
}

GPUSIM_EXPORT Status cuMemFreeHost(void* bytes) {
  return with_context(__func__, [&] {
    return release(reinterpret_cast<Pointer>(bytes)) ? Status::success : Status::invalid_value;
  });
}

GPUSIM_EXPORT Status cuMemcpyAsync(Pointer target, Pointer source, std::size_t bytes, Stream stream) {
  return enqueue(__func__, stream, [=] { copy_bytes(stream, target, source, bytes); });
}

GPUSIM_EXPORT Status cuMemcpyPeerAsync(Pointer target, Context /*its_context*/, Pointer source,
                                       Context /*and_its*/, std::size_t bytes, Stream stream) {
  return enqueue(__func__, stream, [=] { copy_bytes(stream, target, source, bytes); });
}

GPUSIM_EXPORT Status cuStreamCreate(Stream* out, unsigned /*flags*/) {
  return with_context(__func__, [&] { return give(out, create_stream(current)); });
}

GPUSIM_EXPORT Status cuStreamSynchronize(Stream stream) {
  return with_context(__func__, [&] {
    finish(stream);
    if (is_worn(stream->context->gpu, "ecc")) {
      return Status::ecc_uncorrectable;
    }
    return poisoned() ? Status::illegal_address : Status::success;
  });
}

GPUSIM_EXPORT Status cuEventCreate(Event* out, unsigned /*flags*/) {
  static std::deque<OpaqueEvent> events;
  return with_context(__func__, [&] { return give(out, &events.emplace_back(OpaqueEvent{current})); });
}

GPUSIM_EXPORT Status cuEventRecord(Event event, Stream stream) {
  if (stream != nullptr && event->context != stream->context) {
    return Status::invalid_handle;
  }
  event->time.reset();
  return enqueue(__func__, stream, [=] { event->time = stream->clock; });
}

GPUSIM_EXPORT Status cuEventElapsedTime(float* out, Event start, Event end) {
  return with_context(__func__, [&] {
    const double scale = 1e3 * timing_noise(start->context->gpu);
    return start->time && end->time ? give(out, (*end->time - *start->time) * scale) : Status::not_ready;
  });
}

GPUSIM_EXPORT Status cuModuleLoadData(Module* out, const void* image) {
  static std::deque<OpaqueModule> modules;
  return with_context(__func__, [&] {
    const std::string_view ptx = static_cast<const char*>(image);
    return ptx.find(".target sm_") != std::string_view::npos
               ? give(out, &modules.emplace_back(OpaqueModule{std::string(ptx)}))
               : Status::invalid_ptx;
  });
}

// The PTX is not run, but it must have the kernel.
GPUSIM_EXPORT Status cuModuleGetFunction(Kernel* out, Module module, const char* name) {
  return with_context(__func__, [&] {
    const bool has_entry = module->ptx.find(std::string(".entry ") + name + "(") != std::string::npos;
    return has_entry && find_kernel(name) != nullptr ? give(out, find_kernel(name)) : Status::not_found;
  });
}

GPUSIM_EXPORT Status cuLaunchKernel(Kernel kernel, unsigned blocks, unsigned /*y*/, unsigned /*z*/,
                                    unsigned threads, unsigned /*block_y*/, unsigned /*block_z*/,
                                    unsigned /*shared_bytes*/, Stream stream, void** parameters,
                                    void** /*extra*/) {
  return with_context(__func__, [&] {
    if (stream == nullptr || stream->context != current) {
      return Status::invalid_handle;
    }
    if (blocks == 0 || threads == 0 || threads > 1024) {
      return Status::invalid_value;
    }
    kernel->launch(stream, 1ULL * blocks * threads, parameters);
    return Status::success;
  });
}

} // namespace gpusim::cuda_api
