// Fabric Manager, MIG's tools and vGPU, of which only the output and the manuals are public.
#include "model/messages/programs.hpp"

namespace gpuvet::messages {
namespace {

constexpr Message k_fabric_rows[] = {
    {.id = "fm-version",
     .pattern =
         "driver interface version*don't match with driver version|fabric manager*match with driver version",
     .layer = Layer::driver,
     .brief = "Fabric Manager version differs",
     .cause = "Fabric Manager does not start, because its version is not the driver's, so CUDA fails with "
              "error 802.",
     .next = "Install it in exactly the version that `cat /proc/driver/nvidia/version` shows, hold both "
             "packages, and run `sudo systemctl restart nvidia-fabricmanager`.",
     .source = "nv-fabricmanager",
     .same_as = "cuda-error",
     .explains = "fabric-not-ready"},
    {.id = "fm-no-switch",
     .pattern = "NV_WARN_NOTHING_TO_DO|query NVSwitch device information*Nothing to do|fabric manager has "
                "nothing to do|NVSwitch not detected, skipping fabric",
     .layer = Layer::driver,
     .weight = Weight::note,
     .brief = "Fabric Manager finds no NVSwitch",
     .cause =
         "Fabric Manager stopped because it finds no NVSwitch, and a machine without one does not need it.",
     .next = "With PCIe cards or NVLink bridges, run `sudo systemctl disable --now nvidia-fabricmanager`. On "
             "an HGX board, `lspci -d 10de:` must list the NVSwitches, also in a guest; B200 and later need "
             "ib_umad and nvlsm instead.",
     .source = "nv-fabricmanager, gpud",
     .cases =
         {{{When::has_nvswitch, Weight::fail,
            "The machine has NVSwitches, and the driver has not taken them, so Fabric Manager stopped.",
            "`lspci -k -d 10de:` must show nvidia-nvswitch on each. Look for its errors in `sudo dmesg`."}}}},
    {.id = "fm-driver",
     .pattern = "query NVSwitch device information from NVSwitch driver failed|fabric manager*Failed to load "
                "the requested module",
     .unless = "Nothing to do|NV_WARN_NOTHING_TO_DO",
     .layer = Layer::driver,
     .brief = "Fabric Manager cannot reach driver",
     .cause = "Fabric Manager cannot reach the NVSwitch driver.",
     .next = "Load the driver first, in Fabric Manager's own version, and check that /dev/nvidia-nvswitchctl "
             "exists.",
     .source = "nv-fabricmanager",
     .follows =
         "driver-unbound gpu-lost bar-unassigned driver-version no-gpu modprobe-not-found modprobe-key "
         "modprobe-format modprobe-no-device dkms-build dkms-headers module-rejected nvrm-api-mismatch",
     .explains = "fabric-not-ready"},
    {.id = "fm-ib-modules",
     .pattern = "ib_umad*has not been loaded|Kernel module \"ib_umad\"|/nvlsm*does not exist|nvlsm*is "
                "ib_umad module loaded",
     .layer = Layer::driver,
     .brief = "NVLink subnet manager cannot start",
     .cause = "Fabric Manager needs ib_umad, infiniband-diags and nvlsm on this generation of NVSwitch, and "
              "one is missing.",
     .next =
         "Install infiniband-diags and nvlsm, run `sudo modprobe ib_umad`, and restart nvidia-fabricmanager.",
     .source = "nvidia-fabricmanager-start.sh",
     .explains = "fabric-not-ready"},
    {.id = "fm-config",
     .pattern = "fabric manager config file item*invalid value|failed to open*fabricmanager.cfg",
     .layer = Layer::driver,
     .brief = "Fabric Manager configuration is wrong",
     .cause = "Fabric Manager rejects its configuration file, which probably comes from another version.",
     .next = "Restore /usr/share/nvidia/nvswitch/fabricmanager.cfg and the topology files from its package.",
     .source = "nv-fabricmanager",
     .explains = "fabric-not-ready"},
    {.id = "fm-training",
     .pattern =
         "NVLink initialization failed for|failed to train*NVLink*|NVLink*training failed|not all the*trunk "
         "connections|trunk link failure|access link failure|NVSwitch NVLink failure detected",
     .unless = "_MODE|when",
     .layer = Layer::hardware,
     .brief = "NVLinks did not train",
     .cause = "Fabric Manager could not train the NVLinks between the GPUs and the NVSwitches.",
     .next = "Stop it, reset all GPUs with `sudo nvidia-smi -r` and start it again, then try a power cycle. "
             "If the same link fails, have the board examined.",
     .source = "nv-fabricmanager, gpud",
     .follows = "gpu-lost nvlink-down",
     .explains = "fabric-not-ready"},
    {.id = "fm-switch-fatal",
     .pattern = "detected NVSwitch fatal error|NVSwitch fatal error detected|Detected fatal NvSwitch SXID",
     .layer = Layer::hardware,
     .brief = "fatal NVSwitch error",
     .cause = "An NVSwitch had a fatal error, which ends the jobs that use its links.",
     .next = "`gpuvet explain sxid NUMBER` gives its meaning. Reset all GPUs and NVSwitches, or reboot; if "
             "it returns, have the board examined.",
     .source = "nv-fabricmanager, gpud",
     .same_as = "sxid earlier-fault"},
    {.id = "fm-switch-nonfatal",
     .pattern = "detected NVSwitch non-fatal error|NVSwitch non-fatal error detected|Detected nonfatal "
                "errors on NvSwitch",
     .layer = Layer::hardware,
     .weight = Weight::warn,
     .brief = "non-fatal NVSwitch error",
     .cause = "An NVSwitch reported an error that is not fatal, and the fabric goes on.",
     .next = "`gpuvet explain sxid NUMBER` gives its meaning. If it recurs on one port, look for an Xid on "
             "the GPU behind that port.",
     .source = "nv-fabricmanager, gpud",
     .same_as = "sxid"},
    {.id = "fm-multicast",
     .pattern = "failed to allocate*multicast group|requires GPU reset*multicast|failed to find the GPU "
                "handle*multicast",
     .layer = Layer::driver,
     .brief = "NVLink multicast is broken",
     .cause = "Fabric Manager cannot set up multicast, as after it was restarted without a GPU reset.",
     .next = "Stop it, reset the GPUs with `sudo nvidia-smi -r` and start it again. Until then, set "
             "NCCL_NVLS_ENABLE=0.",
     .source = "nv-fabricmanager"},
    {.id = "fm-failed",
     .pattern =
         "Failed to start NVIDIA fabric manager|Failed to start "
         "nvidia-fabricmanager|nvidia-fabricmanager.service: Failed with "
         "result|nvidia-fabricmanager.service: Control process exited|Job for nvidia-fabricmanager.service "
         "failed|nv-fabricmanager*failed! Exit code|fabric manager found but not active",
     .layer = Layer::driver,
     .brief = "Fabric Manager did not start",
     .cause =
         "Fabric Manager did not start, and without it CUDA fails with error 802 on an NVSwitch machine.",
     .next = "`journalctl -u nvidia-fabricmanager` and /var/log/fabricmanager.log say why.",
     .source = "systemd, nvidia-fabricmanager-start.sh, gpud",
     .is_wrapper = true,
     .cases = {{{When::no_nvswitch, Weight::warn,
                 "Fabric Manager did not start, on a machine that lists no NVSwitch.",
                 "Only HGX and DGX boards need it. Elsewhere, run `sudo systemctl disable "
                 "nvidia-fabricmanager`."}}},
     .same_as = "cuda-error fm-no-switch"},
    {.id = "mig-done",
     .pattern = "Successfully created GPU instance|Successfully created compute instance|Successfully "
                "destroyed GPU instance|Successfully destroyed compute instance|Enabled MIG Mode for "
                "GPU|Disabled MIG Mode for GPU|MIG configuration applied successfully",
     .layer = Layer::driver,
     .weight = Weight::note,
     .brief = "MIG change succeeded",
     .cause = "A change of MIG mode or instances succeeded.",
     .next = "`gpuvet mig list` shows the layout. Instances do not survive a reboot.",
     .source = "nvidia-smi, mig-parted cmd/nvidia-mig-parted/apply"},
    {.id = "mig-pending",
     .pattern =
         "MIG mode is in pending*state|MIG mode change did not take effect|At least one mode change pending",
     .unless = "In use by another client",
     .layer = Layer::driver,
     .weight = Weight::warn,
     .brief = "MIG mode change is pending",
     .cause =
         "The change of MIG mode waits for a reset, which a process on the GPU or a hypervisor prevents.",
     .next = "Stop whatever `sudo fuser -v /dev/nvidia*` lists and run `sudo nvidia-smi -r`, or reboot.",
     .source = "nvidia-smi",
     .follows = "nvml-19"},
    {.id = "mig-unsupported",
     .pattern = "Unable to enable MIG Mode*Not Supported|on non MIG-capable GPU|NVML version unsupported for "
                "performing MIG operations",
     .layer = Layer::application,
     .brief = "this GPU has no MIG",
     .cause = "This GPU, its display mode or its driver does not support MIG.",
     .next = "`nvidia-smi --query-gpu=name,mig.mode.current --format=csv` shows N/A for those. An RTX PRO "
             "card needs compute display mode and a recent VBIOS.",
     .source = "nvidia-smi, mig-parted cmd/nvidia-mig-parted/apply"},
    {.id = "mig-off",
     .pattern = "No MIG-enabled devices found|MIG is disabled for GPU|error asserting MIG enabled",
     .layer = Layer::application,
     .brief = "MIG mode is off",
     .cause = "No GPU is in MIG mode, so there can be no instances.",
     .next = "Run `sudo nvidia-smi -i N -mig 1` first. From Hopper on, the mode does not outlast a reboot.",
     .source = "nvidia-smi, mig-parted cmd/nvidia-mig-parted/apply",
     .follows = "mig-pending nvml-19"},
    {.id = "mig-no-instances",
     .pattern = "No GPU instances found|No compute instances found|No MIG devices found",
     .layer = Layer::application,
     .weight = Weight::warn,
     .brief = "MIG has no instances",
     .cause = "MIG mode is on with no instance, so CUDA can use nothing on that GPU.",
     .next = "Create instances with `sudo nvidia-smi mig -cgi PROFILE -C`, or turn MIG off with `sudo "
             "nvidia-smi -mig 0`. Instances do not outlast a reboot.",
     .source = "nvidia-smi",
     .same_as = "mig-empty"},
    {.id = "mig-denied",
     .pattern = "instance*Insufficient Permissions|MIG Mode*Insufficient Permissions",
     .layer = Layer::container,
     .brief = "MIG changes need root",
     .cause = "Changing or listing MIG instances needs root, or the mig/config capability.",
     .next = "Use sudo. A container needs CAP_SYS_ADMIN and NVIDIA_MIG_CONFIG_DEVICES=all.",
     .source = "nvidia-smi"},
    {.id = "mig-profile",
     .pattern = "Unable to create a GPU instance*Not Supported|Unable to create a GPU instance*Invalid "
                "Argument|Failed to create GPU instances: Invalid Argument|Failed to create GPU instances: "
                "Not Supported|MIG profile*not found on this GPU",
     .layer = Layer::application,
     .brief = "MIG profile not offered",
     .cause = "This GPU does not offer that MIG profile or placement.",
     .next = "`nvidia-smi mig -lgip` lists its profiles, whose names depend on the size of its memory.",
     .source = "nvidia-smi, mig-parted pkg/types"},
    {.id = "mig-layout",
     .pattern = "all orderings failed|cannot configure as a subset of any valid configuration",
     .layer = Layer::application,
     .brief = "MIG layout does not fit",
     .cause = "The wanted MIG instances do not fit on the GPU together, or belong to another model.",
     .next = "`gpuvet mig list` shows the profiles, and how many of each fit.",
     .source = "mig-parted pkg/mig/config",
     .follows = "nvml-19 mig-profile"},
    {.id = "mig-parted-config",
     .pattern = "selected mig-config not present|error selecting MIG config",
     .layer = Layer::application,
     .brief = "no such MIG configuration",
     .cause = "The MIG configuration that was asked for is not in the file.",
     .next = "Compare the node's nvidia.com/mig.config label with the names under `mig-configs`.",
     .source = "mig-parted cmd/nvidia-mig-parted"},
    {.id = "mig-parted-assert",
     .pattern =
         "selected configuration not currently applied|current mode different than mode being asserted",
     .layer = Layer::application,
     .weight = Weight::warn,
     .brief = "MIG layout is not applied",
     .cause =
         "The GPUs do not have the MIG layout that was asserted, which is normal just before it is applied.",
     .next = "Run `nvidia-mig-parted apply`, and paste its error if it has one.",
     .source = "mig-parted cmd/nvidia-mig-parted",
     .follows = "nvml-19 mig-layout mig-pending mig-profile"},
    {.id = "mig-failed",
     .pattern = "error setting MIGConfig|error clearing MigConfig|failed to apply MIG configuration|error "
                "setting MIG mode|Failed to create GPU instances|Failed to destroy GPU instances|Failed to "
                "destroy compute instances|error resetting all GPUs|Terminating early due to previous "
                "errors|failed to validate MIG configuration|nvidia.com/mig.config.state=failed",
     .layer = Layer::driver,
     .brief = "a GPU change failed",
     .cause = "A change to the GPUs failed, most often because a process holds one.",
     .next = "`sudo fuser -v /dev/nvidia*` lists the holders.",
     .source = "nvidia-smi, mig-parted cmd/nvidia-mig-parted",
     .is_wrapper = true},
    {.id = "vgpu-unbind-lock",
     .pattern = "Cannot obtain unbindLock",
     .layer = Layer::driver,
     .brief = "GPU busy during sriov-manage",
     .cause = "sriov-manage could not take the GPU from the driver, because a process had it open, as the "
              "vGPU services do while they start.",
     .next = "Run it again a few seconds later, and order its unit after nvidia-vgpud and nvidia-vgpu-mgr. "
             "Stop DCGM, exporters and whatever `sudo fuser -v /dev/nvidia*` lists.",
     .source = "sriov-manage"},
    {.id = "vgpu-enable-vfs",
     .pattern = "sriov-manage*write error: Input/output error|sriov-manage*write error: Invalid "
                "argument|sriov_numvfs*Cannot allocate memory|sriov-manage*Cannot allocate memory",
     .layer = Layer::firmware,
     .brief = "VFs could not be enabled",
     .cause = "The kernel refused to enable the VFs, most often for want of address space or bus numbers.",
     .next = "Turn on SR-IOV, ARI and Above 4G Decoding in the BIOS; a workstation card also needs its "
             "display turned off with displaymodeselector. `sudo gpuvet check` reads the kernel's reason.",
     .source = "sriov-manage",
     .follows = "sriov-not-ready bar-unassigned"},
    {.id = "vgpu-rebind",
     .pattern = "sriov-manage*write error|sriov-manage*error writing|sriov-manage*No such "
                "device|sriov-manage*No such file or directory|sriov-manage*Device or resource busy",
     .layer = Layer::driver,
     .brief = "sriov-manage could not rebind GPU",
     .cause = "sriov-manage could not move the GPU between drivers, so it made no VFs; most often it ran "
              "before the driver had taken the GPU, or beside another copy of itself.",
     .next = "Check with `lspci -k` that the GPU is on nvidia, bind it if it is not, and run `sriov-manage "
             "-e` again. At boot, run one copy, some seconds after nvidia-vgpud and nvidia-vgpu-mgr.",
     .source = "sriov-manage",
     .follows = "vgpu-unbind-lock vgpu-stub-module"},
    {.id = "vgpu-stub-module",
     .pattern = "Module pci-pf-stub not found|Module pci_pf_stub not found",
     .layer = Layer::kernel,
     .brief = "pci-pf-stub module is missing",
     .cause = "sriov-manage needs the pci-pf-stub module, which this kernel lacks.",
     .next = "Install the kernel's extra modules, or a kernel with CONFIG_PCI_PF_STUB.",
     .source = "sriov-manage"},
    {.id = "vgpu-versions",
     .pattern = "Incompatible Guest/Host drivers|Guest VGX version is newer than",
     .layer = Layer::hypervisor,
     .brief = "vGPU guest driver too new",
     .cause = "The guest's vGPU driver does not fit the host's.",
     .next = "Install the guest driver from the host's own vGPU release.",
     .source = "nvidia-vgpu-mgr"},
    {.id = "vgpu-no-uuid",
     .pattern = "Failed to get VM UUID from QEMU command-line",
     .layer = Layer::hypervisor,
     .brief = "guest has no UUID",
     .cause = "The vGPU manager needs the guest's UUID, and QEMU was started without one.",
     .next = "Give QEMU `-uuid UUID`, and start the guest again.",
     .source = "nvidia-vgpu-mgr"},
    {.id = "vgpu-unsupported",
     .pattern = "GPU not supported by vGPU|vGPU is not supported on this GPU|vGPU is supported only on VGX "
                "capable boards",
     .layer = Layer::hypervisor,
     .brief = "GPU does not support vGPU",
     .cause = "This GPU is not one that the vGPU host driver supports.",
     .next = "Check NVIDIA's list for the release, or pass the whole GPU through.",
     .source = "nvidia-vgpud"},
    {.id = "vgpu-start",
     .pattern = "init_device_instance failed|vmiope_process_configuration*failed|vmiop_log: display_init "
                "failed|error: vmiop_log: Assertion Failed|vmiop_env_log: kvm_plugin_global_init failed",
     .layer = Layer::hypervisor,
     .brief = "vGPU did not start",
     .cause = "The vGPU manager could not start a virtual GPU.",
     .next = "`journalctl -u nvidia-vgpu-mgr` has the reason on an earlier line. Check ECC, free GPU memory, "
             "and that all vGPUs of the card have one size.",
     .source = "nvidia-vgpu-mgr",
     .is_wrapper = true},
    {.id = "vgpu-licence",
     .pattern = "Failed to acquire license from|Failed to acquire/renew license|Valid GRID license not "
                "found|License Status*Unlicensed",
     .layer = Layer::driver,
     .weight = Weight::warn,
     .brief = "vGPU has no licence",
     .cause = "The vGPU has no licence, so it is slowed down after 20 minutes.",
     .next = "Check the token in /etc/nvidia/ClientConfigToken, the guest's clock and the way to the licence "
             "server, then restart nvidia-gridd.",
     .source = "nvidia-gridd"},
    {.id = "dcgm-engine",
     .pattern = "unable to establish a connection to the specified host|Unable to connect to host engine",
     .layer = Layer::driver,
     .brief = "DCGM host engine not running",
     .cause = "dcgmi cannot reach DCGM's host engine, so it tested nothing.",
     .next = "Run `sudo systemctl start nvidia-dcgm`.",
     .source = "DCGM dcgmi"},
    {.id = "dcgm-profiling",
     .pattern = "Not collecting DCP metrics|module of DCGM that is not currently loaded|Profiling is not "
                "supported for this group of GPUs|DCP metrics not enabled",
     .layer = Layer::application,
     .weight = Weight::note,
     .brief = "no DCGM profiling metrics",
     .cause = "DCGM cannot collect profiling metrics here, which does not affect the GPUs.",
     .next = "They need a data-centre GPU, DCGM's proprietary modules and CAP_SYS_ADMIN.",
     .source = "DCGM dcgm_errors, dcgm-exporter"},
};

} // namespace

Messages fabric_messages() {
  return k_fabric_rows;
}

} // namespace gpuvet::messages
