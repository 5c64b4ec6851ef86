#include "model/messages/kernel_rows.hpp"

// `RmInitAdapter failed! (stage:status:line)` by its status, whatever the stage.
namespace gpuvet::messages {
namespace {

constexpr Message k_kernel_nvidia_status[] = {
    {.id = "rminit-gpu-lost",
     .pattern = "RmInitAdapter failed! (0x*:0xf:|RmInitAdapter failed! (0x*:0x5:",
     .layer = Layer::hardware,
     .brief = "GPU lost while starting",
     .cause = "The GPU stopped answering on the bus while the driver tried to start it.",
     .next = "Check the power cables, the riser and the cooling, then power the machine off and on. If it "
             "recurs, lower the slot's speed in the BIOS and boot with pcie_aspm=off.",
     .on_board = k_board_advice,
     .source = "open-gpu-kernel-modules nvstatuscodes.h",
     .follows = "gpu-lost",
     .explains = "gpu-unlisted"},
    {.id = "rminit-power",
     .pattern = "RmInitAdapter failed! (0x*:0x1c:|RmInitAdapter failed! (0x*:0x11:",
     .layer = Layer::hardware,
     .brief = "GPU lacks power",
     .cause = "The driver failed to start the GPU because it has too little power.",
     .next = "Power off, and seat every power cable at both ends. Data-centre cards take an EPS 8-pin or a "
             "16-pin cable whose sense pins allow their full power, not a PCIe 8-pin.",
     .on_board = k_board_advice,
     .source = "open-gpu-kernel-modules nvstatuscodes.h",
     .follows = "nvrm-power-cables",
     .explains = "gpu-unlisted"},
    {.id = "rminit-gpu-memory",
     .pattern =
         "RmInitAdapter failed! (0x*:0x72:|RmInitAdapter failed! (0x*:0x47:|RmInitAdapter failed! (0x*:0x1:",
     .layer = Layer::hardware,
     .brief = "GPU memory test failed",
     .cause = "The driver failed to start the GPU because its memory did not return what was written.",
     .next = "Check that `lspci -vv -s ADDRESS` shows an address for every Region, inside its bridge's "
             "window; a guest needs a larger 64-bit MMIO window. If so, power the machine off and on. If the "
             "fault moves with the card, have it replaced.",
     .source = "open-gpu-kernel-modules nvstatuscodes.h",
     .follows = k_start_causes,
     .explains = "gpu-unlisted"},
    {.id = "rminit-ecc",
     .pattern = "RmInitAdapter failed! (0x*:0xb:|RmInitAdapter failed! (0x*:0x86:",
     .layer = Layer::hardware,
     .brief = "ECC error while starting",
     .cause = "The driver failed to start the GPU because of an uncorrectable memory error.",
     .next = "Power the machine off and on, and read `nvidia-smi -q -d ECC,ROW_REMAPPER`. If the GPU still "
             "does not start, have it replaced.",
     .source = "open-gpu-kernel-modules nvstatuscodes.h",
     .follows = "xid",
     .explains = "gpu-unlisted"},
    {.id = "rminit-timeout",
     .pattern = "RmInitAdapter failed! (0x*:0x65:",
     .layer = Layer::hardware,
     .brief = "GPU timed out while starting",
     .cause = "The driver failed to start the GPU, which did not finish a step in time.",
     .next = "Power the machine off and on. If `dmesg | grep -E 'DMAR|AMD-Vi'` shows faults, boot with "
             "iommu=pt, and with mem_encrypt=off on AMD. Then check the power cables and the riser. If the "
             "fault moves with the card, have it replaced.",
     .on_board = "Power the machine off and on. If `dmesg | grep -E 'DMAR|AMD-Vi'` shows faults, boot with "
                 "iommu=pt, and with mem_encrypt=off on AMD. If it recurs, read the BMC's log and have the "
                 "board examined.",
     .source = "open-gpu-kernel-modules nvstatuscodes.h",
     .follows = k_start_causes,
     .explains = "gpu-unlisted"},
    {.id = "rminit-no-memory",
     .pattern = "RmInitAdapter failed! (0x*:0x51:|RmInitAdapter failed! (0x*:0x1a:",
     .layer = Layer::kernel,
     .brief = "no memory to start GPU",
     .cause = "The driver failed to start the GPU because it could not allocate or map memory.",
     .next =
         "Check `free -h` and /proc/buddyinfo: huge pages or the page cache may leave too little. Run "
         "nvidia-persistenced, so that GPUs start once, at boot. In a confidential guest, raise swiotlb=.",
     .source = "open-gpu-kernel-modules nvstatuscodes.h",
     .follows = k_start_causes,
     .explains = "gpu-unlisted"},
    {.id = "rminit-address",
     .pattern = "RmInitAdapter failed! (0x*:0x1e:|RmInitAdapter failed! (0x*:0x59:",
     .layer = Layer::kernel,
     .brief = "kernel refused a mapping",
     .cause = "The driver failed to start the GPU because the kernel gave it no usable mapping of memory.",
     .next =
         "If the lines before it mention DMA or swiotlb, turn the IOMMU on, and boot with mem_encrypt=off on "
         "AMD. Otherwise check that `lspci -vv -s ADDRESS` shows an address for every Region.",
     .source = "open-gpu-kernel-modules nvstatuscodes.h",
     .follows = k_start_causes,
     .explains = "gpu-unlisted"},
    {.id = "rminit-needs-reset",
     .pattern = "RmInitAdapter failed! (0x*:0x62:|RmInitAdapter failed! (0x*:0x10:",
     .layer = Layer::firmware,
     .brief = "GPU needs a reset",
     .cause = "The driver failed to start the GPU, which needs a reset after an earlier fault.",
     .next = "Find that fault with `dmesg | grep -m20 NVRM`. Then run `nvidia-smi -r`, or power the machine "
             "off and on.",
     .source = "open-gpu-kernel-modules nvstatuscodes.h",
     .follows = "xid gpu-lost nvrm-gsp-ecc",
     .explains = "gpu-unlisted"},
    {.id = "rminit-secure-boot",
     .pattern = "RmInitAdapter failed! (0x*:0x7f:|RmInitAdapter failed! (0x*:0x70:|RmInitAdapter failed! "
                "(0x*:0x79:|RmInitAdapter failed! (0x*:0x6f:",
     .layer = Layer::firmware,
     .brief = "GPU's own processor failed",
     .cause = "The driver failed to start the GPU because one of its own processors did not boot.",
     .next = "Remove the machine's power for a minute, then install the newest driver of your branch. If it "
             "stays, have the vendor update the GPU's firmware or replace it.",
     .source = "open-gpu-kernel-modules nvstatuscodes.h",
     .follows = k_start_causes,
     .explains = "gpu-unlisted"},
    {.id = "rminit-nvlink",
     .pattern = "RmInitAdapter failed! (0x*:0x74:|RmInitAdapter failed! (0x*:0x75:|RmInitAdapter failed! "
                "(0x*:0x76:|RmInitAdapter failed! (0x*:0x77:|RmInitAdapter failed! (0x*:0x78:",
     .layer = Layer::hardware,
     .brief = "NVLink failed while starting",
     .cause = "The driver failed to start the GPU because its NVLinks did not come up.",
     .next = "Power the machine off and on, and reseat any NVLink bridge. A guest with only some of a "
             "board's GPUs needs NVreg_NvLinkDisable=1. Otherwise have the board examined.",
     .on_board = "Power the machine off and on. A guest with only some of a board's GPUs needs "
                 "NVreg_NvLinkDisable=1. Otherwise have the board examined.",
     .source = "open-gpu-kernel-modules nvstatuscodes.h",
     .follows = "xid",
     .explains = "gpu-unlisted"},
    {.id = "rminit-onlining",
     .pattern = "RmInitAdapter failed! (0x*:0x83:",
     .layer = Layer::kernel,
     .brief = "GPU memory not brought online",
     .cause =
         "The driver failed to start the GPU because the kernel did not bring its coherent memory online.",
     .next = "Boot with memhp_default_state=online_movable, and remove any udev rule that brings memory "
             "online itself.",
     .source = "open-gpu-kernel-modules nvstatuscodes.h",
     .follows = "nvrm-memory-onlining",
     .explains = "gpu-unlisted"},
};

} // namespace

Messages kernel_nvidia_status_rows() {
  return k_kernel_nvidia_status;
}

} // namespace gpuvet::messages
