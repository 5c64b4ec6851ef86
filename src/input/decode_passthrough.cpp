#include "input/decode_passthrough.hpp"

#include "base/names.hpp"
#include "base/units.hpp"
#include "evidence/collect_passthrough.hpp"
#include "evidence/collect_users.hpp"
#include "evidence/paths.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

constexpr std::array k_assignment_modes{"managed", "unmanaged", "mediated"};

// These reach a shell's command line, and a bundle may come from anyone.
std::string plain_guest_word(std::string_view text) {
  constexpr std::size_t longest = 64;
  std::string word(trim(text).substr(0, longest));
  std::ranges::replace_if(
      word, [](char c) { return !is_alphanumeric(c) && !contains("-_. ", std::string_view(&c, 1)); }, '_');
  return word;
}

void decode_guests(const Reading& reading, Hypervisor hypervisor, Passthrough& passthrough) {
  if (!reading) {
    if (!reading.is(Error::Kind::absent) && !reading.is(Error::Kind::not_collected)) {
      passthrough.has_hypervisor = true;
      passthrough.unread_guests = reading.error();
    }
    return;
  }
  passthrough.has_hypervisor = true;
  std::map<std::uint64_t, ProxmoxVm> vms;
  for (const auto line : split_lines(*reading)) {
    auto fields = split(line, '\t');
    fields.resize(4);
    const auto device = pci::parse_address(fields[1]);
    const auto number = Scanner(fields[3]).decimal<int>();
    if (const auto mode = find_named<Assignment::Mode>(k_assignment_modes, fields[0]); mode && device) {
      passthrough.assignments.push_back({hypervisor, plain_guest_word(fields[2]), *device, *mode, number});
    } else if (fields[0] == "mapping" && device) {
      passthrough.mappings.push_back({*device, pci::parse_device_id(fields[2]), number});
    } else if (const auto vmid = parse_decimal(fields[2]); vmid && number >= 0 && fields[0] == "slot") {
      vms[*vmid].slots.insert(*number);
    } else if (vmid && number >= 0 && fields[0] == "args") {
      vms[*vmid].has_args = true;
      vms[*vmid].aperture = *number * k_mib;
    }
  }
  if (hypervisor == Hypervisor::proxmox) {
    passthrough.proxmox_vms = std::move(vms);
  }
}

void decode_vgpus(const Evidence& evidence, const pci::Address& address, PassthroughDevice& device) {
  const auto mdevs = evidence.text(paths::device(address, paths::k_mdev_types));
  for (const auto line : split_lines(mdevs)) {
    auto fields = split(line, '\t');
    fields.resize(3);
    device.vgpus_are_mdevs = true;
    device.vgpu_types.push_back({replace_all(plain_guest_word(fields[0]), " ", "_"),
                                 plain_guest_word(fields[2]), parse_decimal(fields[1]).value_or(0) != 0});
  }
  // From Linux 6.8 on, NVIDIA's driver has files of its own, with lines such as "1147 : NVIDIA L40S-1Q".
  const auto creatable = evidence.text(paths::device(address, "nvidia/creatable_vgpu_types"));
  for (const auto line : split_lines(creatable)) {
    if (const auto id = parse_decimal(before(line, ":"))) {
      device.vgpu_types.push_back(
          {fmt::format("nvidia-{}", *id), plain_guest_word(after(line, ":").value_or("")), true});
    }
  }
  if (const auto type = evidence.decimal(paths::device(address, "nvidia/current_vgpu_type")); type > 0U) {
    device.vgpu = fmt::format("nvidia-{}", *type);
  }
}

PassthroughDevice decode_passthrough_device(const Evidence& evidence, const pci::Function& function) {
  const auto path = [&](std::string_view name) { return paths::device(function.address, name); };
  PassthroughDevice device;
  if (const Reading& methods = evidence.get(path("reset_method"))) {
    device.reset_methods = plain_guest_word(*methods);
  } else if (methods.is(Error::Kind::absent)) {
    device.reset_methods = evidence.link(path("reset")).is(Error::Kind::absent) ? "" : "unnamed";
  }
  const Reading& regions = evidence.get(
      fmt::format("{}/{}/reserved_regions", paths::k_iommu_groups, function.iommu_group.value_or(-1)));
  if (regions || regions.is(Error::Kind::absent)) { // "direct-relaxable" is no obstacle.
    const auto text = regions.value_or("");
    device.has_direct_region = std::ranges::count(split_words(text), "direct") != 0;
  }
  const auto vendor = evidence.hex(path("subsystem_vendor"));
  if (const auto product = evidence.hex(path("subsystem_device")); vendor && product) {
    device.subsystem = {static_cast<std::uint16_t>(*vendor), static_cast<std::uint16_t>(*product)};
  }
  decode_vgpus(evidence, function.address, device);
  return device;
}

} // namespace

void decode_passthrough(const Evidence& evidence, Node& node) {
  Passthrough passthrough{.collected = evidence.has(paths::k_interrupt_chip)};
  decode_guests(evidence.get(paths::k_proxmox_guests), Hypervisor::proxmox, passthrough);
  decode_guests(evidence.get(paths::k_libvirt_guests), Hypervisor::libvirt, passthrough);
  if (const Reading& chip = evidence.get(paths::k_interrupt_chip)) {
    passthrough.remaps_interrupts = chip->starts_with("IR-");
  }
  passthrough.allows_unsafe_interrupts = std::ranges::any_of(
      paths::k_unsafe_interrupts, [&](const char* path) { return evidence.text(path) == "Y"; });
  if (const Reading& table = evidence.get(paths::k_iommu_table)) {
    using enum Passthrough::FirmwareIommu;
    const auto offered = *table == "DMAR" ? intel : other;
    passthrough.firmware_iommu = table->empty() ? none : offered;
  }
  for (const auto& [address, function] : node.tree.functions) {
    if (evidence.has(paths::device(address, "reset_method"))) {
      passthrough.devices[address] = decode_passthrough_device(evidence, function);
    }
  }
  // Its guests need the IOMMU and ACS, also while none of them runs.
  if (node.host.role == HostRole::bare_metal &&
      std::ranges::any_of(passthrough.assignments, [&](const Assignment& assignment) {
        return node.tree.find(assignment.device) != nullptr;
      })) {
    node.host.role = HostRole::hypervisor;
  }
  node.passthrough = std::move(passthrough);
}

void look_closer_for_guests(Snapshot& snapshot, const Root& root, Duration timeout) {
  if (snapshot.node.source != Source::live) {
    return;
  }
  // A reading that hangs is stored as that error, and what it would have shown stays unknown.
  std::ignore =
      gather(root, snapshot.evidence, {timeout, timeout / 2}, AfterStall::resume, [](Recorder& recorder) {
        collect_passthrough_details(recorder);
        collect_users(recorder);
      });
  snapshot.node.settings = {};
  snapshot.node.users = {};
  decode_settings(snapshot.evidence, snapshot.node);
  decode_users(snapshot.evidence, snapshot.node);
  decode_passthrough(snapshot.evidence, snapshot.node);
}

} // namespace gpuvet
