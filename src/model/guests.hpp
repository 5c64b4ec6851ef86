#pragma once

#include "model/node.hpp"

// Queries about devices that go to virtual machines.
namespace gpuvet {

// Bridges and host bridges stay with the host, even in a group that goes to a guest.
bool is_endpoint(const pci::Function& function);
// Bridges, unbound members and stub drivers do no DMA of their own, and so leave a group viable.
bool blocks_its_group(const pci::Function& member);
// NVIDIA's vGPU manager keeps its VFs on its own driver.
bool is_ready_for_guest(const pci::Function& function);
// The vfio driver that the device needs in place of vfio-pci; empty for nearly all.
std::string_view needed_vfio_variant(const pci::Function& function);

// The members of each IOMMU group and the VFs of each function, in address order. A host can have thousands
// of VFs, so whoever asks about many devices makes this once.
struct Relatives {
  explicit Relatives(const Node& node);

  std::map<int, pci::Functions> groups;
  std::map<pci::Address, pci::Functions> vfs; // only of those that have any

  // Empty where the device has no group.
  const pci::Functions& group_of(const pci::Function& device) const;
};

pci::Functions vfs_of(const Node& node, const pci::Function& physical);
// The functions behind one port of a guest. A GPU brings its audio function, and a VF comes alone.
pci::Functions card_of(const Node& node, const pci::Function& function);

constexpr std::uint64_t k_default_guest_aperture = std::uint64_t{32} << 30;
// The 64-bit aperture that the firmware of a guest with these cards must have.
Result<std::uint64_t> guest_aperture(const Node& node, const std::vector<pci::Functions>& cards);

// The processes that have one of these files open. A file that ends in * is a prefix.
std::vector<std::string> processes_holding(const OpenFiles& open, const std::vector<std::string_view>& files);

// Takes the devices that the selectors name to be meant for a guest.
Result<> ask_about_passthrough(Node& node, const std::vector<std::string>& selectors);

} // namespace gpuvet
