#pragma once

#include "evidence/recorder.hpp"

// Which build of NVIDIA's kernel module is loaded, and which one modprobe would load.
namespace gpuvet {

namespace paths {

constexpr const char* k_nvidia_srcversion = "/sys/module/nvidia/srcversion";
constexpr const char* k_nvidia_taint = "/sys/module/nvidia/taint";
constexpr const char* k_nvidia_build_id = "/sys/module/nvidia/.build-id"; // in hexadecimal
// The file that modules.dep names.
constexpr const char* k_installed_module_path = "/.nvidia-module-path";
// These two have lines of `name=value`. The first is from that file, and the second is gpuvet's own.
constexpr const char* k_installed_module = "/.nvidia-module";
constexpr const char* k_verified_p2p = "/etc/gpuvet/p2p-verified";

} // namespace paths

// All that is quick to read.
void collect_module_identity(Recorder& recorder);

// Unpacking a compressed module can take seconds, so it has a worker of its own.
void collect_packed_module(Recorder& recorder);
// Whether there is one to unpack. Unless `thorough`, only one that was written since the boot counts.
bool has_packed_module(const Root& root, const Evidence& evidence, bool thorough);

} // namespace gpuvet
