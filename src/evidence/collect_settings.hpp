#pragma once

#include "evidence/recorder.hpp"
#include "pci/address.hpp"

namespace gpuvet {

namespace paths {

constexpr const char* k_pci_drivers = "/sys/bus/pci/drivers";
constexpr const char* k_ipmi = "/sys/class/ipmi";
constexpr const char* k_sriov_manage = "/usr/lib/nvidia/sriov-manage"; // empty when it is there
constexpr const char* k_vfio_sriov = "/sys/module/vfio_pci/parameters/enable_sriov";

// The files that gpuvet owns.
constexpr const char* k_nvidia_drop_in = "/etc/modprobe.d/zz-gpuvet-nvidia.conf";
constexpr const char* k_grub_drop_in = "/etc/default/grub.d/zz-gpuvet.cfg";
constexpr const char* k_persisted_state = "/etc/gpuvet/persisted.json";
constexpr const char* k_early_unit = "/etc/systemd/system/gpuvet-early.service";
constexpr const char* k_early_unit_link = "/etc/systemd/system/sysinit.target.wants/gpuvet-early.service";
constexpr const char* k_restore_unit = "/etc/systemd/system/gpuvet-restore.service";
constexpr const char* k_restore_unit_link =
    "/etc/systemd/system/multi-user.target.wants/gpuvet-restore.service";
constexpr const char* k_reserve_script = "/etc/gpuvet/reserve.sh";
constexpr const char* k_reserved_modules = "/etc/modules-load.d/gpuvet.conf";
constexpr const char* k_initramfs_stamp = "/etc/gpuvet/initramfs.stamp";
constexpr const char* k_loader_stamp = "/etc/gpuvet/loader.stamp";
constexpr const char* k_early_program = "/usr/libexec/gpuvet-early"; // Its digest is recorded.
constexpr const char* k_own_files[] = {k_nvidia_drop_in,   k_grub_drop_in,    k_persisted_state,
                                       k_early_unit,       k_restore_unit,    k_reserve_script,
                                       k_reserved_modules, k_initramfs_stamp, k_loader_stamp};
constexpr const char* k_own_links[] = {k_early_unit_link, k_restore_unit_link};

// How the machine boots; see BootSettings.
constexpr const char* k_boot_host = "/.boot/host";
constexpr const char* k_boot_initramfs = "/.boot/initramfs";
constexpr const char* k_boot_words = "/.boot/words"; // two lines: the earlier ones, and the rest
constexpr const char* k_boot_kernels = "/.boot/kernels";
constexpr const char* k_boot_iommu_tables = "/.boot/iommu-tables";

// In a VF's folder: the size of its MSI-X table, since sriov_vf_msix_count cannot be read.
constexpr std::string_view k_msix_vectors = ".msix";
constexpr const char* k_settings_collected = "/.settings";

} // namespace paths

// Records the settings that gpuvet can change and `collect_pci` leaves out. It runs after that.
void collect_settings(Recorder& recorder);

Result<std::string> digest_of_program(const Root& root, const std::string& path);

// Where a capability of the standard list starts in a function's config space.
Result<std::size_t> find_capability(const Root& root, const pci::Address& device, std::uint8_t id);
Result<int> read_msix_vectors(const Root& root, const pci::Address& device);

} // namespace gpuvet
