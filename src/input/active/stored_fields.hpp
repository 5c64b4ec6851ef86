#pragma once

#include "model/active/results.hpp"

#include <array>

// The names that saved results give to fields and enumerators. Only stored.cpp includes this.
namespace gpuvet::active {

// Earlier documents of this version lack these.
constexpr std::string_view k_later_fields[] = {
    "boot_id",     "started", "dma_translated", "memory_bytes", "bar1_bytes",   "largest_bar1_bytes",
    "driver_keys", "tools",   "sweep",          "nvls",         "nccl_library", "soak"};

// In the order of each enumeration.
constexpr auto stored_names(Method /*tag*/) {
  return std::array{"copy",   "write",  "read",     "atomics",    "flag",         "both-ways",
                    "staged", "to-gpu", "from-gpu", "local-copy", "local-kernel", "all-reduce"};
}
constexpr auto stored_names(Outcome /*tag*/) {
  return std::array{"unchecked", "delivered", "unchanged", "zeros", "ones", "corrupt", "mirrored", "unseen"};
}
constexpr auto stored_names(Variant /*tag*/) {
  return std::array{"as-is", "p2p-forced", "p2p-disabled"};
}
constexpr auto stored_names(TestStage /*tag*/) {
  return std::array{"start", "device", "host", "p2p", "nccl"};
}
constexpr auto stored_names(Reason /*tag*/) {
  return std::array{"no-gpu", "no-library", "declined", "busy", "missing",     "error",
                    "hang",   "crash",      "skipped",  "cut",  "bad-library", "hidden"};
}
constexpr auto stored_names(Slowdown /*tag*/) {
  return std::array{"hardware-thermal", "power-brake", "software-thermal", "hardware"};
}
constexpr auto stored_names(CountedError /*tag*/) {
  return std::array{"uncorrectable-memory", "remapped-rows", "failed-retraining",
                    "retraining",           "link",          "corrected-memory"};
}
constexpr auto stored_names(Tool /*tag*/) {
  return std::array{"simpleP2P",  "nvbandwidth",   "dcgmi",   "dcgmi-nvlink",
                    "nccl-tests", "bandwidthTest", "perftest"};
}
constexpr auto stored_names(ToolFault /*tag*/) {
  return std::array{"other",        "peer-data",     "host-data",    "no-peer-access", "cuda",
                    "nvlink-down",  "nvlink-errors", "memory-reset", "memory-broken",  "pcie",
                    "heat",         "power",         "slow",         "fabric",         "xid",
                    "reset-needed", "lost",          "software",     "setting",        "not-run",
                    "collapse",     "slow-host",     "slow-network", "unchecked"};
}
constexpr auto stored_names(pci::RouteClass /*tag*/) {
  return std::array{"PIX", "PXB", "PHB", "NODE", "SYS"};
}

// One list of fields for each type serves both writing and reading.
template <typename T, typename Type>
concept Is = std::same_as<std::remove_const_t<T>, Type>;

void fields(Is<Spread> auto& it, auto field) {
  field("median", it.median);
  field("low", it.low);
  field("high", it.high);
}

void fields(Is<Transfer> auto& it, auto field) {
  field("outcome", it.outcome);
  field("bytes", it.bytes);
  field("wrong_bytes", it.wrong_bytes);
  field("first_wrong", it.first_wrong);
  field("bytes_per_second", it.rate);
}

void fields(Is<DeviceResult> auto& it, auto field) {
  field("uuid", it.uuid);
  field("name", it.name);
  field("bdf", it.address);
  field("memory", it.memory);
  field("visible", it.visible);
  field("kernel", it.kernel);
  field("share", it.share);
  field("exceeded_share", it.exceeded_share);
}

void fields(Is<LoadedLink> auto& it, auto field) {
  field("device", it.device);
  field("generation", it.generation);
  field("width", it.width);
  field("achievable_generation", it.achievable_generation);
  field("capable_width", it.capable_width);
  field("speed_change_disabled", it.speed_change_disabled);
}

void fields(Is<GpuResult> auto& it, auto field) {
  field("bdf", it.address);
  field("index", it.index);
  field("uuid", it.uuid);
  field("name", it.name);
  field("display", it.display);
  field("dma_translated", it.translated);
  field("memory_bytes", it.memory);
  field("bar1_bytes", it.bar1);
  field("largest_bar1_bytes", it.largest_bar1);
  field("numa_local", it.numa_local);
  field("host_ceiling_bytes_per_second", it.host_ceiling);
  field("transfers", it.transfers);
  field("links_under_load", it.links);
  field("throttling", it.throttling);
}

void fields(Is<RouteFacts> auto& it, auto field) {
  field("class", it.kind);
  field("over_nvlink", it.over_nvlink);
  field("translated", it.translated);
  field("detoured", it.detoured);
  field("redirects", it.redirects);
  field("redirects_known", it.redirects_known);
  field("narrowest_link", it.link);
  field("ceiling_bytes_per_second", it.ceiling);
}

void fields(Is<PairResult> auto& it, auto field) {
  field("from", it.from);
  field("to", it.to);
  field("advertised", it.advertised);
  field("error", it.error);
  field("transfers", it.transfers);
  field("latency_seconds", it.latency);
  field("staged_latency_seconds", it.staged_latency);
  field("route", it.route);
}

void fields(Is<NcclRun> auto& it, auto field) {
  field("variant", it.variant);
  field("version", it.version);
  field("collective", it.collective);
  field("ranks", it.ranks);
  field("transfer", it.transfer);
  field("bus_bytes_per_second", it.bus_rate);
  field("sweep", it.sweep);
  field("nvls", it.nvls);
  field("transports", it.transports);
  field("diagnostics", it.diagnostics);
  field("warnings", it.warnings);
}

void fields(Is<WatchedGpu> auto& it, auto field) {
  field("bdf", it.address);
  field("looks", it.looks);
  field("first_celsius", it.first_temperature);
  field("hottest_celsius", it.hottest);
  field("limit_celsius", it.limit);
  field("hottest_memory_celsius", it.hottest_memory);
  field("memory_limit_celsius", it.memory_limit);
  field("slowdowns", it.slowdowns);
  field("errors", it.errors);
}

void fields(Is<SoakFault> auto& it, auto field) {
  field("method", it.method);
  field("peer", it.peer);
  field("transfer", it.transfer);
}

void fields(Is<SoakedDevice> auto& it, auto field) {
  field("uuid", it.uuid);
  field("bdf", it.address);
  field("mig", it.mig);
  field("seconds", it.seconds);
  field("finished", it.finished);
  field("passes", it.passes);
  field("memory", it.memory);
  field("host_bytes", it.host_bytes);
  field("peer_bytes", it.peer_bytes);
  field("fault", it.fault);
}

void fields(Is<Soak> auto& it, auto field) {
  field("planned_seconds", it.planned_seconds);
  field("interrupted", it.interrupted);
  field("devices", it.devices);
  field("gpus", it.gpus);
}

void fields(Is<ToolProblem> auto& it, auto field) {
  field("fault", it.fault);
  field("failed", it.failed);
  field("test", it.test);
  field("gpus", it.gpus);
  field("link", it.link);
  field("message", it.message);
}

void fields(Is<ToolRate> auto& it, auto field) {
  field("test", it.test);
  field("from", it.from);
  field("to", it.to);
  field("bytes_per_second", it.rate);
}

void fields(Is<ToolRun> auto& it, auto field) {
  field("tool", it.tool);
  field("models", it.models);
  field("device_ids", it.device_ids);
  field("passed", it.passed);
  field("rates", it.rates);
  field("problems", it.problems);
}

void fields(Is<TestStop> auto& it, auto field) {
  field("stage", it.stage);
  field("reason", it.reason);
  field("subjects", it.subjects);
  field("step", it.step);
  field("message", it.message);
  field("code", it.code);
  if (it.reason == Reason::declined) {
    if constexpr (!std::is_const_v<std::remove_reference_t<decltype(it)>>) {
      it.translated = contains(it.message, "the IOMMU translates for "); // All that earlier documents have.
    }
    field("dma_translated", it.translated);
  }
}

void fields(Is<LoadError> auto& it, auto field) {
  field("device", it.device);
  field("what", it.what);
  field("count", it.count);
  field("fatal", it.fatal);
}

void fields(Is<Results> auto& it, auto field) {
  field("simulated", it.simulated);
  field("pasted", it.pasted);
  field("hostname", it.host);
  field("boot_id", it.boot_id);
  field("started", it.started);
  field("driver", it.driver);
  field("driver_keys", it.driver_keys);
  field("guest", it.guest);
  field("container", it.container);
  field("cuda_devices", it.cuda_devices);
  field("devices", it.devices);
  field("gpus", it.gpus);
  field("pairs", it.pairs);
  field("nccl", it.nccl);
  field("nccl_library", it.nccl_library);
  field("soak", it.soak);
  field("tools", it.tools);
  field("stops", it.stops);
  field("errors", it.errors);
  field("unwatched", it.unwatched);
  field("settings", it.settings);
}

} // namespace gpuvet::active
