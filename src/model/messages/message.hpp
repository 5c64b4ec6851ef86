#pragma once

#include <array>
#include <span>
#include <string_view>

// The table of messages: what the kernel, drivers, libraries and tools print, and what each means.
namespace gpuvet::messages {

// Who owns the fault. It gives the finding its id, such as `driver-message`, and its gate.
enum class Layer {
  hardware,    // platform gate: a card, slot, cable, power or cooling
  firmware,    // platform gate: the BIOS and its settings, or a card's own firmware
  kernel,      // platform gate: Linux, its parameters, lockdown and its headers
  hypervisor,  // platform gate: vfio, QEMU, libvirt and the guest's definition
  driver,      // driver gate: the GPU's or NIC's module, its installation and its services
  libraries,   // runtime gate: CUDA, ROCm, NCCL and their versions
  container,   // runtime gate: the container runtime, the scheduler and their limits
  network,     // runtime gate: InfiniBand, RoCE and sockets
  application, // runtime gate: the job's own code and settings
};

// `note` is harmless, and is explained. `warn` is a hazard. `fail` means that something broke.
// `silent` is known and never shown: what every healthy machine prints, or a line that only continues
// another.
enum class Weight { silent, note, warn, fail };

// What the rest of the input shows. None holds where the input does not show it. "The device" is the one
// that the line names, or else any GPU.
enum class When {
  never,
  driver_answers,    // NVML or nvidia-smi answers now, and reaches every GPU that it lists.
  module_not_loaded, // NVIDIA's module is not loaded.
  versions_differ,   // NVIDIA's module and its libraries differ in version.
  on_vfio,           // The device is bound to vfio-pci.
  on_nouveau,        // The device is bound to nouveau or nova.
  on_host_driver,    // The device is bound to any driver but vfio-pci.
  bar_unassigned,    // The device has a BAR with no address.
  has_nvswitch,      // The machine has an NVSwitch.
  no_nvswitch,       // The list of devices is complete, and holds none.
  no_nvidia_gpu,     // Likewise.
  no_rdma_nic,       // Likewise.
  in_guest,          // a virtual machine
  in_container,
  locked_down, // Secure Boot's lockdown is on.
  iommu_off,
  iommu_translates, // The device's DMA is translated.
  mig_enabled,
};

// What a message means when `when` holds. Empty texts stay the row's own.
struct Case {
  When when = When::never;
  Weight weight = Weight::fail;
  std::string_view cause;
  std::string_view next;
};

// The usual next step for a GPU on a baseboard.
inline constexpr std::string_view k_board_advice =
    "Power the machine off and on. This GPU sits on a baseboard, so if the fault comes back, "
    "read the BMC's log for heat and power faults, and have the vendor examine the board.";

// One message. Two examples:
//
//   {.id = "module-key-rejected",
//    .pattern = "Loading of unsigned module is rejected|Loading of module with unavailable key is rejected",
//    .layer = Layer::kernel,
//    .brief = "Secure Boot refused a module",
//    .cause = "Secure Boot refused a module that no enrolled key has signed.",
//    .next = "Enrol the key with `mokutil --import`, or install the distribution's signed modules.",
//    .source = "linux kernel/module/signing.c",
//    .if_working = Weight::silent},
//   {.id = "cuda-802",
//    .pattern = "system not yet initialized|cudaErrorSystemNotReady|CUDA_ERROR_SYSTEM_NOT_READY",
//    .layer = Layer::driver,
//    .brief = "NVLink fabric not ready",
//    .cause = "CUDA waits for the NVLink fabric, which Fabric Manager has not set up.",
//    .next = "Run `systemctl status nvidia-fabricmanager`; its version must equal the driver's.",
//    .source = "cuda driver_types.h",
//    .follows = "fabric-not-ready fm-version",
//    .cases = {{{When::no_nvswitch, Weight::fail, "The GPU waits for an NVSwitch that it cannot see.",
//                "Pass the NVSwitches through too."}}}},
//
// The kernel's lines that give a typed event (input/log/events.cpp) are not offered to the table. The
// exception is `driver_error`: a row that matches such a line explains it, under the id `driver-error`.
//
// A line that names a PCI device is dropped when that is known to be no GPU, NVSwitch or RDMA NIC, no other
// function of one, and no bridge above one. Where the input does not list the device, the driver's name at
// the start of the line decides.
struct Message { // NOLINT(clang-analyzer-optin.performance.Padding): each row reads in this order.
  // Lower case with hyphens, and unique. Waivers name it, so it never changes.
  std::string_view id;
  // Alternatives, divided by `|`. Each is literal fragments in order, divided by `*`, anywhere in one line.
  // - Case does not matter. A kernel's line comes without its time stamp, and with "driver 0000:41:00.0: ".
  // - Each alternative needs one fragment of at least 11 characters, by which it is found.
  // - A number matches whole, so "error 1" is not in "error 12".
  // - An alternative ends where a word ends, unless it ends in `*`.
  // - Of several rows that match a line, the alternative with the most literal characters wins. So a general
  //   row and its special cases can stand in any order. Any other row beats a wrapper.
  std::string_view pattern;
  std::string_view unless; // Alternatives of any length, none of which may be in the line.
  Layer layer = Layer::driver;
  Weight weight = Weight::fail;
  // The cause in three to six words, with no full stop.
  std::string_view brief;
  // One sentence that says what is wrong. It is the finding's summary, after the names of the devices.
  std::string_view cause;
  // The next step, with its command. Several causes go here, likeliest first, with what tells them apart.
  std::string_view next;
  // What replaces `next` for a GPU on a baseboard, which has no slot, riser, bridge or power cable.
  std::string_view on_board;
  // The project and the file that print it.
  std::string_view source;
  // Ids of findings and of other rows, divided by blanks. If one is present, this message folds under it.
  std::string_view follows;
  // It only passes on a failure, so it folds under any other message that warns or fails.
  bool is_wrapper = false;
  // The most that a line of the kernel's log weighs when its device, or else every GPU, is seen to work now.
  Weight if_working = Weight::warn;
  // The first that holds decides.
  std::array<Case, 3> cases{};
  // Ids of findings or rows that say the same. If one is present, this message is left out.
  std::string_view same_as;
  // Ids of findings that show only a symptom of this message, and fold under it.
  std::string_view explains;
  // The pattern only leads up to an error's number, and the line counts for the row "ID-NUMBER".
  bool is_numbered = false;
};

using Messages = std::span<const Message>;

// The kernel's. These are also found in lines that have lost the look of a log.
Messages nvidia_module_messages();
Messages linux_pci_messages();
Messages linux_driver_messages();

} // namespace gpuvet::messages
