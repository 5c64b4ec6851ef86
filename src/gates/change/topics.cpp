#include "gates/catalogue.hpp"

namespace gpuvet {
namespace {

// All but the last two are stop conditions. A plan can also stop at `iommu-translated` and
// `evidence-missing`.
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
     "A judgement, when either is newly set to anything but 0. Only a second P2P recipe proposes one.",
     "Leave the key out, or pass `--accept unsafe-driver-key`."},
    {"mig-loss", "MIG instances would be lost",
     "A GPU's instances end when it leaves the driver, and undoing the change does not bring them back.",
     "A judgement, when a GPU in MIG mode would be unbound or its driver reloaded, also by a rollback.",
     "Save the layout with `gpuvet state`, pass `--accept mig-loss`, and apply the layout afterwards."},
    {"device-busy", "Work is running through the port",
     "A new ACS setting moves peer traffic to another path while it is in flight, and a link that retrains "
     "stalls everything below it.",
     "A judgement, when a process has a device below the port open, or when that cannot be seen. Daemons "
     "that move no data, such as nvidia-persistenced, DCGM and display servers, do not count. For a link, "
     "mounts, remote disks and the default route count too.",
     "Drain the node or wait for what is named, or pass `--accept device-busy`."},
    {"changed-since", "Somebody else has changed the setting",
     "A rollback found a value that is neither the one that the change saved nor the one that it wrote. "
     "Another tool, a person or a reboot has set it.",
     "A judgement. A VF that was given a driver by hand counts when the rollback would destroy it. The timer "
     "never accepts this, and an `apply` that fails leaves such a setting alone.",
     "Look at the present value in the plan. Pass `--accept changed-since` to overwrite it, or close the "
     "change with `gpuvet rollback ID --abandon`."},
    {"device-held", "A process or a module holds the device",
     "An unbind that meets a holder blocks in the kernel, where no signal or timeout ends it.",
     "It yields to nothing. Open device files count, and are looked for again just before each unbind. So "
     "does nvidia_drm for an unbind, and for a reload any module on NVIDIA's that is in use.",
     "Stop what is named, such as a guest, a job or nvidia-persistenced. For module options and IOMMU "
     "domains, `--at-boot` needs no unbind."},
    {"system-device", "The system needs the device",
     "It holds a mounted file system or swap, carries the default route, a network file system or a remote "
     "disk, or drives the console.",
     "It yields to nothing. RAID, LVM, bonds, bridges and VLANs are followed down to their devices. With a "
     "ZFS pool mounted, every disk counts. Lustre, NFS, SMB, Ceph, NVMe over fabrics and iSCSI are followed "
     "by the route to their servers; where that cannot be told, as for BeeGFS, GPFS and WEKA, every NIC that "
     "is not down counts.",
     "Leave the device out, or move the system off it. For an IOMMU domain, use `--at-boot`."},
    {"live-vfs", "The physical function has VFs", "Its VFs stop working when it leaves its driver.",
     "It yields to nothing, but VFs that the same plan removes do not count.",
     "Give the device `vfs: 0` in the `sriov` section."},
    {"passthrough-below", "A guest could be behind the port",
     "Without the redirect, a guest that owns a device or a VF below the port could write to other devices.",
     "It yields to nothing. Any vfio driver and any VF below the port count, whether the plan clears the "
     "redirect, or adds them below a port that an earlier change has opened. Below a port that somebody else "
     "has opened, `apply` only notes it.",
     "Leave the redirect on, or give the port `redirect: true` in the same state. For GPUDirect in a guest, "
     "use ATS."},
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
    {"superseded", "A later change touched the same setting, or rests on this one",
     "Undoing the earlier change would undo the later one too, or leave it unsafe, as with direct routes "
     "under an IOMMU that translates again.",
     "It yields to nothing.", "Roll back the change that is named first."},
    {"driver-resizes", "NVIDIA's driver would undo the BAR size",
     "With NVreg_EnableResizableBar=1 the driver makes BAR1 as large as fits whenever it takes a GPU.",
     "It yields to nothing. It holds when a smaller size is asked for, or when a change in force has set "
     "one.",
     "Set the option to 0, ask for `size: max`, or roll back the change that set the size."},
    {"cannot-restore", "The machine cannot take a saved value now",
     "A rollback or the restore at boot needs something that is gone, such as the driver that creates a "
     "device's VFs.",
     "It yields to nothing.",
     "Bring back what is named, and try again. `gpuvet rollback ID --abandon` closes a change that cannot be "
     "undone."},
    {"not-confirmed", "Only confirmed changes are persisted",
     "A change is unconfirmed or pending, or the machine does not have what would be persisted.",
     "It yields to nothing.",
     "Run `gpuvet confirm` or `gpuvet rollback`, or apply the state again. `gpuvet persist -f FILE` replaces "
     "an entry with the value that the machine has now."},
    {"several-settings", "Several firmware settings would change at once",
     "If the machine then fails to boot, or the fault goes, nothing shows which setting did it.",
     "A judgement, when a state needs more than one firmware step.",
     "Change one setting at a time, Above 4G Decoding first, or pass `--accept several-settings`."},
    {"firmware-unverified", "Nothing shows the firmware setting",
     "The kernel does not list the setting, no export has it, and it leaves no trace that gpuvet knows.",
     "A judgement of `confirm`, which the record keeps.",
     "Give a Redfish export with `--attach`, or look in the firmware's setup and pass `--accept "
     "firmware-unverified`."},
    {"settings-reset", "A BIOS update has changed a setting",
     "An update often returns Above 4G Decoding, Resizable BAR, SR-IOV, the IOMMU or ACS to its default.",
     "A judgement of `confirm`, when one of these differs from the baseline by its attribute or by its "
     "effect.",
     "Set it again and reboot, or pass `--accept settings-reset`."},
    {"change-in-progress", "gpuvet was changing the machine",
     "In the middle of a change, devices are unbound and drivers unloaded on purpose.",
     "Unknown, when an `apply`, a rollback or a restore overlapped the reading. What would have failed is "
     "unknown too, so the exit status is 3 and no scheduler drains the node.",
     "Check again when the change has ended."},
    {"change-unfinished", "A change did not finish",
     "A change or its rollback was killed or failed halfway, so the machine is in a state that nobody chose.",
     "It fails, also after a reboot, until the change is rolled back or closed.",
     "Run `gpuvet rollback`, with the `--state-dir` that the change had. If that cannot work, `gpuvet "
     "rollback --abandon` closes it."},
};

} // namespace

std::span<const Topic> change_topics() {
  return k_change_topics;
}

} // namespace gpuvet
