#pragma once

#include "evidence/recorder.hpp"
#include "pci/address.hpp"

namespace gpuvet {

namespace paths {

// A guest's file holds passwords, keys and names, so only these lines are made of it. Tabs separate fields:
//   "managed", "unmanaged" or "mediated"; a device; the guest's VMID or UUID; the N of hostpciN
//   "mapping"; a device; the vendor:device and the IOMMU group that a resource mapping records
//   "slot"; nothing; a VMID; the N of a hostpciN, whatever it names
//   "args"; nothing; a VMID; the aperture in MiB that its `args` line sets, or 0
// Each is absent where its hypervisor is not installed.
constexpr const char* k_proxmox_guests = "/.guests-proxmox";
constexpr const char* k_libvirt_guests = "/.guests-libvirt";
constexpr const char* k_guests_prefix = "/.guests-";

// The chip of an IO-APIC interrupt, whose name starts with "IR-" when the IOMMU remaps interrupts.
constexpr const char* k_interrupt_chip = "/sys/kernel/irq/.chip";
constexpr const char* k_unsafe_interrupts[] = {
    "/sys/module/vfio_iommu_type1/parameters/allow_unsafe_interrupts",
    "/sys/module/iommufd/parameters/allow_unsafe_interrupts"};
// "DMAR", "IVRS", "IORT" or "VIOT", or empty when the firmware describes no IOMMU.
constexpr const char* k_iommu_table = "/sys/firmware/acpi/tables/.iommu";
// In a device's folder: the id, the instances left and the name of each mediated type, separated by tabs.
constexpr std::string_view k_mdev_types = ".mdev-types";

} // namespace paths

// The guests, the platform, and the devices that are GPUs, on vfio or in a guest. It runs after
// `collect_pci`.
void collect_passthrough(Recorder& recorder);
// The same for every other device, and the types of vGPU.
void collect_passthrough_details(Recorder& recorder);

Reading read_proxmox_guests(const Root& root, std::string_view host_name);
Reading read_libvirt_guests(const Root& root);

} // namespace gpuvet
