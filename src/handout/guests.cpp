#include "handout/guests.hpp"

#include "model/guests.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

Result<> check_assignable(const Node& node, const pci::Function& function) {
  if (!is_endpoint(function)) {
    return invalid("{} is a bridge, which no guest can be given", function.address);
  }
  // A guest gets a whole IOMMU group, so the host would have to give up the VF's own parent.
  const pci::Function* parent =
      function.physical_function ? node.tree.find(*function.physical_function) : nullptr;
  if (parent != nullptr && function.iommu_group && function.iommu_group == parent->iommu_group &&
      parent->driver != "" && !parent->passed_through()) {
    return invalid("{} shares IOMMU group {} with its physical function {}, which the host cannot give up "
                   "while it has live VFs",
                   function.address, *function.iommu_group, parent->address);
  }
  return check_free_of_vfs(node, function);
}

Result<Guest> size_guest(const Node& node, const pci::Functions& chosen) {
  Guest guest;
  for (const pci::Function* function : chosen) {
    add_unless_listed(guest.cards, card_of(node, *function));
  }
  for (const pci::Function* function : guest.functions()) {
    TRY(check_assignable(node, *function));
  }
  guest.mmio_size = TRY(guest_aperture(node, guest.cards));
  return guest;
}

// The aperture must also hold the cards that the VM has already. A hostpci line gives it one card, even where
// a mapping offers several.
Result<> place_in_vm(const Node& node, std::uint64_t vmid, Guest& guest) {
  std::map<int, pci::Functions> by_slot;
  for (const Assignment& assignment : node.passthrough.assignments) {
    const pci::Function* function = node.tree.find(assignment.device);
    if (function != nullptr && assignment.slot && assignment.id == std::to_string(vmid)) {
      by_slot.try_emplace(*assignment.slot, card_of(node, *function));
    }
  }
  auto cards = guest.cards;
  for (const auto& [slot, card] : by_slot) {
    add_unless_listed(cards, card);
  }
  guest.vmid = vmid;
  guest.mmio_size = TRY(guest_aperture(node, cards));
  return {};
}

// Every VF of NVIDIA's vGPU driver seems to be held by its manager, so there only vfio's files count.
std::vector<std::string> holders_of_function(const Node& node, const pci::Function& function) {
  const bool is_vgpu = function.physical_function && function.driver == "nvidia";
  const auto group_file = fmt::format("/dev/vfio/{}", function.iommu_group.value_or(-1));
  std::vector<std::string_view> files;
  if (const auto own = node.users.device_files.find(function.address); own != node.users.device_files.end()) {
    std::ranges::copy_if(own->second, std::back_inserter(files),
                         [&](std::string_view file) { return !is_vgpu || file.starts_with("/dev/vfio/"); });
  }
  if (is_vgpu) {
    files.emplace_back(group_file);
  }
  return processes_holding(node.users.open_files, files);
}

} // namespace

pci::Functions Guest::functions() const {
  pci::Functions all;
  for (const auto& card : cards) {
    all.insert(all.end(), card.begin(), card.end());
  }
  return all;
}

Result<std::string> taken_by(const Node& node, const pci::Function& function) {
  if (const auto guests = node.passthrough.guests_of(function.address); !guests.empty()) {
    return "is assigned to " + guests;
  }
  if (const auto holders = holders_of_function(node, function); !holders.empty()) {
    return "is in use: " + join_some(holders, 2);
  }
  if (const auto uses = node.users.system_uses.find(function.address); uses != node.users.system_uses.end()) {
    return "serves the host: it " + join_some(uses->second, 2);
  }
  const PassthroughDevice& device = node.passthrough.of(function.address);
  if (function.physical_function && device.vgpus_are_mdevs &&
      std::ranges::none_of(device.vgpu_types, &VgpuType::available)) {
    return "has no room for a vGPU";
  }
  if (node.passthrough.unread_guests) {
    return Failure(*node.passthrough.unread_guests);
  }
  TRY(node.users.seen);
  if (node.host.in_container || !node.passthrough.collected) {
    return failure(Error::Kind::not_collected, "{} does not show the host's guests",
                   node.host.in_container ? "a container" : "the input");
  }
  return "";
}

Result<pci::Functions> free_vfs(const Node& node, const pci::Functions& physical,
                                std::optional<std::size_t> count) {
  pci::Functions free;
  std::vector<std::string> taken;
  for (const pci::Function* parent : physical) {
    for (const pci::Function* vf : vfs_of(node, *parent)) {
      const auto use = taken_by(node, *vf);
      if (!use) {
        return failure(Error::Kind::not_collected, "it is not known which VFs are free: {}",
                       use.error().message);
      }
      if (use->empty()) {
        free.push_back(vf);
      } else {
        taken.push_back(fmt::format("{} {}", vf->address, *use));
      }
    }
  }
  if (free.size() < count.value_or(1)) {
    return failure(Error::Kind::absent, "{} of {} {} free{}{}", free.size(),
                   count_of(free.size() + taken.size(), "VF"), free.size() == 1 ? "is" : "are",
                   taken.empty() ? "" : ": ", join_some(taken));
  }
  // One that the host's driver has may be in some use that leaves no trace.
  std::ranges::stable_partition(free, [](const pci::Function* vf) { return !blocks_its_group(*vf); });
  free.resize(count.value_or(free.size()));
  return free;
}

Result<Guests> deal_to_guests(const Node& node, const Selection& selection, const GuestWishes& wishes) {
  const auto chosen = TRY(selection.functions);
  Guests guests{.left_out = list_of(selection.kept_from_guests, &Error::message)};
  const bool one_each = !wishes.together && chosen.size() > 1 &&
                        std::ranges::all_of(chosen, [&](const pci::Function* function) {
                          return function->physical_function && function->id() == chosen.front()->id();
                        });
  if (!one_each) {
    guests.list.push_back(TRY(size_guest(node, chosen)));
  }
  for (const pci::Function* vf : one_each ? chosen : pci::Functions{}) {
    if (const auto use = taken_by(node, *vf).value_or(""); !use.empty()) {
      guests.left_out.push_back(fmt::format("{} {}", vf->address, use));
    } else {
      guests.list.push_back(TRY(size_guest(node, {vf})));
    }
  }
  if (guests.list.empty()) {
    return invalid("none of these VFs is free: {}", join_some(guests.left_out));
  }
  if (!wishes.vmids.empty() && wishes.vmids.size() != guests.list.size()) {
    return invalid("the devices go to {}, and --vm names {}", count_of(guests.list.size(), "guest"),
                   wishes.vmids.size());
  }
  for (std::size_t index = 0; index < wishes.vmids.size(); ++index) {
    TRY(place_in_vm(node, wishes.vmids[index], guests.list[index]));
  }
  return guests;
}

} // namespace gpuvet
