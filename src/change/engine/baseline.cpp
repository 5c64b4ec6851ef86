#include "change/engine/baseline.hpp"

#include "change/engine/harm.hpp"
#include "compare/placement.hpp"
#include "gates/check.hpp"
#include "input/decode.hpp"

#include <algorithm>
#include <set>

namespace gpuvet::change {
namespace {

// PCI's base classes of storage, network, display and accelerators, and its Fibre Channel. A setting may
// well hide a function of the chipset, such as AMD's IOMMU.
constexpr int k_needed_classes[] = {0x01, 0x02, 0x03, 0x12};
constexpr std::uint16_t k_fibre_channel = 0x0c04;

constexpr LogEvent::Kind k_boot_errors[] = {LogEvent::Kind::xid,          LogEvent::Kind::sxid,
                                            LogEvent::Kind::fell_off_bus, LogEvent::Kind::inaccessible,
                                            LogEvent::Kind::iommu_fault,  LogEvent::Kind::aer_uncorrectable};

// One of the two may be null.
struct Counterparts {
  const pci::Function* was;
  const pci::Function* is;
};

// VFs end with their boot.
pci::Functions lasting_functions(const Node& node) {
  pci::Functions functions;
  for (const auto& [address, function] : node.tree.functions) {
    if (function.role != pci::Role::virtual_function) {
      functions.push_back(&function);
    }
  }
  return functions;
}

std::vector<Counterparts> counterparts(const Node& earlier, const Node& now) {
  const auto placements = [](const Node& node, const pci::Functions& functions) {
    return list_of(functions, [&](const pci::Function* function) { return placement_of(node, *function); });
  };
  const auto before = lasting_functions(earlier);
  auto after = lasting_functions(now);
  const auto matches = match_devices(placements(earlier, before), placements(now, after));
  std::vector<Counterparts> pairs;
  pairs.reserve(before.size());
  for (std::size_t i = 0; i < before.size(); ++i) {
    pairs.push_back({before[i], matches[i] ? std::exchange(after[*matches[i]], nullptr) : nullptr});
  }
  for (const pci::Function* added : after) {
    if (added != nullptr) {
      pairs.push_back({nullptr, added});
    }
  }
  return pairs;
}

bool is_needed_device(const pci::Function& function) {
  return is_tracked(function.role) || function.class_code == k_fibre_channel ||
         std::ranges::count(k_needed_classes, function.class_code.value_or(0) >> 8) != 0;
}

std::string name_across_boots(const Node& node, const pci::Function& function) {
  const auto words = describe(placement_of(node, function));
  return function.interfaces.empty() ? words : fmt::format("{} [{}]", words, join_some(function.interfaces));
}

bool lacks_an_address(const pci::Function& function) {
  return std::ranges::any_of(function.bars, [](const pci::Bar& bar) { return !bar.start; });
}

void review_losses(const Node& earlier, const Node& now, const Counterparts& pair, BootReview& review) {
  const auto& [was, is] = pair;
  const auto name = name_across_boots(now, *is);
  if (is->lost && !was->lost) {
    review.harm.push_back(name + " has fallen off the bus");
    return;
  }
  if (lacks_an_address(*is) && !lacks_an_address(*was)) {
    review.harm.push_back(name + " no longer gets an address for every BAR");
  } else if (is->driver == "" && !was->driver.value_or("").empty() && !was->passed_through()) {
    review.harm.push_back(fmt::format("{} has no driver, and had {}; if that only loads late, confirm again",
                                      name, *was->driver));
  }
  const PathLimits old = path_limits(earlier.tree, *was);
  const PathLimits limits = path_limits(now.tree, *is);
  if (limits.width && limits.width < old.width) {
    review.harm.push_back(fmt::format("the link of {} is x{}, and was x{}", name, *limits.width, *old.width));
  }
  // Holding a slot at a lower speed is a common cure for a poor link.
  if (limits.generation && limits.generation < old.generation) {
    review.notes.push_back(fmt::format("The link of {} now reaches Gen{}, and reached Gen{}.", name,
                                       *limits.generation, *old.generation));
  }
}

std::uint64_t uncorrectable_count(const pci::Function* function) {
  return function != nullptr && function->errors ? function->errors->fatal + function->errors->nonfatal : 0;
}

} // namespace

void review_devices(const Node& earlier, const Node& now, BootReview& review) {
  std::vector<std::string> moved;
  std::vector<std::string> hidden;
  for (const Counterparts& pair : counterparts(earlier, now)) {
    const auto& [was, is] = pair;
    if (!is_needed_device(was != nullptr ? *was : *is)) {
      if (is == nullptr && !was->is_bridge()) {
        hidden.push_back(name_across_boots(earlier, *was));
      }
    } else if (was == nullptr) {
      review.notes.push_back(fmt::format("New in this boot: {}.", name_across_boots(now, *is)));
    } else if (is == nullptr) {
      review.stops.push_back(
          {"device-missing", fmt::format("The {} has gone.", name_across_boots(earlier, *was))});
    } else {
      review_losses(earlier, now, pair, review);
      if (was->address != is->address) {
        moved.push_back(fmt::format("{} is now at {}", name_across_boots(earlier, *was), is->address));
      }
    }
  }
  if (!moved.empty()) {
    review.stops.push_back(
        {"device-moved", fmt::format("The {}. Interface names, guests' definitions and boot "
                                     "parameters may rest on the old addresses.",
                                     join_some(moved, 8))});
  }
  if (!hidden.empty()) {
    review.notes.push_back(fmt::format("No longer listed: {}.", join_some(hidden)));
  }
}

void review_errors(const Node& earlier, const Node& now, BootReview& review) {
  std::map<pci::Address, pci::Address> old_addresses;
  for (const auto& [was, is] : counterparts(earlier, now)) {
    if (was != nullptr && is != nullptr) {
      old_addresses[is->address] = was->address;
    }
    if (uncorrectable_count(is) != 0 && uncorrectable_count(was) == 0) {
      review.harm.push_back(fmt::format("{} has {}", name_across_boots(now, *is),
                                        count_of(uncorrectable_count(is), "new uncorrectable bus error")));
    }
  }
  for (const auto kind : k_boot_errors) {
    std::set<std::pair<std::optional<pci::Address>, int>> seen;
    for (const LogEvent* event : earlier.events(kind)) {
      seen.emplace(event->device, event->number);
    }
    for (const LogEvent* event : now.events(kind)) {
      const auto old = event->device ? old_addresses.find(*event->device) : old_addresses.end();
      if (seen.emplace(old != old_addresses.end() ? old->second : event->device, event->number).second) {
        review.harm.push_back("new in the kernel log: " + event->line);
      }
    }
  }
}

std::vector<std::string> faults_carried_over(const Node& earlier, const Node& now,
                                             const std::vector<std::string>& known) {
  std::vector<std::string> carried = known;
  const Verdict verdict = check_node(now);
  for (const auto& [was, is] : counterparts(earlier, now)) {
    if (is == nullptr) {
      continue;
    }
    // No driver could try a device that was absent or had no address, so its trouble there only shows now.
    const bool is_untried = was == nullptr || lacks_an_address(*was);
    for (const Finding& finding : verdict.findings()) {
      if (std::ranges::count(finding.subjects, is->address) != 0 &&
          ((is_untried && finding.gate == Gate::driver) ||
           (was != nullptr &&
            std::ranges::count(known, fault_key_of(finding.id, device_target(earlier, *was))) != 0))) {
        carried.push_back(fault_key_of(finding.id, device_target(now, *is)));
      }
    }
  }
  return carried;
}

void name_gpus_in_both(const std::vector<std::string>& addresses, Node& earlier, Node& now) {
  std::vector<std::string> later;
  for (const auto& [was, is] : counterparts(earlier, now)) {
    if (was != nullptr && is != nullptr && std::ranges::count(addresses, was->address.str()) != 0) {
      later.push_back(is->address.str());
    }
  }
  std::ignore = add_named_gpus(earlier, addresses);
  std::ignore = add_named_gpus(now, later);
}

} // namespace gpuvet::change
