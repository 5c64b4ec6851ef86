#include "evidence/collect.hpp"
#include "evidence/collect_settings.hpp"
#include "evidence/paths.hpp"

#include <array>
#include <cerrno>

#include <fcntl.h>
#include <unistd.h>

namespace gpuvet {
namespace {

constexpr std::size_t k_largest_kernel_log = 64 * k_mib;

// Each read of /dev/kmsg gives one record, and the end shows as EAGAIN.
Reading read_kernel_log(const Root& root) {
  const auto device = TRY(root.open(paths::k_kernel_log, O_RDONLY | O_NONBLOCK));
  std::string records;
  std::array<char, 8192> record;
  while (records.size() < k_largest_kernel_log) {
    const auto got = ::read(device.get(), record.data(), record.size());
    if (got > 0) {
      records.append(record.data(), static_cast<std::size_t>(got));
    } else if (got == 0 || errno == EAGAIN) {
      break;
    } else if (errno != EPIPE && errno != EINTR) { // EPIPE: older records were overwritten meanwhile.
      return errno_failure(paths::k_kernel_log, errno);
    }
  }
  return records;
}

} // namespace

void collect_host(Recorder& recorder) {
  for (const char* path :
       {"/proc/cmdline", "/proc/iomem", "/proc/modules", "/proc/sys/kernel/osrelease",
        "/proc/sys/kernel/hostname", "/proc/sys/kernel/random/boot_id", "/sys/kernel/security/lockdown",
        "/proc/xen/capabilities", "/.dockerenv", "/run/.containerenv", "/run/systemd/container"}) {
    recorder.file(path);
  }
  recorder.file(paths::k_persisted_state);
  recorder.list("/run/secrets/kubernetes.io");
  // The first processor says all that is needed, and the kernel works for each one that is read.
  recorder.file("/proc/cpuinfo", 4096);
  for (const char* name : {"sys_vendor", "product_name", "board_vendor", "board_name", "bios_version",
                           "bios_date", "board_version", "product_serial"}) {
    recorder.file(fmt::format("{}/{}", paths::k_dmi, name));
  }
  recorder.record(paths::k_kernel_log, [&] { return read_kernel_log(recorder.root()); });
}

} // namespace gpuvet
