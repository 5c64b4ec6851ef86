#include "gates/catalogue.hpp"

namespace gpuvet {
namespace {

constexpr Topic k_driver_topics[] = {
    {"driver-unbound", "A GPU has no driver",
     "The GPU is on the bus with its BARs, but no driver has taken it.",
     "It applies to every vendor. A GPU on vfio, one that is assigned to a guest of Proxmox or libvirt, and "
     "one counted only with `--gpu` are no fault. One on nouveau is a warning.",
     "Load the module. If that fails, check that it was built for this kernel and, under Secure Boot, "
     "signed."},
    {"driver-hang", "NVIDIA's driver does not answer",
     "A call into NVML did not return, so nvidia-smi and CUDA programs will hang too. The platform verdict "
     "is not affected.",
     "NVML runs in a worker under `--timeout`. Without Xids, a slow driver is undecided: one whose earlier "
     "calls used most of the time, or one that is starting GPUs which persistence mode has not kept running. "
     "A start that takes 45 s fails.",
     "Try a longer `--timeout`. Then look for Xids, reseat any NVLink bridges, and reboot."},
    {"driver-version", "The libraries and the module differ",
     "NVIDIA's libraries work only with the kernel module of the same version.",
     "NVML's own error decides, and the two versions are compared.",
     "Reboot after an upgrade. If it stays, rebuild the initramfs and remove the other installation."},
    {"driver-error", "NVIDIA's driver reported an error",
     "NVML could not reach the driver, or the module logged a failure such as `RmInitAdapter failed` or a "
     "fatal SXid.",
     "Logged errors are warnings where the driver's present answer is known. Those that follow from a lost "
     "GPU, an unassigned BAR or a GPU on vfio are left out.",
     "Read the quoted lines; the advice follows them."},
    {"gpu-unlisted", "The driver does not offer a GPU",
     "A GPU is bound to nvidia, but NVML omits it or cannot reach it; or NVML lists one that the bus lacks.",
     "GPUs are matched by address and UUID. In a container, which sees only its own GPUs, it is a note.",
     "Look for NVRM lines in the log, check `NVreg_ExcludedGpus` and the card's power, and power the machine "
     "off and on."},
    {"xid", "The driver logged an Xid", "An Xid is NVIDIA's number for an error on a GPU.",
     "This boot's log decides. An application's errors, such as 13, 31 and 43, are notes. Those that leave "
     "the "
     "GPU needing a reset fail, as does an NVLink error that says Fatal, and the others are warnings. Xid 79 "
     "is "
     "`gpu-lost`. `gpuvet explain xid 48` gives the meaning of one number.",
     "The advice depends on the origin. The log cannot show a later reset: reboot, or waive the finding in a "
     "profile."},
    {"fabric-not-ready", "The NVLink fabric is not trained",
     "On an NVSwitch system, CUDA fails with error 802 until Fabric Manager has trained the fabric.",
     "The state that NVML reports for each GPU decides, not the service's status. GPUs before Hopper report "
     "none. A GPU that gpuvet itself has just started is given six seconds to register.",
     "Run the Fabric Manager of exactly the driver's version. Blackwell boards also need the mlx5_ib and "
     "ib_umad modules."},
    {"nvlink-down", "NVLinks are down", "A GPU lacks some of its links, so its peers are slower or use PCIe.",
     "A module on a baseboard must have every link, and fails without. A card warns with fewer than a twin, "
     "and is sound with none. Unused links on a part of a baseboard, as in a guest, are a note. GPUs in MIG "
     "mode are skipped.",
     "Check Fabric Manager and reset the GPUs. Then reseat a card's bridges, or have a baseboard checked."},
    {"bar1-mismatch", "The driver's BAR1 figures do not add up",
     "The driver's BAR1 differs from the PCI BAR, from used plus free, or from an identical card's.",
     "A sixteenth is allowed for rounding and the driver's own use. GPUs in MIG mode are skipped.",
     "Reload the driver, then compare `gpuvet bars` and the VBIOS versions."},
    {"bar1-full", "BAR1 is nearly used up", "New mappings for RDMA or peers will fail.",
     "Less than 5% is free in a BAR1 that is smaller than GPU memory.",
     "Enlarge BAR1, or register less memory."},
    {"p2p-unavailable", "The driver refuses P2P for some pairs",
     "Those pairs copy through host memory. CNS: the chipset or product is not accepted. GNS: the GPU model "
     "is restricted. TNS: the root ports are not allowed. DR: a registry key disables it. NS: not supported, "
     "as between different chips.",
     "It is a note, since GeForce cards have no P2P by design; DR is a warning. A profile can require pairs. "
     "The driver's answer looks at neither ACS nor the IOMMU.",
     "On GeForce and CMP cards, `gpuvet apply --fix p2p-unavailable` turns P2P on where a recipe is known. "
     "`gpuvet route A B` shows the status of reads, writes and atomics for one pair."},
    {"p2p-forced", "P2P is forced by a registry key",
     "With `ForceP2P`, the driver skips all its checks and reports OK whether or not data can move.",
     "The loaded keys are read from /proc/driver/nvidia/params. A patched module can force P2P without "
     "showing there. It is only a note while the module, cards and keys are those that `apply` verified.",
     "Run `gpuvet p2p`. To undo it, remove the key: no value of it restores the checks."},
    {"p2p-doubtful", "P2P is offered on cards that should have none",
     "NVIDIA's driver gives GeForce RTX and CMP cards no P2P over PCIe. Branch 545 offered it by mistake, "
     "and programs then hung or printed nonsense. On other branches the offer means a patched module.",
     "It warns on 545, and is a note otherwise. Pairs with an NVLink bridge do not count, and `ForceP2P` "
     "gives `p2p-forced`.",
     "Leave branch 545. With a patched module, run `gpuvet p2p` after every change."},
    {"peer-mapping-override", "PeerMappingOverride weakens security",
     "Recipes call it a P2P switch. What it does is let processes without root map other devices' registers "
     "into a GPU.",
     "The loaded keys decide.", "Remove it unless a program is known to need it."},
    {"driver-options", "The nvidia module's options need a look",
     "Options take effect only when the module loads, and it accepts unknown or malformed registry keys in "
     "silence.",
     "The loaded options are compared with modprobe.d and the kernel's command line, and keys are decoded "
     "for the driver's version: `RMForceP2PType` was renumbered in 575. Keys that are in order are a note.",
     "Keep all keys in one `NVreg_RegistryDwords`, rebuild the initramfs and reboot."},
};

} // namespace

std::span<const Topic> driver_topics() {
  return k_driver_topics;
}

} // namespace gpuvet
