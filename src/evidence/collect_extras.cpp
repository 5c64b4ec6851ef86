#include "evidence/collect.hpp"
#include "evidence/collect_passthrough.hpp"
#include "evidence/collect_settings.hpp"
#include "evidence/collect_users.hpp"
#include "evidence/paths.hpp"

namespace gpuvet {

// Dell, HP and Lenovo expose their firmware's settings here.
void collect_firmware_attributes(Recorder& recorder) {
  for (const auto& provider : recorder.list(paths::k_firmware_attributes)) {
    const auto folder = fmt::format("{}/{}/attributes", paths::k_firmware_attributes, provider);
    for (const auto& name : recorder.list(folder)) {
      if (!contains(to_lower(name), "password")) {
        recorder.file(fmt::format("{}/{}/current_value", folder, name));
      }
    }
  }
}

namespace {

// The library's link names its version, so it need not be loaded.
void collect_nccl_version(Recorder& recorder) {
  recorder.record(paths::k_nccl_version, [&]() -> Reading {
    for (const char* folder : {"/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/usr/lib64",
                               "/usr/local/lib", "/usr/local/cuda/lib64", "/usr/lib"}) {
      const auto target = recorder.root().read_link(fmt::format("{}/libnccl.so.2", folder)).value_or("");
      if (const auto version = after(base_name(target), ".so."); version && contains(*version, ".")) {
        return std::string(*version);
      }
    }
    return failure(Error::Kind::absent, "libnccl.so.2 is in none of the system's library folders");
  });
}

} // namespace

void collect_extras(Recorder& recorder, const CollectOptions& options) {
  for (const char* name : {"bios_vendor", "product_version", "board_serial", "chassis_serial"}) {
    recorder.file(fmt::format("{}/{}", paths::k_dmi, name));
  }
  recorder.file("/proc/version");
  recorder.file("/etc/os-release");
  collect_nccl_version(recorder);
  collect_config_dumps(recorder, options);
  collect_firmware_attributes(recorder);
  collect_passthrough_details(recorder);
  // What `plan --from` needs.
  collect_settings(recorder);
  collect_users(recorder);
}

} // namespace gpuvet
