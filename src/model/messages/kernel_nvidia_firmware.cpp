#include "model/messages/kernel_rows.hpp"

// Why a GPU did not start, in the lines around `RmInitAdapter failed`.
namespace gpuvet::messages {
namespace {

constexpr Message k_kernel_nvidia_firmware[] = {
    {.id = "nvrm-power-cables",
     .pattern = "does not have the necessary power cables connected",
     .layer = Layer::hardware,
     .brief = "power cable not connected",
     .cause = "The GPU reports that a power cable is missing.",
     .next = "Power off, and seat every power cable at both ends. Data-centre cards take an EPS 8-pin or a "
             "16-pin cable whose sense pins allow their full power, not a PCIe 8-pin.",
     .on_board = k_board_advice,
     .source = "open-gpu-kernel-modules osinit.c",
     .explains = "gpu-unlisted"},
    {.id = "nvrm-firmware-missing",
     .pattern = "NVRM:*No firmware image found|need firmware to initialize GSP|Direct firmware load for "
                "nvidia/*/gsp*.bin failed",
     .unless = "gsp_log|nouveau|nova|/gsp/",
     .layer = Layer::driver,
     .brief = "GSP firmware file is missing",
     .cause = "The GSP firmware of the loaded driver version is not installed, or not in the initramfs.",
     .next = "Run `ls /lib/firmware/nvidia/$(cat /sys/module/nvidia/version)`. Install that version's "
             "firmware package and rebuild the initramfs; after a driver upgrade, reboot.",
     .source = "open-gpu-kernel-modules osinit.c",
     .if_working = Weight::silent,
     .explains = "gpu-unlisted"},
    {.id = "nvrm-firmware-log",
     .pattern = "no GSP-RM logs will be printed|Direct firmware load for nvidia/*/gsp_log*",
     .layer = Layer::driver,
     .weight = Weight::note,
     .brief = "optional log decoder is absent",
     .cause = "The file that decodes the GSP's own log is absent, as in every public driver.",
     .next = "Nothing needs doing. Remove NVreg_EnableGpuFirmwareLogs to silence it.",
     .source = "open-gpu-kernel-modules osinit.c",
     .if_working = Weight::silent},
    {.id = "nvrm-firmware-version",
     .pattern = "NVRM:*version mismatch: got version|NVRM:*version unknown or malformed|GSP firmware "
                "validation failed|The GSP firmware version must exactly match",
     .layer = Layer::driver,
     .brief = "GSP firmware of another release",
     .cause = "The GSP firmware file does not belong to the loaded module.",
     .next = "Install the module and its firmware from one release, rebuild the initramfs and reboot. A "
             "module built from source needs the installer of exactly its version.",
     .source = "open-gpu-kernel-modules kernel_gsp.c",
     .if_working = Weight::silent,
     .explains = "gpu-unlisted"},
    {.id = "nvrm-wpr2-up",
     .pattern = "unexpected WPR2 already up|the GPU is likely in a bad state and may need to be reset",
     .layer = Layer::firmware,
     .brief = "GPU was not reset",
     .cause = "A GPU's firmware region is still locked by an earlier driver, guest or failed start, so its "
              "GSP cannot boot again.",
     .next = "Find the first failure with `dmesg | grep -m20 NVRM`. Reset the GPU with `echo 1 "
             ">/sys/bus/pci/devices/ADDRESS/reset` while nothing uses it, or power the machine off and on.",
     .source = "open-gpu-kernel-modules kernel_gsp.c",
     .follows = "gpu-lost nvrm-gpu-lost xid rminit-gsp rminit-gsp-timeout rminit-gpu-lost rminit-engines "
                "rminit-timeout rminit-gpu-memory rminit-no-memory rminit-needs-reset nvrm-booter "
                "nvrm-fsp-boot nvrm-gfw-boot",
     .if_working = Weight::note,
     .explains = "gpu-unlisted"},
    {.id = "nvrm-gfw-boot",
     .pattern = "failed to wait for GFW boot complete|failed to wait for GFW_BOOT",
     .layer = Layer::hardware,
     .brief = "GPU's own boot did not finish",
     .cause =
         "A GPU's own firmware never finished its power-on sequence, which includes training its memory.",
     .next = "Remove the machine's power for a minute, and check the card's cables. In a guest, restart the "
             "host. If the card fails in another machine too, have it replaced.",
     .on_board = "Remove the machine's power for a minute. In a guest, restart the host. If it recurs, read "
                 "the BMC's log and have the board examined.",
     .source = "open-gpu-kernel-modules kernel_gsp_tu102.c",
     .follows = "gpu-lost bar-unassigned",
     .if_working = Weight::note,
     .explains = "gpu-unlisted"},
    {.id = "nvrm-fsp-boot",
     .pattern =
         "FSP boot cmds failed|FSP boot command failed|FSP secure boot partition timed out|FSP secure boot "
         "GSP prechecks failed|FSP fuse error check has failed|GSP-FMC reported an error|Fatal GSP-FMC "
         "Error|Timeout waiting for lockdown release|Timeout waiting for GSP target mask release",
     .layer = Layer::firmware,
     .brief = "GPU's secure boot failed",
     .cause = "A GPU's security processor did not boot its firmware.",
     .next = "Remove the machine's power for a minute. If `dmesg | grep -E 'DMAR|AMD-Vi'` shows faults, boot "
             "with iommu=pt. Then install the newest driver of your branch, and have the vendor update the "
             "GPU's firmware or replace it.",
     .source = "open-gpu-kernel-modules kern_fsp_gh100.c",
     .follows = "gpu-lost bar-unassigned iommu-fault",
     .if_working = Weight::note,
     .explains = "gpu-unlisted"},
    {.id = "nvrm-booter",
     .pattern = "failed to execute Booter Load|failed to execute FWSEC for FRTS|failed to execute "
                "Scrubber|Max GSP-RM boot attempts exceeded|cannot bootstrap riscv/gsp",
     .layer = Layer::firmware,
     .brief = "GSP's loader failed",
     .cause = "The loader of a GPU's GSP firmware failed.",
     .next =
         "Power the machine off and on. If `dmesg | grep -E 'DMAR|AMD-Vi'` shows faults, the GPU cannot read "
         "its firmware from host memory: boot with iommu=pt. If one card keeps failing, have it replaced.",
     .source = "open-gpu-kernel-modules kernel_gsp_booter_tu102.c",
     .follows = "gpu-lost iommu-fault",
     .if_working = Weight::note,
     .explains = "gpu-unlisted"},
    {.id = "nvrm-unload-unclean",
     .pattern = "failed to execute Booter Unload|failed to execute FWSEC-SB for PreOsApps",
     .layer = Layer::firmware,
     .weight = Weight::warn,
     .brief = "GSP did not shut down",
     .cause = "A GPU's firmware did not shut down cleanly, so its next start may fail.",
     .next = "If the GPU does not start again, reset it or power the machine off and on. Running "
             "nvidia-persistenced avoids a shutdown after each program.",
     .source = "open-gpu-kernel-modules kernel_gsp_booter_tu102.c",
     .follows = "gpu-lost xid driver-error",
     .if_working = Weight::note},
    {.id = "nvrm-vbios-unread",
     .pattern = "Failed to copy vbios to system memory|failed to extract VBIOS image from ROM|NVRM:*did not "
                "find valid ROM signature|failed to parse FWSEC ucode from VBIOS",
     .layer = Layer::firmware,
     .brief = "video BIOS is unreadable",
     .cause = "The driver could not read a GPU's video BIOS.",
     .next = "Power the machine off and on, with CSM off and Above 4G Decoding on. In a guest, keep the "
             "host's console off this card, or supply its ROM with romfile=. If it fails in another machine "
             "too, the card or its ROM is damaged.",
     .source = "open-gpu-kernel-modules kernel_gsp_vbios_tu102.c",
     .follows = "gpu-lost bar-unassigned",
     .if_working = Weight::note,
     .explains = "gpu-unlisted"},
    {.id = "nvrm-cc-mode",
     .pattern = "CPU does not support confidential compute",
     .layer = Layer::firmware,
     .brief = "GPU in confidential mode",
     .cause = "A GPU is in confidential computing mode, and this machine is not a confidential guest.",
     .next = "Turn the mode off with `nvidia_gpu_tools.py --set-cc-mode=off --reset-after-cc-mode-switch` "
             "from NVIDIA's gpu-admin-tools. A GPU that has stopped answering reads the same way: if this "
             "one has no such mode, power the machine off and on.",
     .source = "open-gpu-kernel-modules conf_compute.c",
     .follows = "gpu-lost nvrm-gpu-lost rminit-gpu-lost",
     .if_working = Weight::note,
     .explains = "gpu-unlisted"},
    {.id = "nvrm-cc-off",
     .pattern =
         "GPU confidential compute capability is not enabled|GPU does not support confidential compute",
     .layer = Layer::firmware,
     .brief = "GPU not in confidential mode",
     .cause = "This is a confidential guest, and a GPU is not in confidential computing mode.",
     .next = "On the host, run `nvidia_gpu_tools.py --set-cc-mode=on --reset-after-cc-mode-switch` from "
             "NVIDIA's gpu-admin-tools. It needs Hopper or later.",
     .source = "open-gpu-kernel-modules conf_compute.c",
     .if_working = Weight::note,
     .explains = "gpu-unlisted"},
    {.id = "nvrm-cc-session",
     .pattern = "Failed to establish session with SPDM Responder|Timeout waiting for SPDM "
                "Responder|ConfCompute: Fatal error hit|Failed initializing SPDM",
     .layer = Layer::firmware,
     .brief = "confidential session failed",
     .cause = "The encrypted session between the driver and a GPU failed.",
     .next = "Load the kernel's ecdsa_generic and ecdh modules before nvidia, and run `nvidia-persistenced "
             "--uvm-persistence-mode`. Then restart the guest, since a session can start only once after "
             "each reset.",
     .source = "open-gpu-kernel-modules kernel_gsp_gh100.c",
     .explains = "gpu-unlisted"},
    {.id = "nvrm-bar-readback",
     .pattern =
         "MMUTest BAR*returned garbage|did not read back the last write|kbusVerifyBar2_HAL() keeps failing",
     .layer = Layer::hardware,
     .brief = "GPU memory returns garbage",
     .cause = "What the driver wrote to a GPU's memory through its BARs did not read back.",
     .next = "Check that `lspci -vv -d 10de:` shows an address for every Region, inside its bridge's window; "
             "a guest needs a larger 64-bit MMIO window. If so, power the machine off and on. If the fault "
             "moves with the card, have it replaced.",
     .source = "open-gpu-kernel-modules kern_bus_gm107.c",
     .follows = "gpu-lost bar-unassigned",
     .if_working = Weight::note,
     .explains = "gpu-unlisted"},
    {.id = "nvrm-static-bar1",
     .pattern = "is not large enough to map FB",
     .layer = Layer::driver,
     .brief = "BAR1 too small for forced P2P",
     .cause = "A static BAR1 is forced, and BAR1 is smaller than the GPU's memory.",
     .next = "Remove RMForceStaticBar1=1, or make BAR1 cover GPU memory first.",
     .source = "open-gpu-kernel-modules kern_bus_tu102.c",
     .explains = "gpu-unlisted"},
    {.id = "nvrm-memory-onlining",
     .pattern = "Failing GPU memory onlining|requires auto onlining mode online_movable|GPU memory zone "
                "movable auto onlining failed|NVRM: Memory add failed",
     .layer = Layer::kernel,
     .brief = "GPU memory not brought online",
     .cause = "The kernel did not bring a GPU's coherent memory online as movable memory.",
     .next = "Boot with memhp_default_state=online_movable, and remove any udev rule that brings memory "
             "online itself. Check with `cat /sys/devices/system/memory/auto_online_blocks`.",
     .source = "open-gpu-kernel-modules os-interface.c",
     .if_working = Weight::note,
     .explains = "gpu-unlisted"},
    {.id = "nvrm-dma-range",
     .pattern = "DMA address not in addressable range of device",
     .layer = Layer::kernel,
     .brief = "memory beyond the GPU's reach",
     .cause = "The kernel gave the GPU memory at an address that it cannot reach.",
     .next = "Let the IOMMU translate for it, by removing iommu=pt and iommu=off. On AMD, boot with "
             "mem_encrypt=off.",
     .source = "open-gpu-kernel-modules nv-dma.c"},
    {.id = "nvrm-gsp-ecc",
     .pattern = "NV_PGSP_FALCON_ECC_STATUS_UNCORRECTED_ERR*|NV_PGSP_FALCON_IRQSTAT_FATAL_ERROR",
     .layer = Layer::hardware,
     .brief = "uncorrectable error in GSP",
     .cause = "A GPU's GSP processor had an uncorrectable hardware error.",
     .next = "Run `nvidia-smi -r`, or power the machine off and on. If it recurs, have the GPU replaced.",
     .source = "open-gpu-kernel-modules kernel_gsp_ecc_gb100.c",
     .follows = "xid gpu-lost"},
    {.id = "nvrm-vgpu-mixed",
     .pattern = "vGPU and Passthrough not supported simultaneously",
     .layer = Layer::hypervisor,
     .brief = "vGPU beside a whole GPU",
     .cause = "This guest has both a vGPU and a whole GPU, which the driver does not allow.",
     .next = "Give the guest only one of the two kinds.",
     .source = "open-gpu-kernel-modules gpu.c"},
    {.id = "rminit-registers",
     .pattern = "RmInitAdapter failed! (0x10:|RmInitAdapter failed! (0x10:0x59:|Failed to map regs "
                "registers|NVRM: failed to map registers",
     .layer = Layer::kernel,
     .brief = "GPU's registers not mapped",
     .cause = "The driver could not map the GPU's registers.",
     .next = "Run `lspci -vv -s ADDRESS`. If Region 0 has no address, turn on Above 4G Decoding in the BIOS. "
             "Otherwise `grep -i ADDRESS -A2 /proc/iomem` shows who else holds it.",
     .source = "open-gpu-kernel-modules osinit.c",
     .follows = "bar-unassigned gpu-lost"},
    {.id = "nvrm-start-echo",
     .pattern =
         "rm_init_adapter failed|NVRM: rm_init_adapter(*) failed|bailing out of RmInitAdapter|Cannot "
         "initialize GSP firmware RM|NVRM: Device start failed for|RmInitNvDevice:*Cannot*the "
         "device|osInitNvMapping:*Cannot attach gpu|NVRM:*Failing GPU PreInit for Engine|NVRM:*Failing GPU "
         "Init for Engine|NVRM:*Failing GPU Load for Engine|NVRM:*Failing GPU PostLoad for Engine",
     .layer = Layer::driver,
     .brief = "driver could not start GPU",
     .cause = "NVIDIA's driver failed to start a GPU, and this line does not say why.",
     .next = "Run `dmesg | grep -B10 'RmInitAdapter failed'`, which has the reason.",
     .source = "open-gpu-kernel-modules nv.c",
     .follows = "driver-error gpu-lost bar-unassigned",
     .is_wrapper = true,
     .if_working = Weight::silent},
};

} // namespace

Messages kernel_nvidia_firmware_rows() {
  return k_kernel_nvidia_firmware;
}

} // namespace gpuvet::messages
