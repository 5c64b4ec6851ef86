#pragma once

#include "pci/tree.hpp"

namespace gpuvet::pci {

constexpr std::uint16_t k_class_other_bridge = 0x0680; // NVSwitches have this class.

// What the function's own vendor and class say that it is.
Role role_of(const Function& function);

// Gives every function its role, also from its neighbours: VFs, and GPUs built into the processor.
void assign_roles(Tree& tree);

} // namespace gpuvet::pci
