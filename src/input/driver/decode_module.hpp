#pragma once

#include "evidence/evidence.hpp"
#include "model/driver.hpp"

namespace gpuvet {

// It goes after the driver's version is known.
void decode_nvidia_module(const Evidence& evidence, Driver& driver);

// The stored form, which `decode_nvidia_module` reads.
std::string verified_p2p_text(const VerifiedP2p& verified);

} // namespace gpuvet
