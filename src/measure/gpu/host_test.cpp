// Transfers between each GPU and the host: the control for its pairs, and the load under which its links
// count.

#include "evidence/paths.hpp"
#include "measure/gpu/tests.hpp"
#include "nvidia/nvml_activity.hpp"

#include <algorithm>

#include <sched.h>

namespace gpuvet::active {
namespace {

std::string sysfs_text(const Root& root, const pci::Address& device, std::string_view file) {
  return std::string(trim(root.read(paths::device(device, file), 4096).value_or("")));
}

// The driver takes pinned memory from the NUMA node of the processor that asks for it.
class NearProcessors {
public:
  explicit NearProcessors(std::string_view cpu_list) {
    cpu_set_t near{};
    for (const auto range : split(cpu_list, ',')) {
      const auto first = parse_decimal(before(range, "-"));
      const auto last = parse_decimal(after(range, "-").value_or(range));
      for (auto cpu = first.value_or(CPU_SETSIZE); cpu <= last && cpu < CPU_SETSIZE; ++cpu) {
        CPU_SET(cpu, &near);
      }
    }
    m_moved = ::sched_getaffinity(0, sizeof m_before, &m_before) == 0 &&
              ::sched_setaffinity(0, sizeof near, &near) == 0;
  }
  NearProcessors(const NearProcessors&) = delete;
  NearProcessors& operator=(const NearProcessors&) = delete;
  ~NearProcessors() {
    if (m_moved) {
      ::sched_setaffinity(0, sizeof m_before, &m_before);
    }
  }

  bool moved() const { return m_moved; }

private:
  cpu_set_t m_before{};
  bool m_moved = false;
};

// Looks at a GPU while a transfer is under way, since an idle one slows its link and its clocks on purpose.
class LoadWatch {
public:
  explicit LoadWatch(const Root& root)
      : m_root(root), m_nvml(nvml::Nvml::load(root)), m_activity(nvml::Activity::load(root)) {
    const unsigned count = m_nvml && m_activity && m_nvml->init() ? m_nvml->count().value_or(0) : 0;
    for (unsigned index = 0; index < count; ++index) {
      if (const auto gpu = m_nvml->device(index)) {
        m_handles[m_nvml->address(*gpu).value_or("")] = *gpu;
      }
    }
  }

  void look_at(GpuResult& gpu) {
    for (LoadedLink& link : gpu.links) {
      const auto speed = sysfs_text(m_root, link.device, "current_link_speed");
      const auto width = parse_decimal(sysfs_text(m_root, link.device, "current_link_width"));
      link.generation = std::max(link.generation, pci::generation_of(before(speed, " ")));
      link.width = std::max(link.width, static_cast<int>(width.value_or(0)));
    }
    if (const auto handle = m_handles.find(gpu.address.str()); handle != m_handles.end()) {
      // A GPU that wakes for the first transfer may report a slowdown while its clocks change.
      for (auto& reason : m_activity->throttling(handle->second)) {
        if (++m_sightings[{gpu.address, reason}] == 2) {
          gpu.throttling.push_back(std::move(reason));
        }
      }
    }
  }

private:
  const Root& m_root;
  Result<nvml::Nvml> m_nvml;
  Result<nvml::Activity> m_activity;
  std::map<std::string, nvml::Device> m_handles;
  std::map<std::pair<pci::Address, std::string>, int> m_sightings;
};

std::vector<LoadedLink> links_to_watch(const pci::Tree& tree, const pci::Address& address) {
  const auto is_held = [&](const pci::Address& end) {
    return tree.find(end)->link.value_or(pci::LinkEnd{}).speed_change_disabled;
  };
  std::vector<LoadedLink> watched;
  if (const pci::Function* gpu = tree.find(address)) {
    for (const pci::Link& link : pci::links_above(tree, *gpu)) {
      if (link.both_ends_known) {
        watched.push_back(
            {.device = link.device,
             .achievable_generation = link.achievable_generation,
             .capable_width = link.capable_width,
             .speed_change_disabled = is_held(link.device) || (link.port && is_held(*link.port))});
      }
    }
  }
  return watched;
}

Result<> measure_gpu(const Bench& bench, LoadWatch& watch, const CudaSession& session, bool alone,
                     GpuResult& gpu) {
  bench.reporter.step("pinning host memory", {session.address()});
  const NearProcessors near(sysfs_text(bench.root, gpu.address, "local_cpulist"));
  void* pinned = TRY(session.pin(host_buffer_size(session)));
  gpu.numa_local = near.moved();
  gpu.name = session.identity().name;
  gpu.links = links_to_watch(bench.node.tree, gpu.address);

  std::vector<Method> methods{Method::to_gpu, Method::from_gpu};
  if (alone) {
    methods.insert(methods.end(), {Method::local_copy, Method::local_kernel});
  }
  const Mover mover(bench.reporter, [&] { watch.look_at(gpu); });
  for (const Method method : methods) {
    Job job = method == Method::to_gpu || method == Method::from_gpu ? job_with_host(method, session, pinned)
                                                                     : job_between(method, session, session);
    TRY(bench.request.timing == Timing::none ? mover.verify({&job, 1}) : mover.time({&job, 1}));
    gpu.transfers[method] = job.result;
  }
  return session.driver().cuMemFreeHost(pinned);
}

} // namespace

Result<> test_host_transfers(const Bench& bench, const std::vector<CudaSession>& sessions,
                             std::vector<GpuResult> gpus) {
  bench.reporter.enter(TestStage::host);
  bench.reporter.step("starting NVML");
  LoadWatch watch(bench.root);
  // One at a time, because together they would measure the host's memory.
  for (std::size_t i = 0; i < sessions.size(); ++i) {
    bench.reporter.progress("host transfers", share_done(i, sessions.size()));
    TRY(measure_gpu(bench, watch, sessions[i], sessions.size() == 1, gpus[i]));
    bench.reporter.report({.gpus = {gpus[i]}});
  }
  return {};
}

} // namespace gpuvet::active
