#include "gates/catalogue.hpp"

namespace gpuvet {
namespace {

// These are stop conditions. A plan can also stop at `iommu-translated` and `evidence-missing`.
constexpr Topic k_change_topics[] = {
    {"virtual-machine", "The change would be made in a guest",
     "A guest's ports, links and BARs are virtual, so changing them does not alter the route that data "
     "takes.",
     "A judgement, for changes of ACS, links and BARs.",
     "Make the change on the host, or pass `--accept virtual-machine`."},
    {"isolation-loss", "Devices would lose their isolation",
     "A port that does not redirect lets the devices below it reach their peers past the IOMMU. The kernel "
     "forms IOMMU groups once, so they go on claiming the isolation.",
     "A judgement, whenever a redirect is cleared while an IOMMU is active. It lists every device below the "
     "ports.",
     "If none of them will go to a guest or to an untrusted user, pass `--accept isolation-loss`."},
    {"no-recovery-console", "No BMC is in sight",
     "A change of ACS, a link or a BAR can hang the machine, and then only a console and a power switch "
     "help.",
     "A judgement. An IPMI device or a BMC's screen counts as a console.",
     "Make sure that somebody can reach the machine, then pass `--accept no-recovery-console`."},
    {"unsafe-driver-key", "A registry key lifts a safeguard",
     "PeerMappingOverride lets any user map other devices' registers into a GPU. RMDisableFeatureDisablement "
     "is undocumented.",
     "A judgement, when either is newly set to anything but 0. gpuvet never proposes them.",
     "Leave the key out, or pass `--accept unsafe-driver-key`."},
    {"mig-loss", "MIG instances would be lost",
     "A GPU's instances end when it leaves the driver, and undoing the change does not bring them back.",
     "A judgement, when a GPU in MIG mode would be unbound or its driver reloaded.",
     "Save the layout with `gpuvet state`, pass `--accept mig-loss`, and apply the layout afterwards."},
    {"device-held", "A process or a module holds the device",
     "An unbind that meets a holder blocks in the kernel, where no signal or timeout ends it.",
     "It yields to nothing. Open device files and nvidia_drm count, and are looked for again just before "
     "each unbind.",
     "Stop what is named, such as a guest, a job or nvidia-persistenced. For module options and IOMMU "
     "domains, `--at-boot` needs no unbind."},
    {"system-device", "The system needs the device",
     "It holds a mounted file system or swap, carries the default route, or drives the console.",
     "It yields to nothing. RAID, LVM, bonds, bridges and VLANs are followed down to their devices. With a "
     "ZFS pool mounted, every disk counts.",
     "Leave the device out, or move the system off it. For an IOMMU domain, use `--at-boot`."},
    {"live-vfs", "The physical function has VFs", "Its VFs stop working when it leaves its driver.",
     "It yields to nothing, but VFs that the same plan removes do not count.",
     "Give the device `vfs: 0` in the `sriov` section."},
    {"passthrough-below", "A guest could be behind the port",
     "Without the redirect, a guest that owns a device or a VF below the port could write to other devices.",
     "It yields to nothing. Any vfio driver and any VF below the port count, also those that the same plan "
     "adds.",
     "Leave the redirect on. For GPUDirect in a guest, use ATS."},
    {"acs-required", "The platform needs ACS and the IOMMU on",
     "Grace systems route peer traffic by design through the processor, with their own ACS bits on each "
     "port.",
     "It yields to nothing.", "Check the ports with rdma-core's `rdma_topo check`."},
    {"lockdown", "The kernel is locked down",
     "Under lockdown, as with Secure Boot, nobody can write config space.",
     "It yields to nothing, and concerns ACS and link speeds.",
     "For ACS, `--at-boot` plans the boot parameter, which still works. Set link speeds in the firmware."},
    {"fabric-manager", "Fabric Manager is running",
     "GPUs that leave the driver under it come back with a fabric on which pairs work and collectives fail.",
     "It yields to nothing. Module options do not stop here: they are written, and left pending.",
     "Use `--at-boot`. Or stop Fabric Manager, make the change, reset the GPUs, and start it again."},
    {"identity-changed", "A device is not the one that was meant",
     "A saved plan, a journal or the persisted state names a device that has gone, moved or been replaced.",
     "It yields to nothing. The slot path, the bridges on it, the ids, the serial number and the UUID are "
     "compared, as far as both sides show them. New bus numbers are no difference.",
     "Make a new plan. For the persisted state, run `gpuvet persist --remove` first."},
    {"stale-plan", "The machine has changed since the plan was made",
     "Planning the same state now gives other steps than those that were reviewed.",
     "It yields to nothing. A plan that has been carried out already is not stale: there is nothing to do.",
     "Make a new plan."},
    {"superseded", "A later change touched the same setting",
     "Undoing the earlier change would silently undo the later one too.", "It yields to nothing.",
     "Roll the later change back first."},
    {"not-confirmed", "Only confirmed changes are persisted",
     "A change is unconfirmed or pending, or the machine no longer has what was confirmed.",
     "It yields to nothing.", "Run `gpuvet confirm` or `gpuvet rollback`, or apply the state again."},
};

} // namespace

std::span<const Topic> change_topics() {
  return k_change_topics;
}

} // namespace gpuvet
