#pragma once

#include "evidence/collect_mig.hpp"

#include <span>

namespace gpuvet {

// One question that NVML is asked about every GPU.
struct NvmlQuery {
  const char* entry = nullptr;
  Reading (*ask)(const nvml::Nvml& api, nvml::Device gpu) = nullptr;
  // It reads the GPU's flash. It is asked last and only while there is time, so that slow is not hung.
  bool may_be_slow = false;
};

// An answer of NVML's as a bundle holds it.
template <typename T>
std::string stored_form(const T& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    return value;
  } else if constexpr (std::is_same_v<T, nvml::Memory>) {
    return std::to_string(value.total);
  } else if constexpr (std::is_same_v<T, nvml::Bar1Memory>) {
    return fmt::format("{} {} {}", value.total, value.used, value.free);
  } else if constexpr (std::is_same_v<T, nvml::MigMode>) {
    return fmt::format("{:d} {:d}", value.current, value.pending);
  } else if constexpr (std::is_same_v<T, nvml::Fabric>) {
    return stored_form(value.state) + " " + stored_form(value.status);
  } else if constexpr (std::is_same_v<T, nvml::SramErrors>) {
    return fmt::format("{} {} {}", value.parity, value.secded, value.threshold_exceeded);
  } else if constexpr (std::is_same_v<T, nvml::RepairStatus>) {
    return fmt::format("{} {}", value.channel_pending, value.tpc_pending);
  } else if constexpr (std::is_same_v<T, std::vector<nvml::FieldValue>>) {
    std::string lines;
    for (const nvml::FieldValue& field : value) {
      lines += fmt::format("{} {} {} {}\n", stored_form(field.id), field.scope, stored_form(field.status),
                           field.status == nvml::Status::success ? nvml::number_in(field) : 0);
    }
    return lines;
  } else if constexpr (std::is_same_v<T, nvml::Nvml> || std::is_same_v<T, nvml::Device>) {
    return {};
  } else {
    return std::to_string(static_cast<long long>(value));
  }
}

// A call can take milliseconds, and a health check has a few seconds.
enum class NvmlDetail {
  judged, // What a verdict rests on.
  all,
};

// Records what NVML says, one reading for each call. Run it only when the nvidia module is loaded, since NVML
// would load it, and under AfterStall::stop.
//
// Bundles store these keys and values: add to them, but change none. Numbers are decimal, sizes are bytes,
// flags are 0 or 1, and the fields of a value are separated by one space. An error's code is NVML's status
// (nvml::Status); "not supported" and a function that the driver lacks are `absent`.
//
//   /nvml/load                   empty; `absent` when there is no library. After an error nothing follows.
//   /nvml/init                   empty. After an error only nvml_version follows.
//   /nvml/nvml_version           "12.570.133.20": the CUDA generation, then the library's driver version
//   /nvml/driver_version         "570.133.20"
//   /nvml/cuda_version           "12080" for 12.8
//   /nvml/count                  how many GPUs; they are numbered N from 0
//   /nvml/gpu/N/handle           empty. After an error, as from a lost GPU, nothing more is read of N.
//   /nvml/fabric_settled         flag; 0 when the time ran out on GPUs that were registering with the fabric
//   /nvml/gpu/N/ENTRY            the answer to each of `queries`
//   /nvml/gpu/N/nvlink/L/active  flag, for each L from 0 to 17, and on to 35 while there is one;
//                                `absent` where the GPU has no such link
//   /nvml/gpu/N/nvlink/L/peer    an address, for an active link. It need not be on this machine's bus.
//   /nvml/gpu/N/nvlink/L/type    nvml::LinkPeer, if active: 0 GPU, 1 IBM NPU, 2 NVSwitch, 255 unknown
//   /nvml/gpu/N/links_to_switch  how many; NvmlDetail::judged leaves out `peer` and `type` if all do
//   /nvml/gpu/N/link_errors      a line for each counter of each active link, if there is one: the
//                                nvml::Field, the link, an nvml::Status and the count
//   /nvml/gpu/N/...              what record_mig adds
//   /nvml/p2p/N/M/read, write, atomics, nvlink
//                                nvml::P2pStatus from N to M: 0 OK, 1 CNS, 2 GNS, 3 TNS, 4 DR, 5 NS, 6 U
//   /nvml/shutdown               empty; the last reading
void collect_nvml(Recorder& recorder, std::span<const NvmlQuery> queries, Duration allowed = Duration(10'000),
                  NvmlDetail detail = NvmlDetail::all);

// collect_mig reads no PCI tree, so it lists this folder to know which GPUs the driver has taken.
constexpr const char* k_bound_gpus = "/proc/driver/nvidia/gpus";

// Only the readings that decode_mig needs, of every GPU or of one, in a worker of its own.
Evidence collect_mig(const Root& root, Duration timeout, MigDetail detail, std::string_view only_uuid = {});

} // namespace gpuvet
