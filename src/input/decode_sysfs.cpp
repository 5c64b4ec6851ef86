#include "evidence/paths.hpp"
#include "input/decode.hpp"
#include "pci/config_decoder.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

constexpr std::uint64_t k_resource_memory = 0x200;
constexpr std::uint64_t k_resource_prefetch = 0x2000;
constexpr std::uint64_t k_resource_wide = 0x100000;
constexpr std::uint64_t k_resource_unusable = 0x30000000; // DISABLED or UNSET

// A line of the `resource` file: "start end flags". A BAR that found no room is usually all zeros.
std::optional<pci::Bar> decode_resource(std::string_view line, int index) {
  const auto words = split_words(line);
  if (words.size() != 3) {
    return std::nullopt;
  }
  const auto range = pci::Range::between(parse_hex(words[0]).value_or(0), parse_hex(words[1]).value_or(0));
  const std::uint64_t flags = parse_hex(words[2]).value_or(0);
  if (!range || (flags & k_resource_memory) == 0) {
    return std::nullopt;
  }
  const bool assigned = range->start != 0 && (flags & k_resource_unusable) == 0;
  return pci::Bar{.index = index,
                  .prefetchable = (flags & k_resource_prefetch) != 0,
                  .wide = (flags & k_resource_wide) != 0,
                  .start = assigned ? std::optional(range->start) : std::nullopt,
                  .size = range->size};
}

std::vector<pci::Bar> decode_six_bars(const std::vector<std::string_view>& lines, std::size_t first) {
  std::vector<pci::Bar> bars;
  for (std::size_t i = 0; i < 6 && first + i < lines.size(); ++i) {
    if (const auto bar = decode_resource(lines[first + i], static_cast<int>(i))) {
      bars.push_back(*bar);
    }
  }
  return bars;
}

pci::IommuMode mode_of_group_type(std::string_view type) {
  if (type.starts_with("DMA") || type == "unmanaged") {
    return pci::IommuMode::translated;
  }
  if (type == "identity") {
    return pci::IommuMode::identity;
  }
  return type == "blocked" ? pci::IommuMode::blocked : pci::IommuMode::unknown;
}

class FunctionDecoder {
public:
  FunctionDecoder(const Evidence& evidence, pci::Function& function)
      : m_evidence(evidence), m_function(function), m_folder(paths::device(function.address) + '/') {}

  void run() {
    read_identity();
    read_bindings();
    const auto resource = m_evidence.text(path("resource"));
    const auto lines = split_lines(resource);
    read_resources(lines);
    read_config();
    read_vf_bars(lines);
    read_link_files();
    read_error_counts();
  }

private:
  std::string path(std::string_view name) const { return m_folder + std::string(name); }

  std::optional<std::uint16_t> hex16(std::string_view name, int shift = 0) const {
    const auto value = m_evidence.hex(path(name));
    return value ? std::optional(static_cast<std::uint16_t>(*value >> shift)) : std::nullopt;
  }

  void read_identity() {
    m_function.vendor = hex16("vendor");
    m_function.device = hex16("device");
    m_function.class_code = hex16("class", 8);
    m_function.name = m_evidence.text(path(paths::k_name));
    if (const auto& target = m_evidence.link(paths::device(m_function.address))) {
      m_function.parent = paths::parent_in(*target);
      m_function.on_root_bus = !m_function.parent;
    }
    if (const auto numa = m_evidence.decimal(path("numa_node"))) { // -1 where the firmware names none
      m_function.numa_node = static_cast<int>(*numa);
    }
    m_function.memory = m_evidence.decimal(path("mem_info_vram_total"));
    m_function.physical_function = pci::parse_address(m_evidence.link_name(path("physfn")));
    for (const char* kind : {"infiniband", "net", "nvme"}) {
      const auto names = m_evidence.list(path(kind));
      m_function.interfaces.insert(m_function.interfaces.end(), names.begin(), names.end());
    }
    for (const auto& name : m_evidence.list(path("net"))) {
      m_function.mac =
          m_function.mac.empty() ? m_evidence.text(path("net/" + name + "/address")) : m_function.mac;
    }
    for (const auto& name : m_evidence.list(path("nvme"))) {
      m_function.unit_serial = m_evidence.text(path("nvme/" + name + "/serial"));
      m_function.drive_model = m_evidence.text(path("nvme/" + name + "/model"));
    }
    m_function.rdma = !m_evidence.list(path("infiniband")).empty();
  }

  void read_bindings() {
    if (const auto& driver = m_evidence.link(path("driver")); driver || driver.is(Error::Kind::absent)) {
      m_function.driver = m_evidence.link_name(path("driver"));
    }
    if (m_evidence.link(path("iommu_group")).is(Error::Kind::absent)) {
      m_function.iommu = pci::IommuMode::off;
    } else if (const auto group = parse_decimal(m_evidence.link_name(path("iommu_group")))) {
      m_function.iommu_group = static_cast<int>(*group);
      m_function.iommu_type = m_evidence.text(fmt::format("{}/{}/type", paths::k_iommu_groups, *group));
      m_function.iommu = mode_of_group_type(m_function.iommu_type);
    }
  }

  // Six BARs and the ROM; then six VF BARs, if the kernel has SR-IOV; then, on a bridge, four windows.
  void read_resources(const std::vector<std::string_view>& lines) {
    m_function.bars_known = lines.size() >= 6;
    m_function.bars = decode_six_bars(lines, 0);
    if (!m_function.is_bridge() || (lines.size() != 11 && lines.size() != 17)) {
      return;
    }
    const auto window = [&](std::size_t from_end) {
      const auto span = decode_resource(lines[lines.size() - from_end], 0);
      return span && span->start ? std::optional(pci::Range{*span->start, *span->size}) : std::nullopt;
    };
    m_function.bridge = pci::Bridge{.windows_known = true, .memory = window(3), .prefetchable = window(2)};
  }

  void read_config() {
    m_function.asleep = m_evidence.has(path(paths::k_asleep));
    const auto& rows = m_evidence.get(path(m_evidence.has(path("config")) ? "config" : paths::k_config_dump));
    if (!rows) {
      m_function.config_error =
          rows.is(Error::Kind::not_collected) ? std::nullopt : std::optional(rows.error());
      return;
    }
    auto config = pci::ConfigSpace::from_rows(*rows);
    pci::decode_config(config, m_function);
    if (m_function.sight == pci::Sight::header) {
      m_function.config_error = Error{Error::Kind::denied, "only root can read past the first 64 bytes"};
    }
  }

  void read_vf_bars(const std::vector<std::string_view>& lines) {
    if (!m_function.sriov || lines.size() != 13) {
      return;
    }
    auto bars = decode_six_bars(lines, 7);
    for (pci::Bar seen : m_function.sriov->bars) {
      if (std::ranges::count(bars, seen.index, &pci::Bar::index) == 0) {
        seen.start.reset();
        bars.push_back(seen);
      }
    }
    m_function.sriov->bars = bars;
  }

  void read_link_files() {
    constexpr std::uint64_t widest = 32; // A link that does not answer shows 63 or 255 lanes.
    const auto width = m_evidence.decimal(path("current_link_width"));
    const auto max_width = m_evidence.decimal(path("max_link_width"));
    if (m_function.link || !width || !max_width || *width > widest || *max_width > widest) {
      return;
    }
    m_function.link =
        pci::LinkEnd{.max_generation = pci::generation_of(m_evidence.text(path("max_link_speed"))),
                     .max_width = static_cast<int>(*max_width),
                     .generation = pci::generation_of(m_evidence.text(path("current_link_speed"))),
                     .width = static_cast<int>(*width)};
  }

  // "Name count" lines, where the name may hold spaces, and then a total.
  std::uint64_t read_counter_file(std::string_view name, pci::ErrorCounts& counts) const {
    std::uint64_t total = 0;
    const auto text = m_evidence.text(path(name));
    for (const auto line : split_lines(text)) {
      const auto space = line.rfind(' ');
      const std::uint64_t count = parse_decimal(line.substr(space + 1)).value_or(0);
      if (line.starts_with("TOTAL_")) {
        total = count;
      } else if (count != 0) {
        counts.by_name[std::string(line.substr(0, space))] += count;
      }
    }
    return total;
  }

  void read_error_counts() {
    const auto is_unread = [&](std::string_view name) {
      const Reading& counts = m_evidence.get(path(name));
      return !counts && !counts.is(Error::Kind::absent);
    };
    m_function.errors_unread = is_unread("aer_dev_correctable") || is_unread("aer_dev_nonfatal") ||
                               is_unread("aer_dev_fatal") ||
                               (m_function.on_root_bus && is_unread("aer_rootport_total_err_fatal"));
    if (!m_evidence.get(path("aer_dev_correctable"))) {
      return;
    }
    pci::ErrorCounts& counts = m_function.errors.emplace();
    counts.correctable = read_counter_file("aer_dev_correctable", counts);
    counts.nonfatal = read_counter_file("aer_dev_nonfatal", counts);
    // After a fatal error the device cannot be asked, so only its root port counts it.
    counts.fatal = std::max(read_counter_file("aer_dev_fatal", counts),
                            m_evidence.decimal(path("aer_rootport_total_err_fatal")).value_or(0));
  }

  const Evidence& m_evidence;
  pci::Function& m_function;
  std::string m_folder;
};

void decode_slots(const Evidence& evidence, pci::Tree& tree) {
  for (const auto& slot : evidence.list(paths::k_pci_slots)) {
    const auto first =
        pci::parse_address(evidence.text(fmt::format("{}/{}/address", paths::k_pci_slots, slot)) + ".0");
    for (auto at = first ? tree.functions.lower_bound(*first) : tree.functions.end();
         at != tree.functions.end() && at->first.same_device(*first); ++at) {
      at->second.slot = slot;
    }
  }
}

} // namespace

void decode_sysfs(const Evidence& evidence, Node& node) {
  const auto& listing = evidence.get(Evidence::list_key(paths::k_pci_devices));
  if (!listing) {
    node.gaps.push_back({"the list of PCI devices", listing.error()});
    return;
  }
  node.inventory = Inventory::complete;
  node.listed = node.inventory_confirmed = true;
  for (const auto& name : evidence.list(paths::k_pci_devices)) {
    const auto address = pci::parse_address(name);
    if (!address) {
      continue;
    }
    FunctionDecoder(evidence, node.tree.ensure(*address)).run();
    if (const auto& kind = evidence.get(paths::device(*address, "class")); !kind) {
      node.gaps.push_back({fmt::format("the class of {}", *address), kind.error()});
      node.inventory = Inventory::partial;
    }
  }
  decode_slots(evidence, node.tree);
  if (const auto& ending = evidence.get(paths::k_collected); !ending && evidence.has(paths::k_collected)) {
    node.gaps.push_back({"the rest of the machine", ending.error()});
  }
  const auto stalled = evidence.text(paths::k_stalled);
  for (const auto path : split_lines(stalled)) {
    if (const auto& reading = evidence.get(path); !reading && path != paths::k_collected) {
      node.gaps.push_back({std::string(path), reading.error()});
    }
  }
}

} // namespace gpuvet
