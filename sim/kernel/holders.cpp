#include "kernel/holders.hpp"

#include "kernel/stores.hpp"

#include <algorithm>

#include <unistd.h>

namespace gpusim::kernel {
namespace {

// A file for each locked device: what must be closed, or nothing for a PF that waits for its VFs.
Path lock_file(const std::string& address) {
  return "/sim/kernel/locked/" + address;
}

bool is_locked(const Device& device) {
  return exists(lock_file(device.address()));
}

bool process_holds(const Path& descriptors, std::string_view target) {
  return std::ranges::any_of(list(descriptors), [&](const std::string& fd) {
    const auto open = link_target(descriptors + "/" + fd);
    return target.ends_with('*') ? open.starts_with(target.substr(0, target.size() - 1)) : open == target;
  });
}

} // namespace

bool is_held(const Words& targets) {
  return std::ranges::any_of(list("/proc"), [&](const std::string& pid) {
    return std::ranges::all_of(
        targets, [&](const std::string& target) { return process_holds("/proc/" + pid + "/fd", target); });
  });
}

bool lock_while_held(const Device& device, const Words& targets) {
  if (!is_held(targets)) {
    return false;
  }
  std::string lines;
  for (const auto& target : targets) {
    lines += target + "\n";
  }
  // The file is empty at first, and would pass for a PF's.
  const Exclusive turn;
  store(lock_file(device.address()), lines);
  return true;
}

void remove_functions_when_released(const Device& device) {
  store(lock_file(device.address()), "");
}

void finish_released_removals() {
  if (list(lock_file("")).empty()) {
    return;
  }
  // Every waiting process comes here, and none may report a removal that another has half done.
  const Exclusive turn;
  auto addresses = list(lock_file(""));
  std::ranges::reverse(addresses); // VFs come after their PF.
  for (const auto& address : addresses) {
    const auto targets = split(load(lock_file(address)), "\n");
    const auto device = Device::find(address);
    if (targets.empty() && device) {
      if (std::ranges::any_of(device->virtual_functions(), is_locked)) {
        continue;
      }
      remove_virtual_functions(*device);
    } else if (is_held(targets)) {
      continue;
    }
    remove_tree(lock_file(address));
  }
}

void wait_for_lock(const Device& device) {
  for (finish_released_removals(); is_locked(device); finish_released_removals()) {
    ::usleep(20'000);
  }
}

} // namespace gpusim::kernel
