#include "gates/catalogue.hpp"

namespace gpuvet {
namespace {

constexpr Topic k_platform_topics[] = {
    {"no-gpu", "No GPU is on the PCI bus",
     "No display controller or accelerator was enumerated, so no driver can help.",
     "It needs a complete list of devices. BMC consoles, emulated screens and graphics built into the "
     "processor do not count, unless those have VFs or go to a guest. If they only could have VFs, this does "
     "not fail.",
     "Check the card's power cables and seating, and that the firmware enables and bifurcates its slot. In a "
     "guest, pass the GPU through. `--gpu SELECTOR` counts another device as a GPU."},
    {"gpu-lost", "A GPU has fallen off the bus",
     "The GPU stopped answering, usually because its link or its power failed. Work on it is lost, and its "
     "driver will not recover it.",
     "It fails when config space reads all ones, when a bound GPU has forgotten its BARs, or when this "
     "boot's log has Xid 79. Earlier boots do not count. A GPU that the log enumerated and that has since "
     "gone, with no Xid, is a warning. Link errors on its path are listed with it.",
     "Power the machine off and on. If it happens again under load, suspect the power supply and its cables; "
     "if the path shows link errors, the riser or slot."},
    {"device-lost", "A NIC, drive, NVSwitch or bridge has fallen off the bus",
     "The kernel still lists the device, but its config space reads all ones.",
     "Only the highest lost device of a branch is named. A lost bridge above a GPU is reported under "
     "`gpu-lost`.",
     "Power the machine off and on, then reseat the device and its cable."},
    {"bar-unassigned", "A BAR got no address",
     "A BAR is a window through which the CPU and peers reach a device. Without an address for each, the "
     "driver cannot start; NVIDIA's says `BAR1 is 0M @ 0x0`. The fault is the platform's, not the driver's.",
     "A failed BAR vanishes from sysfs and lspci, so gpuvet also looks at the raw register, the Resizable "
     "BAR list, identical cards, the layout of NVIDIA GPUs and the log. The need is what the BARs and bridge "
     "windows take once each is aligned. Failures that the kernel later made good, I/O windows, ROMs and VF "
     "BARs are not alarms, and an excerpt of the log is judged by its last word. For a NIC or a drive it is "
     "a warning.",
     "With no window above 4 GiB, turn on Above 4G Decoding. With one that is too small, raise the "
     "firmware's high MMIO size. With room at the root but not in a bridge, try `pci=realloc=on`. In a "
     "guest, ask for the aperture that the finding names."},
    {"bar1-small", "BAR1 is smaller than GPU memory",
     "BAR1 is the aperture onto GPU memory: the largest prefetchable BAR, which is BAR 2 on H100. Most work "
     "is fine with a small one, but P2P through BAR1 needs it to cover all of memory.",
     "The causes are told apart: a firmware setting, no room in the window, a VBIOS cap, or the card's "
     "maximum. It is a warning when a resize found no room, or when the card offers more and has a PCIe "
     "peer; otherwise a note. Where the memory size is unknown, small means 256 MiB or less.",
     "For a firmware setting, turn on Above 4G Decoding and then Resizable BAR. For no room, raise the high "
     "MMIO size. A VBIOS cap needs a new VBIOS. Nothing raises the card's maximum."},
    {"bar-mismatch", "Identical GPUs have different BARs",
     "Cards of one model should get the same address map. One that differs ran out of room, or has another "
     "VBIOS.",
     "GPUs with the same vendor and device id are compared, once all their BARs are assigned.",
     "Compare the VBIOS versions. Swap two cards to see whether the difference follows the card or the "
     "slot."},
    {"acs-redirect", "ACS redirects peer traffic",
     "Access Control Services let a port send peer traffic up to the CPU instead of across. That isolates "
     "devices for virtual machines, and makes P2P slow, or with a translating IOMMU, wrong.",
     "Only ReqRedir, CmpltRedir and EgressCtrl count, and only on the route of two GPUs or of a GPU and an "
     "RDMA NIC. It is a warning when a switch could have joined the pair, or when the IOMMU may translate "
     "it. It is a note for untranslated pairs that cross the CPU anyway, for NVLink pairs, in a guest, for "
     "devices on vfio, and on Grace platforms, which need ACS on.",
     "`gpuvet plan --fix acs-redirect` shows the steps. By hand, stop translation first. Then turn ACS off "
     "in the firmware, or boot with `pci=disable_acs_redir=PORT;PORT`. `iommu=pt` does not turn ACS off, and "
     "`pci=noacs` does not exist. The devices behind those ports lose their isolation from each other."},
    {"acs-override", "pcie_acs_override is in use",
     "This patch makes the kernel group devices as if their ports had ACS. It changes no register, so a "
     "guest may reach a device in another group.",
     "The command line or the log shows it. A kernel that reports the parameter as unknown gives "
     "`boot-parameter`.",
     "Remove it, unless you need it to split a group and trust every guest."},
    {"guest-rdma", "A guest's GPUDirect RDMA takes the long way",
     "A guest needs ACS on. Its NIC then reaches a GPU below the same switch directly only with ATS, through "
     "a port that lets translated requests pass. Otherwise the traffic crosses the switch's uplink twice.",
     "On the host, it concerns a GPU and an RDMA NIC that are both on vfio. It warns when the NIC uses ATS "
     "and its port lacks DirectTrans or has TransBlk. A NIC without ATS is a note. A guest sees none of "
     "this, and gets a note that says so.",
     "Turn on ATS for the NIC. On its switch port set DirectTrans, clear TransBlk and keep the redirect. "
     "That trusts the NIC with its addresses."},
    {"iommu-translated", "The IOMMU translates a GPU's DMA",
     "NVIDIA does not support PCIe P2P on bare metal under a translating IOMMU. Transfers can hang, crawl, "
     "or report success and deliver nothing.",
     "The type of each device's IOMMU group decides. In pasted text it is inferred from the log, and only "
     "when devices joined groups: the kernel prints `Default domain type: Translated` even with no IOMMU. "
     "Identity domains, GPUs with no PCIe peer and devices on vfio are not alarms.",
     "Boot with `iommu=pt`, turn the IOMMU off in the firmware, or see `gpuvet plan --fix iommu-translated`. "
     "Keep it on for guests and on Grace platforms."},
    {"iommu-fault", "The IOMMU blocked a transfer",
     "A GPU or an RDMA NIC used an address that the IOMMU had not mapped, and the transfer was dropped.",
     "This boot's log decides. It fails when the address lies in a peer's BAR, which shows lost P2P traffic; "
     "otherwise it is a warning.",
     "For peer traffic, boot with `iommu=pt` or keep P2P off. Otherwise try another driver version."},
    {"link-width", "A link is narrower than it could be",
     "Throughput falls with the number of lanes on the narrowest link between the card and the CPU.",
     "Every link up to the root port is read, except those inside a Radeon or Arc card. A link below what "
     "both its ends can do is a warning. A slot that is built narrower than the card is a note from x4 up, "
     "and a warning below.",
     "Check under load. Then reseat the card and riser, and check the slot's bifurcation. A slot's wiring "
     "cannot be changed: use another."},
    {"link-speed", "A link is slower than it could be",
     "The link cannot reach the speed that both its ends support.",
     "An idle GPU drops to 2.5 GT/s, so its speed alone is never an alarm. A switch's or RDMA NIC's link "
     "that trained low is a warning, as is a slow link with autonomous speed changes disabled. A port with a "
     "lower target speed is a note.",
     "Find what sets SpeedDis or the target speed: the firmware's slot speed, a udev rule or a tuning "
     "script."},
    {"aer-errors", "PCIe errors were recorded",
     "A device or port on a GPU's or RDMA NIC's path saw damaged, lost or refused packets.",
     "The kernel's counters, the status registers and the log are read. A fatal error fails. Any other "
     "uncorrectable error, or 100 "
     "corrected ones, is a warning. Masked bits and the UnsupReq status left by enumeration are ignored. No "
     "errors proves little where the firmware handles them itself.",
     "For RxErr, BadTLP and BadDLLP, reseat the card, replace the riser, or lower the slot's speed. For "
     "ACSViol and CmpltAbrt, look at ACS and the IOMMU."},
    {"boot-parameter", "A boot parameter did not take effect",
     "The kernel ignores most parameters that it does not know, so a typo looks like a setting that did not "
     "help.",
     "Parameters for the IOMMU, ACS, vfio and GPU modules are compared with the effective state and with "
     "their known spellings.",
     "Correct the parameter in the boot loader, reboot, and check again."},
    {"sriov-not-ready", "Virtual functions cannot be created",
     "SR-IOV needs address space for the VF BARs, ARI forwarding on the port above, and a driver that "
     "supports it.",
     "It is a note until the log shows that somebody asked for VFs, or an excerpt of the log shows their "
     "BARs failing; then it is a warning.",
     "Turn on SR-IOV, ARI and Above 4G Decoding in the firmware, and load the vendor's SR-IOV driver."},
    {"vfio-not-ready", "A device cannot go to a guest",
     "Passthrough needs an IOMMU that remaps interrupts, every endpoint of the group free of host drivers, "
     "no "
     "memory that the firmware reserves for the device, BARs that nothing else holds, and room for them in "
     "the guest.",
     "A device is judged if it is on a vfio driver, or is assigned to a guest of Proxmox or libvirt; an "
     "obstacle is "
     "then a warning. For a device that `--passthrough` names, it is a failure. Bridges in the group do not "
     "count.",
     "`gpuvet plan --fix vfio-not-ready` turns the IOMMU on and binds the whole group to vfio. The rest is a "
     "matter "
     "of the firmware or the slot, as the advice says."},
    {"vfio-ready", "A device can go to a guest",
     "The IOMMU, interrupt remapping, the group, reserved regions, the reset, the boot console, the guest's "
     "aperture and the driver are all in order.",
     "It is a note, and only for a device that `--passthrough` names.",
     "`gpuvet handout DEVICE` prints what Proxmox, libvirt and QEMU need."},
    {"guest-cannot-start", "A guest's configuration does not match the machine",
     "A guest of Proxmox or libvirt is assigned a device that is gone, or a resource mapping of Proxmox "
     "records "
     "another id or IOMMU group than its device has now.",
     "VFs are gone after a reboot unless something creates them, and groups are renumbered when cards or ACS "
     "settings "
     "change. A mapping that no guest uses is a note.",
     "Bring the device back, or correct the guest or the mapping with what `gpuvet handout` prints."},
    {"evidence-missing", "A check could not be decided",
     "Something that the verdict depends on was not readable, timed out, or is not in the input. Unreadable "
     "is never taken for healthy.",
     "Without root, config space ends after 64 bytes, which hides ACS, and the kernel log is often closed. "
     "Sleeping devices are not read. The exit status is 3, unless something else failed.",
     "Run `sudo gpuvet check` on the host, or give the bundle of `sudo gpuvet collect` in place of pasted "
     "text."},
};

} // namespace

std::span<const Topic> platform_topics() {
  return k_platform_topics;
}

} // namespace gpuvet
