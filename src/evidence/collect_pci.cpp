#include "evidence/collect.hpp"
#include "evidence/collect_devices.hpp"
#include "evidence/device_names.hpp"
#include "evidence/paths.hpp"
#include "pci/config_decoder.hpp"
#include "pci/roles.hpp"

#include <algorithm>
#include <set>

#include <fcntl.h>

namespace gpuvet {
namespace {

using pci::Role;

// Runs the decoder over the live registers and keeps those that it asked for, and the first `at_least` bytes.
// VPD is never among them.
Reading read_config(const Root& root, const std::string& path, pci::Function function,
                    std::size_t at_least = 0) {
  const auto file = TRY(root.open(path, O_RDONLY));
  std::optional<Error> error;
  pci::ConfigSpace config([&](std::size_t offset, std::size_t length) {
    auto bytes = file.read_at(offset, length);
    if (!bytes) {
      error = bytes.error();
    }
    return bytes.value_or("");
  });
  if (at_least != 0) {
    config.put(0, TRY(file.read_at(0, at_least)));
  }
  pci::decode_config(config, function);
  if (error) {
    return Failure(*error);
  }
  return config.rows();
}

class PciCollector {
public:
  PciCollector(Recorder& recorder, const CollectOptions& options)
      : m_recorder(recorder), m_options(options), m_names(recorder.root()) {}

  void run() {
    for (const auto& name : m_recorder.list(paths::k_pci_devices)) {
      if (const auto address = pci::parse_address(name)) {
        read_basics(m_tree.ensure(*address));
      }
    }
    for (const auto& slot : m_recorder.list(paths::k_pci_slots)) {
      m_recorder.file(fmt::format("{}/{}/address", paths::k_pci_slots, slot));
    }
    std::set<pci::Address> relevant;
    for (const auto& [address, function] : m_tree.functions) {
      if (is_subject(function)) {
        relevant.insert(address);
        for (const auto* bridge : m_tree.ancestors(function)) {
          relevant.insert(bridge->address);
        }
      }
    }
    for (const auto& address : relevant) {
      read_details(*m_tree.find(address));
    }
    collect_device_health(m_recorder, m_tree, m_options.wake);
  }

  // Some chipset functions misbehave when their undefined registers are read, so those get lspci's 256 bytes.
  void dump_config() {
    for (const auto& [address, function] : m_tree.functions) {
      if (const auto id = function.id()) {
        m_recorder.record(paths::device(address, paths::k_name), [&] { return m_names.name(*id); });
      }
      const auto path = paths::device(address, "config");
      if (m_recorder.evidence().get(path).is(Error::Kind::timed_out) ||
          (!m_options.wake && reading_would_wake(function))) {
        continue;
      }
      const bool whole = function.is_bridge() || is_subject(function);
      const std::size_t length = whole ? pci::ConfigSpace::k_size : function.physical_function ? 64 : 256;
      m_recorder.record(paths::device(address, paths::k_config_dump),
                        [&] { return read_config(m_recorder.root(), path, function, length); });
    }
  }

private:
  std::string file(const pci::Function& function, std::string_view name) {
    return m_recorder.file(paths::device(function.address, name));
  }

  std::optional<std::uint16_t> hex_file(const pci::Function& function, std::string_view name, int shift = 0) {
    const auto value = parse_hex(file(function, name));
    return value ? std::optional(static_cast<std::uint16_t>(*value >> shift)) : std::nullopt;
  }

  // None of these touches the device: the kernel answers from memory.
  void read_basics(pci::Function& function) {
    const auto& address = function.address;
    m_recorder.link(paths::device(address));
    function.parent =
        paths::parent_in(m_recorder.evidence().text(Evidence::link_key(paths::device(address))));
    function.vendor = hex_file(function, "vendor");
    function.device = hex_file(function, "device");
    function.class_code = hex_file(function, "class", 8);
    file(function, "resource");
    m_recorder.link(paths::device(address, "driver"));
    if (const auto group = m_recorder.link(paths::device(address, "iommu_group")); !group.empty()) {
      m_recorder.file(fmt::format("{}/{}/type", paths::k_iommu_groups, group));
    }
    function.physical_function = pci::parse_address(m_recorder.link(paths::device(address, "physfn")));
    function.role = pci::role_of(function);
  }

  bool is_subject(const pci::Function& function) const {
    const auto selects = [&](const std::string& selector) {
      return pci::parse_address(selector) == function.address ||
             (function.id() && pci::parse_device_id(selector) == function.id());
    };
    return function.role == Role::gpu || function.role == Role::nic || function.role == Role::nvme ||
           function.role == Role::nvswitch || std::ranges::any_of(m_options.extra_gpus, selects);
  }

  // Reading config space resumes the parent bridge, and the device itself if it is in D3cold. A port that
  // resumes also rewrites its ACS control, so looking would change what it looks at.
  bool reading_would_wake(const pci::Function& function) {
    if (file(function, "power/runtime_status") != "suspended") {
      return false;
    }
    const pci::Function* parent = function.parent ? m_tree.find(*function.parent) : nullptr;
    return file(function, "power_state") == "D3cold" ||
           (parent != nullptr && file(*parent, "power/runtime_status") == "suspended");
  }

  void read_details(const pci::Function& function) {
    const auto& address = function.address;
    if (const auto id = function.id()) {
      m_recorder.record(paths::device(address, paths::k_name), [&] { return m_names.name(*id); });
    }
    for (const char* name : {"aer_dev_correctable", "aer_dev_nonfatal", "aer_dev_fatal"}) {
      file(function, name);
    }
    if (!function.parent) {
      file(function, "aer_rootport_total_err_fatal");
    }
    if (function.role != Role::bridge) {
      read_endpoint(function);
    }
    if (!m_options.wake && reading_would_wake(function)) {
      m_recorder.record(paths::device(address, paths::k_asleep), [] { return Reading(""); });
      return;
    }
    const auto path = paths::device(address, "config");
    const Reading& rows =
        m_recorder.record(path, [&] { return read_config(m_recorder.root(), path, function); });
    pci::Function decoded = function;
    auto config = pci::ConfigSpace::from_rows(rows.value_or(""));
    pci::decode_config(config, decoded);
    // Without root, config space ends after 64 bytes, but the link is still on show.
    if (rows && decoded.sight == pci::Sight::header) {
      for (const char* name :
           {"current_link_speed", "current_link_width", "max_link_speed", "max_link_width"}) {
        file(function, name);
      }
    }
  }

  void read_endpoint(const pci::Function& function) {
    file(function, "numa_node");
    if (function.role == Role::nic) {
      for (const auto& name : m_recorder.list(paths::device(function.address, "net"))) {
        file(function, "net/" + name + "/address");
      }
      m_recorder.list(paths::device(function.address, "infiniband"));
    } else if (function.role == Role::nvme) {
      for (const auto& name : m_recorder.list(paths::device(function.address, "nvme"))) {
        file(function, "nvme/" + name + "/serial");
        file(function, "nvme/" + name + "/model");
      }
    } else if (function.vendor == pci::k_vendor_amd_gpu) {
      file(function, "mem_info_vram_total");
    }
  }

  Recorder& m_recorder;
  const CollectOptions& m_options;
  DeviceNames m_names;
  pci::Tree m_tree;
};

} // namespace

void collect_pci(Recorder& recorder, const CollectOptions& options) {
  PciCollector(recorder, options).run();
}

void collect_config_dumps(Recorder& recorder, const CollectOptions& options) {
  PciCollector collector(recorder, options);
  collector.run(); // Everything is on record already, so this only rebuilds the tree.
  collector.dump_config();
}

} // namespace gpuvet
