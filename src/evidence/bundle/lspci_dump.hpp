#pragma once

#include "evidence/evidence.hpp"

namespace gpuvet {

// Every function's config space, in the form that `lspci -F` reads.
std::string lspci_dump(const Evidence& evidence);

} // namespace gpuvet
