#include "model/messages/kernel_rows.hpp"

#include <algorithm>
#include <initializer_list>
#include <vector>

namespace gpuvet::messages {
namespace {

constexpr Recovery k_kernel_recoveries[] = {
    {"nvrm-loaded", "nvrm-none-probed nvrm-no-gpu uvm-fatal uvm-start nvrm-api-mismatch module-other-kernel "
                    "module-symbol module-bad-value nouveau-unknown-chip nouveau-errors nvrm-module-init"},
    {"uvm-loaded", "uvm-fatal uvm-start module-uvm-symbol"},
    {"pci-ready", "pci-reset-slow"},
    {"amdgpu-loaded", "amdgpu-firmware-missing"},
    {"amdgpu-recovered", "amdgpu-unrecoverable"},
    {"intel-loaded", "intel-force-probe intel-wedged"},
    {"mlx5-recovered", "mlx5-health mlx5-not-recovered"},
    {"mlx5-plugged", "mlx5-cable mlx5-unplugged"},
    {"nvrm-loaded", "module-rejected module-relocation", true},
};

std::vector<Message> joined_kernel_rows(std::initializer_list<Messages> parts) {
  std::vector<Message> rows;
  for (const Messages part : parts) {
    rows.insert(rows.end(), part.begin(), part.end());
  }
  return rows;
}

} // namespace

Messages nvidia_module_messages() {
  static const auto rows =
      joined_kernel_rows({kernel_nvidia_start_rows(), kernel_nvidia_status_rows(), kernel_nvidia_probe_rows(),
                          kernel_nvidia_firmware_rows(), kernel_nvidia_running_rows(),
                          kernel_nvidia_others_rows(), kernel_nvidia_host_rows()});
  return rows;
}

Messages linux_pci_messages() {
  static const auto rows = joined_kernel_rows({kernel_pci_rows(), kernel_iommu_rows(), kernel_vfio_rows()});
  return rows;
}

Messages linux_driver_messages() {
  static const auto rows = joined_kernel_rows(
      {kernel_modules_rows(), kernel_amd_rows(), kernel_kfd_rows(), kernel_other_drivers_rows()});
  return rows;
}

std::span<const Recovery> kernel_recoveries() {
  return k_kernel_recoveries;
}

bool is_about_amd_gpu(const Message& row) {
  return std::ranges::count(kernel_amd_rows(), row.id, &Message::id) != 0 ||
         std::ranges::count(kernel_kfd_rows(), row.id, &Message::id) != 0;
}

} // namespace gpuvet::messages
