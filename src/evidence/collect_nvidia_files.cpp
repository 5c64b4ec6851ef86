#include "evidence/collect.hpp"
#include "evidence/paths.hpp"

namespace gpuvet {

// The per-GPU files of /proc/driver/nvidia take the driver's lock and wake the GPU, so they are not read.
void collect_nvidia_files(Recorder& recorder) {
  if (!recorder.file(paths::k_nvidia_version).empty()) {
    recorder.file(paths::k_nvidia_params);
    recorder.list(paths::k_persistence_daemon);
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
