#include "evidence/collect_mig.hpp"

#include "base/text.hpp"
#include "evidence/claims.hpp"
#include "nvidia/nvml_mig.hpp"

namespace gpuvet {
namespace {

using nvml::Mig;
using MigProfiles = std::vector<nvml::MigProfile>;

std::string flag_field(std::optional<bool> flag) {
  return flag ? fmt::format("{:d}", *flag) : "-";
}

std::string profile_line(const nvml::MigProfile& profile) {
  const auto& engines = profile.engines;
  return fmt::format("{} {} {} {} {} {} {} {} {} {} {} {} {} {}\n", profile.index, profile.id, profile.slices,
                     profile.limit, profile.sms, engines.copy, engines.decoders, engines.encoders,
                     engines.jpeg, engines.ofa, profile.memory_mib, flag_field(profile.p2p),
                     flag_field(profile.graphics), profile.name.empty() ? "-" : profile.name);
}

template <typename Lines>
void record_for_each(Recorder& recorder, const std::string& key, const MigProfiles& profiles,
                     const Lines& lines_of) {
  recorder.record(key, [&]() -> Reading {
    std::string lines;
    for (const auto& profile : profiles) {
      lines += TRY(lines_of(profile));
    }
    return lines;
  });
}

// The two levels are alike: `parent` is a GPU, or a GPU instance.
template <typename Parent>
void record_level(Recorder& recorder, const Mig& mig, const std::string& folder, Parent parent, bool enabled,
                  MigDetail detail) {
  MigProfiles profiles;
  const bool listed =
      recorder
          .record(folder + "profiles",
                  [&]() -> Reading {
                    profiles = TRY(mig.profiles(parent));
                    // Instances are listed by profile, so there would seem to be none.
                    if (enabled && profiles.empty()) {
                      return failure(Error::Kind::failed, "the driver lists no profiles, although MIG is on");
                    }
                    std::string lines;
                    for (const auto& profile : profiles) {
                      lines += profile_line(profile);
                    }
                    return lines;
                  })
          .has_value();
  if (!listed) {
    return;
  }
  record_for_each(recorder, folder + "placements", profiles, [&](const auto& profile) -> Reading {
    std::string lines;
    for (const auto& placement : TRY(mig.placements(parent, profile.id))) {
      lines += fmt::format("{} {} {}\n", profile.id, placement.start, placement.size);
    }
    return lines;
  });
  if (!enabled) {
    return;
  }
  if (detail != MigDetail::layout) {
    record_for_each(recorder, folder + "remaining", profiles, [&](const auto& profile) -> Reading {
      return fmt::format("{} {}\n", profile.id, TRY(mig.remaining(parent, profile.id)));
    });
  }
  std::vector<std::pair<unsigned, typename decltype(mig.instances(parent, {}).take())::value_type>> children;
  record_for_each(recorder, folder + "instances", profiles, [&](const auto& profile) -> Reading {
    std::string lines;
    for (const auto child : TRY(mig.instances(parent, profile))) {
      const auto info = TRY(mig.info(child));
      lines += fmt::format("{} {} {}\n", info.id, info.profile_id, info.placement.start);
      children.emplace_back(info.id, child);
    }
    return lines;
  });
  if constexpr (std::is_same_v<Parent, nvml::Device>) {
    for (const auto& [id, child] : children) {
      record_level(recorder, mig, fmt::format("{}{}/", folder, id), child, enabled, detail);
    }
  }
}

void record_processes(Recorder& recorder, const Mig& mig, const std::string& key, nvml::Device device) {
  std::vector<nvml::ProcessInfo> processes;
  recorder.record(key, [&]() -> Reading {
    processes = TRY(mig.processes(device));
    std::string lines;
    for (const auto& process : processes) {
      lines +=
          fmt::format("{} {}\n", process.pid, process.memory == ~0ULL ? "-" : std::to_string(process.memory));
    }
    return lines;
  });
  for (const auto& process : processes) {
    recorder.file(fmt::format("/proc/{}/comm", process.pid));
  }
}

// The job is the children of the process that keeps its claim. The running kernel gave that id, so they are
// looked up in its /proc, whatever the root.
std::vector<std::string> job_of(unsigned keeper) {
  const auto children = Root().read(fmt::format("/proc/{0}/task/{0}/children", keeper), k_mib).value_or("");
  const auto pids = split_words(children);
  return pids.empty() ? std::vector{std::to_string(keeper)}
                      : std::vector<std::string>(pids.begin(), pids.end());
}

void record_claim(Recorder& recorder, const std::string& key, const ClaimKey& device) {
  std::vector<std::string> pids;
  recorder.record(key, [&]() -> Reading {
    auto file = ClaimFile::open_to_read(recorder.root());
    if (file.is(Error::Kind::absent)) {
      return std::string();
    }
    const auto keeper = TRY(TRY(std::move(file)).holder(device));
    pids = keeper ? job_of(*keeper) : pids;
    return join(pids, "\n");
  });
  for (const auto& pid : pids) {
    const auto path = fmt::format("/proc/{}/comm", pid);
    recorder.record(path, [&] { return Root().read(path, k_mib); });
  }
}

struct ListedDevice {
  unsigned index = 0;
  nvml::Device handle = nullptr;
  unsigned instance_id = 0;
  unsigned compute_id = 0;
};

Reading device_line(const nvml::Nvml& api, const ListedDevice& device) {
  const auto attributes = TRY(Mig(api).attributes(device.handle));
  const auto uuid = TRY(api.uuid(device.handle));
  return fmt::format("{} {} {} {} {} {} {} {}\n", device.index, device.instance_id, device.compute_id,
                     attributes.compute_slices, attributes.sms, attributes.memory_mib, uuid,
                     TRY(api.name(device.handle)));
}

void record_mig_devices(Recorder& recorder, const nvml::Nvml& api, const std::string& folder,
                        nvml::Device gpu) {
  const Mig mig(api);
  std::vector<ListedDevice> devices;
  recorder.record(folder + "mig_devices", [&]() -> Reading {
    std::string lines;
    const unsigned most = TRY(mig.max_devices(gpu));
    for (unsigned index = 0; index < most; ++index) {
      if (const auto device = mig.device(gpu, index); !device.is(Error::Kind::absent)) {
        auto* const handle = TRY(device);
        const unsigned instance_id = TRY(mig.instance_id(handle));
        devices.push_back({index, handle, instance_id, TRY(mig.compute_id(handle))});
        lines += TRY(device_line(api, devices.back()));
      }
    }
    return lines;
  });
  const auto address = pci::parse_address(recorder.evidence().text(folder + "address"));
  for (const ListedDevice& device : devices) {
    record_processes(recorder, mig, fmt::format("{}mig_processes/{}", folder, device.index), device.handle);
    if (address) {
      record_claim(recorder, fmt::format("{}mig_claims/{}", folder, device.index),
                   {*address, device.instance_id, device.compute_id});
    }
  }
  if (!devices.empty()) {
    recorder.record(k_mig_minors, [&] { return recorder.root().read(k_mig_minors, k_mib); });
  }
}

} // namespace

void record_mig(Recorder& recorder, const nvml::Nvml& api, const std::string& folder, nvml::Device gpu,
                MigDetail detail) {
  const Mig mig(api);
  recorder.record(folder + "ids", [&]() -> Reading {
    const auto [id, subsystem] = TRY(api.pci_ids(gpu));
    return fmt::format("{} {}", id, subsystem);
  });
  const Reading& mode = recorder.evidence().get(folder + "mig");
  const bool enabled = mode && mode->starts_with('1');
  if (enabled || (mode && detail != MigDetail::in_use)) {
    record_level(recorder, mig, folder + "mig_layout/", gpu, enabled, detail);
  }
  if (detail != MigDetail::layout) {
    recorder.record(folder + "minor",
                    [&]() -> Reading { return std::to_string(TRY(mig.minor_number(gpu))); });
    record_processes(recorder, mig, folder + "processes", gpu);
    if (enabled) {
      record_mig_devices(recorder, api, folder, gpu);
    }
  }
}

} // namespace gpuvet
