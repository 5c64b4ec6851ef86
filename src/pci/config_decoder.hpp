#pragma once

#include "pci/config_space.hpp"
#include "pci/function.hpp"

namespace gpuvet::pci {

// Adds what the registers show to `function`. Call it after the kernel's own view (ids, BARs, windows) has
// been filled in: that view stands, and a BAR that only the registers know is then an unassigned one.
void decode_config(ConfigSpace& config, Function& function);

// These Intel chipset root ports keep ACS control 2 bytes further on, so lspci shows the wrong register.
bool has_shifted_acs(const Function& function);

} // namespace gpuvet::pci
