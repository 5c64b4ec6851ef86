#pragma once

#include "base/result.hpp"
#include "pci/address.hpp"

#include <map>
#include <vector>

// What a change needs to know beyond the PCI tree. Pasted text shows none of it.
namespace gpuvet {

struct DeviceSettings {
  std::string driver_override;
  bool boot_vga = false;
  bool lacks_sriov = false; // This is false when it is not known.
  std::optional<int> total_vfs;
  std::optional<int> vf_count;
  bool autoprobe = true;
  std::vector<pci::Address> vfs;   // by VF number
  int msix_pool = 0;               // the vectors that it can share out among its VFs
  std::optional<int> msix_vectors; // a VF's share
};

// How the machine boots. The names are those of rows in evidence/boot_hosts.
struct BootSettings {
  std::string host;
  std::string initramfs;
  // The stored parameters of PCI and the IOMMU that gpuvet can edit, or why there are none.
  Result<std::vector<std::string>> words =
      failure(Error::Kind::not_collected, "the input does not show how it boots");
  std::vector<std::string> earlier_words; // those before them, which it cannot
  std::vector<std::string> kernels;       // "VERSION IMAGE"
  bool is_intel = false;
  bool firmware_has_iommu = false;
};

struct Settings {
  bool complete = false;
  std::map<pci::Address, DeviceSettings> devices;
  // The text of each drop-in, unit and state file that gpuvet owns, the target of each of its links, and
  // the digest of its copy of the program.
  std::map<std::string, Result<std::string>> own_files;
  BootSettings boot;
  std::vector<std::string> pci_drivers;
  bool has_ipmi = false;
  bool has_sriov_manage = false;
  bool vfio_allows_vfs = false;
  bool nvidia_is_renamed = false; // Debian calls the module nvidia-current.

  const DeviceSettings& of(const pci::Address& device) const;
  Result<std::string> own_file(const std::string& path) const;
};

// A device file that a process has open. A Fabric Manager is listed even with nothing open.
struct OpenFile {
  std::uint64_t pid = 0;
  std::string program;
  std::string path;
};

using OpenFiles = std::vector<OpenFile>;

// Who uses the devices.
struct Users {
  Result<> seen = failure(Error::Kind::not_collected, "not in the input");
  bool sees_host_processes = false;
  bool lacks_reset_tool = false;
  OpenFiles open_files;
  std::map<pci::Address, std::vector<std::string>> device_files; // One that ends in * is a prefix.
  std::map<pci::Address, std::vector<std::string>> system_uses;  // such as "holds the file system at /"
};

} // namespace gpuvet
