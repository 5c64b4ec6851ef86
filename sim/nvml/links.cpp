// How GPUs reach one another: NVLinks, the fabric and P2P.

#include "nvml/entry.hpp"
#include "nvml/mig_state.hpp"

namespace gpusim {
namespace {

template <typename Body>
Status with_nvlink(std::string_view function, Device device, unsigned link, const Body& body) {
  return with_gpu(function, device, [&](const Gpu& gpu) {
    if (gpu.nvlinks.empty()) {
      return Status::not_supported;
    }
    if (link >= gpu.nvlinks.size()) {
      return Status::invalid_argument;
    }
    return body(mig::enabled(gpu) ? NvLink{} : gpu.nvlinks[link]);
  });
}

template <typename Body>
Status with_route(std::string_view function, Device from, Device to, const Body& body) {
  return with_gpu(function, from, [&](const Gpu& source) {
    return visit_gpu(
        to, [&](const Gpu& target) { return body(source.routes.at(&target - server().gpus.data())); });
  });
}

// `info` brings the fields that only its version of the struct has.
template <typename Info>
Status answer_fabric(Info* out, Info info, const Gpu& gpu) {
  if (!gpu.fabric) {
    return Status::not_supported;
  }
  static std::map<const Gpu*, unsigned> polls;
  const bool has_registered = polls[&gpu]++ >= gpu.fabric->polls;
  info.state = has_registered ? static_cast<FabricState>(gpu.fabric->state) : FabricState::in_progress;
  info.clique = gpu.fabric->clique;
  info.status = static_cast<Status>(gpu.fabric->status);
  return answer(out, info);
}

} // namespace

GPUSIM_EXPORT Status nvmlDeviceGetNvLinkState(Device device, unsigned number, Switch* out) {
  return with_nvlink(__func__, device, number,
                     [&](const NvLink& link) { return answer(out, link.peer.has_value()); });
}

GPUSIM_EXPORT Status nvmlDeviceGetNvLinkRemotePciInfo_v2(Device device, unsigned number, PciInfo* out) {
  return with_nvlink(__func__, device, number, [&](const NvLink& link) {
    return link.peer ? answer_pci(out, *link.peer) : Status::not_supported;
  });
}

GPUSIM_EXPORT Status nvmlDeviceGetNvLinkRemoteDeviceType(Device device, unsigned number, LinkPeer* out) {
  return with_nvlink(__func__, device, number, [&](const NvLink& link) {
    const auto type = link.to_switch ? LinkPeer::nvswitch : LinkPeer::gpu;
    return answer(out, link.peer ? type : LinkPeer::unknown);
  });
}

GPUSIM_EXPORT Status nvmlDeviceGetGpuFabricInfo(Device device, FabricInfo* out) {
  return with_gpu(__func__, device, [&](const Gpu& gpu) { return answer_fabric(out, {}, gpu); });
}

GPUSIM_EXPORT Status nvmlDeviceGetGpuFabricInfoV(Device device, FabricInfoV2* out) {
  return with_gpu(__func__, device, [&](const Gpu& gpu) {
    if (out == nullptr) {
      return Status::invalid_argument;
    }
    if (out->version != struct_version<FabricInfoV2>(2)) {
      return Status::struct_version_mismatch;
    }
    return answer_fabric(out, {.version = out->version, .health = gpu.fabric.value_or(Fabric{}).health}, gpu);
  });
}

GPUSIM_EXPORT Status nvmlDeviceGetP2PStatus(Device from, Device to, P2pCapability capability,
                                            P2pStatus* out) {
  return with_route(__func__, from, to, [&](const Route& route) {
    const auto index = static_cast<std::size_t>(capability);
    if (index >= route.p2p.size()) {
      return Status::invalid_argument;
    }
    const bool partitioned = mig::enabled(*gpu_of(from)) || mig::enabled(*gpu_of(to));
    return partitioned ? answer(out, P2pStatus::not_supported) : answer(out, route.p2p[index]);
  });
}

} // namespace gpusim
