#pragma once

#include "model/messages/message.hpp"

// The kernel's rows, one function for each file. They run on every machine's whole log, so each row is as
// narrow as its format string allows, and names its driver where the words are common.
namespace gpuvet::messages {

// What names the reason of a failed start more exactly than its numbers do.
inline constexpr std::string_view k_start_causes =
    "gpu-lost nvrm-gpu-lost bar-unassigned nvrm-needs-open nvrm-open-unready nvrm-power-cables "
    "nvrm-firmware-missing nvrm-firmware-version nvrm-vbios-unread nvrm-gfw-boot nvrm-fsp-boot nvrm-booter "
    "nvrm-cc-mode nvrm-bar-readback nvrm-static-bar1 nvrm-memory-onlining nvrm-vgpu-mixed nvrm-dma-range "
    "nvrm-gsp-ecc";

Messages kernel_nvidia_start_rows();
Messages kernel_nvidia_status_rows();
Messages kernel_nvidia_probe_rows();
Messages kernel_nvidia_firmware_rows();
Messages kernel_nvidia_running_rows();
Messages kernel_nvidia_others_rows();
Messages kernel_pci_rows();
Messages kernel_iommu_rows();
Messages kernel_vfio_rows();
Messages kernel_modules_rows();
Messages kernel_amd_rows();
Messages kernel_other_drivers_rows();
Messages kernel_kfd_rows();
Messages kernel_nvidia_host_rows();

// A line that shows a success, and the rows of the failures that it puts an end to.
struct Recovery {
  std::string_view success;
  std::string_view settles;  // divided by blanks
  bool in_any_order = false; // The failure names no module, so a later one is another module's.
};

std::span<const Recovery> kernel_recoveries();

// Many of these name no device, and an integrated GPU prints them too.
bool is_about_amd_gpu(const Message& row);

} // namespace gpuvet::messages
