#include "input/active/stored.hpp"

#include "base/json.hpp"

#include <algorithm>
#include <array>

namespace gpuvet::active {
namespace {

constexpr std::string_view k_document_kind = "measurements";
constexpr int k_document_version = 1;
// Earlier documents of this version lack these.
constexpr std::string_view k_later_fields[] = {"dma_translated",     "memory_bytes", "bar1_bytes",
                                               "largest_bar1_bytes", "driver_keys",  "tools"};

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
  return std::array{"no-gpu", "no-library", "declined", "busy",    "missing",
                    "error",  "hang",       "crash",    "skipped", "cut"};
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
                    "collapse",     "slow-host",     "slow-network"};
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
  field("transports", it.transports);
  field("diagnostics", it.diagnostics);
  field("warnings", it.warnings);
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
  field("driver", it.driver);
  field("driver_keys", it.driver_keys);
  field("guest", it.guest);
  field("container", it.container);
  field("cuda_devices", it.cuda_devices);
  field("devices", it.devices);
  field("gpus", it.gpus);
  field("pairs", it.pairs);
  field("nccl", it.nccl);
  field("tools", it.tools);
  field("stops", it.stops);
  field("errors", it.errors);
  field("unwatched", it.unwatched);
  field("settings", it.settings);
}

template <typename T>
concept Optional = requires(T value) { value.has_value(); };
template <typename T>
concept Mapping = requires { typename T::mapped_type; };
template <typename T>
concept List = std::same_as<T, std::vector<typename T::value_type>>;

template <typename T>
Json encode(const T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return value;
  } else if constexpr (Is<T, std::string>) {
    return or_null(value);
  } else if constexpr (std::is_enum_v<T>) {
    return stored_names(value).at(static_cast<std::size_t>(value));
  } else if constexpr (Is<T, pci::Address>) {
    return value.str();
  } else if constexpr (Optional<T>) {
    return value ? encode(*value) : Json();
  } else if constexpr (List<T>) {
    Json list = Json::array();
    for (const auto& item : value) {
      list.push_back(encode(item));
    }
    return list;
  } else {
    Json object = Json::object();
    if constexpr (Mapping<T>) {
      for (const auto& [key, item] : value) {
        object[encode(key).template get<std::string>()] = encode(item);
      }
    } else {
      fields(value, [&](const char* name, const auto& item) { object[name] = encode(item); });
    }
    return object;
  }
}

template <typename T>
void decode(const Json& json, T& value) {
  if constexpr (Is<T, bool>) {
    value = json.get<bool>();
  } else if constexpr (std::is_arithmetic_v<T>) {
    value = amount_of<T>(json);
  } else if constexpr (Is<T, std::string>) {
    value = json.is_null() ? "" : json.get<std::string>();
  } else if constexpr (std::is_enum_v<T>) {
    value = enumerator_of<T>(stored_names(value), json);
  } else if constexpr (Is<T, pci::Address>) {
    const auto address = pci::parse_address(json.get<std::string>());
    if (!address) {
      reject_value(json.dump() + " is not a PCI address");
    }
    value = *address;
  } else if constexpr (Optional<T>) {
    if (!json.is_null()) {
      decode(json, value.emplace());
    }
  } else if constexpr (List<T>) {
    for (const Json& item : json.get_ref<const Json::array_t&>()) {
      decode(item, value.emplace_back());
    }
  } else if constexpr (Mapping<T>) {
    for (const auto& entry : json.get_ref<const Json::object_t&>()) {
      typename T::key_type key{};
      decode(Json(entry.first), key);
      read_field(json, entry.first, [&](const Json& item) { decode(item, value[key]); });
    }
  } else {
    fields(value, [&](const char* name, auto& item) {
      if (json.contains(name) || std::ranges::count(k_later_fields, std::string_view(name)) == 0) {
        read_field(json, name, [&](const Json& stored) { decode(stored, item); });
      }
    });
  }
}

} // namespace

Json to_document(const Results& results) {
  Json document{{"schema", fmt::format("gpuvet.{}/{}", k_document_kind, k_document_version)}};
  fields(results, [&](const char* name, const auto& item) { document[name] = encode(item); });
  return document;
}

std::string store(const Results& results) {
  return to_document(results).dump(-1, ' ', false, Json::error_handler_t::replace);
}

bool is_stored(std::string_view text) {
  // A report of `check` holds such a document too, beside gates that it does not cover.
  return contains(text, "\"gpuvet.measurements") && !contains(text, "\"gpuvet.report");
}

Result<Results> restore(std::string_view text) {
  const Json document = TRY(parse_document(text, k_document_kind, k_document_version));
  return read_fields([&] {
    Results results;
    decode(document, results);
    return results;
  });
}

} // namespace gpuvet::active
