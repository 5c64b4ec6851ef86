#include "evidence/collect.hpp"
#include "evidence/paths.hpp"

namespace gpuvet {

// The per-GPU files of /proc/driver/nvidia take the driver's lock and wake the GPU, so they are not read.
void collect_nvidia_files(Recorder& recorder) {
  if (!recorder.file(paths::k_nvidia_version).empty()) {
    recorder.file(paths::k_nvidia_params);
    recorder.list(paths::k_nvidia_gpus);
  }
  for (const char* folder : {"/etc/modprobe.d", "/run/modprobe.d", "/usr/local/lib/modprobe.d",
                             "/usr/lib/modprobe.d", "/lib/modprobe.d"}) {
    for (const auto& name : recorder.list(folder)) {
      if (name.ends_with(".conf")) {
        recorder.file(fmt::format("{}/{}", folder, name));
      }
    }
  }
}

} // namespace gpuvet
