#pragma once

#include "base/result.hpp"
#include "model/messages/sighting.hpp"
#include "pci/tree.hpp"

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace gpuvet {

struct LogEvent {
  enum class Kind {
    fell_off_bus,
    inaccessible,   // A power-state change found the device gone.
    xid,            // number: the Xid; value: an earlier Xid that the line gives as its cause
    driver_error,   // another error of NVIDIA's module
    bar_rejected,   // NVIDIA's module found a BAR empty; number: its index in the module's own count
    bar_failed,     // number: the BAR; value: the size that found no room
    resize_refused, // likewise, when the BAR was being resized
    vf_bar_failed,  // likewise, for the BAR of all VFs together
    bar_busy,       // vfio could not reserve a BAR; number: the BAR; value: its start
    link_limited,   // number: the narrowest width on the way up; value: the device's own
    aer_correctable,
    aer_uncorrectable,
    iommu_fault, // value: the address, or zero where it was blanked out
    sriov_no_space,
    sriov_no_driver,
    sriov_no_answer, // A VF's header read as all ones.
    bad_parameter,
    acs_override,
    sxid,        // number: the SXid
    iommu_error, // The IOMMU refused something else than an address.
  };

  // What a line says beyond its kind.
  enum class Cause {
    none,
    start_failed,
    probe_failed, // The module's count of the GPUs that it did not take.
    bar1_too_small,
    still_in_use,
    needs_open_modules,
    unsupported_gpu,
    api_mismatch,
    gpu_lost,
    recovered,       // The GPU no longer needs a reset, or the VF BAR got an address later.
    needs_reboot,    // An Xid says that a reset of the GPU will not do.
    wanted_by_vfio,  // of bar_busy
    no_acs_override, // The kernel does not know pcie_acs_override.
    bar_empty,       // NVIDIA's module refused the BAR of a GPU whose address was blanked out.
    interrupt,       // of iommu_error
  };

  Kind kind;
  std::optional<pci::Address> device;
  std::string line; // Findings quote it, and no rule reads it.
  int number = 0;
  std::uint64_t value = 0;
  Cause cause = Cause::none;
  std::string pci_option;    // the part of pci= that the kernel rejected
  std::optional<bool> fatal; // as the line itself says
  bool secondary = false;    // It goes with another line about the same error, which an excerpt may lack.
  bool overwritten = false;  // The ring buffer has lost it, and it comes from the journal.
  std::size_t position = 0;  // among the boot's messages
  std::size_t repeats = 1;   // how many lines it stands for
  bool in_table = false;     // A row of the table of messages explains this driver_error.
};

// What messages about a device give away in passing. An excerpt has nothing else to tell what the device is.
struct DeviceHints {
  std::optional<pci::Role> role;             // by the name of its driver
  std::optional<pci::Address> reporter;      // the port that reported its error, or whose error struck it
  bool unrecovered = false;                  // Its driver could not recover from a bus error.
  std::set<std::string, std::less<>> errors; // the names of AER's status bits
};

// What the kernel said during one boot.
struct KernelLog {
  bool has_start = false;     // It runs unfiltered from the kernel's first line into PCI enumeration.
  bool boot_finished = false; // It goes on past resource assignment and IOMMU set-up.
  bool lines_cut = false;     // A terminal wrapped or cut them, so it shows no BAR or window.

  std::string kernel;
  std::optional<std::string> command_line;
  std::string model;
  std::string bios;
  std::optional<bool> virtualised;
  bool locked_down = false;

  // The kernel prints its default domain even where no IOMMU exists.
  std::optional<pci::IommuMode> default_domain;
  std::optional<bool> iommu_active;
  bool iommu_requested = false; // by intel_iommu=on, which the kernel confirms even where there is none
  bool iommu_offered = false;   // by the firmware

  pci::Tree devices; // as enumerated, with the last word on each BAR and window
  std::map<pci::Address, DeviceHints> hints;
  std::vector<LogEvent> events;
  std::vector<LogEvent> before_rescan; // of devices that the kernel found anew afterwards

  messages::Sightings messages; // those of the table

  std::vector<const LogEvent*> of_kind(LogEvent::Kind kind) const;
};

// A fault that a reboot or a rescan has put behind the machine, with its repeats.
struct PastFault {
  struct Time {
    std::string text; // empty where the log has none
    std::int64_t order = 0;
  };

  LogEvent event;
  bool before_rescan = false;
  std::size_t count = 0;
  Time first;
  Time last;
};

struct History {
  Result<> journal = failure(Error::Kind::not_collected, "not in the input");
  std::vector<PastFault> faults;
};

} // namespace gpuvet
