// QEMU, libvirt and Proxmox, when they hand a device to a guest.
#include "model/messages/programs.hpp"

namespace gpuvet::messages {
namespace {

constexpr Message k_hypervisor_rows[] = {
    {.id = "qemu-group",
     .pattern = "group*is not viable|Please ensure all devices within the iommu_group",
     .layer = Layer::hypervisor,
     .brief = "IOMMU group is not viable",
     .cause = "Another device in the same IOMMU group is still on a host driver, most often the GPU's own "
              "audio function.",
     .next = "`ls /sys/bus/pci/devices/ADDRESS/iommu_group/devices` lists the group. Bind all but its "
             "bridges to vfio-pci, or move the card to a slot with a group of its own.",
     .source = "qemu hw/vfio/container.c",
     .follows = "vfio-not-ready"},
    {.id = "qemu-no-iommu",
     .pattern = "no iommu_group found|cannot prepare PCI pass-through, IOMMU not present|No IOMMU detected, "
                "please activate it|support passthrough of host PCI devices|VFIO PCI device assignment is "
                "not supported by the host|VFIO device assignment is currently not supported on this "
                "system|No available IOMMU models|iommu_group file*is not a symlink",
     .layer = Layer::firmware,
     .brief = "IOMMU is off",
     .cause = "The host's IOMMU is off, so no device can be passed through.",
     .next = "Turn on VT-d or AMD-Vi in the BIOS, and on Intel boot with intel_iommu=on. "
             "/sys/kernel/iommu_groups must then have entries.",
     .source = "qemu hw/vfio, libvirt qemu_hostdev.c, proxmox QemuServer/PCI.pm",
     .follows = "vfio-not-ready"},
    {.id = "qemu-not-bound",
     .pattern = "failed to open /dev/vfio/*No such file|Could not open '/dev/vfio/*No such file|error "
                "getting device from group*No such device|vfio*is not bound to vfio*|Unmanaged PCI "
                "device*must be manually detached",
     .layer = Layer::hypervisor,
     .brief = "device is not on vfio-pci",
     .cause = "The device is not bound to vfio-pci, or that module is not loaded.",
     .next = "Run `sudo modprobe vfio-pci` and bind the device; `lspci -k` shows its driver.",
     .source = "qemu hw/vfio/container.c, libvirt",
     .follows = "vfio-not-ready"},
    {.id = "qemu-busy",
     .pattern = "failed to open /dev/vfio/*Device or resource busy|Could not open '/dev/vfio/*Device or "
                "resource busy|PCI device*is in use by driver QEMU|PCI device*already in use by "
                "VMID|vfio*device is already attached|mediated device*is in use by driver",
     .layer = Layer::hypervisor,
     .brief = "another guest holds the device",
     .cause = "Another guest holds the device or its IOMMU group, or this one lists it twice.",
     .next = "`sudo fuser -v /dev/vfio/*` names the holder. Stop it, or remove the second entry.",
     .source = "qemu hw/vfio, libvirt virhostdev.c, proxmox QemuServer/PCI.pm"},
    {.id = "qemu-denied",
     .pattern = "failed to open /dev/vfio/*Permission denied|failed to open /dev/vfio/*Operation not "
                "permitted|Could not open '/dev/vfio/*Permission denied",
     .layer = Layer::hypervisor,
     .brief = "no permission for /dev/vfio",
     .cause = "QEMU may not open the device's file in /dev/vfio.",
     .next = "Give its user the group's file, and look for a denial by AppArmor or SELinux in `sudo dmesg`.",
     .source = "qemu hw/vfio/container.c"},
    {.id = "qemu-container",
     .pattern = "Failed to set iommu for container|Failed to set group container",
     .layer = Layer::firmware,
     .brief = "IOMMU refuses the device",
     .cause = "The kernel would not put the device in a guest's IOMMU domain, for want of interrupt "
              "remapping or because firmware reserves memory for it.",
     .next = "`sudo dmesg | grep -i -e remapping -e RMRR -e 1:1` tells which. Turn on interrupt remapping, "
             "or update the BIOS and exclude the slot from its monitoring.",
     .source = "qemu hw/vfio/container.c",
     .follows = "vfio-unsafe-interrupts iommu-rmrr iommu-no-remapping"},
    {.id = "qemu-memlock",
     .pattern = "VFIO_MAP_DMA*Cannot allocate memory|VFIO_MAP_DMA*-12|vfio_dma_map(*= "
                "-12|vfio_container_dma_map(*= -12|cannot limit locked memory",
     .layer = Layer::hypervisor,
     .brief = "guest memory cannot be pinned",
     .cause = "The guest's memory could not all be pinned, as passthrough requires.",
     .next = "Raise QEMU's limit on locked memory above the guest's size, and check that the host has that "
             "much free.",
     .source = "qemu hw/vfio/common.c",
     .follows = "vfio-memlock"},
    {.id = "qemu-map-range",
     .pattern =
         "VFIO_MAP_DMA*Invalid argument|VFIO_MAP_DMA*-22|vfio_dma_map(*= -22|vfio_container_dma_map(*= -22",
     .layer = Layer::hypervisor,
     .brief = "guest address beyond the IOMMU",
     .cause = "The guest placed memory or a BAR at an address that the host's IOMMU cannot map.",
     .next = "Limit the guest's address width to the IOMMU's, as with `-cpu host,host-phys-bits-limit=39` or "
             "`guest-phys-bits`. `sudo dmesg | grep -i 'address width'` gives it.",
     .source = "qemu hw/vfio/common.c"},
    {.id = "qemu-p2p-map",
     .pattern = "PCI peer-to-peer transactions on BARs are not supported|IOMMU_IOAS_MAP failed*PCI BAR|pci "
                "p2p may not work",
     .layer = Layer::hypervisor,
     .weight = Weight::warn,
     .brief = "no P2P inside the guest",
     .cause = "QEMU could not map a device's BAR for its peers, so P2P does not work in the guest.",
     .next = "Use the legacy VFIO container instead of iommufd, or a newer kernel and QEMU.",
     .source = "qemu hw/vfio/listener.c"},
    {.id = "qemu-dma",
     .pattern = "DMA mapping failed, unable to continue|memory listener initialization failed|failed to "
                "setup container for group|VFIO_MAP_DMA failed|vfio: Memory registering failed",
     .layer = Layer::hypervisor,
     .brief = "guest DMA set-up failed",
     .cause = "QEMU could not map the guest's memory for the device.",
     .next = "Paste the lines before it, and the end of `sudo dmesg`.",
     .source = "qemu hw/vfio/common.c",
     .is_wrapper = true},
    {.id = "qemu-bar-busy",
     .pattern = "Failed to mmap*BAR*Performance may be slow|vfio_region_write(*Device or resource "
                "busy|vfio_region_read(*Device or resource busy",
     .layer = Layer::hypervisor,
     .brief = "host framebuffer holds a BAR",
     .cause = "Something on the host still holds the GPU's BAR, most often the boot framebuffer.",
     .next = "`sudo grep -i -e bootfb -e efifb -e simple /proc/iomem` shows it. Boot with "
             "initcall_blacklist=sysfb_init, or make another GPU the primary one.",
     .source = "qemu hw/vfio/pci.c",
     .follows = "vfio-not-ready"},
    {.id = "qemu-stuck-d3",
     .pattern = "Unable to power on device, stuck in D3|Unknown PCI header type '127'|pci_irq_handler: "
                "Assertion|vfio*Invalid PCI interrupt pin 255|Unknown PCI header type*127",
     .layer = Layer::hardware,
     .brief = "device did not survive reset",
     .cause = "The device no longer answers after a reset or a sleep, so its config space reads as all ones.",
     .next = "Power the host off and on. Then keep the device awake with vfio-pci's disable_idle_d3=1, "
             "update its firmware, and try another `reset_method`.",
     .source = "qemu hw/vfio/pci.c",
     .follows = "gpu-lost device-lost vfio-wake-failed pci-reset-timeout pci-wake-timeout"},
    {.id = "qemu-no-reset",
     .pattern = "Cannot reset device*no available reset mechanism|Cannot reset device*depends on "
                "group|failed to reset PCI device*trying to continue|reset*Inappropriate ioctl for device",
     .layer = Layer::hypervisor,
     .weight = Weight::warn,
     .brief = "device cannot be reset alone",
     .cause = "The device cannot be reset by itself, so a guest may find it as the last one left it.",
     .next = "Pass all functions of the card to the same guest. If the guest works after a restart, nothing "
             "needs a change.",
     .source = "qemu hw/vfio/pci.c, proxmox SysFSTools.pm"},
    {.id = "libvirt-reset",
     .pattern = "Unable to reset PCI device|Failed to reset PCI device:",
     .layer = Layer::hypervisor,
     .brief = "libvirt cannot reset the device",
     .cause = "libvirt could not reset the device, because it has no reset of its own and shares its bus.",
     .next = "Give the guest every function of the card; `cat /sys/bus/pci/devices/ADDRESS/reset_method` "
             "shows what it offers.",
     .source = "libvirt virpci.c"},
    {.id = "qemu-aer",
     .pattern = "vfio_err_notifier_handler*Unrecoverable error detected",
     .layer = Layer::hardware,
     .brief = "PCIe error stopped the guest",
     .cause = "A passed-through device had an uncorrectable PCIe error, and QEMU stopped the guest.",
     .next = "Run `sudo gpuvet check` on the host, which names the link. Reseat the card, and try "
             "pcie_aspm=off or a slower link.",
     .on_board = k_board_advice,
     .source = "qemu hw/vfio/pci.c",
     .follows = "aer-errors gpu-lost"},
    {.id = "qemu-rom",
     .pattern = "Cannot read device rom at|Device option ROM contents are probably invalid",
     .layer = Layer::hypervisor,
     .weight = Weight::warn,
     .brief = "device ROM is unreadable",
     .cause = "QEMU cannot read the card's ROM, which matters only for a display at boot.",
     .next = "Set rombar=0 for compute, or give a copy with romfile=.",
     .source = "qemu hw/vfio/pci.c"},
    {.id = "qemu-interrupts",
     .pattern = "vfio*failed to enable vectors|vfio*Error: Failed to enable MSI|vfio*Failed to set up "
                "TRIGGER eventfd signaling",
     .layer = Layer::hypervisor,
     .brief = "device interrupts cannot be set up",
     .cause =
         "QEMU could not set up the device's interrupts, as when it shares a legacy line with a host device.",
     .next = "`sudo dmesg | grep genirq` names the other device. Unbind it, or move the card.",
     .source = "qemu hw/vfio/pci.c"},
    {.id = "qemu-no-device",
     .pattern = "no such host device|no PCI device found for|no pci device info for device|PCI device "
                "mapping invalid|PCI device mapping not found|not found: could not access /sys/bus/pci*",
     .layer = Layer::hypervisor,
     .brief = "guest names a missing device",
     .cause = "The guest's definition names a PCI address at which the device is not, because it moved, is "
              "lost, or is a VF that was not created.",
     .next = "Compare it with `lspci -D`. Addresses shift when cards are added, and VFs must be made again "
             "after each boot.",
     .source = "qemu hw/vfio/pci.c, libvirt virpci.c, proxmox QemuServer/PCI.pm",
     .follows = "gpu-lost device-missing device-moved vgpu-unbind-lock"},
    {.id = "qemu-address-space",
     .pattern = "Address space limit*phys-bits too low",
     .layer = Layer::hypervisor,
     .brief = "guest address space too small",
     .cause = "The guest's processor has too few address bits for its memory and the GPUs' BARs.",
     .next = "Use `-cpu host,host-phys-bits=on`, or libvirt's `<maxphysaddr mode='passthrough'/>`.",
     .source = "qemu hw/i386/pc.c"},
    {.id = "qemu-viommu",
     .pattern = "We need to set caching-mode=on for intel-iommu|without caching-mode=on|group*used in "
                "multiple address spaces",
     .layer = Layer::hypervisor,
     .brief = "virtual IOMMU does not fit",
     .cause = "The guest's virtual IOMMU cannot serve these devices as it is set up.",
     .next = "Give it caching-mode=on, and put the devices of one host group behind one conventional bridge, "
             "or remove it.",
     .source = "qemu hw/i386/intel_iommu.c, hw/vfio"},
    {.id = "qemu-no-kvm",
     .pattern = "Could not access KVM kernel module|KVM virtualisation configured, but not available|failed "
                "to initialize kvm",
     .layer = Layer::firmware,
     .brief = "KVM is not available",
     .cause = "KVM is not available to QEMU.",
     .next =
         "Turn on VT-x or SVM in the BIOS, load kvm_intel or kvm_amd, and check the permissions of /dev/kvm.",
     .source = "qemu accel/kvm/kvm-all.c, proxmox QemuServer.pm",
     .follows = "kvm-disabled"},
    {.id = "qemu-memory",
     .pattern = "hugepage allocation failed|unable to map backing store for guest RAM|cannot set up guest "
                "memory|Insufficient free host memory pages",
     .layer = Layer::hypervisor,
     .brief = "no memory for the guest",
     .cause = "The host has too little free memory or too few huge pages for the guest.",
     .next =
         "`grep -i huge /proc/meminfo` shows them. Reserve huge pages at boot, or make the guest smaller.",
     .source = "qemu system/physmem.c, proxmox QemuServer/Memory.pm"},
    {.id = "pve-bind",
     .pattern = "can't unbind/bind PCI group to VFIO|Cannot bind*to vfio|Failed to bind PCI "
                "device*vfio*|Failed to add PCI device ID*vfio*|Failed to unbind PCI device|Failed to "
                "trigger a probe for PCI device|Failed to add driver*driver_override interface",
     .layer = Layer::hypervisor,
     .brief = "device cannot move to vfio-pci",
     .cause = "The device could not be moved to vfio-pci, because its host driver is in use or vfio-pci "
              "refuses it.",
     .next = "Stop what uses it on the host, or bind it to vfio-pci at boot. `sudo dmesg | tail` has the "
             "kernel's reason.",
     .source = "proxmox QemuServer/PCI.pm, libvirt virpci.c",
     .follows = "vfio-not-ready"},
    {.id = "pve-mdev",
     .pattern = "has no available instances of|could not create mediated device|could not create*for pci "
                "devices|vgpu type*not available for|could not set vgpu type to|does not support mediated "
                "devices|could not find a free device for|mediated device*not found",
     .layer = Layer::hypervisor,
     .brief = "no free vGPU of that type",
     .cause = "The card offers no free vGPU of that type.",
     .next = "Run `sriov-manage -e ALL` after each boot, and `nvidia-smi vgpu -c` to see what can still be "
             "made. From kernel 6.8 on, the types are under each VF's nvidia folder and not in mdev.",
     .source = "proxmox QemuServer/PCI.pm, libvirt virmdev.c",
     .follows = "vgpu-unbind-lock sriov-not-ready"},
    {.id = "pve-q35",
     .pattern = "q35 machine model is not enabled",
     .layer = Layer::hypervisor,
     .brief = "PCIe passthrough needs q35",
     .cause = "The guest passes a device as PCI Express, and its machine type has no such bus.",
     .next = "Run `qm set VMID --machine q35`.",
     .source = "proxmox QemuServer/PCI.pm"},
    {.id = "pve-timeout",
     .pattern = "start failed: command*got timeout",
     .layer = Layer::hypervisor,
     .brief = "guest took too long to start",
     .cause = "The guest did not start in time, as when pinning its memory for passthrough is slow.",
     .next = "Use huge pages, or `qm start VMID --timeout 600`.",
     .source = "proxmox QemuServer.pm",
     .is_wrapper = true},
    {.id = "qemu-exited",
     .pattern = "start failed: QEMU exited with code|process exited while connecting to monitor|qemu "
                "unexpectedly closed the monitor|Failed to start domain|libvirtd quit during handshake",
     .layer = Layer::hypervisor,
     .brief = "the guest did not start",
     .cause = "QEMU exited while it started the guest.",
     .next = "Paste QEMU's own lines, from the task's log or /var/log/libvirt/qemu.",
     .source = "proxmox QemuServer.pm, libvirt qemu_process.c",
     .is_wrapper = true},
    {.id = "host-validate-iommu",
     .pattern = "No ACPI DMAR table found|No ACPI IVRS table found|No ACPI IORT table found|IOMMU appears to "
                "be disabled in kernel",
     .layer = Layer::firmware,
     .weight = Weight::warn,
     .brief = "no IOMMU for passthrough",
     .cause = "virt-host-validate sees no IOMMU, so no device can be passed through.",
     .next = "Run it on the host, not in a container. If it says the same there, turn on VT-d or AMD-Vi in "
             "the BIOS, and on Intel boot with intel_iommu=on.",
     .source = "libvirt tools/virt-host-validate-common.c"},
};

} // namespace

Messages hypervisor_messages() {
  return k_hypervisor_rows;
}

} // namespace gpuvet::messages
