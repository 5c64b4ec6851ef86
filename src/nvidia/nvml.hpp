#pragma once

#include "base/root.hpp"
#include "nvidia/nvml_mig_abi.hpp"

#include <string>

namespace gpuvet::nvml {

struct MigMode {
  bool current = false;
  bool pending = false;
};

struct Fabric {
  FabricState state = FabricState::not_supported;
  Status status = Status::success;
};

// An entry point, which knows its name for error messages.
template <typename Signature>
struct Function {
  const char* name;
  Signature* address = nullptr;
};

struct Functions {
#define GPUVET_NVML_MEMBER(result, symbol, ...) Function<result(__VA_ARGS__)> symbol{#symbol};
  GPUVET_NVML_FUNCTIONS(GPUVET_NVML_MEMBER)
  GPUVET_NVML_MIG_FUNCTIONS(GPUVET_NVML_MEMBER)
#undef GPUVET_NVML_MEMBER
};

template <typename T>
bool failed_with(const Result<T>& result, Status status) {
  return !result && result.error().code == static_cast<int>(status);
}

// NVIDIA's management library. Any call may hang in the driver, so use it only in a worker.
// Error::code is NVML's status. What the GPU or the driver does not offer is `absent`.
class Nvml {
public:
  static Result<Nvml> load(const Root& root);

  // This loads the kernel module if it can, so check first that the module is there already.
  Result<> init() const;
  Result<> shutdown() const;

  // "12.570.133.20": the CUDA generation, then the library's driver version. Needs no init().
  Result<std::string> library_version() const;
  Result<std::string> driver_version() const;
  // 12080 is 12.8.
  Result<int> cuda_version() const;

  Result<unsigned> count() const;
  Result<Device> device(unsigned index) const;

  // Addresses are spelled as in sysfs.
  Result<std::string> address(Device gpu) const;
  // device << 16 | vendor, of the GPU and of its subsystem.
  Result<std::pair<unsigned, unsigned>> pci_ids(Device gpu) const;
  Result<std::string> uuid(Device gpu) const;
  Result<std::string> name(Device gpu) const;
  Result<std::string> serial(Device gpu) const;
  Result<std::string> vbios(Device gpu) const;
  Result<Memory> memory(Device gpu) const;
  Result<Bar1Memory> bar1(Device gpu) const;
  Result<MigMode> mig_mode(Device gpu) const;
  Result<unsigned> replay_count(Device gpu) const;
  // Both include the limit of the slot.
  Result<unsigned> max_link_generation(Device gpu) const;
  Result<unsigned> max_link_width(Device gpu) const;
  Result<bool> display_active(Device gpu) const;
  Result<Fabric> fabric(Device gpu) const;
  Result<P2pStatus> p2p_status(Device from, Device to, P2pCapability capability) const;

  // A link past the GPU's last is `absent`.
  Result<bool> nvlink_active(Device gpu, unsigned link) const;
  Result<std::string> nvlink_peer_address(Device gpu, unsigned link) const;
  Result<LinkPeer> nvlink_peer_type(Device gpu, unsigned link) const;

private:
  friend class Mig;

  Nvml() = default;

  Result<> check(const char* name, Status status) const;

  template <typename Signature, typename... Args>
  Result<> call(const Function<Signature>& function, Args... args) const;
  // These add the parameters through which NVML answers.
  template <typename T, typename Signature, typename... Args>
  Result<T> query(const Function<Signature>& function, Args... args) const;
  template <typename Signature, typename... Args>
  Result<std::string> query_text(const Function<Signature>& function, Args... args) const;

  Functions m_api;
};

} // namespace gpuvet::nvml
