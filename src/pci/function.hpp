#pragma once

#include "base/result.hpp"
#include "pci/address.hpp"

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace gpuvet::pci {

constexpr std::uint16_t k_vendor_nvidia = 0x10de;
constexpr std::uint16_t k_vendor_amd_gpu = 0x1002;
constexpr std::uint16_t k_vendor_amd = 0x1022;
constexpr std::uint16_t k_vendor_intel = 0x8086;
constexpr std::uint16_t k_vendor_mellanox = 0x15b3;

constexpr std::uint16_t k_class_host_bridge = 0x0600;
constexpr std::uint16_t k_class_pci_bridge = 0x0604;

constexpr std::uint64_t k_four_gib = std::uint64_t{1} << 32;

struct Range {
  std::uint64_t start = 0;
  std::uint64_t size = 0;

  // Nothing when `last` lies before `first`, which is how a bridge disables a window.
  static std::optional<Range> between(std::uint64_t first, std::uint64_t last);

  std::uint64_t last() const { return start + size - 1; }
  bool holds(std::uint64_t address) const { return address - start < size; }
  bool is_high() const { return last() >= k_four_gib; }
  std::string str() const;
  auto operator<=>(const Range&) const = default;
};

// A memory BAR. I/O BARs and ROMs play no part in compute, and are left out.
struct Bar {
  int index = 0;
  bool prefetchable = false;
  bool wide = false;                  // 64-bit
  std::optional<std::uint64_t> start; // nothing: unassigned
  std::optional<std::uint64_t> size;
  bool register_cleared = false; // The kernel holds an address that the device has forgotten.

  bool operator==(const Bar&) const = default;
};

struct ResizableBar {
  int index = 0;
  std::uint64_t size = 0;
  std::uint64_t supported = 0; // Bit n set: 2^n MiB is offered.

  std::uint64_t largest() const;
  bool operator==(const ResizableBar&) const = default;
};

struct Bridge {
  std::uint8_t secondary = 0;
  std::uint8_t subordinate = 0;
  bool windows_known = false;
  std::optional<Range> memory;
  std::optional<Range> prefetchable;
};

enum class PortType { endpoint, root_port, upstream, downstream, to_pci, integrated };

// One end of a link. Zero means unknown.
struct LinkEnd {
  int max_generation = 0;
  int max_width = 0;
  int generation = 0;
  int width = 0;
  int target_generation = 0;
  bool speed_change_disabled = false;

  bool operator==(const LinkEnd&) const = default;
};

struct Acs {
  static constexpr std::uint16_t k_redirect_bits = 0x2c; // ReqRedir, CmpltRedir, EgressCtrl

  std::uint16_t capability = 0;
  std::uint16_t control = 0;
  std::uint16_t control_offset = 0; // in config space; zero when only text was seen

  bool redirects() const { return (control & k_redirect_bits) != 0; }
  // "001d (SrcValid ReqRedir CmpltRedir UpstreamFwd)"
  std::string str() const;
};

// What a port does with AtomicOps.
struct Atomics {
  bool routes = false;
  bool completes = false; // both 32 and 64 bits
  bool blocks_egress = false;
};

struct Sriov {
  int total = 0;
  int enabled = 0;
  int offset = 0;
  int stride = 0;
  std::vector<Bar> bars; // Each spans all VFs.
};

struct Aer {
  std::uint32_t uncorrectable_status = 0;
  std::uint32_t uncorrectable_mask = 0;
  std::uint32_t correctable_status = 0;
  std::uint32_t correctable_mask = 0;
};

// The kernel's counts since boot.
struct ErrorCounts {
  std::uint64_t correctable = 0;
  std::uint64_t nonfatal = 0;
  std::uint64_t fatal = 0;
  std::map<std::string, std::uint64_t> by_name;
};

// How much of config space was seen. Only at `full` does a missing capability mean that there is none.
enum class Sight { none, header, standard, full };

enum class Role { gpu, integrated_gpu, nic, nvme, nvswitch, bridge, virtual_function, other };

enum class IommuMode { unknown, off, identity, translated, blocked };

struct Function {
  Address address;
  std::optional<Address> parent;
  bool on_root_bus = false; // With no parent and not on a root bus, its place is unknown.

  std::optional<std::uint16_t> vendor;
  std::optional<std::uint16_t> device;
  std::optional<std::uint16_t> class_code; // class and subclass
  std::optional<DeviceId> subsystem;
  std::string name;
  Role role = Role::other;
  std::optional<int> gpu_index; // GPUs count in address order, as in nvidia-smi.

  std::string slot;
  std::string serial;      // from config space
  std::string unit_serial; // from the driver of a GPU or a drive
  std::string drive_model; // an NVMe drive's own name
  std::string uuid;        // a GPU's
  std::string mac;         // a NIC's first
  std::optional<int> numa_node;
  std::optional<std::string> driver; // empty: none is bound
  std::vector<std::string> interfaces;
  bool rdma = false;
  std::optional<std::uint64_t> memory; // a GPU's own

  Sight sight = Sight::none;
  std::optional<Error> config_error;
  bool asleep = false;
  bool reads_all_ones = false; // Nothing answers in its config space.
  bool lost = false;           // It has fallen off the bus, as its registers or the log show.
  std::optional<bool> decodes_memory;

  bool bars_known = false;
  bool bars_from_log = false;
  std::vector<Bar> bars;
  std::vector<ResizableBar> resizable;
  std::optional<Bridge> bridge;

  std::optional<PortType> port_type;
  std::optional<LinkEnd> link;
  int max_payload = 0;
  std::optional<bool> ari_forwarding;
  std::optional<Atomics> atomics; // of a bridge
  bool has_ari = false;
  std::optional<bool> ats_enabled; // nothing: no ATS seen
  std::optional<Acs> acs;
  std::optional<Aer> aer;
  std::optional<ErrorCounts> errors;
  bool errors_unread = false; // The kernel may have counts that could not be read.
  std::optional<Sriov> sriov;
  std::optional<Address> physical_function;

  std::optional<int> iommu_group;
  std::string iommu_type; // the kernel's word
  IommuMode iommu = IommuMode::unknown;

  std::optional<DeviceId> id() const;
  bool is_bridge() const { return bridge.has_value() || class_code == k_class_pci_bridge; }
  bool faces_down() const { return port_type == PortType::root_port || port_type == PortType::downstream; }
  bool passed_through() const { return driver && contains(*driver, "vfio"); }
  bool same_model(const Function& other) const;

  const Bar* bar(int index) const;
  // Adds the BAR if it is new, keeping the list in order.
  Bar& ensure_bar(int index);
  const ResizableBar* resizable_bar(int index) const;
  // What NVIDIA calls BAR1: the largest prefetchable BAR, which is BAR 2 on some cards.
  const Bar* aperture() const;
};

std::string_view to_string(Role role);
std::string_view to_string(PortType type);
std::string_view to_string(IommuMode mode);

// "2.5" is 1 and "32.0" is 5; 0 for anything else.
int generation_of(std::string_view gigatransfers);

} // namespace gpuvet::pci
