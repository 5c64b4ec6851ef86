#pragma once

#include "model/devices.hpp"
#include "model/driver.hpp"
#include "model/fragments.hpp"
#include "model/kernel_log.hpp"
#include "model/measurements.hpp"
#include "model/mig_state.hpp"
#include "model/passthrough.hpp"
#include "model/settings.hpp"
#include "pci/route.hpp"

#include <optional>
#include <string>
#include <vector>

namespace gpuvet {

enum class Source { live, bundle, text };

enum class HostRole { unknown, bare_metal, hypervisor, guest, container };

std::string_view to_string(Source source);
std::string_view to_string(HostRole role);

// A change of gpuvet's own that has not finished.
struct OpenChange {
  int id = 0;
  bool is_running = false; // Otherwise it was cut short.
};

// A change of the firmware that gpuvet's journal holds.
struct FirmwareChange {
  enum class Stage { confirmed, waiting, undoing };

  int id = 0;
  std::string setting;
  std::string value;
  Stage stage = Stage::confirmed;
};

struct KernelModule {
  std::optional<std::uint64_t> references;
  std::vector<std::string> users; // the modules that hold one of them
};

using KernelModules = std::map<std::string, KernelModule>;

// Empty strings are unknown.
struct Host {
  std::string name;
  std::string model;
  std::string board;
  std::string bios;
  std::string kernel;
  std::string boot_id;
  std::string serial;
  std::string board_revision;
  std::optional<std::string> command_line; // as shown_parameters gives it
  std::string lockdown;
  HostRole role = HostRole::unknown;
  bool in_container = false; // also inside a guest or on a hypervisor
  bool in_job = false;       // in the cgroup of a Slurm job, which may hide GPUs from the driver's library
  bool is_arm = false;
  std::optional<int> address_bits;
  std::string nccl_version;
  KernelModules modules;
  std::vector<OpenChange> open_changes;
};

// A part of the input that could not be read.
struct Gap {
  std::string subject;
  Error error;
};

// A range of /proc/iomem that a boot console holds.
struct Framebuffer {
  pci::Range range;
  std::string holder;
};

enum class Inventory { none, partial, complete };

// One machine, as far as the input shows it. Live, bundled and pasted input all end here.
struct Node {
  Source source = Source::text;
  bool simulated = false;
  bool redacted = false;
  Host host;

  pci::Tree tree;
  Inventory inventory = Inventory::none;
  bool inventory_confirmed = false;     // A plain listing can be cut at any line without a trace.
  bool listed = false;                  // The devices come from sysfs or lspci, not from the log alone.
  bool iommu_inferred = false;          // IOMMU modes come from the log or the command line.
  std::vector<pci::Address> named_gpus; // counted as GPUs on request, with no driver expected

  Result<KernelLog> log = failure(Error::Kind::not_collected, "not in the input");
  History history;
  std::vector<LogEvent> fabric_errors; // the SXids in Fabric Manager's log
  Driver driver;
  MigState mig;
  Rdma rdma;
  GpusInSysfs gpus_in_sysfs;
  Settings settings;
  Users users;
  Passthrough passthrough;
  Measurements measurements;
  messages::Output output; // of programs, as pasted
  Fragments fragments;
  std::vector<Framebuffer> framebuffers;
  std::vector<Gap> gaps;
  std::vector<Gap> failed_readings; // of NVML and sysfs; they explain an unseen check, and decide nothing
  std::map<std::string, std::string> firmware_settings;
  std::vector<FirmwareChange> firmware_changes; // oldest first; only the commands that change know them

  pci::Functions gpus() const { return tree.with_role(pci::Role::gpu); }
  pci::Functions nics() const { return tree.with_role(pci::Role::nic); }
  std::vector<const LogEvent*> events(LogEvent::Kind kind) const;

  // "gpu0" or "mlx5_0"; the address where there is no shorter name.
  std::string short_name(const pci::Function& function) const;
  std::string short_name(const pci::Address& address) const;
  // "gpu0 (0000:41:00.0)"
  std::string label(const pci::Function& function) const;

  // Grace platforms route peer traffic through the processor by design, and need ACS and the IOMMU on.
  bool needs_acs() const;
};

} // namespace gpuvet
