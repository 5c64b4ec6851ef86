#pragma once

#include "pci/tree.hpp"

namespace gpuvet::pci {

// What the function's own vendor and class say that it is.
Role role_of(const Function& function);

// Gives every function its role, also from its neighbours: VFs, and GPUs built into the processor.
void assign_roles(Tree& tree);

} // namespace gpuvet::pci
