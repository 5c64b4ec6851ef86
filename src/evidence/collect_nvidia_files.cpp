#include "evidence/collect.hpp"
#include "evidence/collect_module.hpp"
#include "evidence/paths.hpp"
#include "pci/roles.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

bool has_nvidia_device(const Evidence& evidence) {
  return std::ranges::any_of(evidence.list(paths::k_pci_devices), [&](const std::string& name) {
    return evidence.hex(fmt::format("{}/{}/vendor", paths::k_pci_devices, name)) == pci::k_vendor_nvidia;
  });
}

// Each of these can hide GPUs from NVML while sysfs stays whole. The files themselves may hold secrets.
Reading read_confinement(const Root& root) {
  const auto text_of = [&](const char* path) { return root.read(path, k_mib).value_or(""); };
  // Slurm's prolog and health check have its variables too, but are outside a job's cgroup.
  const auto cgroups = text_of("/proc/self/cgroup");
  const bool in_job = contains(cgroups, "slurm") && contains_any(cgroups, {"/job_", "/step_"});
  return fmt::format("{}{}{}", in_job ? "slurm\n" : "", root.list("/.singularity.d") ? "apptainer\n" : "",
                     contains(text_of("/proc/self/environ"), "ENROOT_PID=") ? "enroot\n" : "");
}

// Ubuntu runs the daemon with --no-persistence-mode, and the GPUs then start anew for each program.
Reading read_kept_running(const Root& root) {
  const auto pid =
      parse_decimal(trim(TRY(root.read("/run/nvidia-persistenced/nvidia-persistenced.pid", k_mib))));
  const auto command = TRY(root.read(fmt::format("/proc/{}/cmdline", pid.value_or(0)), k_mib));
  return contains(command, "nvidia-persistenced") && !contains(command, "--no-persistence-mode") ? "1" : "0";
}

} // namespace

// The per-GPU files of /proc/driver/nvidia take the driver's lock and wake the GPU, so they are not read.
void collect_nvidia_files(Recorder& recorder) {
  if (!recorder.file(paths::k_nvidia_version).empty()) {
    recorder.file(paths::k_nvidia_params);
    collect_module_identity(recorder);
    recorder.record(paths::k_kept_running, [&] { return read_kept_running(recorder.root()); });
    recorder.record(paths::k_confinement, [&] { return read_confinement(recorder.root()); });
  } else if (!has_nvidia_device(recorder.evidence())) {
    return;
  }
  for (const char* folder : paths::k_modprobe_folders) {
    for (const auto& name : recorder.list(folder)) {
      if (name.ends_with(".conf")) {
        recorder.file(fmt::format("{}/{}", folder, name));
      }
    }
  }
}

} // namespace gpuvet
