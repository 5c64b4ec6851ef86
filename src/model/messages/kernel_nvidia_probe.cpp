#include "model/messages/kernel_rows.hpp"

// Loading NVIDIA's module, and its probe of each GPU.
namespace gpuvet::messages {
namespace {

constexpr Message k_kernel_nvidia_probe[] = {
    {.id = "nvrm-probe-failed",
     .pattern = "probe routine failed|None of the NVIDIA devices were initialized|None of the NVIDIA "
                "graphics adapters were initialized",
     .layer = Layer::driver,
     .brief = "driver rejected a GPU",
     .cause = "NVIDIA's module rejected a GPU when it loaded.",
     .next = "Run `dmesg | grep -B12 'probe routine failed'` for the reason: most often a BAR with no "
             "address, a GPU that has fallen off the bus, or one that this driver does not support.",
     .source = "open-gpu-kernel-modules nv.c",
     .follows = "gpu-lost bar-unassigned nvrm-unsupported nvrm-open-no-gsp nvrm-open-vgpu nvrm-legacy "
                "nvrm-registers-busy nvrm-bar1-lost nvrm-bar-above-4g nvrm-no-irq nvrm-enable-failed "
                "nvrm-bar-firewall nvrm-vf-refused nvrm-not-responding",
     .cases = {{{When::on_vfio, Weight::silent}}},
     .explains = "driver-unbound"},
    {.id = "nvrm-probe-skipped",
     .pattern = "probe routine was not called|obtained ownership of the NVIDIA device|NVRM: This can occur "
                "when a driver such as|NVRM: This can occur when another driver",
     .layer = Layer::driver,
     .weight = Weight::warn,
     .brief = "another driver holds the GPU",
     .cause = "NVIDIA's module could not take a GPU, because another driver already had it.",
     .next =
         "Run `lspci -nnk -d 10de:` to see which. For nouveau, blacklist it and rebuild the initramfs. For "
         "vfio-pci, remove the GPU from vfio-pci.ids and /etc/modprobe.d, unless it is meant for a guest.",
     .source = "open-gpu-kernel-modules nv.c",
     .follows = "driver-unbound nvrm-bound-nouveau nvrm-bound-other nvrm-none-probed",
     .if_working = Weight::silent,
     .cases = {{{When::on_vfio, Weight::silent}}},
     .same_as = "nvrm-bound-vfio"},
    {.id = "nvrm-none-probed",
     .pattern = "No NVIDIA devices probed|No NVIDIA graphics adapter probed",
     .layer = Layer::driver,
     .brief = "other drivers hold every GPU",
     .cause = "NVIDIA's module did not load, because other drivers already had every GPU.",
     .next =
         "Run `lspci -nnk -d 10de:` to see which. For nouveau, blacklist it and rebuild the initramfs. For "
         "vfio-pci, remove the GPU from vfio-pci.ids and /etc/modprobe.d, unless it is meant for a guest.",
     .source = "open-gpu-kernel-modules nv.c",
     .follows = "driver-unbound nvrm-bound-nouveau nvrm-bound-other",
     .if_working = Weight::silent,
     .cases = {{{When::on_vfio, Weight::silent}}},
     .same_as = "nvrm-bound-vfio"},
    {.id = "nvrm-bound-nouveau",
     .pattern = "is already bound to nouveau|is already bound to nova*",
     .layer = Layer::driver,
     .brief = "nouveau holds the GPU",
     .cause = "The kernel's own driver took the GPU before NVIDIA's module loaded.",
     .next = "Put `blacklist nouveau` and `blacklist nova_core` in a file in /etc/modprobe.d, rebuild the "
             "initramfs with `update-initramfs -u` or `dracut -f`, and reboot.",
     .source = "open-gpu-kernel-modules nv-pci.c",
     .follows = "driver-unbound",
     .if_working = Weight::silent,
     .cases = {{{When::on_vfio, Weight::silent}}}},
    {.id = "nvrm-bound-vfio",
     .pattern = "is already bound to vfio-pci|is already bound to pci-stub|is already bound to pciback",
     .layer = Layer::hypervisor,
     .weight = Weight::note,
     .brief = "GPU is reserved for guests",
     .cause = "The GPU is reserved for passthrough, so NVIDIA's module left it alone.",
     .next = "That is right for a guest's GPU. To use it on the host, find the setting with `grep -r vfio "
             "/proc/cmdline /etc/modprobe.d` or `driverctl list-overrides`, remove it, rebuild the initramfs "
             "and reboot.",
     .source = "open-gpu-kernel-modules nv-pci.c",
     .cases = {{{When::on_vfio, Weight::silent}}}},
    {.id = "nvrm-bound-other",
     .pattern = "NVRM: GPU *is already bound to",
     .unless = "nouveau|nova|vfio|pci-stub|pciback",
     .layer = Layer::driver,
     .brief = "another driver holds the GPU",
     .cause = "Another driver took the GPU before NVIDIA's module loaded.",
     .next = "Blacklist the driver that the line names in /etc/modprobe.d, rebuild the initramfs and reboot.",
     .source = "open-gpu-kernel-modules nv-pci.c",
     .follows = "driver-unbound",
     .if_working = Weight::silent},
    {.id = "nvrm-no-gpu",
     .pattern =
         "NVRM: No NVIDIA GPU found|NVRM: No NVIDIA graphics adapter found|NVRM: No NVIDIA PCI devices found",
     .layer = Layer::hardware,
     .brief = "driver found no GPU",
     .cause = "NVIDIA's module found no GPU that it supports.",
     .next = "Run `lspci -nn -d 10de:`. If it lists nothing, check the card's power and seating, or the "
             "guest's definition. If it lists the GPU, install a driver branch that supports it.",
     .on_board =
         "Run `lspci -nn -d 10de:`. If it lists the GPUs, install a driver branch that supports them. "
         "If not, check the guest's definition, or read the BMC's log and have the board examined.",
     .source = "open-gpu-kernel-modules nv.c",
     .follows = "no-gpu gpu-lost nvrm-legacy nvrm-unsupported nvrm-open-no-gsp",
     .if_working = Weight::silent,
     .cases = {{{When::no_nvidia_gpu, Weight::note}}}},
    {.id = "nvrm-needs-open",
     .pattern = "requires use of the NVIDIA open kernel modules",
     .layer = Layer::driver,
     .brief = "GPU needs the open modules",
     .cause =
         "The proprietary module is installed, and this GPU works only with NVIDIA's open kernel modules.",
     .next = "Install NVIDIA's open kernel modules (`nvidia-open`, or `nvidia-driver-NNN-open` on Ubuntu) in "
             "its place, and reboot.",
     .source = "nvidia proprietary module",
     .if_working = Weight::silent,
     .explains = "gpu-unlisted"},
    {.id = "nvrm-open-no-gsp",
     .pattern =
         "installed in this system is not supported by open|because it does not include the required GPU",
     .layer = Layer::driver,
     .brief = "open modules refuse this GPU",
     .cause =
         "NVIDIA's open kernel modules do not support this GPU, which is older than Turing or is a vGPU.",
     .next = "Install the proprietary modules in their place, from branch 580 or earlier for Maxwell, Pascal "
             "and Volta. A vGPU needs the vGPU guest driver.",
     .source = "open-gpu-kernel-modules osapi.c",
     .explains = "driver-unbound"},
    {.id = "nvrm-open-vgpu",
     .pattern = "installed in this vGPU host system is not supported by",
     .layer = Layer::driver,
     .brief = "open modules refuse vGPU host",
     .cause = "The open build of the vGPU manager does not support this GPU.",
     .next = "Install the vGPU manager again with its proprietary modules (`-m=kernel`).",
     .source = "open-gpu-kernel-modules osapi.c",
     .explains = "driver-unbound"},
    {.id = "nvrm-open-unready",
     .pattern = "Open nvidia.ko is only ready for use on Data Center GPUs",
     .layer = Layer::driver,
     .brief = "old open modules refuse GeForce",
     .cause = "This early release of the open modules refuses GeForce and workstation GPUs.",
     .next = "Install branch 545 or later, or set NVreg_OpenRmEnableUnsupportedGpus=1 for the nvidia module.",
     .source = "open-gpu-kernel-modules osinit.c",
     .if_working = Weight::silent,
     .explains = "gpu-unlisted"},
    {.id = "nvrm-unsupported",
     .pattern =
         "installed in this system is not supported by the|NVRM:*is not supported by the*driver release",
     .layer = Layer::driver,
     .brief = "driver does not support GPU",
     .cause = "This driver release does not support the GPU.",
     .next = "Install a driver branch that supports this GPU; `lspci -nn -d 10de:` gives the id to look up. "
             "A vGPU, as on fractional cloud machines, needs the vGPU guest driver. If it worked before, "
             "check that its BARs have addresses.",
     .source = "open-gpu-kernel-modules osapi.c",
     .follows = "bar-unassigned gpu-lost",
     .explains = "driver-unbound"},
    {.id = "nvrm-legacy",
     .pattern = "supported through the NVIDIA*Legacy drivers|NVRM: ignoring the legacy GPU",
     .layer = Layer::driver,
     .brief = "GPU needs a legacy driver",
     .cause = "This driver has dropped the GPU, which only a legacy branch still supports.",
     .next = "Install the branch that the line names, such as 580 for Maxwell, Pascal and Volta or 470 for "
             "Kepler, and hold the package at it.",
     .source = "nvidia proprietary module",
     .if_working = Weight::note,
     .explains = "driver-unbound"},
    {.id = "nvrm-not-responding",
     .pattern = "fallen off the bus and is not responding to commands",
     .layer = Layer::hardware,
     .brief = "GPU does not answer",
     .cause = "A GPU has fallen off the bus: it did not answer when NVIDIA's module probed it.",
     .next = "Check its power cables, riser and cooling, then power the machine off and on. If it was asleep "
             "in D3cold, boot with pcie_port_pm=off.",
     .on_board = "Power the machine off and on. If the GPU was asleep in D3cold, boot with pcie_port_pm=off. "
                 "If it recurs, read the BMC's log and have the board examined.",
     .source = "open-gpu-kernel-modules osapi.c",
     .follows = "gpu-lost bar-unassigned"},
    {.id = "nvrm-bar-invalid",
     .pattern = "This PCI I/O region assigned to your NVIDIA device is invalid|The system BIOS may have "
                "misconfigured your GPU",
     .layer = Layer::firmware,
     .brief = "a BAR has no address",
     .cause = "One of a GPU's BARs has no address, so NVIDIA's module rejected it.",
     .next = "Turn on Above 4G Decoding and turn off CSM in the BIOS, or boot with pci=realloc. A guest "
             "needs UEFI and a 64-bit MMIO window larger than all its BARs.",
     .source = "open-gpu-kernel-modules nv-pci.c",
     .follows = "gpu-lost",
     .if_working = Weight::silent,
     .same_as = "bar-unassigned"},
    {.id = "nvrm-bar-above-4g",
     .pattern = "64-bit BAR mapped above|to your NVIDIA device is not supported by the kernel",
     .layer = Layer::firmware,
     .brief = "BAR outside its bridge's window",
     .cause = "A GPU's BAR lies above 4 GB, where its bridge has no prefetchable window or the kernel cannot "
              "reach.",
     .next = "Boot with pci=realloc, and update the BIOS. In a guest, put the GPU under a PCIe root port of "
             "a Q35 machine with UEFI.",
     .source = "open-gpu-kernel-modules nv-pci.c",
     .follows = "bar-unassigned",
     .explains = "driver-unbound"},
    {.id = "nvrm-registers-busy",
     .pattern = "NVRM: request_mem_region failed",
     .layer = Layer::driver,
     .brief = "another driver holds GPU's registers",
     .cause = "Another driver has claimed the GPU's registers, or their BAR has no address.",
     .next = "Look up the line's address in /proc/iomem, as root. Blacklist nouveau or nvidiafb if one holds "
             "it. An address of 0 needs Above 4G Decoding or pci=realloc.",
     .source = "open-gpu-kernel-modules nv-pci.c",
     .follows = "bar-unassigned",
     .explains = "driver-unbound"},
    {.id = "nvrm-bar1-lost",
     .pattern = "Failed to re-allocate BAR1|Fatal Error while attempting to resize PCIe BARs",
     .layer = Layer::firmware,
     .brief = "resizing BAR1 lost it",
     .cause = "The driver tried to resize BAR1, and then found no room for it at any size.",
     .next = "Remove NVreg_EnableResizableBar=1 and reboot. For a large BAR1, turn on Above 4G Decoding and "
             "Resizable BAR in the BIOS instead.",
     .source = "open-gpu-kernel-modules nv-pci.c",
     .follows = "bar-unassigned",
     .explains = "driver-unbound"},
    {.id = "nvrm-bar1-not-resized",
     .pattern = "No address space to allocate resized BAR1|NVRM: BAR resizing failed with error|BAR resize "
                "resource not supported",
     .layer = Layer::firmware,
     .weight = Weight::note,
     .brief = "BAR1 kept its size",
     .cause = "The driver could not enlarge BAR1, and goes on with the size that it had.",
     .next = "Only BAR1 P2P and GPUDirect RDMA need more. For those, turn on Above 4G Decoding and Resizable "
             "BAR in the BIOS.",
     .source = "open-gpu-kernel-modules nv-pci.c",
     .follows = "bar1-small nvrm-bar1-lost"},
    {.id = "nvrm-enable-failed",
     .pattern = "NVRM: pci_enable_device failed",
     .layer = Layer::firmware,
     .brief = "kernel could not enable GPU",
     .cause = "The kernel could not enable a GPU, because a BAR has no address or the card does not wake.",
     .next = "Run `lspci -vv -d 10de:`. An unassigned Region needs Above 4G Decoding or pci=realloc; \"rev "
             "ff\" needs the machine powered off and on.",
     .source = "open-gpu-kernel-modules nv-pci.c",
     .follows = "bar-unassigned gpu-lost",
     .if_working = Weight::silent},
    {.id = "nvrm-bar-firewall",
     .pattern = "failed to wait for bar firewall to lower|Timeout polling CFG BAR firewall disengage",
     .layer = Layer::firmware,
     .brief = "GPU did not leave reset",
     .cause = "A GPU's firmware did not open its registers after a reset.",
     .next = "Power the machine off and on. If it follows each guest's shutdown, ask the vendor for newer "
             "GPU firmware.",
     .source = "open-gpu-kernel-modules nv-pci.c",
     .follows = "gpu-lost",
     .if_working = Weight::silent,
     .explains = "driver-unbound"},
    {.id = "nvrm-no-irq",
     .pattern = "Can't find an IRQ for your NVIDIA card|No interrupts of any type are "
                "available|NVRM:*request_irq() failed|NVRM:*Tried to get IRQ*but another driver",
     .layer = Layer::kernel,
     .brief = "GPU has no interrupt",
     .cause = "The driver could get no interrupt for a GPU.",
     .next = "Remove pci=nomsi, noapic, acpi=off and NVreg_EnableMSI=0 if `cat /proc/cmdline "
             "/proc/driver/nvidia/params` shows them. On a large machine, turn on x2APIC and interrupt "
             "remapping in the BIOS.",
     .source = "open-gpu-kernel-modules nv.c",
     .follows = "gpu-lost",
     .if_working = Weight::silent},
    {.id = "nvrm-no-msi",
     .pattern = "falling back to PCIe virtual-wire interrupts|NVRM:*Failed to enable MSI-X",
     .layer = Layer::kernel,
     .weight = Weight::warn,
     .brief = "GPU could not use MSI",
     .cause = "The GPU could not get MSI interrupts, and the shared ones that remain are slower.",
     .next = "Remove pci=nomsi from the boot line. In a guest, use a Q35 machine; on a large host, turn on "
             "x2APIC and interrupt remapping.",
     .source = "open-gpu-kernel-modules nv-msi.c",
     .if_working = Weight::note},
    {.id = "nvrm-vf-refused",
     .pattern =
         "Aborting probe for VF*since IOMMU is not present|Aborting probe for VF*since PF is not bound",
     .layer = Layer::hypervisor,
     .brief = "driver refused a VF",
     .cause = "The driver refused a virtual function, which needs the IOMMU on and its GPU bound to nvidia.",
     .next = "Turn on VT-d or AMD-Vi in the BIOS and boot with intel_iommu=on. Then run "
             "`/usr/lib/nvidia/sriov-manage -e ALL`.",
     .source = "open-gpu-kernel-modules nv-pci.c",
     .follows = "sriov-not-ready"},
};

} // namespace

Messages kernel_nvidia_probe_rows() {
  return k_kernel_nvidia_probe;
}

} // namespace gpuvet::messages
