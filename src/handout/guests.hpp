// Which devices each virtual machine gets.
#pragma once

#include "handout/shares.hpp"

namespace gpuvet {

struct Guest {
  std::vector<pci::Functions> cards; // the functions behind each of its ports
  std::uint64_t mmio_size = 0;       // the 64-bit aperture that its firmware must have
  std::optional<std::uint64_t> vmid; // of a Proxmox VM, where it was named

  pci::Functions functions() const;
};

struct Guests {
  std::vector<Guest> list;
  std::vector<std::string> left_out; // why the list lacks a device
};

struct GuestWishes {
  bool together = false; // VFs of one kind go to one guest, and not to one each.
  std::vector<std::uint64_t> vmids;
};

Result<Guests> deal_to_guests(const Node& node, const Selection& selection, const GuestWishes& wishes);

// What has a device already, as in "is assigned to Proxmox VM 100". It is empty for a free one, and an error
// where that cannot be told.
Result<std::string> taken_by(const Node& node, const pci::Function& function);

// The first `count` free VFs of these physical functions, or every free one. Too few is an `absent` error.
Result<pci::Functions> free_vfs(const Node& node, const pci::Functions& physical,
                                std::optional<std::size_t> count);

} // namespace gpuvet
