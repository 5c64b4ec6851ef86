#include "measure/gpu/survey.hpp"

#include "measure/gpu/session.hpp"
#include "nvidia/nvml_activity.hpp"
#include "nvidia/nvml_mig.hpp"

#include <algorithm>
#include <cstdlib>

namespace gpuvet::active {
namespace {

// A container hides other containers' processes, but not their memory. A desktop takes less than this.
constexpr double k_busy_share = 0.25;

std::string as_line(const TestDevice& device) {
  const auto number = [](std::optional<std::uint64_t> value) { return value ? std::to_string(*value) : ""; };
  return fmt::format("{}|{}|{}|{:d}|{:d}|{}|{:d}|{}", device.uuid, device.address, number(device.mig_share),
                     device.partitioned, device.display, number(device.replays), device.activity_known,
                     device.busy);
}

TestDevice from_line(std::string_view line) {
  const auto parts = split(line, '|');
  return {.uuid = std::string(parts.at(0)),
          .address = pci::parse_address(parts.at(1)).value_or(pci::Address{}),
          .mig_share = parse_decimal(parts.at(2)),
          .partitioned = parts.at(3) == "1",
          .display = parts.at(4) == "1",
          .replays = parse_decimal(parts.at(5)),
          .activity_known = parts.at(6) == "1",
          .busy = std::string(parts.at(7))};
}

class Lister {
public:
  Lister(const nvml::Nvml& api, const nvml::Activity& activity, Reporter& reporter)
      : m_api(api), m_activity(activity), m_reporter(reporter) {}

  Result<> list_gpu(unsigned index) const {
    // Without the persistence daemon, this is what starts the GPU.
    m_reporter.step("starting NVML");
    const auto gpu = TRY(m_reporter.patiently([&] { return m_api.device(index); }));
    const auto address = pci::parse_address(TRY(m_api.address(gpu))).value_or(pci::Address{});
    m_reporter.step("asking NVML", {address});
    TestDevice whole = TRY(describe(gpu, address));
    whole.partitioned = m_api.mig_mode(gpu).value_or(nvml::MigMode{}).current;
    whole.display = m_api.display_active(gpu).value_or(false);
    if (const auto replays = m_api.replay_count(gpu)) {
      whole.replays = *replays;
    }
    m_reporter.report_line(as_line(whole));
    const nvml::Mig mig(m_api);
    for (unsigned i = 0, most = whole.partitioned ? mig.max_devices(gpu).value_or(0) : 0; i < most; ++i) {
      if (const auto device = mig.device(gpu, i)) {
        TestDevice part = TRY(describe(*device, address));
        part.mig_share = TRY(m_api.memory(*device)).total;
        m_reporter.report_line(as_line(part));
      }
    }
    return {};
  }

private:
  Result<TestDevice> describe(nvml::Device device, const pci::Address& address) const {
    TestDevice found{.uuid = TRY(m_api.uuid(device)), .address = address};
    const auto processes = m_activity.compute_processes(device);
    const auto memory = m_api.memory(device).value_or(nvml::Memory{});
    found.activity_known = processes.has_value();
    if (processes > 0U) {
      found.busy = fmt::format("{} compute process{}", *processes, processes == 1U ? "" : "es");
    } else if (memory.used > k_gib &&
               static_cast<double>(memory.used) > k_busy_share * static_cast<double>(memory.total)) {
      found.busy = fmt::format("{} of {} in use", format_size(memory.used), format_size(memory.total));
    }
    return found;
  }

  const nvml::Nvml& m_api;
  const nvml::Activity& m_activity;
  Reporter& m_reporter;
};

Result<> list_with_nvml(const Root& root, Reporter& reporter) {
  reporter.step("starting NVML");
  const auto api = TRY(nvml::Nvml::load(root));
  const auto activity = TRY(nvml::Activity::load(root));
  TRY(reporter.patiently([&] { return api.init(); }));
  for (unsigned index = 0, count = TRY(api.count()); index < count; ++index) {
    // A GPU that does not answer is left out, and so counts as one whose activity is unknown.
    (void)Lister(api, activity, reporter).list_gpu(index);
  }
  return {};
}

Result<> list_with_cuda(const Root& root, const std::optional<std::vector<std::string>>& uuids,
                        Reporter& reporter) {
  const auto driver = TRY(start_cuda(root, reporter, uuids));
  reporter.step("listing CUDA's devices");
  std::vector<std::pair<cuda::Device, std::string>> listed;
  for (int ordinal = 0, count = TRY(driver.count()); ordinal < count; ++ordinal) {
    const auto device = TRY(driver.device(ordinal));
    const auto identity = TRY(driver.identity(device));
    reporter.report_line(fmt::format("device {} {}", identity.address, identity.uuid));
    listed.emplace_back(device, identity.address);
  }
  for (const auto& [from, from_address] : listed) {
    for (const auto& [to, to_address] : listed) {
      int access = 0;
      if (from != to && driver.cuDeviceCanAccessPeer(&access, from, to) && access != 0) {
        reporter.report_line(fmt::format("peer {} {}", from_address, to_address));
      }
    }
  }
  return {};
}

// CUDA's whole GPUs, with what NVML knows of each.
DeviceList ask_cuda(const Root& root, const std::vector<TestDevice>& known, bool restricted,
                    Duration deadline) {
  std::optional<std::vector<std::string>> uuids;
  // Left to itself, CUDA may show one MIG device and hide every other GPU.
  if (!restricted && std::ranges::any_of(known, &TestDevice::partitioned)) {
    uuids.emplace();
    for (const TestDevice& device : known) {
      if (!device.partitioned && !device.mig_share) {
        uuids->push_back(device.uuid);
      }
    }
    if (uuids->empty()) {
      return {};
    }
  }
  DeviceList offered;
  const auto on_line = [&](std::string_view line) {
    const auto words = split_words(line);
    const auto address = pci::parse_address(words.at(1)).value_or(pci::Address{});
    if (words[0] == "peer") {
      offered.advertised.emplace_back(address, pci::parse_address(words.at(2)).value_or(pci::Address{}));
      return;
    }
    const auto same =
        std::ranges::find_if(known, [&](const TestDevice& c) { return same_uuid(c.uuid, words.at(2)); });
    offered.devices.push_back(same != known.end() ? *same
                                                  : TestDevice{fmt::format("GPU-{}", words[2]), address});
  };
  offered.stops = supervise({.deadline = deadline, .on_line = on_line}, [&](Reporter& reporter) {
                    return list_with_cuda(root, uuids, reporter);
                  }).stops;
  return offered;
}

// Adds the MIG devices, and says which of NVML's GPUs are not on offer.
void add_unlisted(DeviceList& survey, const std::vector<TestDevice>& known, const char* restriction,
                  bool has_choice) {
  for (const TestDevice& device : known) {
    if (std::ranges::count(survey.devices, device.uuid, &TestDevice::uuid) != 0) {
      continue;
    }
    const auto leave_out = [&](Reason reason, const char* why) {
      survey.stops.push_back(
          {.reason = reason, .subjects = {device.address}, .step = device.uuid, .message = why});
    };
    if (device.mig_share && (restriction == nullptr || contains(restriction, device.uuid))) {
      survey.devices.push_back(device);
    } else if (restriction != nullptr && !device.partitioned) {
      // The variable may be inherited, so only --only shows a choice. But that cannot choose within a GPU.
      const bool picks_sibling = std::ranges::any_of(known, [&](const TestDevice& other) {
        return other.mig_share && other.address == device.address && contains(restriction, other.uuid);
      });
      leave_out(has_choice && picks_sibling ? Reason::skipped : Reason::hidden,
                "CUDA_VISIBLE_DEVICES leaves it out");
    } else if (!device.partitioned) {
      leave_out(Reason::missing, "NVML lists it, and CUDA does not");
    } else if (std::ranges::count(known, device.address, &TestDevice::address) == 1) {
      leave_out(Reason::skipped, "it is in MIG mode, and has no MIG device");
    }
  }
}

} // namespace

DeviceList ask_nvml(const Root& root, Duration deadline) {
  DeviceList survey;
  const auto on_line = [&](std::string_view line) { survey.devices.push_back(from_line(line)); };
  survey.stops = supervise({.deadline = deadline, .on_line = on_line}, [&](Reporter& reporter) {
                   return list_with_nvml(root, reporter);
                 }).stops;
  // CUDA can work without NVML, but not with a driver that hangs.
  std::erase_if(survey.stops, [](const TestStop& stop) { return stop.reason != Reason::hang; });
  return survey;
}

DeviceList find_devices(const Root& root, const std::vector<pci::Address>& chosen, Duration deadline) {
  const DeviceList managed = ask_nvml(root, deadline);
  if (!managed.stops.empty()) {
    return {.stops = managed.stops};
  }
  const char* restriction = std::getenv("CUDA_VISIBLE_DEVICES");
  DeviceList survey = ask_cuda(root, managed.devices, restriction != nullptr, deadline);
  if (!survey.stops.empty()) {
    if (restriction != nullptr && survey.stops.front().code == static_cast<int>(cuda::Status::no_device)) {
      survey.stops = {
          {.reason = Reason::no_gpu,
           .message = fmt::format("CUDA_VISIBLE_DEVICES is '{}', which names no device", restriction)}};
    }
    return {.stops = survey.stops};
  }
  add_unlisted(survey, managed.devices, restriction, !chosen.empty());
  if (restriction == nullptr) {
    survey.offered = static_cast<int>(survey.devices.size());
  }

  const auto unwanted = [&](const pci::Address& address) {
    return !chosen.empty() && std::ranges::count(chosen, address) == 0;
  };
  std::erase_if(survey.stops, [&](const TestStop& stop) { return unwanted(stop.subjects.front()); });
  std::erase_if(survey.devices, [&](const TestDevice& device) { return unwanted(device.address); });
  std::ranges::stable_sort(survey.devices, {}, &TestDevice::address);
  std::erase_if(survey.devices, [&](const TestDevice& device) {
    if (!device.busy.empty()) {
      survey.stops.push_back({TestStage::start, Reason::busy, {device.address}, device.uuid, device.busy});
    }
    return !device.busy.empty();
  });
  std::erase_if(survey.advertised, [&](const auto& ends) {
    return std::ranges::count(survey.devices, ends.first, &TestDevice::address) == 0 ||
           std::ranges::count(survey.devices, ends.second, &TestDevice::address) == 0;
  });
  return survey;
}

} // namespace gpuvet::active
