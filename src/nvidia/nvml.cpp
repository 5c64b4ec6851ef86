#include "nvidia/nvml.hpp"

#include "base/scanner.hpp"
#include "nvidia/library.hpp"
#include "nvidia/nvml_calls.hpp"

namespace gpuvet::nvml {
namespace {

Error::Kind kind_of(Status status) {
  switch (status) {
  case Status::not_supported:
  case Status::function_not_found: return Error::Kind::absent;
  case Status::no_permission:
  case Status::operating_system: return Error::Kind::denied; // The second is a cgroup's refusal.
  case Status::timeout: return Error::Kind::timed_out;
  default: return Error::Kind::failed;
  }
}

std::string sysfs_address(const PciInfo& pci) {
  // Only the text has the function number.
  const auto function = hex_after(text_in(pci.bus_id), ".").value_or(0);
  return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", pci.domain, pci.bus, pci.device, function);
}

} // namespace

Result<Nvml> Nvml::load(const Root& root) {
  const auto library = TRY(Library::load(root, k_library));
  Nvml nvml;
#define GPUVET_NVML_FIND(result, symbol, ...) library.find(#symbol, nvml.m_api.symbol.address);
  GPUVET_NVML_FUNCTIONS(GPUVET_NVML_FIND)
  GPUVET_NVML_MIG_FUNCTIONS(GPUVET_NVML_FIND)
#undef GPUVET_NVML_FIND
  return nvml;
}

Result<> Nvml::check(const char* name, Status status) const {
  if (status == Status::success) {
    return {};
  }
  const auto describe = m_api.nvmlErrorString.address;
  const char* reason = describe != nullptr ? describe(status) : nullptr;
  const auto code = static_cast<int>(status);
  const auto message = fmt::format("{}: {} ({})", name, reason != nullptr ? reason : "error", code);
  return Failure(Error{kind_of(status), message, code});
}

template <typename Signature, typename... Args>
Result<std::string> Nvml::query_text(const Function<Signature>& function, Args... args) const {
  char text[k_text_size] = {};
  TRY(call(function, args..., text, k_text_size));
  return std::string(text_in(text));
}

Result<> Nvml::init() const {
  return call(m_api.nvmlInit_v2);
}

Result<> Nvml::shutdown() const {
  return call(m_api.nvmlShutdown);
}

Result<std::string> Nvml::library_version() const {
  return query_text(m_api.nvmlSystemGetNVMLVersion);
}

Result<std::string> Nvml::driver_version() const {
  return query_text(m_api.nvmlSystemGetDriverVersion);
}

Result<int> Nvml::cuda_version() const {
  return query<int>(m_api.nvmlSystemGetCudaDriverVersion);
}

Result<unsigned> Nvml::count() const {
  return query<unsigned>(m_api.nvmlDeviceGetCount_v2);
}

Result<Device> Nvml::device(unsigned index) const {
  return query<Device>(m_api.nvmlDeviceGetHandleByIndex_v2, index);
}

Result<std::string> Nvml::address(Device gpu) const {
  return sysfs_address(TRY(query<PciInfo>(m_api.nvmlDeviceGetPciInfo_v3, gpu)));
}

Result<std::pair<unsigned, unsigned>> Nvml::pci_ids(Device gpu) const {
  const auto pci = TRY(query<PciInfo>(m_api.nvmlDeviceGetPciInfo_v3, gpu));
  return std::pair(pci.id, pci.subsystem_id);
}

Result<std::string> Nvml::uuid(Device gpu) const {
  return query_text(m_api.nvmlDeviceGetUUID, gpu);
}

Result<std::string> Nvml::name(Device gpu) const {
  return query_text(m_api.nvmlDeviceGetName, gpu);
}

Result<std::string> Nvml::serial(Device gpu) const {
  return query_text(m_api.nvmlDeviceGetSerial, gpu);
}

Result<std::string> Nvml::vbios(Device gpu) const {
  return query_text(m_api.nvmlDeviceGetVbiosVersion, gpu);
}

Result<Memory> Nvml::memory(Device gpu) const {
  return query<Memory>(m_api.nvmlDeviceGetMemoryInfo, gpu);
}

Result<Bar1Memory> Nvml::bar1(Device gpu) const {
  return query<Bar1Memory>(m_api.nvmlDeviceGetBAR1MemoryInfo, gpu);
}

Result<MigMode> Nvml::mig_mode(Device gpu) const {
  unsigned current = 0;
  unsigned pending = 0;
  TRY(call(m_api.nvmlDeviceGetMigMode, gpu, &current, &pending));
  return MigMode{current == k_mig_enabled, pending == k_mig_enabled};
}

Result<unsigned> Nvml::replay_count(Device gpu) const {
  return query<unsigned>(m_api.nvmlDeviceGetPcieReplayCounter, gpu);
}

Result<unsigned> Nvml::max_link_generation(Device gpu) const {
  return query<unsigned>(m_api.nvmlDeviceGetMaxPcieLinkGeneration, gpu);
}

Result<unsigned> Nvml::max_link_width(Device gpu) const {
  return query<unsigned>(m_api.nvmlDeviceGetMaxPcieLinkWidth, gpu);
}

Result<bool> Nvml::display_active(Device gpu) const {
  return TRY(query<Switch>(m_api.nvmlDeviceGetDisplayActive, gpu)) == Switch::on;
}

Result<Fabric> Nvml::fabric(Device gpu) const {
  // The versioned call replaces a deprecated one, which is all that older drivers have.
  FabricInfoV2 info{.version = struct_version<FabricInfoV2>(2)};
  const auto outcome = call(m_api.nvmlDeviceGetGpuFabricInfoV, gpu, &info);
  Fabric fabric{info.state, info.status};
  if (failed_with(outcome, Status::function_not_found) ||
      failed_with(outcome, Status::struct_version_mismatch)) {
    const auto old_info = TRY(query<FabricInfo>(m_api.nvmlDeviceGetGpuFabricInfo, gpu));
    fabric = {old_info.state, old_info.status};
  } else {
    TRY(outcome);
  }
  if (fabric.state == FabricState::not_supported) {
    TRY(check(m_api.nvmlDeviceGetGpuFabricInfo.name, Status::not_supported));
  }
  return fabric;
}

Result<P2pStatus> Nvml::p2p_status(Device from, Device to, P2pCapability capability) const {
  return query<P2pStatus>(m_api.nvmlDeviceGetP2PStatus, from, to, capability);
}

Result<bool> Nvml::nvlink_active(Device gpu, unsigned link) const {
  auto state = query<Switch>(m_api.nvmlDeviceGetNvLinkState, gpu, link);
  if (failed_with(state, Status::invalid_argument)) {
    state.error().kind = Error::Kind::absent;
  }
  return TRY(std::move(state)) == Switch::on;
}

Result<std::string> Nvml::nvlink_peer_address(Device gpu, unsigned link) const {
  return sysfs_address(TRY(query<PciInfo>(m_api.nvmlDeviceGetNvLinkRemotePciInfo_v2, gpu, link)));
}

Result<LinkPeer> Nvml::nvlink_peer_type(Device gpu, unsigned link) const {
  return query<LinkPeer>(m_api.nvmlDeviceGetNvLinkRemoteDeviceType, gpu, link);
}

} // namespace gpuvet::nvml
