#pragma once

#include "base/result.hpp"
#include "pci/address.hpp"

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

// What decides whether a device can go to a virtual machine, and which ones have been given it.
namespace gpuvet {

enum class Hypervisor { proxmox, libvirt };

// One device in one guest's configuration.
struct Assignment {
  enum class Mode {
    managed,   // The hypervisor binds it to vfio when the guest starts.
    unmanaged, // It must be on vfio already.
    mediated,  // The guest gets a vGPU of it, and it keeps its driver.
  };

  Hypervisor hypervisor = Hypervisor::proxmox;
  std::string id; // a VMID or a UUID; a guest's name is never read
  pci::Address device;
  Mode mode = Mode::managed;
  std::optional<int> slot; // the N of hostpciN, unless a pending change takes that line away

  // "Proxmox VM 100"
  std::string guest() const;
};

// What a resource mapping of Proxmox records. No guest that uses it starts while the device differs.
struct ResourceMapping {
  pci::Address device;
  std::optional<pci::DeviceId> id;
  std::optional<int> group;
};

// What a Proxmox VM will start with, of the keys that a hand-out sets. The text of `args` is never kept.
struct ProxmoxVm {
  std::set<int> slots; // the N of each hostpciN
  bool has_args = false;
  std::uint64_t aperture = 0; // that `args` sets
};

struct VgpuType {
  std::string id; // "nvidia-558"
  std::string name;
  bool available = false;
};

struct PassthroughDevice {
  std::optional<std::string> reset_methods; // empty: it has none
  std::optional<bool> has_direct_region;    // Firmware wants memory mapped one to one for its group.
  std::optional<pci::DeviceId> subsystem;   // from sysfs, which has it for VFs too
  std::vector<VgpuType> vgpu_types;
  bool vgpus_are_mdevs = false;
  std::string vgpu; // the type that a VF has been given
};

struct Passthrough {
  enum class FirmwareIommu { unknown, none, intel, other };

  bool collected = false;
  FirmwareIommu firmware_iommu = FirmwareIommu::unknown;
  std::optional<bool> remaps_interrupts;
  bool allows_unsafe_interrupts = false;
  std::map<pci::Address, PassthroughDevice> devices;

  bool has_hypervisor = false;
  std::optional<Error> unread_guests;
  std::vector<Assignment> assignments;
  std::vector<ResourceMapping> mappings;
  std::optional<std::map<std::uint64_t, ProxmoxVm>> proxmox_vms; // by VMID; nothing where they were not read

  std::set<pci::Address> asked; // named with --passthrough

  const PassthroughDevice& of(const pci::Address& device) const;
  std::vector<const Assignment*> assignments_of(const pci::Address& device) const;
  // "Proxmox VM 100 and Proxmox VM 101"; empty when no guest has the device.
  std::string guests_of(const pci::Address& device) const;
  // Whether the device itself, and not a vGPU of it, is meant for a guest.
  bool reserves(const pci::Address& device) const;
};

} // namespace gpuvet
