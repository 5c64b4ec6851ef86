#include "base/units.hpp"

#include "base/text.hpp"
#include "change/engine/persist.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gpuvet::change {
namespace {

std::string unit_word(const std::string& program) {
  const auto word = replace_all(program, "%", "%%");
  return contains(word, " ") ? '"' + word + '"' : word;
}

} // namespace

// The initramfs mounts / and /usr, and no more.
bool is_mounted_late(const Root& root, const std::string& program) {
  const auto mounts = root.read("/proc/self/mountinfo", 64 * k_mib).value_or("");
  return std::ranges::any_of(split_lines(mounts), [&](std::string_view line) {
    const auto fields = split_words(line);
    const auto point = fields.size() > 4 ? replace_all(fields[4], "\\040", " ") : "/";
    return point != "/" && point != "/usr" && program.starts_with(point + '/');
  });
}

// /var may not be mounted this early, so the journal goes to /run.
std::string early_unit(const std::string& program) {
  return fmt::format(R"(# Written by `gpuvet persist`; `gpuvet persist --remove` takes it away.
[Unit]
Description=Restore gpuvet's driver bindings, IOMMU domains and BARs before host drivers load
DefaultDependencies=no
Before=systemd-modules-load.service systemd-udev-trigger.service sysinit.target
ConditionKernelCommandLine=!gpuvet.restore=0

[Service]
Type=oneshot
RemainAfterExit=yes
TimeoutStartSec=5min
ExecStart={} persist --restore --early --state-dir /run/gpuvet/early

[Install]
WantedBy=sysinit.target
)",
                     unit_word(program));
}

std::string restore_unit(const std::string& program) {
  return fmt::format(R"(# Written by `gpuvet persist`; `gpuvet persist --remove` takes it away.
[Unit]
Description=Restore gpuvet's persisted PCIe and GPU state
Wants=systemd-udev-settle.service
After=systemd-udev-settle.service nvidia-persistenced.service nvidia-fabricmanager.service nvidia-vgpu-mgr.service
Before=containerd.service crio.service docker.service podman-restart.service kubelet.service k3s.service
Before=display-manager.service
Before=nvidia-dcgm.service dcgm.service nvidia-dcgm-exporter.service dcgm-exporter.service nvidia-cdi-refresh.service
Before=libvirtd.service virtqemud.service libvirt-guests.service pve-guests.service slurmd.service
RequiresMountsFor=/var/lib/gpuvet {0}
ConditionKernelCommandLine=!gpuvet.restore=0

[Service]
Type=oneshot
RemainAfterExit=yes
TimeoutStartSec=10min
ExecStart={0} persist --restore

[Install]
WantedBy=multi-user.target
)",
                     unit_word(program));
}

} // namespace gpuvet::change
