#include "evidence/collect_nvml.hpp"

#include "evidence/paths.hpp"

#include <algorithm>
#include <map>
#include <thread>

namespace gpuvet {
namespace {

using nvml::Nvml;

// Records one call, and hands its result on.
template <typename Call>
auto record_call(Recorder& recorder, const std::string& key, const Call& call) {
  using Outcome = decltype(call());
  Outcome outcome = failure(Error::Kind::not_collected, "recorded earlier");
  recorder.record("/nvml/" + key, [&]() -> Reading {
    outcome = call();
    if (!outcome) {
      return Failure(outcome.error());
    }
    if constexpr (std::is_same_v<Outcome, Result<>>) {
      return std::string();
    } else {
      return stored_form(*outcome);
    }
  });
  return outcome;
}

// The same, where nothing depends on the result.
template <typename Method, typename... Args>
void record_query(Recorder& recorder, const std::string& key, const Nvml& api, Method method, Args... args) {
  (void)record_call(recorder, key, [&] { return (api.*method)(args...); });
}

// Blackwell replaced the counters, and a GPU has one set or the other.
Result<std::vector<nvml::FieldValue>> read_link_errors(const Nvml& api, nvml::Device gpu,
                                                       const std::vector<unsigned>& links) {
  using enum nvml::Field;
  const auto ask = [&](std::initializer_list<nvml::Field> counters) {
    std::vector<nvml::FieldValue> wanted;
    wanted.reserve(links.size() * counters.size());
    for (const unsigned link : links) {
      for (const nvml::Field counter : counters) {
        wanted.push_back({.id = counter, .scope = link});
      }
    }
    return api.fields(gpu, std::move(wanted));
  };
  auto older = ask({link_replays, link_recoveries, link_crc_errors});
  if (!older || !std::ranges::all_of(*older, nvml::lacks_field, &nvml::FieldValue::status)) {
    return older;
  }
  return ask({link_symbol_errors, link_integrity_errors, link_successful_recoveries, link_failed_recoveries});
}

Result<unsigned> count_links_to_switch(const Nvml& api, nvml::Device gpu) {
  const auto field = TRY(api.fields(gpu, {{.id = nvml::Field::links_to_switch}})).front();
  if (field.status != nvml::Status::success) {
    return failure(Error::Kind::absent, "the driver does not count them");
  }
  return static_cast<unsigned>(number_in(field));
}

// Each of the usual links is tried, since one that is not supported says nothing of the next.
void record_nvlinks(Recorder& recorder, const Nvml& api, const std::string& folder, nvml::Device gpu,
                    NvmlDetail detail) {
  std::vector<unsigned> active;
  bool exists = true;
  for (unsigned link = 0; link < (exists ? nvml::k_max_nvlinks : nvml::k_usual_nvlinks); ++link) {
    const auto key = fmt::format("{}nvlink/{}/", folder, link);
    const auto state = record_call(recorder, key + "active", [&] { return api.nvlink_active(gpu, link); });
    exists = state.has_value();
    if (state.value_or(false)) {
      active.push_back(link);
    }
  }
  if (active.empty()) {
    return;
  }
  (void)record_call(recorder, folder + "link_errors", [&] { return read_link_errors(api, gpu, active); });
  if (detail == NvmlDetail::judged && record_call(recorder, folder + "links_to_switch", [&] {
                                        return count_links_to_switch(api, gpu);
                                      }).value_or(0) == active.size()) {
    return;
  }
  for (const unsigned link : active) {
    const auto key = fmt::format("{}nvlink/{}/", folder, link);
    record_query(recorder, key + "peer", api, &Nvml::nvlink_peer_address, gpu, link);
    record_query(recorder, key + "type", api, &Nvml::nvlink_peer_type, gpu, link);
  }
}

// Without persistence mode, nvmlInit has just started the GPU, which then registers with the fabric anew.
bool is_registering(const Nvml& api, nvml::Device gpu) {
  const auto fabric = api.fabric(gpu);
  return fabric && fabric->state == nvml::FabricState::in_progress &&
         api.ask(&nvml::Functions::nvmlDeviceGetPersistenceMode, gpu) != nvml::Switch::on;
}

// False when `latest` came before the GPUs had had their time.
Result<bool> await_fabric(const Nvml& api, const std::map<unsigned, nvml::Device>& gpus,
                          std::chrono::steady_clock::time_point latest) {
  constexpr Duration k_patience{5500}; // The driver repeats an unanswered request after five seconds.
  const auto enough = std::chrono::steady_clock::now() + k_patience;
  for (const auto& [index, gpu] : gpus) {
    while (is_registering(api, gpu)) {
      if (std::chrono::steady_clock::now() >= std::min(enough, latest)) {
        return enough <= latest;
      }
      std::this_thread::sleep_for(Duration(100));
    }
  }
  return true;
}

void record_p2p(Recorder& recorder, const Nvml& api, const std::map<unsigned, nvml::Device>& gpus,
                NvmlDetail detail) {
  using enum nvml::P2pCapability;
  for (const auto& from : gpus) {
    for (const auto& to : gpus) {
      const auto is_ok = [&](const char* name, nvml::P2pCapability capability) {
        return record_call(recorder, fmt::format("p2p/{}/{}/{}", from.first, to.first, name), [&] {
                 return api.p2p_status(from.second, to.second, capability);
               }) == nvml::P2pStatus::ok;
      };
      if (from == to) {
        continue;
      }
      const bool reads = is_ok("read", read);
      const bool writes = is_ok("write", write);
      // A finding about a refused pair quotes it.
      if (!reads || !writes || detail == NvmlDetail::all) {
        is_ok("atomics", atomics);
      }
      if (detail == NvmlDetail::all) {
        is_ok("nvlink", nvlink);
      }
    }
  }
}

void record_mig_alone(Recorder& recorder, MigDetail detail, std::string_view only_uuid) {
  const auto api = record_call(recorder, "load", [&] { return Nvml::load(recorder.root()); });
  if (!api || !record_call(recorder, "init", [&] { return api->init(); })) {
    return;
  }
  const unsigned count = record_call(recorder, "count", [&] { return api->count(); }).value_or(0);
  for (unsigned index = 0; index < count; ++index) {
    const auto folder = fmt::format("gpu/{}/", index);
    const auto gpu = record_call(recorder, folder + "handle", [&] { return api->device(index); });
    if (!gpu) {
      continue;
    }
    record_query(recorder, folder + "address", *api, &Nvml::address, *gpu);
    const auto uuid = record_call(recorder, folder + "uuid", [&] { return api->uuid(*gpu); });
    if (uuid && (only_uuid.empty() || *uuid == only_uuid)) {
      record_query(recorder, folder + "name", *api, &Nvml::name, *gpu);
      record_query(recorder, folder + "memory", *api, &Nvml::memory, *gpu);
      record_query(recorder, folder + "mig", *api, &Nvml::mig_mode, *gpu);
      record_mig(recorder, *api, "/nvml/" + folder, *gpu, detail);
    }
  }
  record_query(recorder, "shutdown", *api, &Nvml::shutdown);
}

} // namespace

Evidence collect_mig(const Root& root, Duration timeout, MigDetail detail, std::string_view only_uuid) {
  Evidence evidence;
  const auto outcome = gather(root, evidence, {timeout}, AfterStall::stop, [&](Recorder& recorder) {
    // NVML would load the module, and looking must change nothing.
    if (!recorder.file(paths::k_nvidia_version).empty()) {
      recorder.list(k_bound_gpus);
      record_mig_alone(recorder, detail, only_uuid);
    }
  });
  evidence.put(paths::k_nvml_collected, outcome ? Reading("") : Failure(outcome.error()));
  return evidence;
}

void collect_nvml(Recorder& recorder, std::span<const NvmlQuery> queries, Duration allowed,
                  NvmlDetail detail) {
  // Nothing that takes its time starts in the last third.
  const auto latest = std::chrono::steady_clock::now() + allowed * 2 / 3;
  const auto api = record_call(recorder, "load", [&] { return Nvml::load(recorder.root()); });
  if (!api) {
    return;
  }
  const auto started = record_call(recorder, "init", [&] { return api->init(); });
  // When the library and the module disagree, this is what names the library's side.
  record_query(recorder, "nvml_version", *api, &Nvml::library_version);
  if (!started) {
    return;
  }
  record_query(recorder, "driver_version", *api, &Nvml::driver_version);
  record_query(recorder, "cuda_version", *api, &Nvml::cuda_version);

  const unsigned count = record_call(recorder, "count", [&] { return api->count(); }).value_or(0);
  std::map<unsigned, nvml::Device> gpus;
  for (unsigned index = 0; index < count; ++index) {
    const auto key = fmt::format("gpu/{}/handle", index);
    if (const auto gpu = record_call(recorder, key, [&] { return api->device(index); })) {
      gpus[index] = *gpu;
    }
  }
  (void)record_call(recorder, "fabric_settled", [&] { return await_fabric(*api, gpus, latest); });
  for (const auto& [index, gpu] : gpus) {
    const auto folder = fmt::format("gpu/{}/", index);
    for (const NvmlQuery& query : queries) {
      if (!query.may_be_slow) {
        recorder.record("/nvml/" + folder + query.entry, [&] { return query.ask(*api, gpu); });
      }
    }
    record_nvlinks(recorder, *api, folder, gpu, detail);
    record_mig(recorder, *api, "/nvml/" + folder, gpu,
               detail == NvmlDetail::all ? MigDetail::all : MigDetail::in_use);
  }
  record_p2p(recorder, *api, gpus, detail);
  for (const auto& [index, gpu] : gpus) {
    for (const NvmlQuery& query : queries) {
      if (query.may_be_slow && std::chrono::steady_clock::now() < latest) {
        recorder.record(fmt::format("/nvml/gpu/{}/{}", index, query.entry),
                        [&] { return query.ask(*api, gpu); });
      }
    }
  }
  record_query(recorder, "shutdown", *api, &Nvml::shutdown);
}

} // namespace gpuvet
