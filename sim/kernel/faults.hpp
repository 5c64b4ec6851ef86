// Injected faults, and the log of machine writes. docs/simulated-kernel.md has the variables.
#pragma once

#include "kernel/files.hpp"

#include <functional>

namespace gpusim::kernel {

// Returns 0 or an errno.
using Operation = std::function<int()>;

// Names a run: the first process that has GPUSIM_FAULT set, and all that descend from it.
constexpr const char* k_run_variable = "GPUSIM_RUN";

// Reads the variables, and exits if they are malformed. Returns the run's name, or nothing without faults.
std::string prepare_faults();

int machine_write(const Path& path, std::string value, const Operation& write);
int machine_sync(const Operation& sync);
bool is_on_full_disk(const Path& path);

} // namespace gpusim::kernel
