#include "model/messages/kernel_rows.hpp"

// `RmInitAdapter failed! (stage:status:line)`. The stage is osinit.c's rm_init_status, and the status is from
// nvstatuscodes.h. By the length of their patterns, a pair beats a status, which beats a stage. Statuses that
// say nothing (0x1f, 0x40, 0x56, 0xffff) have no row of their own. Releases shift the stages within a group
// of sixteen, so neighbours share their advice.
namespace gpuvet::messages {
namespace {

// Once one start has failed, every later one finds the firmware's region still locked.
constexpr std::string_view k_stale_start_causes =
    "gpu-lost nvrm-gpu-lost xid nvrm-wpr2-up nvrm-gfw-boot nvrm-fsp-boot nvrm-booter nvrm-firmware-version "
    "nvrm-vbios-unread rminit-gsp-timeout rminit-gpu-lost";

constexpr Message k_kernel_nvidia_start[] = {
    {.id = "rminit-failed",
     .pattern = "RmInitAdapter failed",
     .layer = Layer::driver,
     .brief = "driver could not start GPU",
     .cause = "NVIDIA's driver failed to start the GPU.",
     .next =
         "Read the first NVRM lines of `dmesg`, which give the reason. Check the card's power, then power "
         "the machine off and on. If the fault moves with the card to another slot, have the card replaced.",
     .on_board =
         "Read the first NVRM lines of `dmesg`, which give the reason, then power the machine off and "
         "on. If it recurs, read the BMC's log and have the board examined.",
     .source = "open-gpu-kernel-modules osinit.c",
     .follows = k_start_causes,
     .explains = "gpu-unlisted"},
    {.id = "rminit-interrupts",
     .pattern = "RmInitAdapter failed! (0x11:|RmInitAdapter failed! (0x*:0x45:|RmInitAdapter failed! "
                "(0x*:0x46:|VerifySystemEnvironment failed",
     .layer = Layer::kernel,
     .brief = "GPU's interrupts do not arrive",
     .cause = "The GPU failed the driver's test of interrupts and DMA while it started.",
     .next = "Remove pci=nomsi, noapic and NVreg_EnableMSI=0 if `cat /proc/cmdline "
             "/proc/driver/nvidia/params` shows them. In a guest, use a Q35 machine and check the host's "
             "interrupt remapping. Otherwise update the BIOS.",
     .source = "open-gpu-kernel-modules osinit.c",
     .follows = "gpu-lost iommu-fault",
     .explains = "gpu-unlisted"},
    {.id = "rminit-attach",
     .pattern = "RmInitAdapter failed! (0x20:|RmInitAdapter failed! (0x21:|RmInitAdapter failed! (0x22:",
     .layer = Layer::driver,
     .brief = "driver could not identify GPU",
     .cause = "The driver failed to start the GPU at its first step, in which it identifies the chip.",
     .next = "Run `lspci -vv -s ADDRESS`. \"rev ff\" means that the card has lost power or its link. A "
             "Region with no address needs Above 4G Decoding. If both are sound, install a driver branch "
             "that supports this GPU.",
     .source = "open-gpu-kernel-modules osinit.c",
     .follows = k_start_causes,
     .explains = "gpu-unlisted"},
    {.id = "rminit-unsupported",
     .pattern = "RmInitAdapter failed! (0x22:0x56:",
     .layer = Layer::driver,
     .brief = "this module refuses the GPU",
     .cause = "The driver failed to start the GPU because this build of the module does not support it.",
     .next = "Run `cat /proc/driver/nvidia/version`. Blackwell and later need NVIDIA's open kernel modules, "
             "and Volta and earlier the proprietary ones. If that fits, check that `lspci -vv` shows an "
             "address for every Region, then install a newer branch.",
     .source = "open-gpu-kernel-modules osinit.c",
     .follows = k_start_causes,
     .explains = "gpu-unlisted"},
    {.id = "rminit-wrong-mode",
     .pattern = "RmInitAdapter failed! (0x22:0x38:",
     .layer = Layer::firmware,
     .brief = "GPU in the wrong mode",
     .cause = "The driver failed to start the GPU, which is most often left in confidential computing mode "
              "outside a confidential guest.",
     .next = "Query the mode with `nvidia_gpu_tools.py --query-cc-mode` from NVIDIA's gpu-admin-tools. Turn "
             "it off there and reset the GPU, or give the GPU to a TDX or SEV-SNP guest.",
     .source = "open-gpu-kernel-modules conf_compute.c",
     .follows = k_start_causes,
     .explains = "gpu-unlisted"},
    {.id = "rminit-pre-init",
     .pattern = "RmInitAdapter failed! (0x23:",
     .layer = Layer::hardware,
     .brief = "GPU did not come up",
     .cause = "The driver failed to start the GPU before it had set up any engine.",
     .next = "Power the machine off and on, since a warm reboot may not reset the card. In a guest, use UEFI "
             "with a 64-bit MMIO window larger than all BARs. Then check the power cables, and try the card "
             "in another slot.",
     .on_board =
         "Power the machine off and on. In a guest, use UEFI with a 64-bit MMIO window larger than all "
         "BARs. If it recurs, read the BMC's log and have the board examined.",
     .source = "open-gpu-kernel-modules osinit.c",
     .follows = k_start_causes,
     .explains = "gpu-unlisted"},
    {.id = "rminit-engines",
     .pattern = "RmInitAdapter failed! (0x24:|RmInitAdapter failed! (0x25:",
     .layer = Layer::hardware,
     .brief = "GPU's engines did not start",
     .cause = "The driver failed to start the GPU while it set up its memory and engines.",
     .next = "Power the machine off and on. If `dmesg | grep -E 'DMAR|AMD-Vi'` shows faults, boot with "
             "iommu=pt. Then check the power cables and the riser. If the fault moves with the card to "
             "another slot, have the card replaced.",
     .on_board = "Power the machine off and on. If `dmesg | grep -E 'DMAR|AMD-Vi'` shows faults, boot with "
                 "iommu=pt. If it recurs, read the BMC's log and have the board examined.",
     .source = "open-gpu-kernel-modules osinit.c",
     .follows = k_start_causes,
     .explains = "gpu-unlisted"},
    {.id = "rminit-late",
     .pattern = "RmInitAdapter failed! (0x26:|RmInitAdapter failed! (0x27:|RmInitAdapter failed! (0x28:",
     .layer = Layer::hardware,
     .brief = "GPU failed while starting",
     .cause = "The driver failed to start the GPU while it loaded its state, validated it or set up its DMA; "
              "releases number these steps differently.",
     .next = "Power the machine off and on, and check the power cables and the riser. In a guest, use UEFI "
             "with a large 64-bit MMIO window. If the fault moves with the card to another machine, have the "
             "card replaced.",
     .on_board =
         "Power the machine off and on. In a guest, use UEFI with a 64-bit MMIO window larger than all "
         "BARs. If it recurs, read the BMC's log and have the board examined.",
     .source = "open-gpu-kernel-modules osinit.c",
     .follows = k_start_causes,
     .explains = "gpu-unlisted"},
    {.id = "rminit-validation",
     .pattern = "RmInitAdapter failed! (0x26:0x56:|Failed universal validation",
     .layer = Layer::driver,
     .brief = "driver rejects this configuration",
     .cause = "The driver failed to start the GPU because it does not support this GPU in this machine.",
     .next = "In a guest, pass the whole card through with UEFI and a large 64-bit MMIO window, and use the "
             "vGPU guest driver only for a vGPU. On bare metal, try another driver branch.",
     .source = "open-gpu-kernel-modules osinit.c",
     .follows = k_start_causes,
     .explains = "gpu-unlisted"},
    {.id = "rminit-vbios",
     .pattern = "RmInitAdapter failed! (0x30:|RmInitAdapter failed! (0x31:|RmInitAdapter failed! "
                "(0x32:|RmInitAdapter failed! (0x*:0x61:",
     .layer = Layer::firmware,
     .brief = "video BIOS unreadable or failed",
     .cause = "The driver failed to start the GPU because it could not read or run the card's video BIOS.",
     .next = "Power the machine off and on, with CSM off and Above 4G Decoding on. In a guest, keep the "
             "host's console off this card, or supply its ROM with romfile=. If it fails in another machine "
             "too, the card or its ROM is damaged.",
     .source = "open-gpu-kernel-modules osinit.c",
     .follows = k_start_causes,
     .explains = "gpu-unlisted"},
    {.id = "rminit-channels",
     .pattern =
         "RmInitAdapter failed! (0x40:|RmInitAdapter failed! (0x41:|RmInitAdapter failed! "
         "(0x42:|RmInitAdapter failed! (0x43:|RmInitAdapter failed! (0x44:|RmInitAdapter failed! (0x45:",
     .layer = Layer::driver,
     .brief = "GPU's first channel failed",
     .cause = "The GPU came up, but the driver failed to start its first channel or client on it.",
     .next = "Look for an Xid or an IOMMU fault just before it with `dmesg | grep -E 'Xid|DMAR|AMD-Vi'`. "
             "With neither, power the machine off and on, and try another driver branch.",
     .source = "open-gpu-kernel-modules osinit.c",
     .follows = "gpu-lost xid iommu-fault",
     .explains = "gpu-unlisted"},
    {.id = "rminit-no-firmware",
     .pattern = "RmInitAdapter failed! (0x60:|RmInitAdapter failed! (0x61:",
     .layer = Layer::driver,
     .brief = "GSP firmware not loaded",
     .cause = "The driver failed to start the GPU because it could not load its GSP firmware.",
     .next = "Run `ls /lib/firmware/nvidia/$(cat /sys/module/nvidia/version)`. If it has no gsp files, "
             "install that version's firmware package and rebuild the initramfs. If it has, remove "
             "NVreg_EnableGpuFirmware=0, which the open modules cannot obey.",
     .source = "open-gpu-kernel-modules osinit.c",
     .follows = k_start_causes,
     .explains = "gpu-unlisted"},
    {.id = "rminit-gsp",
     .pattern = "RmInitAdapter failed! (0x62:|RmInitAdapter failed! (0x63:",
     .layer = Layer::firmware,
     .brief = "GSP firmware did not boot",
     .cause = "The driver failed to start the GPU because its GSP firmware did not boot.",
     .next = "Power the machine off and on, and read the first NVRM lines of the new `dmesg`. If it began "
             "with a driver update, go back a release. If one card of several fails, check its power and its "
             "slot, then have it replaced.",
     .on_board =
         "Power the machine off and on, and read the first NVRM lines of the new `dmesg`. If it began "
         "with a driver update, go back a release. If one GPU of several fails, read the BMC's log and "
         "have the board examined.",
     .source = "open-gpu-kernel-modules osinit.c",
     .follows = k_start_causes,
     .explains = "gpu-unlisted"},
    {.id = "rminit-gsp-timeout",
     .pattern = "RmInitAdapter failed! (0x62:0x65:|RmInitAdapter failed! (0x63:0x65:|RmInitAdapter failed! "
                "(0x62:0x55:|RmInitAdapter failed! (0x63:0x55:",
     .layer = Layer::firmware,
     .brief = "GSP firmware timed out",
     .cause = "The driver failed to start the GPU because its GSP firmware did not answer in time.",
     .next = "Power the machine off and on. If `dmesg | grep -E 'DMAR|AMD-Vi'` shows faults, the firmware "
             "cannot reach host memory: boot with iommu=pt. Then try another driver release. If one card of "
             "several keeps failing, have it replaced.",
     .source = "open-gpu-kernel-modules kernel_gsp.c",
     .follows = k_start_causes,
     .explains = "gpu-unlisted"},
    {.id = "rminit-gsp-stale",
     .pattern = "RmInitAdapter failed! (0x62:0x40:|RmInitAdapter failed! (0x63:0x40:",
     .layer = Layer::firmware,
     .brief = "GSP firmware in a bad state",
     .cause = "The driver failed to start the GPU because its GSP firmware is in a bad state, usually left "
              "by an earlier failure or a guest.",
     .next = "Find the first failure with `dmesg | grep -m20 NVRM`. Reset the GPU with `echo 1 "
             ">/sys/bus/pci/devices/ADDRESS/reset` while nothing uses it, or power the machine off and on.",
     .source = "open-gpu-kernel-modules kernel_gsp.c",
     .follows = k_stale_start_causes,
     .explains = "gpu-unlisted"},
};

} // namespace

Messages kernel_nvidia_start_rows() {
  return k_kernel_nvidia_start;
}

} // namespace gpuvet::messages
