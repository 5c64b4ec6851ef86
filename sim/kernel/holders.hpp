// Processes that hold a device, as links in /proc/PID/fd, and the removals that wait for them.
#pragma once

#include "kernel/device.hpp"

namespace gpusim::kernel {

// Whether one process has a descriptor for each target. A target that ends in '*' is a prefix.
bool is_held(const Words& targets);

// A removal that waits cannot be interrupted, so it is kept on disk and outlives the process that began it.
// Returns whether the device is held.
bool lock_while_held(const Device& device, const Words& targets);
void remove_functions_when_released(const Device& device);
void finish_released_removals();
void wait_for_lock(const Device& device);

} // namespace gpusim::kernel
